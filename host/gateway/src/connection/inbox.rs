//! Sorts what a server sends: answers to whoever waits for them, and notices to whoever follows.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use nexus_core::upstream::Notice;
use nexus_nxml::integers;
use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use tokio::sync::{Notify, mpsc, oneshot, watch};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::{Asker, Fault, Question};

/// The resources that clients follow, by URI. It outlasts connections.
pub type Followed = Arc<Mutex<HashMap<String, watch::Sender<()>>>>;

pub struct Inbox {
    pending: Mutex<HashMap<u64, Pending>>,
    /// Messages for the server that nobody waits for.
    replies: mpsc::Sender<Json>,
    followed: Followed,
    /// How often the server has said that a list has changed.
    pub changes: AtomicU64,
    pub went_stale: Notify,
    pub closing: CancellationToken,
    /// Cancelled once the connection takes no new requests, at the latest when it closes.
    pub retiring: CancellationToken,
    reason: OnceLock<String>,
}

/// What is known of the request that a question belongs to.
pub(super) enum About {
    Anything,
    Request(u64),
    Caller(String),
}

struct Pending {
    answer: oneshot::Sender<Result<Json, Fault>>,
    notices: Option<mpsc::Sender<Notice>>,
    asker: Option<Asker>,
    heard: Instant,
}

impl Inbox {
    pub fn new(replies: mpsc::Sender<Json>, followed: Followed) -> Self {
        let (closing, (pending, changes, went_stale, reason)) = (CancellationToken::new(), Default::default());
        Self { pending, replies, followed, changes, went_stale, retiring: closing.child_token(), closing, reason }
    }

    pub fn note_change(&self) {
        self.changes.fetch_add(1, Ordering::AcqRel);
        self.went_stale.notify_one();
    }

    /// Requests under way still learn their own fate.
    pub fn retire(&self, reason: String) {
        self.reason.get_or_init(|| reason);
        self.retiring.cancel();
    }

    /// The receiver fails once the connection is closed.
    pub fn expect(
        &self,
        id: u64,
        notices: Option<mpsc::Sender<Notice>>,
        asker: Option<Asker>,
    ) -> Result<oneshot::Receiver<Result<Json, Fault>>, Fault> {
        let (mut pending, (answer, answered)) = (self.pending.lock(), oneshot::channel());
        if self.closing.is_cancelled() {
            return Err(Fault::NotSent(self.reason()));
        }
        pending.insert(id, Pending { answer, notices, asker, heard: Instant::now() });
        Ok(answered)
    }

    /// When a request was sent or last made progress, if it is still open.
    pub fn heard(&self, id: u64) -> Option<Instant> {
        self.pending.lock().get(&id).map(|pending| pending.heard)
    }

    /// Gives whether the request was still open.
    pub fn settle(&self, id: u64, outcome: Result<Json, Fault>) -> bool {
        self.pending.lock().remove(&id).map(|pending| pending.answer.send(outcome)).is_some()
    }

    /// If the server does not read these, they are dropped.
    pub fn post(&self, message: Json) {
        drop(self.replies.try_send(message));
    }

    pub fn close(&self, reason: String) {
        self.reason.get_or_init(|| reason);
        let mut pending = self.pending.lock();
        self.closing.cancel();
        pending.clear();
    }

    pub fn reason(&self) -> String {
        self.reason.get().cloned().unwrap_or_default()
    }

    /// Gives whether the message was an answer that somebody waited for.
    pub fn receive(self: &Arc<Self>, bytes: &[u8]) -> bool {
        self.receive_on(None, bytes)
    }

    /// The same for a message on the stream of one request.
    pub fn receive_on(self: &Arc<Self>, stream: Option<u64>, bytes: &[u8]) -> bool {
        let parsed = match nexus_reactor::Structure::of(bytes).least_size > super::MAX_STRUCTURE_BYTES {
            true => Err(serde::de::Error::custom("it has too many parts")),
            false => parse(bytes),
        };
        match parsed {
            Ok(Json::Array(batch)) => batch.into_iter().fold(false, |any, message| self.sort(message, stream) | any),
            Ok(message) => self.sort(message, stream),
            Err(error) => {
                let id = nexus_net::lines::Line::Whole(bytes.into()).id();
                id.is_some_and(|id| self.settle(id, Err(Fault::Lost(format!("its answer cannot be read: {error}")))))
            }
        }
    }

