//! What MCP Apps add to the lists of tools and resources.

use nexus_catalog::Catalog;
use nexus_web::Apps;
use serde_json::{Value as Json, json};

use crate::Endpoint;

/// The tool through which an App polls. Only a client that shows Apps has it, since such a client keeps it from its model.
pub const POLL_TOOL: &str = "nexus_view";
const SHOW_TOOL: &str = "nexus_show";

/// Whether a client with these capabilities shows Apps.
pub fn shows_apps(capabilities: &Json) -> bool {
    capabilities["extensions"][nexus_core::mcp::APPS].is_object()
}

impl Endpoint {
    /// Ties `nexus_show` and the tools with `show` to their Apps, and adds the tools that are only for Apps.
    pub(crate) fn add_app_tools(&self, catalog: &Catalog, shows_apps: bool, tools: &mut Vec<Json>) {
        if shows_apps {
            tools.extend(crate::results::list::<rmcp::model::Tool>(catalog.tools_for_apps()));
        }
        if catalog.only_server().is_some() {
            return;
        }
        let (only, showing) = (catalog.only_panel(), catalog.tools_that_show());
        for tool in tools.iter_mut() {
            let uri = match tool["name"].as_str().unwrap_or_default() {
                SHOW_TOOL => Apps::uri(only.as_ref().map(|panel| panel.id())),
                name if showing.contains_key(name) => Apps::uri(Some(&showing[name])),
                _ => continue,
            };
            // Older hosts know only the flat key.
            tool["_meta"] = json!({ "ui": { "resourceUri": uri }, "ui/resourceUri": uri });
        }
        if !shows_apps {
            return;
        }
        let properties = json!({
            "panel": { "type": "string" }, "session": { "type": "string" }, "locals": { "type": "object" },
            "messages": { "type": "array", "items": { "type": "object" } },
        });
        tools.push(json!({
            "name": POLL_TOOL, "description": "Used by the view that nexus_show opens. Do not call it.",
            "inputSchema": { "type": "object", "properties": properties },
            "annotations": { "readOnlyHint": false, "openWorldHint": true }, "_meta": { "ui": { "visibility": ["app"] } },
        }));
    }

    pub(crate) fn app_resources(&self, catalog: &Catalog) -> Vec<Json> {
        let panels = catalog.whole_panels();
        let any = (catalog.only_panel().is_none() && catalog.only_server().is_none()).then_some(None);
        let resource = |id: Option<&str>| {
            let description = format!("The live view of {}, for hosts of MCP Apps.", id.unwrap_or("any panel"));
            let name = format!("{} app", id.unwrap_or("nexus"));
            json!({ "uri": Apps::uri(id), "name": name, "description": description, "mimeType": Apps::MIME_TYPE })
        };
        panels.iter().map(|panel| Some(panel.id())).chain(any).map(resource).collect()
    }

    /// The result of `resources/read`, if the URI is an App's.
    pub(crate) fn read_app(&self, catalog: &Catalog, uri: &str) -> Option<Json> {
        let (text, meta) = Apps::document(catalog, uri)?;
        Some(json!({ "contents": [{ "uri": uri, "mimeType": Apps::MIME_TYPE, "text": text, "_meta": meta }] }))
    }
}
