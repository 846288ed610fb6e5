//! What a view fetches and sends besides its nodes: files, the code of widgets, and itself as text.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use nexus_core::tool_names::Naming;
use nexus_core::{CallError, Panel, text_view};
use nexus_reactor::File;
use nexus_reactor::view::{ViewState, read_only};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::assets;
use crate::policy::Policy;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Transfer {
    Upload { file: File, offset: u64, data: String },
    ReadFile { uri: String, offset: u64 },
    Widget { source: String, widget: usize },
    Describe,
}

impl Transfer {
    /// Gives the members of its `done`.
    pub async fn perform(self, panel: &Panel, view_state: &ViewState, naming: Naming) -> Result<Json, CallError> {
        let (reactor, viewer) = (panel.reactor(), &view_state.viewer);
        Ok(match self {
            Self::Upload { .. } if view_state.is_read_only => return Err(read_only()),
            Self::Upload { file, offset, data } => {
                let piece = BASE64_STANDARD
                    .decode(data)
                    .map_err(|_| CallError::InvalidArgument("`data` is not base64".into()))?;
                json!({ "file": reactor.upload(&file, offset, &piece, viewer).await? })
            }
            Self::ReadFile { uri, offset } => {
                let reader = reactor.open_file(&uri, viewer, view_state.is_page()).await?;
                json!({ "data": BASE64_STANDARD.encode(reader.piece(offset).await?), "file": reader.file })
            }
            Self::Widget { source, widget } => {
                let program = reactor.program();
                let script = program.widgets.script(widget).filter(|_| program.hash == source);
                let script = script.ok_or_else(|| CallError::Conflict("the panel was edited just now".into()))?;
                json!({ "widget": { "script": script, "frame": Policy::of(panel).fill(assets::WIDGET) } })
            }
            Self::Describe => json!({ "text": text_view::read(reactor, &view_state.for_agent(), naming).await?.1 }),
        })
    }
}

/// What the tool of a `<Download>` returned, as a stored file or as a text with a name.
pub fn as_download(value: Json) -> Json {
    let text = |name: &str, r#type: &str, text: &str| {
        let File { name, r#type, .. } = File::new(name, r#type, 0);
        json!({ "name": name, "type": r#type, "text": text })
    };
    match (&value, value["name"].as_str(), value["text"].as_str()) {
        _ if value["uri"].as_str().is_some_and(|uri| uri.starts_with("nexus://")) && value["size"].is_u64() => value,
        (Json::String(whole), ..) => text("download.txt", "", whole),
        (_, Some(name), Some(content)) => text(name, value["type"].as_str().unwrap_or_default(), content),
        _ => text("download.json", "", &format!("{value:#}\n")),
    }
}
