//! The resources that panels' authors wrote, with `<Resource>`.

use std::borrow::Cow;

use nexus_core::Panel;
use nexus_core::mcp::is_base64;
use nexus_core::upstream::Refusal;
use nexus_nxml::Tool;
use nexus_reactor::{CallError, HandlerOf, shorten};
use serde_json::{Value as Json, json};

use crate::links::unqualified;
use crate::{Catalog, Client};

/// A resource that a URI names.
pub struct PanelResource {
    pub panel: Panel,
    /// The URI without any `nexus://ID/`.
    pub own_uri: String,
    template: String,
    arguments: Json,
    mime_type: Option<String>,
    is_binary: bool,
}

impl Catalog {
    /// Each definition, with its panel's id. `field` is `uri` or `uriTemplate`.
    pub(crate) fn written_definitions(&self, field: &str) -> Vec<(String, Json)> {
        let of_panel = |panel: &Panel| {
            let program = panel.reactor().program();
            let wanted = program
                .panel
                .resources
                .iter()
                .filter(|resource| resource.uri.variables().next().is_none() == (field == "uri"));
            Vec::from_iter(wanted.map(|resource| {
                let tool = &program.panel.tools[resource.tool];
                let description = tool.description.as_ref().unwrap_or(&tool.name);
                (panel.id().into(), json!({ field: resource.uri.text(), "name": tool.name, "description": description, "mimeType": resource.mime_type }))
            }))
        };
        self.whole_panels().iter().flat_map(of_panel).collect()
    }

    /// The panels that may have a URI, and their own form of it.
    fn claimants<'u>(&self, uri: &'u str) -> (Vec<Panel>, Cow<'u, str>) {
        match unqualified(uri) {
            Some((id, inner_uri)) => (Vec::from_iter(self.whole_panel(id).ok()), inner_uri),
            None => (self.whole_panels(), uri.into()),
        }
    }

    pub(crate) fn written_template<T>(&self, template: &str, visit: impl Fn(&Tool) -> T) -> Option<T> {
        let (panels, inner_uri) = self.claimants(template);
        panels.iter().map(|panel| panel.reactor().program()).find_map(|program| {
            program
                .panel
                .resources
                .iter()
                .find(|resource| resource.uri.text() == inner_uri)
                .map(|resource| visit(&program.panel.tools[resource.tool]))
        })
    }

    /// A fixed URI comes before a template that fits it too, also if it is another server's.
    pub(crate) fn written(&self, uri: &str) -> Option<PanelResource> {
        let (panels, own_uri) = self.claimants(uri);
        let own_uri = &*own_uri;
        let decoded = |(name, value): (&str, &str)| {
            (name.to_owned(), percent_encoding::percent_decode_str(value).decode_utf8_lossy().into_owned())
        };
        let fitting = panels.into_iter().flat_map(|panel| {
            Vec::from_iter(panel.reactor().program().panel.resources.iter().filter_map(|resource| {
                let arguments = resource.uri.read(own_uri)?.into_iter().map(decoded).collect();
                let (template, mime_type) = (resource.uri.text().into(), resource.mime_type.clone());
                Some(PanelResource {
                    panel: panel.clone(),
                    own_uri: own_uri.into(),
                    template,
                    arguments,
                    mime_type,
                    is_binary: resource.is_binary,
                })
            }))
        });
        let is_relayed =
            || self.whole_listings().any(|(_, listing)| listing.resources.iter().any(|listed| listed["uri"] == uri));
        fitting.min_by_key(|found| found.template != own_uri).filter(|found| found.template == own_uri || !is_relayed())
    }
}

impl PanelResource {
    /// The result of `resources/read`.
    pub async fn read(self, uri: &str, client: &Client) -> Result<Json, Refusal> {
        let (panel, options) = (self.panel.with_caller(client.caller.clone()), client.options());
        let target = HandlerOf::Resource(&self.template);
        let result = panel.reactor().run_handler(target, &self.arguments, &client.caller, &options).await;
        let (key, content, usual) = match client.settle(options, result)??.value {
            None | Some(Json::Null) => {
                return Err(CallError::NotFound(format!("there is nothing at `{}`", shorten(uri, 200)).into()).into());
            }
            Some(Json::String(text)) if self.is_binary && is_base64(&text) => {
                ("blob", text, "application/octet-stream")
            }
            _ if self.is_binary => {
                return Err(CallError::Serialization("a binary resource must return its bytes in base64".into()).into());
            }
            Some(Json::String(text)) => ("text", text, "text/plain"),
            Some(other) => ("text", other.to_string(), "application/json"),
        };
        Ok(
            json!({ "contents": [{ "uri": uri, "mimeType": self.mime_type.as_deref().unwrap_or(usual), key: content }] }),
        )
    }
}
