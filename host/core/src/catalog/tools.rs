//! Tools and prompts: listing them, finding them, and calling them by their listed names.

use std::collections::HashSet;

use nexus_reactor::{CallError, CallOptions, not_found};
use serde_json::{Map, Value as Json, json};

use super::ranking::{self, Document};
use super::{Answer, Catalog, Client, Naming, Permit, SEPARATOR, fixed};
use crate::relay::{Item, Refusal, Request};
use crate::{Panel, ToolInfo, reactor};

/// Who has a tool.
pub(super) enum Owner<'n> {
    /// With its own name for it.
    Panel(Panel, String),
    Server(&'n str),
}

fn definition(tool: ToolInfo) -> Json {
    let annotations = json!({ "readOnlyHint": tool.read_only, "openWorldHint": tool.open_world });
    json!({ "name": tool.name, "description": tool.description, "inputSchema": tool.input_schema, "annotations": annotations })
}

impl Catalog {
    fn panel_tools(&self) -> Vec<ToolInfo> {
        let (mut seen, panels) = (HashSet::new(), self.host.panels());
        let all = panels.iter().flat_map(|panel| {
            panel.tools().into_iter().map(|tool| ToolInfo { name: self.naming.listed(panel.id(), &tool.name), ..tool })
        });
        all.filter(|tool| seen.insert(tool.name.clone())).collect()
    }

    /// The definitions of the panels' tools, other servers', and then the fixed ones.
    pub fn tools(&self) -> Vec<Json> {
        let mut tools = Vec::new();
        if !self.is_compact {
            tools.extend(self.panel_tools().into_iter().map(definition));
            self.offers().for_each(|(_, offer)| tools.extend(offer.tools.iter().map(|tool| tool.named(&tool.listed))));
        }
        tools.extend(fixed::tools(self).map(definition));
        tools
    }

    /// The tools that best match some words. Without words, they are in the order of the list.
    pub(super) fn find(&self, query: &str, limit: usize) -> Json {
        let (own, offers) = (self.panel_tools(), Vec::from_iter(self.offers()));
        let own = own.iter().map(|tool| {
            let context = Vec::from_iter(tool.context.iter().map(|(_, text)| text.as_str()));
            (tool.name.as_str(), tool.description.as_str(), Some(&tool.input_schema), context)
        });
        let relayed =
            offers.iter().flat_map(|(_, offer)| &offer.tools).map(|Item { listed, definition, context, .. }| {
                let text = |name: &str| definition.get(name).and_then(Json::as_str);
                let context = Vec::from_iter(context.values().map(String::as_str).chain(text("title")));
                (
                    listed.as_str(),
                    text("description").unwrap_or_default(),
                    definition.get("inputSchema").and_then(Json::as_object),
                    context,
                )
            });
        let tools = Vec::from_iter(own.chain(relayed));
        let documents = tools.iter().map(|(name, description, schema, context)| {
            let arguments =
                schema.and_then(|schema| schema.get("properties")?.as_object()).into_iter().flat_map(Map::keys);
            let text = [*description].into_iter().chain(context.iter().copied()).chain(arguments.map(String::as_str));
            Document { name, text: text.collect() }
        });
        let found = if query.trim().is_empty() {
            Vec::from_iter(0..tools.len())
        } else {
            ranking::rank(query, documents).into_iter().map(|(index, _)| index).collect()
        };
        let best = found.iter().take(limit).map(|index| &tools[*index]);
        let best = best.map(
            |(name, description, schema, _)| json!({ "name": name, "description": description, "inputSchema": schema }),
        );
        json!({ "success": true, "value": Vec::from_iter(best), "total": found.len() })
    }

