//! A request that a legacy server makes while one of ours is open.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use serde_json::{Value as Json, json};
use tokio::sync::mpsc;

use super::Inbox;
use super::inbox::About;

/// Whom a request is for, and the way to ask them.
#[derive(Clone)]
pub struct Asker {
    pub caller: String,
    pub sees_all_logs: bool,
    pub kinds: Vec<&'static str>,
    pub questions: mpsc::Sender<Question>,
    /// Whether they have been asked, so that the result may depend on their answer.
    pub asked: Arc<AtomicBool>,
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

impl Asker {
    pub(super) fn takes(&self, request: &Json) -> bool {
        nexus_core::mcp::kind_of(request).is_some_and(|kind| self.kinds.contains(&kind))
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
