//! Prompts, of panels and of other servers, and the completion of their arguments.

use nexus_core::Panel;
use nexus_core::mcp::check_block;
use nexus_core::upstream::{Listing, Refusal};
use nexus_nxml::{Tool, client_safe_name};
use nexus_reactor::{CallError, HandlerOf, Outcome, not_found};
use serde_json::{Value as Json, json};

use crate::{Catalog, Client};

const MAX_COMPLETIONS: usize = 100;

enum Owner {
    Panel(Panel, String),
    /// With the prompt's full name.
    Server(String, String),
}

impl Catalog {
    /// What `visit` makes of each of the panels' prompts, given its listed name.
    fn own_prompts<T>(&self, visit: impl Fn(&Panel, String, &Tool) -> Option<T>) -> Vec<T> {
        let of_panel =
            |panel: &Panel| {
                let program = panel.reactor().program();
                let tools = program
                    .panel
                    .prompts
                    .iter()
                    .map(|prompt| &program.panel.tools[prompt.tool])
                    .filter(|tool| panel.reactor().offers(&program, tool));
                Vec::from_iter(tools.filter_map(|tool| {
                    visit(panel, self.naming.listed(panel.id(), &client_safe_name(&tool.name)), tool)
                }))
            };
        self.whole_panels().iter().flat_map(of_panel).collect()
    }

    /// The definitions of the prompts.
    pub fn prompts(&self) -> Vec<Json> {
        let of_panels = self.own_prompts(|_, name, tool| {
            let arguments = tool.args.iter().map(|arg| json!({ "name": arg.name, "description": arg.schema.get("description"), "required": arg.required }));
            Some(json!({ "name": name, "description": tool.description.as_ref().unwrap_or(&tool.name), "arguments": Vec::from_iter(arguments) }))
        });
        let named =
            |listing: &Listing| Vec::from_iter(listing.prompts.iter().map(|prompt| prompt.named(self.name_of(prompt))));
        of_panels.into_iter().chain(self.whole_listings().flat_map(|(_, listing)| named(&listing))).collect()
    }

    fn prompt_owner(&self, name: &str) -> Result<Owner, CallError> {
        let of_panels = self.own_prompts(|panel, listed, tool| {
            (listed == name).then(|| Owner::Panel(panel.clone(), tool.name.clone()))
        });
        let relayed = self.whole_listings().filter_map(|(server, listing)| {
            Some(Owner::Server(
                server,
                listing.prompts.iter().find(|prompt| self.name_of(prompt) == name)?.listed.clone(),
            ))
        });
        of_panels.into_iter().chain(relayed).next().ok_or_else(|| {
            not_found("prompt", name, self.prompts().iter().filter_map(|prompt| prompt["name"].as_str()))
        })
    }

    /// The result of `prompts/get`.
    pub async fn prompt(&self, name: &str, arguments: &Json, client: &Client) -> Result<Json, Refusal> {
        match self.prompt_owner(name)? {
            Owner::Server(server, listed) => {
                self.relay_request(&server, "prompts/get", json!({ "name": listed, "arguments": arguments }), client)
                    .await
            }
            Owner::Panel(panel, prompt) => {
                let (panel, options) = (panel.with_caller(client.caller.clone()), client.options());
                let target = HandlerOf::Prompt(&prompt);
                let result = panel.reactor().run_handler(target, arguments, &client.caller, &options).await;
                let mut prompt = json!({ "messages": messages(client.settle(options, result)??)? });
                self.links_of(panel.id()).rename_in_result(&mut prompt);
                Ok(prompt)
            }
        }
    }

    /// The result of `completion/complete`. What has no completion gets an empty one.
    pub async fn complete(&self, mut params: Json, client: &Client) -> Json {
        let (argument, reference) = (params["argument"].clone(), params["ref"].clone());
        let (local, server) = match (reference["name"].as_str(), reference["uri"].as_str().unwrap_or_default()) {
            (Some(name), _) => match self.prompt_owner(name) {
                Ok(Owner::Server(server, listed)) => (None, Some((server, "name", listed))),
                _ => {
                    (self.own_prompts(|_, listed, tool| (listed == name).then(|| choices(tool, &argument))).pop(), None)
                }
            },
            (None, uri) => (
                self.written_template(uri, |tool| choices(tool, &argument)),
                self.route(uri).map(|(server, upstream_uri)| (server, "uri", upstream_uri)),
            ),
        };
        if let Some((server, key, name)) = server.filter(|_| local.is_none()) {
            params["ref"][key] = name.into();
            if let Ok(completed) = self.relay_request(&server, "completion/complete", params, client).await {
                return completed;
            }
        }
        let all = local.unwrap_or_default();
        json!({ "completion": { "values": all[..all.len().min(MAX_COMPLETIONS)], "total": all.len(), "hasMore": all.len() > MAX_COMPLETIONS } })
    }
}

/// The values of an argument's `enum` that start with what was typed.
fn choices(tool: &Tool, argument: &Json) -> Vec<String> {
    let typed = argument["value"].as_str().unwrap_or_default().to_lowercase();
    let values = tool
        .args
        .iter()
        .filter(|arg| argument["name"] == arg.name)
        .filter_map(|arg| arg.schema["enum"].as_array())
        .flatten();
    values
        .map(|value| value.as_str().map_or_else(|| value.to_string(), String::from))
        .filter(|text| text.to_lowercase().starts_with(&typed))
        .collect()
}

/// The blocks of `$reply`, and then what was returned: a text, a `{role, content}`, or a list of those.
fn messages(Outcome { content, value, .. }: Outcome) -> Result<Vec<Json>, CallError> {
    let returned = match value {
        Some(Json::Array(list)) => list,
        other => Vec::from_iter(other),
    };
    let message = |given: Json| {
        let (role, content) = if given.is_string() {
            ("user", &given)
        } else {
            (given["role"].as_str().unwrap_or("user"), &given["content"])
        };
        let block = content.as_str().map_or_else(|| content.clone(), |text| json!({ "type": "text", "text": text }));
        let checked = if ["user", "assistant"].contains(&role) {
            check_block(&block)
        } else {
            Err("a role is user or assistant")
        };
        checked.map(|()| json!({ "role": role, "content": block })).map_err(|reason| {
            CallError::Serialization(
                format!("a prompt returns a text, a {{ role, content }} or a list of those, and {reason}").into(),
            )
        })
    };
    content
        .into_iter()
        .map(|block| Ok(json!({ "role": "user", "content": block })))
        .chain(returned.into_iter().map(message))
        .collect()
}
