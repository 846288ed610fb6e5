//! The arguments of the tools. The comments on the fields are what agents read.

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
pub struct GuideArguments {
    /// A topic that the front page names; leave it out to get that page
    pub topic: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct CheckArguments {
    /// The whole NXML
    pub source: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct SourceArguments {
    /// The panel's id
    pub panel: String,
    /// That of an earlier source, to get that one
    pub hash: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PutArguments {
    /// The whole NXML, with an id on its root
    pub source: Option<String>,
    /// The id of the panel to edit
    pub panel: Option<String>,
    /// Each `old` must stand exactly once in what nexus_source gives
    pub edits: Option<Vec<Edit>>,
    /// The hash of an earlier source to go back to
    pub restore: Option<String>,
    /// Fail with CONFLICT unless the panel's source still has this hash
    pub if_hash: Option<String>,
    /// Save nothing; report the new capabilities, the effect on stored state, and the recorded calls that would now go differently
    pub dry_run: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
pub struct RemoveArguments {
    /// The panel's id
    pub panel: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct Edit {
    pub old: String,
    pub new: String,
}
