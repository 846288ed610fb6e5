//! MCP's tasks: those of panels, which are jobs, and those of other servers.
//!
//! An id starts with its panel or server, so that any node finds it. Another server cannot tell our callers apart, so the
//! id of its task also has a seal that ties it to the caller.

use nexus_core::Panel;
use nexus_core::mcp::TASKS;
use nexus_core::upstream::Refusal;
use nexus_net::secrets::{sign, verify};
use nexus_nxml::TaskSupport;
use nexus_reactor::{CallError, CallOptions, Outcome, Task, TaskState, now_ms, rfc3339, shorten};
use serde::Deserialize;
use serde_json::{Map, Value as Json, json};

use crate::{Answer, Catalog, Client};

/// Who has a task, and their own id for it.
enum Holder<'a> {
    Panel(Panel, &'a str),
    Server(&'a str, &'a str),
}

fn answer(task: Json) -> Answer {
    Answer::Task(if let Json::Object(members) = task { members } else { Map::new() })
}

/// What every message about a task has.
fn described(panel: &str, task: &Task, result_type: &str) -> Json {
    let status = match task.state {
        TaskState::Working => "working",
        TaskState::Asking(_) => "input_required",
        TaskState::Completed(_) => "completed",
        TaskState::Failed(_) => "failed",
        TaskState::Cancelled => "cancelled",
    };
    json!({
        "resultType": result_type, "taskId": format!("{panel}.{}", task.id), "status": status,
        "createdAt": rfc3339(task.created), "lastUpdatedAt": rfc3339(task.updated), "ttlMs": task.expires().saturating_sub(task.created),
        "pollIntervalMs": (now_ms().saturating_sub(task.updated) / 10).clamp(200, 5000),
    })
}

impl Catalog {
    pub(crate) fn runs_as_task(
        &self,
        panel: &Panel,
        tool: &str,
        client: &Client,
        options: &CallOptions,
    ) -> Result<bool, Refusal> {
        let is_plain = options.dry_run || options.if_version.is_some() || client.dialogue.is_none();
        match panel.reactor().program().task_support(tool) {
            TaskSupport::Never => Ok(false),
            _ if is_plain => Ok(false),
            TaskSupport::Required if !client.has_tasks => {
                Err(Refusal::MissingCapability(json!({ "extensions": { TASKS: {} } })))
            }
            _ => Ok(client.has_tasks && self.host.runs_jobs()),
        }
    }

    pub(crate) async fn start_task(
        &self,
        panel: &Panel,
        tool: &str,
        arguments: &Json,
        client: &Client,
        options: CallOptions,
    ) -> Result<Answer, Refusal> {
        let started = panel.reactor().start_task(tool, arguments, &client.caller, &options).await;
        Ok(client
            .settle(options, started)?
            .map_or_else(Answer::of_error, |task| answer(described(panel.id(), &task, "task"))))
    }

    /// The result of `tasks/get`.
    pub async fn get_task(&self, id: &str, client: &Client) -> Result<Answer, Refusal> {
        let (panel, own) = match self.holder(id, client).await? {
            Holder::Panel(panel, own) => (panel, own),
            Holder::Server(server, own) => {
                let mut task = self.relay_request(server, "tasks/get", json!({ "taskId": own }), client).await?;
                task.get_mut("result").into_iter().for_each(|result| self.links_of(server).rename_in_result(result));
                (task["taskId"], task["resultType"]) = (id.into(), "complete".into());
                return Ok(answer(task));
            }
        };
        let task = panel.reactor().task(own, &client.caller).await?;
        let mut result = described(panel.id(), &task, "complete");
        match task.state {
            TaskState::Asking(questions) => match client.missing_capabilities(&questions) {
                missing if missing.is_empty() => result["inputRequests"] = questions.into(),
                missing => return Err(Refusal::MissingCapability(missing.into())),
            },
            TaskState::Completed(object) => {
                result["result"] = json!(self.result_of_task(panel.id(), &object));
                result["result"]["resultType"] = "complete".into();
            }
            TaskState::Failed(error) => {
                result["statusMessage"] = error["error"].clone();
                result["error"] =
                    json!({ "code": -32603, "message": error["error"], "data": { "code": error["code"] } });
            }
            TaskState::Working | TaskState::Cancelled => {}
        }
        Ok(answer(result))
    }

    fn result_of_task(&self, panel: &str, object: &Json) -> Answer {
        match Outcome::deserialize(object) {
            Ok(mut outcome) if object["success"] == true => {
                self.links_of(panel).rename_in_blocks(&mut outcome.content);
                Answer::of_call(outcome, true)
            }
            _ => Answer::own(false, object),
        }
    }

    /// Does `tasks/update`.
    pub async fn answer_task(&self, id: &str, answers: Map<String, Json>, client: &Client) -> Result<(), Refusal> {
        match self.holder(id, client).await? {
            Holder::Panel(panel, own) => Ok(panel.reactor().answer_task(own, answers, &client.caller).await?),
            Holder::Server(server, own) => self
                .relay_request(server, "tasks/update", json!({ "taskId": own, "inputResponses": answers }), client)
                .await
                .map(drop),
        }
    }

    /// Does `tasks/cancel`.
    pub async fn cancel_task(&self, id: &str, client: &Client) -> Result<(), Refusal> {
        match self.holder(id, client).await? {
            Holder::Panel(panel, own) => Ok(panel.reactor().cancel_task(own, &client.caller).await?),
            Holder::Server(server, own) => {
                self.relay_request(server, "tasks/cancel", json!({ "taskId": own }), client).await.map(drop)
            }
        }
    }

    /// A task that another server has just started, under our id for it.
    pub(crate) async fn relayed_task(
        &self,
        server: &str,
        mut task: Json,
        client: &Client,
    ) -> Result<Answer, CallError> {
        task["taskId"] = self.sealed_id(server, task["taskId"].as_str().unwrap_or_default(), client).await?.into();
        Ok(answer(task))
    }

    async fn sealed_id(&self, server: &str, own: &str, client: &Client) -> Result<String, CallError> {
        let seal = sign(&self.host.sealing_key().await?, &[server, client.caller.name(), own]);
        Ok(format!("{server}.{seal}.{own}"))
    }

    async fn holder<'a>(&self, id: &'a str, client: &Client) -> Result<Holder<'a>, CallError> {
        let (owner, rest) = id.split_once('.').unwrap_or_default();
        if let Some(panel) = self.panel(owner) {
            return Ok(Holder::Panel(panel.with_caller(client.caller.clone()), rest));
        }
        let (seal, own) = rest.split_once('.').unwrap_or_default();
        if self.upstreams_with(owner).is_some()
            && verify(&self.host.sealing_key().await?, &[owner, client.caller.name(), own], seal)
        {
            return Ok(Holder::Server(owner, own));
        }
        Err(CallError::NotFound(
            format!("there is no task `{}`; give the `taskId` that its call gave you", shorten(id, 200)).into(),
        ))
    }
}
