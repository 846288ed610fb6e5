//! Tools: listing them, finding them, and calling them by their listed names.

use std::collections::{BTreeMap, HashSet};

use nexus_core::tool_names::{Naming, SEPARATOR};
use nexus_core::upstream::{Item, Listing, Refusal, Request};
use nexus_core::{Panel, ToolInfo};
use nexus_nxml::client_safe_name;
use nexus_reactor::{CallError, CallOptions, not_found};
use serde_json::{Map, Value as Json, json};

use crate::ranking::{self, Document};
use crate::{Answer, Catalog, Client, Permissions};

/// Who has a tool.
pub(crate) enum Owner {
    /// With its own name for it.
    Panel(Panel, String),
    Server {
        server: String,
        listed: String,
    },
}

/// A tool as MCP lists it.
pub fn definition(tool: ToolInfo) -> Json {
    let annotations = json!({ "readOnlyHint": tool.read_only, "openWorldHint": tool.open_world });
    let mut definition = json!({ "name": tool.name, "description": tool.description, "inputSchema": tool.input_schema, "annotations": annotations });
    tool.output_schema.into_iter().for_each(|value| definition["outputSchema"] = result_schema(value));
    definition
}

pub(crate) async fn call_panel(
    panel: &Panel,
    tool: &str,
    arguments: &Json,
    client: &Client,
    options: CallOptions,
) -> Result<Answer, Refusal> {
    let result =
        panel.with_caller(client.caller.clone()).reactor().call(tool, arguments, &client.caller, &options).await;
    Ok(client.settle(options, result)?.into())
}

/// The schema of the result object around a value. A failure fits it too, since some clients check that as well.
fn result_schema(mut value: Json) -> Json {
    let mut schema =
        json!({ "type": "object", "properties": { "success": { "type": "boolean" } }, "required": ["success"] });
    // References start from the root.
    move_references(&mut value);
    for (key, members) in ["$schema", "$defs", "definitions"]
        .into_iter()
        .filter_map(|key| Some((key, value.as_object_mut()?.shift_remove(key)?)))
    {
        schema[key] = members;
    }
    schema["properties"]["value"] = value;
    schema
}

fn move_references(schema: &mut Json) {
    match schema {
        Json::Array(items) => items.iter_mut().for_each(move_references),
        Json::Object(members) => {
            if let Some(Json::String(target)) = members.get_mut("$ref")
                && (target == "#" || target.starts_with("#/"))
                && !["#/$defs/", "#/definitions/"].iter().any(|start| target.starts_with(start))
            {
                target.insert_str(1, "/properties/value");
            }
            members.values_mut().for_each(move_references);
        }
        _ => {}
    }
}

impl Catalog {
    /// A token's patterns are for full names. Where one file is served, they may also be for the names that are listed.
    fn may_call(&self, panel: &Panel, tool: &ToolInfo) -> bool {
        !matches!(self.permissions, Permissions::Limited(_))
            || self.permissions.allows(&Naming::Prefixed.listed(panel.id(), &tool.name), tool.read_only)
            || (!self.is_workspace && self.permissions.allows(&tool.name, tool.read_only))
    }

    fn panel_tools(&self) -> Vec<ToolInfo> {
        let (mut seen, panels) = (HashSet::new(), self.panels());
        let all = panels.iter().flat_map(|panel| {
            let allowed = panel.tools().into_iter().filter(|tool| self.may_call(panel, tool));
            allowed.map(|tool| ToolInfo { name: self.naming.listed(panel.id(), &tool.name), ..tool })
        });
        all.filter(|tool| seen.insert(tool.name.clone())).collect()
    }