    fn sort(self: &Arc<Self>, message: Json, stream: Option<u64>) -> bool {
        let Json::Object(mut message) = message else { return false };
        let mut take = |name: &str| message.shift_remove(name).filter(|member| !member.is_null());
        match (take("id"), take("method")) {
            (Some(id), None) => {
                let outcome = match (take("error"), take("result")) {
                    (Some(error), _) => Err(Fault::Refused(error)),
                    (None, Some(result @ Json::Object(_))) => Ok(result),
                    _ => Err(Fault::Lost("its answer has no result".into())),
                };
                return number(&id).is_some_and(|id| self.settle(id, outcome));
            }
            (Some(id), Some(method)) if method == "ping" => {
                self.post(json!({ "jsonrpc": "2.0", "id": id, "result": {} }))
            }
            (Some(id), Some(method)) => self.put(
                id,
                json!({ "method": method, "params": take("params").unwrap_or_else(|| json!({})) }),
                stream.map_or(About::Anything, About::Request),
            ),
            (None, Some(Json::String(method))) => self.notice(method, take("params").unwrap_or_default()),
            _ => {}
        }
        false
    }

    /// Off a request's own stream, nothing says which request a question is about. It is put only if one caller made them all.
    pub(super) fn put(self: &Arc<Self>, id: Json, request: Json, about: About) {
        let pending = self.pending.lock();
        let open = pending.iter().filter(|(id, _)| !matches!(about, About::Request(request) if request != **id));
        let open = Vec::from_iter(open.filter_map(|(id, pending)| Some((*id, pending.asker.clone()?))));
        drop(pending);
        let listening = open.iter().filter(|(_, asker)| !asker.questions.is_closed() && asker.questions.capacity() > 0);
        let chosen = listening.max_by_key(|(open_id, _)| *open_id).filter(|(_, asker)| {
            asker.takes(&request["method"])
                && open.iter().all(|(_, other)| other.caller == asker.caller)
                && !matches!(&about, About::Caller(caller) if *caller != asker.caller)
        });
        let if_unread = chosen.filter(|_| !matches!(about, About::Request(_))).map(|(_, asker)| asker.caller.clone());
        let question = Question {
            request,
            id,
            during: chosen.map(|(open_id, _)| *open_id),
            inbox: self.clone(),
            result: None,
            if_unread,
        };
        if let Some((_, asker)) = chosen {
            drop(asker.questions.try_send(question));
        }
    }

    /// Starts a request's timeout anew.
    pub fn hear_of(&self, id: u64) {
        self.pending.lock().entry(id).and_modify(|pending| pending.heard = Instant::now());
    }

    fn notice(&self, method: String, params: Json) {
        match method.as_str() {
            Notice::PROGRESS => {
                if let Some(id) = number(&params["progressToken"])
                    && let Some(pending) = self.pending.lock().get_mut(&id)
                {
                    pending.heard = Instant::now();
                    drop(pending.notices.as_ref().map(|notices| notices.try_send(Notice { method, params })));
                }
            }
            "notifications/resources/updated" => {
                if let Some(followers) = self.followed.lock().get(params["uri"].as_str().unwrap_or_default()) {
                    followers.send_replace(());
                }
            }
            changed if changed.ends_with("/list_changed") => self.note_change(),
            _ => {}
        }
    }
}

/// Some servers give our numbers back as text.
fn number(id: &Json) -> Option<u64> {
    id.as_u64().or_else(|| id.as_str()?.parse().ok())
}

/// In a tool's result, an integer that parsing would round becomes its digits. In a schema it is a bound, and must stay a number.
fn parse(bytes: &[u8]) -> serde_json::Result<Json> {
    let (message, is_rounded): (Json, _) = (serde_json::from_slice(bytes)?, integers::is_rounded_by_parsing);
    if message.pointer("/result/structuredContent").is_some()
        && integers::large_integers(bytes).any(|integer| is_rounded(integer.digits))
    {
        return serde_json::from_str(&integers::quoted(&String::from_utf8_lossy(bytes), is_rounded));
    }
    Ok(message)
}

#[test]
fn a_result_keeps_the_digits_of_any_integer() {
    let message = parse(br#"{"result": {"structuredContent": [18446744073709551615, 18446744073709551617]}}"#).unwrap();
    assert_eq!(message["result"]["structuredContent"], json!([u64::MAX, "18446744073709551617"]));
}
