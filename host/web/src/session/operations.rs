//! What a person does to a panel from an open view. Each runs in a task of its own, so closing the page does not take
//! back a click.

use std::future::pending;
use std::task::{Context, Poll, Waker};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use futures_util::stream::{FuturesUnordered, StreamExt};
use nexus_catalog::Answer;
use nexus_core::tool_names::Naming;
use nexus_core::{CallError, CallOptions, Failure, Outcome, UndoScope};
use nexus_reactor::view::{Address, ControlEvent, LocalChange, Operated, ViewState, read_only};
use nexus_reactor::{Panel, Reservation};
use serde::Deserialize;
use serde_json::{Map, Value as Json, json};

use super::content::{Transfer, as_download};

const MAX_UNDER_WAY: usize = 64;

#[derive(Deserialize)]
pub struct Operation {
    id: u64,
    /// By key, the answers to the questions of earlier attempts, and those questions' fingerprints.
    #[serde(default)]
    answers: Map<String, Json>,
    #[serde(default)]
    asked: std::collections::BTreeMap<String, String>,
    #[serde(flatten)]
    action: Action,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
enum Action {
    Input {
        at: Address,
        #[serde(default)]
        value: Json,
        run: Option<String>,
    },
    Event {
        at: Address,
        event: Box<ControlEvent>,
        arguments: Option<Map<String, Json>>,
    },
    Call {
        tool: String,
        arguments: Json,
    },
    Undo {
        version: u64,
    },
    RetryJob {
        job: String,
    },
    CancelJob {
        job: String,
    },
    #[serde(untagged)]
    Transfer(Transfer),
}

pub struct Finished {
    pub locals: Vec<LocalChange>,
    /// The message that answers the operation.
    pub done: Json,
    typing: Option<Typing>,
}

/// A run of typing that has made a commit.
struct Typing {
    /// What the page calls it.
    run: String,
    first_version: u64,
}

#[derive(Default)]
pub struct Operations {
    under_way: FuturesUnordered<BoxFuture<'static, Finished>>,
    typing: Option<Typing>,
}

impl Operations {
    pub fn is_empty(&self) -> bool {
        self.under_way.is_empty()
    }

    /// Gives the answer at once if the operation cannot start.
    pub fn start(
        &mut self,
        operation: Operation,
        reservation: Reservation,
        panel: Option<nexus_core::Panel>,
        view_state: &ViewState,
        naming: Naming,
    ) -> Option<Json> {
        let id = operation.id;
        let Some(panel) = panel else {
            return Some(refusal(id, &CallError::NotFound("the panel is not served now".into())));
        };
        if self.under_way.len() >= MAX_UNDER_WAY {
            return Some(refusal(id, &CallError::Busy("too much is under way in this view; wait for it".into())));
        }
        let continues = match (&operation.action, &self.typing) {
            (Action::Input { run: Some(run), .. }, Some(typing)) if typing.run == *run => Some(typing.first_version),
            _ => None,
        };
        let mut work =
            Box::pin(perform(operation, continues, panel, view_state.clone(), naming).inspect(|_| drop(reservation)));
        // It takes its place in the panel's line when it is first polled, and tasks start in any order.
        self.under_way.push(match work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(finished) => std::future::ready(finished).boxed(),
            Poll::Pending => {
                let lost = move |_| refusal(id, &CallError::Execution("the server is stopping".into())).into();
                tokio::spawn(work).map(move |ended| ended.unwrap_or_else(lost)).boxed()
            }
        });
        None
    }

    /// Dropping the future loses nothing.
    pub async fn next(&mut self) -> Finished {
        let Some(mut finished) = self.under_way.next().await else { return pending().await };
        self.typing = finished.typing.take().or(self.typing.take());
        finished
    }
}

impl From<Json> for Finished {
    fn from(done: Json) -> Self {
        Self { locals: Vec::new(), done, typing: None }
    }
}

async fn perform(
    operation: Operation,
    continues: Option<u64>,
    handle: nexus_core::Panel,
    view_state: ViewState,
    naming: Naming,
) -> Finished {
    let panel = handle.reactor();
    let (Operation { id, action, answers, asked }, mut options) = (operation, CallOptions::default());
    (options.answers, options.client.asked, options.client.kinds) = (answers, asked, vec!["elicit"]);
    let (operated, run) = match action {
        Action::Input { at, value, run } => (panel.enter_value(&view_state, &at, &value, continues).await, run),
        Action::Event { at, event, arguments } => {
            (panel.operate(&view_state, &at, &event, arguments, &options).await, None)
        }
        Action::Call { tool, arguments } => {
            let call = panel.call(&tool, &arguments, &view_state.viewer, &options);
            return in_inspector(id, &view_state, has_no_effects(panel, &tool), call).await.into();
        }
        Action::Undo { version } => {
            let undo = panel.undo(Some(version), &view_state.viewer, UndoScope::Shared);
            return in_inspector(id, &view_state, false, undo).await.into();
        }
        Action::RetryJob { job } => {
            return in_inspector(id, &view_state, false, panel.retry_job(&job, &view_state.viewer)).await.into();
        }
        Action::CancelJob { job } => {
            return in_inspector(id, &view_state, false, panel.cancel_job(&job, &view_state.viewer)).await.into();
        }
        Action::Transfer(transfer) => {
            let performed = transfer.perform(&handle, &view_state, naming).boxed().await;
            return performed.map_or_else(|error| refusal(id, &error), |members| success(id, members)).into();
        }
    };
    match operated {
        Ok(Operated { locals, renamed, committed, form, download, prompts }) => {
            let mut done = success(id, json!({ "renamed": renamed }));
            form.into_iter().for_each(|form| done["form"] = json!(form));
            download.into_iter().for_each(|value| done["download"] = as_download(value));
            if !prompts.is_empty() {
                done["prompts"] = prompts.into();
            }
            let typing = run.zip(continues.or(committed)).map(|(run, first_version)| Typing { run, first_version });
            Finished { locals, done, typing }
        }
        Err(error) => refusal(id, &error).into(),
    }
}

fn success(id: u64, mut done: Json) -> Json {
    (done["type"], done["id"], done["result"]) = ("done".into(), id.into(), json!({ "success": true }));
    done
}

fn has_no_effects(panel: &Panel, name: &str) -> bool {
    let program = panel.program();
    program.public_tools().any(|(_, tool)| tool.name == name && program.has_no_effects(tool.handler))
}

/// The inspector gets the whole result.
async fn in_inspector(
    id: u64,
    view_state: &ViewState,
    has_no_effects: bool,
    work: impl Future<Output = Result<Outcome, CallError>>,
) -> Json {
    let result = if !view_state.is_page() {
        Err(CallError::PermissionDenied("only a panel's own page has an inspector".into()))
    } else if view_state.is_read_only && !has_no_effects {
        Err(read_only())
    } else {
        work.await
    };
    let mut done = result.as_ref().map_or_else(|error| refusal(id, error), |_| json!({ "type": "done", "id": id }));
    done["result"] = Answer::from(result).into_object();
    done
}

/// The message that answers an operation that failed.
pub fn refusal(id: u64, error: &CallError) -> Json {
    let Failure { message, questions, invalid, .. } = error.failure();
    let mut done =
        json!({ "type": "done", "id": id, "result": { "success": false, "code": error.code(), "error": message } });
    if !questions.is_empty() {
        done["result"]["questions"] = json!(questions);
    }
    if !invalid.is_empty() {
        done["invalid"] = invalid.iter().cloned().collect();
    }
    done
}
