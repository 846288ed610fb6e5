//! What MCP Apps add to the lists of tools and resources.

use nexus_catalog::Catalog;
use nexus_web::Apps;
use rmcp::model::{JsonObject, MetaObject, Resource, ResourceContents, Tool, ToolAnnotations};
use serde_json::{Value as Json, json};

use crate::Endpoint;

/// The tool through which an App polls. Only a client that shows Apps has it, since such a client keeps it from its model.
pub const POLL_TOOL: &str = "nexus_view";
const SHOW_TOOL: &str = "nexus_show";

/// Whether a client with these capabilities shows Apps.
pub fn shows_apps(capabilities: &Json) -> bool {
    capabilities["extensions"]["io.modelcontextprotocol/ui"].is_object()
}

fn meta(members: Json) -> Option<MetaObject> {
    serde_json::from_value::<JsonObject>(members).ok().map(MetaObject)
}

impl Endpoint {
    /// Ties `nexus_show` to its App, and adds the App's own tool.
    pub(crate) fn add_app_tools(&self, catalog: &Catalog, shows_apps: bool, tools: &mut Vec<Tool>) {
        if catalog.only_server().is_some() {
            return;
        }
        let uri = Apps::uri(catalog.only_panel().as_ref().map(|panel| panel.id()));
        for tool in tools.iter_mut().filter(|tool| tool.name == SHOW_TOOL) {
            // Older hosts know only the flat key.
            tool.meta = meta(json!({ "ui": { "resourceUri": uri }, "ui/resourceUri": uri }));
        }
        if !shows_apps {
            return;
        }
        let properties = json!({
            "panel": { "type": "string" }, "session": { "type": "string" }, "locals": { "type": "object" },
            "messages": { "type": "array", "items": { "type": "object" } },
        });
        let schema = JsonObject::from_iter([("type".into(), "object".into()), ("properties".into(), properties)]);
        let mut poll = Tool::new(POLL_TOOL, "Used by the view that nexus_show opens. Do not call it.", schema)
            .with_annotations(ToolAnnotations::new().read_only(false).open_world(true));
        poll.meta = meta(json!({ "ui": { "visibility": ["app"] } }));
        tools.push(poll);
    }

    pub(crate) fn app_resources(&self, catalog: &Catalog) -> Vec<Resource> {
        let panels = catalog.whole_panels();
        let any = (catalog.only_panel().is_none() && catalog.only_server().is_none()).then_some(None);
        let resource = |id: Option<&str>| {
            Resource::new(Apps::uri(id), format!("{} app", id.unwrap_or("nexus")))
                .with_description(format!("The live view of {}, for hosts of MCP Apps.", id.unwrap_or("any panel")))
                .with_mime_type(Apps::MIME_TYPE)
        };
        panels.iter().map(|panel| Some(panel.id())).chain(any).map(resource).collect()
    }

    pub(crate) fn read_app(&self, catalog: &Catalog, uri: &str) -> Option<ResourceContents> {
        let contents = ResourceContents::text(Apps::document(catalog, uri)?, uri).with_mime_type(Apps::MIME_TYPE);
        Some(contents.with_meta(meta(json!({ "ui": { "prefersBorder": true } }))?))
    }
}
