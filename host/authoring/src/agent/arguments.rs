//! The arguments of the tools. The doc comments on the fields are what agents read, and plain comments are for the
//! manual.

use schemars::JsonSchema;
use serde::Deserialize;

// It needs `serve --author`, and over HTTP a token. The front page gives the language, and starts with a whole example.
#[derive(Deserialize, JsonSchema)]
pub struct GuideArguments {
    // One of `javascript`, `collections`, `background`, `views`, `files` and `widgets`. Leave it out to get the front
    // page.
    /// A topic that the front page names; leave it out to get that page
    pub topic: Option<String>,
}

// It needs `serve --author`, and over HTTP a token. The `value` of the answer is `{valid, diagnostics}`.
#[derive(Deserialize, JsonSchema)]
pub struct CheckArguments {
    // The whole NXML of a panel.
    /// The whole NXML
    pub source: String,
}

// It needs `serve --author`, and over HTTP a token. The `value` of the answer is `{source, hash, earlier}`. The last 20
// sources are kept.
#[derive(Deserialize, JsonSchema)]
pub struct SourceArguments {
    // The id of the panel.
    /// The panel's id
    pub panel: String,
    // The hash of an earlier source, to get that one.
    /// That of an earlier source, to get that one
    pub hash: Option<String>,
}

// It needs `serve --author`, and over HTTP a token. It also writes the inferred capabilities into the source. A failure
// leaves the old panel running, and carries `diagnostics`, in which a test that fails has the code `TEST_FAILED`. The
// source may import installed packages, but no other file.
//
// The `value` of the answer is
// `{status, tools, hash, testsPassed?, url?, routes?, approvalId?, needsApproval?, diagnostics?, problems?}`. The
// `status` is `live`, or `pending` while a person must approve it. The `problems` are those of the panel with this
// source, such as hidden data or a failed mount. The `hash` leaves the imports out, so the update of a package does not
// change it.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PutArguments {
    // The whole NXML, with an `id` on its root.
    /// The whole NXML, with an id on its root
    pub source: Option<String>,
    // The id of the panel that `edits` or `restore` changes.
    /// The id of the panel to edit
    pub panel: Option<String>,
    // Up to 200 of `{old, new}`. Each `old` must stand exactly once in what `nexus_source` gives. The tokens that the
    // new code needs are added, unless an edit names any itself.
    /// Each `old` must stand exactly once in what nexus_source gives
    pub edits: Option<Vec<Edit>>,
    // The hash of an earlier source to go back to. The state is kept.
    /// The hash of an earlier source to go back to
    pub restore: Option<String>,
    // Fails with `CONFLICT` unless the panel's source still has this hash.
    /// Fail with CONFLICT unless the panel's source still has this hash
    pub if_hash: Option<String>,
    // Saves nothing, and answers with the status `preview`. The answer has `capabilities: {added, removed}` for each
    // tool, `state: {added, hidden, renamed, migrated, rows?}`, and a `replay` of the recorded calls. For each
    // collection, `rows` has the first converted rows that the agent may see, as `{was, now}`.
    /// Save nothing; report the new capabilities, the effect on stored state, and the recorded calls that would now go differently
    pub dry_run: Option<bool>,
}

// It needs `serve --author`, and over HTTP a token. The caller must have written all the sources of the panel. The file
// is deleted on every node. The `value` of the answer is `{status}`.
#[derive(Deserialize, JsonSchema)]
pub struct RemoveArguments {
    // The id of the panel.
    /// The panel's id
    pub panel: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct Edit {
    pub old: String,
    pub new: String,
}