    fn relayed_tools<'o>(&self, listing: &'o Listing) -> impl Iterator<Item = &'o Item> {
        let is_read_only =
            |tool: &Item| tool.definition.get("annotations").is_some_and(|hints| hints["readOnlyHint"] == true);
        listing.tools.iter().filter(move |tool| self.permissions.allows(&tool.listed, is_read_only(tool)))
    }

    pub(crate) fn name_of<'i>(&self, item: &'i Item) -> &'i str {
        if self.naming == Naming::Own { &item.name } else { &item.listed }
    }

    /// The definitions of the panels' tools and other servers', each with what is said of when to use it.
    pub fn own_tools(&self) -> Vec<(Json, BTreeMap<String, String>)> {
        let described = |tool: ToolInfo| {
            let context = tool.context.iter().map(|(key, text)| (key.to_string(), text.clone())).collect();
            (definition(tool), context)
        };
        let mut tools = Vec::from_iter(self.panel_tools().into_iter().map(described));
        for (_, listing) in self.listings() {
            tools.extend(
                self.relayed_tools(&listing).map(|tool| (tool.named(self.name_of(tool)), tool.context.clone())),
            );
        }
        tools
    }

    /// The tools that best match some words. Without words, they are in the order of the list.
    pub(crate) fn find(&self, query: &str, limit: usize) -> Json {
        let (of_panels, listings) = (self.panel_tools(), Vec::from_iter(self.listings()));
        let of_panels = of_panels.iter().map(|tool| {
            let context = Vec::from_iter(tool.context.iter().map(|(_, text)| text.as_str()));
            (tool.name.as_str(), tool.description.as_str(), Some(&tool.input_schema), context)
        });
        let relayed = listings.iter().flat_map(|(_, listing)| self.relayed_tools(listing)).map(
            |Item { listed, definition, context, .. }| {
                let text = |name: &str| definition.get(name).and_then(Json::as_str);
                let context = Vec::from_iter(context.values().map(String::as_str).chain(text("title")));
                (
                    listed.as_str(),
                    text("description").unwrap_or_default(),
                    definition.get("inputSchema").and_then(Json::as_object),
                    context,
                )
            },
        );
        let tools = Vec::from_iter(of_panels.chain(relayed));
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

    pub(crate) fn owner(&self, name: &str) -> Result<Owner, CallError> {
        let of_panel = |panel: Panel, tool: &str| {
            let is_allowed =
                || panel.tools().iter().any(|info| info.name == client_safe_name(tool) && self.may_call(&panel, info));
            let is_limited = matches!(self.permissions, Permissions::Limited(_));
            let has = panel.reactor().program().has_public_tool(tool) && (!is_limited || is_allowed());
            has.then(|| Owner::Panel(panel, tool.into()))
        };
        let of_server = |server: &str| {
            // The server may have a tool that is not listed yet.
            if self.permissions == Permissions::Everything && self.naming == Naming::Prefixed {
                return Some(Owner::Server { server: server.into(), listed: name.into() });
            }
            let (_, listing) = self.listings().find(|(name, _)| name == server)?;
            if listing.tools.is_empty() && self.permissions == Permissions::Everything {
                return Some(Owner::Server { server: server.into(), listed: Naming::Prefixed.listed(server, name) });
            }
            let listed = self.relayed_tools(&listing).find(|tool| self.name_of(tool) == name)?.listed.clone();
            Some(Owner::Server { server: server.into(), listed })
        };
        let found = match (self.only_server(), self.naming, name.split_once(SEPARATOR)) {
            (Some(server), ..) => of_server(server),
            (_, Naming::Own, _) => self.panels().into_iter().find_map(|panel| of_panel(panel, name)),
            (.., Some((server, _))) if self.upstreams_with(server).is_some() => of_server(server),
            (.., Some((id, tool))) => self.panel(id).and_then(|panel| {
                // A long name is listed in a shortened form.
                of_panel(panel.clone(), tool).or_else(|| {
                    let shortened =
                        panel.tools().into_iter().find(|tool| self.naming.listed(id, &tool.name) == name)?;
                    of_panel(panel, &shortened.name)
                })
            }),
            _ => None,
        };
        found.ok_or_else(|| {
            let known = self.own_tools();
            let names = known.iter().filter_map(|(tool, _)| tool["name"].as_str());
            let error = not_found("tool", name, names.clone());
            let may_need_token =
                self.permissions == Permissions::Panels && self.host.upstreams().is_some() && self.is_workspace;
            if !may_need_token || nexus_nxml::did_you_mean(name, names).is_some() {
                return error;
            }
            CallError::NotFound(format!("{error} (over HTTP, all but the panels' tools need a token)").into())
        })
    }

    /// The server that is served by itself.
    pub fn only_server(&self) -> Option<&str> {
        self.only.as_deref().filter(|id| self.upstreams_with(id).is_some())
    }

    pub(crate) async fn relay_call(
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
                if !self.listings().any(|(_, listing)| listing.tools.iter().any(is_typed)) {
                    return Ok(Answer::of_error(error));
                }
                // Some clients check even a failure's structured content against the tool's schema.
                let json =
                    json!({ "content": [{ "type": "text", "text": json!(error).to_string() }], "isError": true });
                Ok(Answer { success: false, json, is_relayed: true })
            }
            Err(refusal) => Err(refusal),
        }
    }

    pub(crate) async fn relay_request(
        &self,
        server: &str,
        method: &'static str,
        params: Json,
        client: &Client,
    ) -> Result<Json, Refusal> {
        let upstreams = self.upstreams_with(server).ok_or_else(|| not_found("server", server, []))?;
        let Json::Object(mut params) = params else {
            return Err(CallError::InvalidArgument("the parameters must be an object".into()).into());
        };
        params.retain(|_, value| !value.is_null());
        params.extend((!client.meta.is_empty()).then(|| ("_meta".into(), client.meta.clone().into())));
        let Client { notices, dialogue, answers, caller, .. } = client.clone();
        upstreams
            .request(
                server,
                Request {
                    method,
                    params,
                    notices,
                    is_for_guest: false,
                    caller: caller.name().into(),
                    dialogue,
                    answers,
                },
            )
            .await
    }
}