    pub(super) fn owner<'n>(&self, name: &'n str) -> Result<Owner<'n>, CallError> {
        let has = |panel: &Panel, tool: &str| reactor(panel).program().has_public_tool(tool);
        let found = match (self.naming, name.split_once(SEPARATOR)) {
            (Naming::Own, _) => self
                .host
                .panels()
                .into_iter()
                .find(|panel| has(panel, name))
                .map(|panel| Owner::Panel(panel, name.into())),
            (_, Some((server, _))) if self.relay_to(server).is_some() => Some(Owner::Server(server)),
            (_, Some((id, tool))) => self.host.panel(id).and_then(|panel| {
                // A long name is listed in a shortened form.
                let shortened = || {
                    panel.tools().into_iter().map(|tool| tool.name).find(|tool| self.naming.listed(id, tool) == name)
                };
                let tool = if has(&panel, tool) { tool.into() } else { shortened()? };
                Some(Owner::Panel(panel, tool))
            }),
            _ => None,
        };
        found.ok_or_else(|| {
            let relayed =
                self.offers().flat_map(|(_, offer)| Vec::from_iter(offer.tools.iter().map(|tool| tool.listed.clone())));
            let known = Vec::from_iter(self.panel_tools().into_iter().map(|tool| tool.name).chain(relayed));
            let error = not_found("tool", name, known.iter().map(String::as_str));
            if self.permit == Permit::Everything || self.host.0.relay.is_none() || self.naming == Naming::Own {
                return error;
            }
            CallError::NotFound(format!("{error} (over HTTP, other servers' tools need a token)").into())
        })
    }

    /// Calls a listed tool. Our own refusal is for a name that is not listed; every other failure is an answer.
    pub async fn call(&self, name: &str, arguments: &Json, client: &Client) -> Result<Answer, Refusal> {
        if let Some(tool) = fixed::named(self, name) {
            return Box::pin(tool.call(self, arguments, client)).await;
        }
        match self.owner(name)? {
            Owner::Panel(panel, tool) => {
                Ok(reactor(&panel).call(&tool, arguments, &client.caller, &CallOptions::default()).await.into())
            }
            Owner::Server(server) => Box::pin(self.relay_call(server, name, arguments, client)).await,
        }
    }

    pub(super) async fn relay_call(
        &self,
        server: &str,
        name: &str,
        arguments: &Json,
        client: &Client,
    ) -> Result<Answer, Refusal> {
        match self.relay_request(server, "tools/call", json!({ "name": name, "arguments": arguments }), client).await {
            Ok(json) => Ok(Answer { success: json["isError"] != true, json, is_relayed: true }),
            Err(Refusal::Own(error)) if !matches!(error, CallError::NotFound(_)) => {
                let is_typed = |tool: &Item| tool.listed == name && tool.definition.contains_key("outputSchema");
                if !self.offers().any(|(_, offer)| offer.tools.iter().any(is_typed)) {
                    return Ok(Err::<(), _>(error).into());
                }
                // Some clients check even a failure's structured content against the tool's schema.
                let json =
                    json!({ "content": [{ "type": "text", "text": json!(error).to_string() }], "isError": true });
                Ok(Answer { success: false, json, is_relayed: true })
            }
            Err(refusal) => Err(refusal),
        }
    }

    pub(super) async fn relay_request(
        &self,
        server: &str,
        method: &'static str,
        params: Json,
        client: &Client,
    ) -> Result<Json, Refusal> {
        let relay = self.relay_to(server).ok_or_else(|| not_found("server", server, []))?;
        let Json::Object(mut params) = params else {
            return Err(CallError::InvalidArgument("the parameters must be an object".into()).into());
        };
        params.retain(|_, value| !value.is_null());
        params.extend((!client.meta.is_empty()).then(|| ("_meta".into(), client.meta.clone().into())));
        relay.request(server, Request { method, params, notices: client.notices.clone(), is_for_guest: false }).await
    }

    /// The definitions of the prompts.
    pub fn prompts(&self) -> Vec<Json> {
        self.offers()
            .flat_map(|(_, offer)| Vec::from_iter(offer.prompts.iter().map(|prompt| prompt.named(&prompt.listed))))
            .collect()
    }

    fn prompt_server<'n>(&self, name: &'n str) -> Result<&'n str, CallError> {
        let server =
            name.split_once(SEPARATOR).map(|(server, _)| server).filter(|server| self.relay_to(server).is_some());
        server.ok_or_else(|| {
            not_found("prompt", name, self.prompts().iter().filter_map(|prompt| prompt["name"].as_str()))
        })
    }

    /// The result of `prompts/get`.
    pub async fn prompt(&self, name: &str, arguments: &Json, client: &Client) -> Result<Json, Refusal> {
        self.relay_request(
            self.prompt_server(name)?,
            "prompts/get",
            json!({ "name": name, "arguments": arguments }),
            client,
        )
        .await
    }

    /// The result of `completion/complete`. What has no completion gets an empty one.
    pub async fn complete(&self, mut params: Json, client: &Client) -> Json {
        let server = match (params["ref"]["name"].as_str(), params["ref"]["uri"].as_str()) {
            (Some(prompt), _) => self.prompt_server(prompt).ok().map(String::from),
            (_, uri) => uri.and_then(|uri| self.route(uri)).map(|(server, own)| {
                params["ref"]["uri"] = own.into();
                server
            }),
        };
        let completed = match server {
            Some(server) => self.relay_request(&server, "completion/complete", params, client).await.ok(),
            None => None,
        };
        completed.unwrap_or_else(|| json!({ "completion": { "values": [] } }))
    }
}
