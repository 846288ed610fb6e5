//! Tools: listing them, finding them, and calling them by their listed names.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};

use futures_util::FutureExt;
use nexus_core::tool_names::{Naming, SEPARATOR};
use nexus_core::upstream::{Item, Listing, Refusal};
use nexus_core::{Panel, ToolInfo};
use nexus_net::exact_numbers;
use nexus_nxml::client_safe_name;
use nexus_reactor::{CallError, CallOptions, RequestBudget, not_found, shorten};
use serde_json::{Value as Json, json};

use crate::{Answer, Catalog, Client, Permissions, relay, relayed_apps, schema};

const LONG_BYTES: usize = 200;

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
    let input = schema::for_own_input(tool.input_schema);
    let mut definition =
        json!({ "name": tool.name, "description": tool.description, "inputSchema": input, "annotations": annotations });
    tool.output_schema.into_iter().for_each(|value| definition["outputSchema"] = schema::for_result_object(&value));
    definition
}

/// Arguments as Nexus's own tools take them. An integer must not turn into another on the way.
pub(crate) fn plain_arguments(arguments: &Json) -> Result<Cow<'_, Json>, CallError> {
    if !exact_numbers::are_in(arguments) {
        return Ok(Cow::Borrowed(arguments));
    }
    RequestBudget::check_integers(exact_numbers::restore(arguments.to_string()).as_bytes())?;
    match exact_numbers::all(arguments).find(|digits| exact_numbers::nearest(digits).is_null()) {
        Some(digits) => Err(CallError::InvalidArgument(
            format!("the number {} is too large; give it as a string", shorten(digits, 40)).into(),
        )),
        None => Ok(Cow::Owned(exact_numbers::rounded(arguments.clone()))),
    }
}

/// About the length of its text.
fn size_of_json(value: &Json) -> usize {
    match value {
        Json::String(text) => text.len() + 2,
        Json::Array(items) => items.iter().map(|item| size_of_json(item) + 1).sum(),
        Json::Object(members) => members.iter().map(|(key, member)| key.len() + size_of_json(member) + 4).sum(),
        _ => 4,
    }
}

impl Catalog {
    /// A token's patterns are for full names. Where one file is served, they may also be for the names that are listed.
    fn may_call(&self, panel: &Panel, tool: &ToolInfo) -> bool {
        !matches!(self.permissions, Permissions::Limited(_))
            || self.permissions.allows(&Naming::Prefixed.listed(panel.id(), &tool.name), tool.read_only)
            || (!self.is_workspace && self.permissions.allows(&tool.name, tool.read_only))
    }

    pub(crate) async fn call_panel(
        &self,
        panel: &Panel,
        tool: &str,
        arguments: &Json,
        client: &Client,
        options: CallOptions,
    ) -> Result<Answer, Refusal> {
        let (panel, caller) = (panel.with_caller(client.caller.clone()), &client.caller);
        let arguments = match plain_arguments(arguments) {
            Ok(arguments) => arguments,
            Err(error) => return Ok(Answer::of_error(error)),
        };
        if self.runs_as_task(&panel, tool, client, &options)? {
            return self.start_task(&panel, tool, &arguments, client, options).boxed().await;
        }
        let mut result = panel.reactor().call(tool, &arguments, caller, &options).await;
        // A model would pay a second time for what it has just sent. Of a dry run, the patch is the point.
        if let Ok(outcome) = &mut result
            && !options.dry_run
            && size_of_json(&arguments).min(outcome.patch.iter().map(size_of_json).sum()) > LONG_BYTES
        {
            outcome.patch.clear();
        }
        let answer = match client.settle(options, result)? {
            Ok(outcome) if outcome.content.is_empty() => Answer::of_call(outcome, false),
            Ok(mut outcome) => {
                self.links_of(panel.id()).rename_in_blocks(&mut outcome.content);
                let is_typed = |info: &ToolInfo| info.name == client_safe_name(tool) && info.output_schema.is_some();
                Answer::of_call(outcome, panel.tools().iter().any(is_typed))
            }
            Err(error) => Answer::of_error(error),
        };
        // A host need not tell an App which tool opened it.
        Ok(if panel.reactor().program().opens_view(tool) {
            answer.edited(|object| object["tool"] = tool.into())
        } else {
            answer
        })
    }

    /// The listed names of the tools that open their panel's view, each with that panel's id.
    pub fn tools_that_show(&self) -> BTreeMap<String, String> {
        let of_panel =
            |panel: &Panel| {
                let program = panel.reactor().program();
                let tools = program.public_tools().filter(|(_, tool)| tool.shows);
                Vec::from_iter(tools.map(|(_, tool)| {
                    (self.naming.listed(panel.id(), &client_safe_name(&tool.name)), panel.id().into())
                }))
            };
        self.whole_panels().iter().flat_map(of_panel).collect()
    }

    pub(crate) fn panel_tools(&self) -> Vec<ToolInfo> {
        let (mut seen, panels) = (HashSet::new(), self.panels());
        let all = panels.iter().flat_map(|panel| {
            let allowed = panel.tools_for(&self.caller).into_iter().filter(|tool| self.may_call(panel, tool));
            allowed.map(|tool| ToolInfo { name: self.naming.listed(panel.id(), &tool.name), ..tool })
        });
        all.filter(|tool| seen.insert(tool.name.clone())).collect()
    }

    pub(crate) fn relayed_tools<'o>(&self, listing: &'o Listing) -> impl Iterator<Item = &'o Item> {
        let is_read_only =
            |tool: &Item| tool.definition.get("annotations").is_some_and(|hints| hints["readOnlyHint"] == true);
        listing.tools.iter().filter(move |tool| self.permissions.allows(&tool.listed, is_read_only(tool)))
    }

    pub(crate) fn name_of<'i>(&self, item: &'i Item) -> &'i str {
        if self.naming == Naming::Own { &item.name } else { &item.listed }
    }

    /// The definitions of the panels' tools and other servers', each with what is said of when to use it. They may hold
    /// [exact numbers](exact_numbers).
    pub fn own_tools(&self) -> Vec<(Json, BTreeMap<String, String>)> {
        let described = |tool: ToolInfo| {
            let context = tool.context.iter().map(|(key, text)| (key.to_string(), text.clone())).collect();
            (definition(tool), context)
        };
        let mut tools = Vec::from_iter(self.panel_tools().into_iter().map(described));
        for (server, listing) in self.listings() {
            let mut links = self.links_of(&server);
            let described =
                |tool: &Item| (relay::definition(tool, self.name_of(tool), &mut links), tool.context.clone());
            tools.extend(self.relayed_tools(&listing).filter(|tool| relayed_apps::is_for_model(tool)).map(described));
        }
        tools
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
}
