//! Passes requests to other servers, and their definitions and results back. Only what Nexus renames is changed.

use nexus_core::upstream::{Item, Notice, Refusal, Request};
use nexus_net::exact_numbers;
use nexus_reactor::{CallError, not_found, shorten};
use serde_json::{Value as Json, json};
use tokio::sync::broadcast;

use crate::links::{self, Links};
use crate::{Answer, Catalog, Client, Permissions, schema};

/// Of all servers together. One server gets at most a quarter.
const MAX_INSTRUCTION_CHARS: usize = 24_000;

/// Another server's tool as it is listed.
pub fn definition(tool: &Item, name: &str, links: &mut Links<'_>) -> Json {
    let mut definition = tool.named(name);
    let exact = tool.exact_definition.as_ref().map(String::as_bytes);
    if let Some(Json::Object(exact)) =
        exact.and_then(|text| serde_json::from_slice(&exact_numbers::protect(text, 0..text.len())).ok())
    {
        exact.into_iter().for_each(|(key, value)| definition[key] = value);
    }
    definition["inputSchema"] = schema::for_input(&definition["inputSchema"]);
    definition.get_mut("outputSchema").into_iter().for_each(|output| *output = schema::for_output(output));
    if let Some(meta) = definition.get_mut("_meta") {
        links.rename_in_data(meta);
        // ChatGPT's Apps name their arguments that are files here.
        for argument in meta.get_mut("openai/fileParams").and_then(Json::as_array_mut).into_iter().flatten() {
            let listed = tool.renamed.iter().find(|(_, original)| argument == *original);
            listed.into_iter().for_each(|(listed, _)| *argument = listed.as_str().into());
        }
    }
    definition
}

impl Catalog {
    /// What the servers say of themselves. They share the room, since every conversation pays for it.
    pub(crate) fn relayed_instructions(&self) -> String {
        let all = Vec::from_iter(
            self.whole_listings().filter_map(|(server, listing)| Some((server, listing.instructions.clone()?))),
        );
        let most = MAX_INSTRUCTION_CHARS / all.len().max(4);
        let section = |(server, text): &(String, String)| {
            format!(
                "\n\nThe server `{server}` says this of its tools, whose names start with {server}__ here:\n{}",
                shorten(text, most)
            )
        };
        all.iter().map(section).collect()
    }

    /// The notices of other servers that belong to no request.
    pub fn follow_notices(&self) -> Option<broadcast::Receiver<Notice>> {
        self.upstreams().map(|upstreams| upstreams.notices())
    }

    /// Whether the client may hear such a notice as a log line. It could be about anybody's work.
    pub fn may_hear_log(&self, Notice { method, params }: &Notice) -> bool {
        let server = params["logger"].as_str().and_then(|logger| logger.split('/').next());
        method == Notice::LOG
            && self.permissions == Permissions::Everything
            && server.is_some_and(|server| self.includes(server))
    }

    pub(crate) async fn relay_call(
        &self,
        server: &str,
        name: &str,
        arguments: &Json,
        client: &Client,
    ) -> Result<Answer, Refusal> {
        if !client.shows_apps && self.is_only_for_app(server, name) {
            return Err(
                CallError::NotFound(format!("the tool `{name}` is only for the App of `{server}`").into()).into()
            );
        }
        match self.relay_request(server, "tools/call", json!({ "name": name, "arguments": arguments }), client).await {
            Ok(task) if task["resultType"] == "task" => Ok(self.relayed_task(server, task, client).await?),
            Ok(result) => Ok(Answer::whole(result)),
            Err(Refusal::Own(error)) if !matches!(error, CallError::NotFound(_)) => {
                let is_typed = |tool: &Item| tool.listed == name && tool.definition.contains_key("outputSchema");
                if !self.listings().any(|(_, listing)| listing.tools.iter().any(is_typed)) {
                    return Ok(Answer::of_error(error));
                }
                // Some clients check even a failure's structured content against the tool's schema.
                let text = json!(error).to_string();
                Ok(Answer::whole(json!({ "content": [{ "type": "text", "text": text }], "isError": true })))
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
        let given = params.iter_mut().filter(|(key, _)| matches!(key.as_str(), "arguments" | "_meta"));
        given.for_each(|(_, given)| links::rename_back(server, given));
        let Client { notices, log_level, dialogue, answers, caller, has_tasks, .. } = client.clone();
        let request = Request {
            method,
            params,
            notices,
            log_level,
            sees_all_logs: self.permissions == Permissions::Everything,
            is_for_guest: false,
            caller: caller.name().into(),
            dialogue,
            has_tasks,
            answers,
        };
        let mut answer = upstreams.request(server, request).await;
        match &mut answer {
            Ok(result) => self.links_of(server).rename_in_result(result),
            Err(Refusal::Upstream(error)) => {
                error.pointer_mut("/data/uri").into_iter().for_each(|uri| self.links_of(server).rename(uri, false))
            }
            Err(_) => {}
        }
        answer
    }
}
