//! Whom a request is from, and the way back to them: notices while it runs, and questions between its rounds.

use std::collections::BTreeMap;
use std::sync::Arc;

use nexus_core::mcp::{capabilities_for, kind_of};
use nexus_core::upstream::{Dialogue, Notice, Refusal, Round};
use nexus_reactor::{CallError, CallOptions, Caller, Report};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json, json};
use tokio::sync::mpsc;

use crate::Permissions;

/// Whom a request is from.
#[derive(Clone)]
pub struct Client {
    /// Who it is.
    pub caller: Caller,
    /// What it may use.
    pub permissions: Permissions,
    /// Where notices of progress and log lines go, if it wants any.
    pub notices: Option<mpsc::Sender<Notice>>,
    /// The least level of the log lines that it wants.
    pub log_level: Option<String>,
    /// The request's `_meta`, without the keys of the protocol itself.
    pub meta: Map<String, Json>,
    /// How it can be asked. If it cannot, a question is a failure that names it.
    pub dialogue: Option<Dialogue>,
    /// The answers that came with this request, by key.
    pub answers: Map<String, Json>,
    /// Whether it has declared that it shows MCP Apps.
    pub shows_apps: bool,
    /// Whether it has declared that it follows tasks.
    pub has_tasks: bool,
}

/// What a panel's call carries from one round to the next.
#[derive(Default, Serialize, Deserialize)]
struct CallProgress {
    /// The same in all rounds of one call, and in no other's.
    #[serde(default)]
    id: Option<String>,
    answers: Map<String, Json>,
    asked: BTreeMap<String, String>,
}

impl From<Caller> for Client {
    fn from(caller: Caller) -> Self {
        Self {
            caller,
            permissions: Permissions::Everything,
            notices: None,
            log_level: None,
            meta: Map::new(),
            dialogue: None,
            answers: Map::new(),
            shows_apps: false,
            has_tasks: false,
        }
    }
}

impl Client {
    fn memo(&self) -> CallProgress {
        self.dialogue
            .as_ref()
            .and_then(|dialogue| CallProgress::deserialize(dialogue.memo.as_ref()?).ok())
            .unwrap_or_default()
    }

    /// The capabilities that these questions need, and that it has not declared.
    pub fn missing_capabilities(&self, questions: &Map<String, Json>) -> Map<String, Json> {
        let is_declared = |kind: &&str| self.dialogue.iter().any(|dialogue| dialogue.kinds.contains(kind));
        capabilities_for(&Vec::from_iter(questions.values().filter_map(kind_of).filter(|kind| !is_declared(kind))))
    }

    /// A client may send a round twice. With a retry key, the call is still made once.
    pub(crate) fn options_of_call(&self) -> CallOptions {
        let mut options = self.options();
        options.key = self.memo().id.map(|id| format!("requestState:{id}"));
        options
    }

    pub(crate) fn options(&self) -> CallOptions {
        let (mut options, memo) = (CallOptions::default(), self.memo());
        (options.answers, options.client.asked) =
            (self.answers.clone().into_iter().chain(memo.answers).collect(), memo.asked);
        options.client.kinds = self.dialogue.as_ref().map(|dialogue| dialogue.kinds.clone()).unwrap_or_default();
        options.client.listener = self
            .notices
            .clone()
            .map(|notices| Arc::new(move |report: Report<'_>| drop(notices.try_send(notice(report)))) as _);
        options
    }

    /// A call that failed only for want of answers becomes the next round.
    pub(crate) fn settle<T>(
        &self,
        options: CallOptions,
        result: Result<T, CallError>,
    ) -> Result<Result<T, CallError>, Refusal> {
        let questions = match &result {
            Err(error) if self.dialogue.is_some() && !error.failure().questions.is_empty() => {
                &error.failure().questions
            }
            _ => return Ok(result),
        };
        let id = self.memo().id.map_or_else(nexus_net::secrets::random_token, Ok);
        let id = Some(id.map_err(|error| CallError::Execution(error.to_string().into()))?);
        let mut memo = CallProgress { id, answers: options.answers, asked: options.client.asked };
        memo.answers
            .retain(|key, _| memo.asked.contains_key(key) && questions.iter().all(|question| question.key != *key));
        memo.asked.extend(questions.iter().map(|question| (question.key.clone(), question.fingerprint.clone())));
        let requests = questions
            .iter()
            .map(|question| (question.key.clone(), json!({ "method": question.method, "params": question.params })));
        Err(Refusal::Questions(Round::new(requests.collect(), json!(memo)).into()))
    }
}

fn notice(report: Report<'_>) -> Notice {
    match report {
        Report::Progress(done, total, message) => Notice {
            method: Notice::PROGRESS.into(),
            params: json!({ "progress": done, "total": total, "message": message }),
        },
        Report::Log(line) => {
            let level = if line.level == "warn" { "warning" } else { &line.level };
            Notice { method: Notice::LOG.into(), params: json!({ "level": level, "data": line.message }) }
        }
    }
}
