//! What a person does to a panel from an open view. Each runs in a task of its own, so closing the page does not take
//! back a click.

use std::future::pending;
use std::task::{Context, Poll, Waker};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use futures_util::stream::{FuturesUnordered, StreamExt};
use nexus_core::catalog::Answer;
use nexus_core::{CallError, CallOptions, Caller, UndoScope};
use nexus_reactor::Panel;
use nexus_reactor::view::{Address, ControlEvent, LocalChange, Operated, Viewpoint};
use serde::Deserialize;
use serde_json::{Map, Value as Json, json};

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
    },
    Event {
        at: Address,
        event: ControlEvent,
        arguments: Option<Map<String, Json>>,
    },
    Call {
        tool: String,
        arguments: Json,
    },
    Undo {
        version: u64,
    },
}

pub struct Finished {
    pub locals: Vec<LocalChange>,
    /// The message that answers the operation.
    pub done: Json,
}

#[derive(Default)]
pub struct Operations(FuturesUnordered<BoxFuture<'static, Finished>>);

impl Operations {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Gives the answer at once if the operation cannot start.
    pub fn start(
        &mut self,
        Operation { id, action, answers, asked }: Operation,
        panel: Option<Panel>,
        viewpoint: &Viewpoint,
        caller: &Caller,
        is_read_only: bool,
    ) -> Option<Json> {
        let Some(panel) = panel else {
            return Some(failed(id, &CallError::NotFound("the panel is not served now".into())).done);
        };
        if is_read_only {
            return Some(
                failed(id, &CallError::PermissionDenied("this token is read-only; sign in with another".into())).done,
            );
        }
        if self.0.len() >= MAX_UNDER_WAY {
            return Some(failed(id, &CallError::Busy("too much is under way in this view; wait for it".into())).done);
        }
        let mut options = CallOptions::default();
        (options.answers, options.client.asked, options.client.kinds) = (answers, asked, vec!["elicit"]);
        let mut work = Box::pin(perform(id, action, options, panel, viewpoint.clone(), caller.clone()));
        // It takes its place in the panel's line when it is first polled, and tasks start in any order.
        self.0.push(match work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(finished) => std::future::ready(finished).boxed(),
            Poll::Pending => {
                let lost = move |_| failed(id, &CallError::Execution("the server is stopping".into()));
                tokio::spawn(work).map(move |ended| ended.unwrap_or_else(lost)).boxed()
            }
        });
        None
    }

    /// Dropping the future loses nothing.
    pub async fn next(&mut self) -> Finished {
        if let Some(finished) = self.0.next().await { finished } else { pending().await }
    }
}

async fn perform(
    id: u64,
    action: Action,
    options: CallOptions,
    panel: Panel,
    viewpoint: Viewpoint,
    caller: Caller,
) -> Finished {
    let in_full = |answer: Answer| Finished {
        locals: Vec::new(),
        done: json!({ "type": "done", "id": id, "result": answer.json }),
    };
    let operated = match action {
        Action::Input { at, value } => panel.enter_value(&viewpoint, &at, &value, &caller).await,
        Action::Event { at, event, arguments } => {
            panel.operate(&viewpoint, &at, &event, arguments, &caller, &options).await
        }
        _ if !viewpoint.is_page() => {
            Err(CallError::PermissionDenied("only a panel's own page has an inspector".into()))
        }
        Action::Call { tool, arguments } => {
            return in_full(panel.call(&tool, &arguments, &caller, &options).await.into());
        }
        Action::Undo { version } => return in_full(panel.undo(Some(version), &caller, UndoScope::Shared).await.into()),
    };
    match operated {
        Ok(Operated { locals, renamed, form }) => {
            let mut done = json!({ "type": "done", "id": id, "result": { "success": true }, "renamed": renamed });
            form.into_iter().for_each(|form| done["form"] = json!(form));
            Finished { locals, done }
        }
        Err(error) => failed(id, &error),
    }
}

fn failed(id: u64, error: &CallError) -> Finished {
    let mut result = json!({ "success": false, "code": error.code(), "error": error.failure().message });
    if !error.failure().questions.is_empty() {
        result["questions"] = json!(error.failure().questions);
    }
    Finished { locals: Vec::new(), done: json!({ "type": "done", "id": id, "result": result }) }
}
