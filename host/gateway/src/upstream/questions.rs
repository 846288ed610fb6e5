//! A server's questions, as rounds for a client of either era.
//!
//! A modern server ends its request with them, and is asked again. A legacy one asks while its request stays open, so
//! that request is parked until the answer comes.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use nexus_core::CallError;
use nexus_core::upstream::{Refusal, Request, Round};
use serde_json::{Map, Value as Json, json};
use tokio::sync::{mpsc, oneshot};

use super::Server;
use crate::connection::{Asker, Question};

/// How long a person has to answer.
const TIMEOUT: Duration = Duration::from_secs(600);
/// A modern client need never answer, and must not take all the requests that a server may have under way.
const MAX_PARKED_PER_CALLER: usize = 256;
const KEY: &str = "question";

pub type Parked = HashMap<String, (Open, Question)>;

pub struct Open {
    caller: String,
    result: BoxFuture<'static, Result<Json, Refusal>>,
    questions: mpsc::Receiver<Question>,
}

impl Server {
    pub async fn relay_with_questions(self: Arc<Self>, request: Request) -> Result<Json, Refusal> {
        let ticket = request.dialogue.as_ref().and_then(|dialogue| dialogue.memo.as_ref()?["parked"].as_str());
        let mut open = match ticket {
            Some(ticket) => {
                let late = || {
                    CallError::Upstream(
                        format!("the server `{}` no longer waits for this answer; make the call again", self.name)
                            .into(),
                    )
                };
                let (open, question) = self.parked.lock().remove(ticket).ok_or_else(late)?;
                question.answer(request.answers.get(KEY).cloned());
                open
            }
            None => {
                let caller = request.caller.clone();
                let parked = self.parked.lock().values().filter(|(open, _)| open.caller == caller).count();
                if parked >= MAX_PARKED_PER_CALLER {
                    let message = format!("{parked} questions of `{}` wait for you; answer those first", self.name);
                    return Err(CallError::Busy(message.into()).into());
                }
                let (sender, questions) = mpsc::channel(8);
                let kinds = request.dialogue.as_ref().map(|dialogue| dialogue.kinds.clone()).unwrap_or_default();
                let asker = Asker {
                    caller: request.caller.clone(),
                    sees_all_logs: request.sees_all_logs,
                    kinds,
                    questions: sender,
                    asked: Arc::default(),
                };
                Open { caller, result: Box::pin(self.clone().relay(request, asker)), questions }
            }
        };
        let mut question = tokio::select! {
            biased;
            result = &mut open.result => return result,
            Some(question) = open.questions.recv() => question,
        };
        let ticket =
            nexus_net::secrets::random_token().map_err(|error| CallError::Upstream(error.to_string().into()))?;
        let (requests, (open_request, kept)) = (Map::from_iter([(KEY.into(), question.read())]), oneshot::channel());
        let round = Round { requests, memo: json!({ "parked": ticket }), open_request: Some(open_request) };
        self.parked.lock().insert(ticket.clone(), (open, question));
        tokio::spawn(async move {
            let given_up = async {
                if kept.await.is_ok() {
                    std::future::pending::<()>().await;
                }
            };
            self.stopping.run_until_cancelled(tokio::time::timeout(TIMEOUT, given_up)).await;
            let abandoned = self.parked.lock().remove(&ticket);
            drop(abandoned);
        });
        Err(Refusal::Questions(round.into()))
    }
}

/// What goes back to a modern server with the answers.
pub fn continuation(request: &Request) -> impl Iterator<Item = (String, Json)> {
    let state = request
        .dialogue
        .as_ref()
        .and_then(|dialogue| dialogue.memo.as_ref()?["state"].as_str())
        .map(|state| ("requestState".into(), state.into()));
    state
        .into_iter()
        .chain((!request.answers.is_empty()).then(|| ("inputResponses".into(), request.answers.clone().into())))
}

/// A modern server's questions.
pub fn round(result: &Json, replica: usize) -> Round {
    Round {
        requests: nexus_net::exact_numbers::rounded(result["inputRequests"].clone())
            .as_object()
            .cloned()
            .unwrap_or_default(),
        memo: json!({ "state": result["requestState"], "replica": replica }),
        open_request: None,
    }
}
