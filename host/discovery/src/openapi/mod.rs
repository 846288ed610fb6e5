//! A web API as tools: an OpenAPI document becomes an [`Api`], whose operations make the real requests.

mod caller;
mod convert;
mod request;
mod schema;
mod security;
mod yaml;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use url::Url;

use crate::{PipelineError, fetch};
pub(crate) use caller::Caller;
pub use convert::convert;

/// The argument that holds a request's body.
const BODY: &str = "body";

/// All that is needed to call an API. It is stored once approved, so later edits to the spec change nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Api {
    pub(crate) title: String,
    pub(crate) description: String,
    pub(crate) version: String,
    /// Where the spec was, without anything that may be secret.
    pub(crate) spec_url: String,
    pub(crate) is_from_page: bool,
    pub(crate) operations: Vec<Operation>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Operation {
    pub name: String,
    pub description: String,
    pub method: String,
    pub base_url: String,
    pub path: String,
    parameters: Vec<Parameter>,
    body: Option<Body>,
    /// `None` if the spec says nothing of credentials.
    pub security: Option<security::Security>,
    pub input_schema: Json,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Parameter {
    /// Its name in the tool's input.
    argument: String,
    name: String,
    place: Place,
    style: Style,
    explode: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Place {
    Path,
    Query,
    Header,
    Cookie,
    QueryString,
}

impl Place {
    /// The one that an `in` names, in any case.
    fn of(word: &Json) -> Option<Self> {
        Self::deserialize(Json::from(word.as_str()?.trim().to_ascii_lowercase())).ok()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Style {
    Simple,
    Label,
    Matrix,
    Form,
    SpaceDelimited,
    PipeDelimited,
    TabDelimited,
    DeepObject,
    Json,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Body {
    media_type: String,
    encoding: Encoding,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Encoding {
    Json,
    Form,
    /// With the fields that are files, which are given in base64.
    Multipart(Vec<String>),
    Text,
    /// Given in base64.
    Binary,
}

impl Api {
    pub(crate) fn tools(&self) -> Vec<Json> {
        let tool = |own: &Operation| {
            let annotations =
                json!({ "readOnlyHint": own.is_safe(), "destructiveHint": !own.is_safe(), "openWorldHint": true });
            json!({ "name": own.name, "description": own.description, "inputSchema": own.input_schema, "annotations": annotations })
        };
        self.operations.iter().map(tool).collect()
    }

    pub(crate) fn base_urls(&self) -> BTreeSet<&str> {
        self.operations.iter().map(|own| own.base_url.as_str()).collect()
    }

    pub(crate) fn hosts(&self) -> BTreeSet<String> {
        self.base_urls().into_iter().filter_map(fetch::host_of).collect()
    }
}

impl Operation {
    pub fn is_safe(&self) -> bool {
        ["GET", "HEAD", "OPTIONS", "QUERY"].contains(&self.method.as_str())
    }
}

pub(crate) fn is_named_as_spec(url: &Url) -> bool {
    [".json", ".yaml", ".yml"].iter().any(|end| url.path().to_ascii_lowercase().ends_with(end))
}

/// Reads JSON or YAML.
pub fn parse(text: &str) -> Result<Json, PipelineError> {
    match text.trim_start().chars().next() {
        Some('<') => Err(PipelineError::failed("it is a page, and not an OpenAPI document")),
        // Editors add comments, and YAML may start with a brace too.
        Some('{' | '/') => serde_json::from_str(text).or_else(|error| {
            // YAML would take a typographic quote for part of a name.
            let hint = nexus_core::slips::in_json(text, error.line());
            let as_yaml = || hint.is_empty().then(|| yaml::read(text).ok())?;
            let lenient = jsonc_parser::parse_to_serde_value(text, &Default::default()).ok().or_else(as_yaml);
            lenient.ok_or_else(|| PipelineError::Failed(format!("it is not valid JSON: {error}{hint}")))
        }),
        _ => yaml::read(text).map_err(|reason| PipelineError::Failed(format!("it is not valid YAML: {reason}"))),
    }
}
