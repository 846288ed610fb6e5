//! The file that `export` writes and `import` reads.

use std::collections::BTreeMap;
use std::sync::Arc;

use nexus_nxml::integers;
use nexus_reactor::{CallError, Caller, KeyVersions, Outcome, Panel, Value};
use serde::{Deserialize, Serialize};

const FORMAT: &str = "nexus-export";
/// The second added `versions`. An export without any is still written in the first, which every release reads.
const FORMAT_VERSION: u64 = 2;

/// A panel's whole state.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Export<State = Value> {
    format: String,
    format_version: u64,
    panel: String,
    /// For people: an import makes a version of its own.
    #[serde(default)]
    version: u64,
    state: State,
    /// The `version` of each key that has one above 1.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    versions: KeyVersions,
}

/// What any version of the format starts with.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Header {
    format: Option<String>,
    format_version: Option<serde_json::Value>,
}

/// Every key of a panel, private and hidden ones too.
pub async fn export(panel: &Panel) -> Result<Export, CallError> {
    let (version, state, versions) = panel.export().await?;
    let format_version = if versions.is_empty() { 1 } else { FORMAT_VERSION };
    Ok(Export { format: FORMAT.into(), format_version, panel: panel.id().into(), version, state, versions })
}

/// Replaces a panel's state with that of an export, as one commit. If any of it does not fit, nothing changes.
pub async fn import(panel: &Panel, file: &str, bytes: &[u8], caller: &Caller) -> Result<Outcome, CallError> {
    let export = parse(bytes).map_err(|reason| CallError::InvalidArgument(format!("{file}: {reason}").into()))?;
    let program = panel.program();
    let is_known =
        |key: &str| program.panel.state.iter().any(|state| state.name == key || state.was.as_deref() == Some(key));
    // Importing under a new id is how a panel's id is changed. With foreign keys, it is the wrong file.
    if let Some(key) = export.state.keys().find(|key| export.panel != panel.id() && !is_known(key)) {
        let (theirs, ours) = (&export.panel, panel.id());
        let message = format!(
            "{file} is an export of `{theirs}`, and `{ours}` has no key `{key}`; if it is meant for `{ours}`, change its \"panel\""
        );
        return Err(CallError::State(message.into()));
    }
    panel.import(export.state, &export.versions, caller).await
}

fn parse(bytes: &[u8]) -> Result<Export<BTreeMap<Arc<str>, Value>>, String> {
    let text = nexus_nxml::decode_text(bytes).map_err(|error| error.to_string())?;
    let unreadable = |error: serde_json::Error| {
        format!(
            "it is not a whole export: {error}{}; `nexus export` writes one",
            nexus_files::typos::in_json(&text, error.line())
        )
    };
    match serde_json::from_str(&text).map_err(unreadable)? {
        Header { format: Some(format), format_version: Some(version) } if format == FORMAT => match version.as_u64() {
            Some(1..=FORMAT_VERSION) => match integers::rounded_integer(text.as_bytes()) {
                Some(integer) => {
                    Err(format!("line {}: {integer}", text[..integer.range.start].matches('\n').count() + 1))
                }
                None => serde_json::from_str(&text).map_err(unreadable),
            },
            None => Err("its \"formatVersion\" is not a whole number".into()),
            _ => Err(format!(
                "the export has format version {version}, and this Nexus reads up to {FORMAT_VERSION}; upgrade Nexus"
            )),
        },
        _ => Err(format!(
            "it is not an export, which has \"format\": \"{FORMAT}\" and a \"formatVersion\"; `nexus export` writes one"
        )),
    }
}
