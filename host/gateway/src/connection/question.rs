//! A request that a legacy server makes while one of ours is open.

use std::sync::Arc;

use nexus_core::mcp::QUESTION_KINDS;
use serde_json::{Value as Json, json};
use tokio::sync::mpsc;

use super::Inbox;
use super::inbox::About;

/// Whom a request is for, and the way to ask them.
#[derive(Clone)]
pub struct Asker {
    pub caller: String,
    pub kinds: Vec<&'static str>,
    pub questions: mpsc::Sender<Question>,
}

/// Dropping it tells the server that there is no answer.
pub struct Question {
    pub(super) request: Json,
    pub(super) id: Json,
    pub(super) during: Option<u64>,
    pub(super) inbox: Arc<Inbox>,
    pub(super) result: Option<Json>,
    /// The request that it was put to may end without reading it. Then it is about another of this caller's.
    pub(super) if_unread: Option<String>,
}

/// The capabilities that a client with these kinds of question declares.
pub fn capabilities(kinds: &[&str]) -> Json {
    QUESTION_KINDS
        .iter()
        .filter(|(kind, ..)| kinds.contains(kind))
        .map(|(.., capability)| (*capability, json!({})))
        .collect()
}

impl Asker {
    pub(super) fn takes(&self, method: &Json) -> bool {
        QUESTION_KINDS.iter().any(|(kind, known, _)| method == known && self.kinds.contains(kind))
    }
}

impl Question {
    /// `{method, params}`.
    pub fn read(&mut self) -> Json {
        self.if_unread = None;
        self.request.take()
    }

    pub fn answer(mut self, result: Option<Json>) {
        self.result = result;
    }
}

impl Drop for Question {
    fn drop(&mut self) {
        if let Some(caller) = self.if_unread.take() {
            return self.inbox.put(self.id.take(), self.request.take(), About::Caller(caller));
        }
        self.during.iter().for_each(|request| self.inbox.hear_of(*request));
        self.inbox.post(match self.result.take() {
            Some(result) => json!({ "jsonrpc": "2.0", "id": self.id, "result": result }),
            None => json!({ "jsonrpc": "2.0", "id": self.id, "error": { "code": -32601, "message": "no client can be asked this now" } }),
        });
    }
}
