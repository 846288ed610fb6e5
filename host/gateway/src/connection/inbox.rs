//! Sorts what a server sends: answers to whoever waits for them, and notices to whoever follows.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use nexus_core::upstream::Notice;
use nexus_net::secrets::Secrets;
use nexus_net::{exact_numbers, json};
use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use tokio::sync::{Notify, broadcast, mpsc, oneshot, watch};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::logs::Callers;
use super::{Asker, ConnectionError, Question, message};
use crate::environment::Endpoint;

const MAX_ID_BYTES: usize = 1024;
const MESSAGE_START: &[u8] = b"{\"jsonrpc\"";

/// The resources that clients follow, by URI. It outlasts connections.
pub type Followed = Arc<Mutex<HashMap<String, watch::Sender<()>>>>;

pub struct Inbox {
    pub(super) server: String,
    /// The credentials that the server has been sent.
    pub secrets: Mutex<Secrets>,
    pub(super) pending: Mutex<HashMap<u64, Pending>>,
    pub(super) callers: Mutex<Callers>,
    /// Where the notices go that belong to no request.
    pub(super) unclaimed: broadcast::Sender<Notice>,
    /// Messages for the server that nobody waits for.
    replies: mpsc::Sender<Json>,
    followed: Followed,
    /// How often the server has said that a list has changed.
    pub changes: AtomicU64,
    /// How often it has said that a resource has.
    pub updates: AtomicU64,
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

pub(super) struct Pending {
    answer: oneshot::Sender<Result<Json, ConnectionError>>,
    pub notices: Option<mpsc::Sender<Notice>>,
    pub asker: Option<Asker>,
    heard: Instant,
}

impl Inbox {
    /// Also gives the messages that are posted.
    pub fn new(endpoint: Endpoint<'_>, secrets: &Secrets) -> (Arc<Self>, mpsc::Receiver<Json>) {
        let ((replies, posted), closing) = (mpsc::channel(1024), CancellationToken::new());
        let (pending, callers, changes, updates, went_stale, reason) = Default::default();
        let inbox = Self {
            server: endpoint.name.into(),
            secrets: secrets.clone().into(),
            unclaimed: endpoint.environment.notices.clone(),
            followed: endpoint.followed.clone(),
            retiring: closing.child_token(),
            pending,
            callers,
            replies,
            changes,
            updates,
            went_stale,
            closing,
            reason,
        };
        (inbox.into(), posted)
    }

    pub fn note_change(&self) {
        self.changes.fetch_add(1, Ordering::AcqRel);
        self.went_stale.notify_one();
    }

    /// Whatever changed while no stream was open was not announced.
    pub fn note_gap(&self) {
        self.note_change();
        self.followed.lock().values().for_each(|followers| followers.send_replace(()));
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
    ) -> Result<oneshot::Receiver<Result<Json, ConnectionError>>, ConnectionError> {
        let (mut pending, (answer, answered)) = (self.pending.lock(), oneshot::channel());
        if self.closing.is_cancelled() {
            return Err(ConnectionError::NotSent(self.reason()));
        }
        asker.iter().for_each(|asker| self.callers.lock().add(&asker.caller));
        pending.insert(id, Pending { answer, notices, asker, heard: Instant::now() });
        Ok(answered)
    }

    /// When a request was sent or last made progress, if it is still open.
    pub fn heard(&self, id: u64) -> Option<Instant> {
        self.pending.lock().get(&id).map(|pending| pending.heard)
    }

    /// Gives whether the request was still open.
    pub fn settle(&self, id: u64, outcome: Result<Json, ConnectionError>) -> bool {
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
        let has = |key: &str| json::member(bytes, key).is_some();
        let starts_as_answer = || has("result") || has("error") || (has("jsonrpc") && has("id") && !has("method"));
        match message::parse(bytes) {
            Ok(Json::Array(batch)) => batch.into_iter().fold(false, |any, message| self.sort(message, stream) | any),
            Ok(message) => self.sort(message, stream),
            // Some servers log to their output, so only what starts as an answer is taken for one.
            // A log without a line end has the next message on its line.
            Err(_) if !starts_as_answer() => {
                let start = bytes.windows(MESSAGE_START.len()).position(|start| start == MESSAGE_START);
                let message = start.and_then(|start| message::parse(&bytes[start..]).ok());
                message.is_some_and(|message| self.sort(message, stream))
            }
            Err(error) => {
                let id = json::member(bytes, "id").and_then(|id| number(&serde_json::from_slice(id).ok()?));
                let unreadable = ConnectionError::Lost(format!("its answer cannot be read: {error}"));
                id.or(stream).or_else(|| self.only_request()).is_some_and(|id| self.settle(id, Err(unreadable)))
            }
        }
    }

    /// The request that an answer without an id must be about.
    fn only_request(&self) -> Option<u64> {
        let pending = self.pending.lock();
        let mut calls = pending.iter().filter(|(_, pending)| pending.asker.is_some()).map(|(id, _)| *id);
        calls
            .next()
            .or(pending.keys().copied().next().filter(|_| pending.len() == 1))
            .filter(|_| calls.next().is_none())
    }

    fn sort(self: &Arc<Self>, message: Json, stream: Option<u64>) -> bool {
        let Json::Object(mut message) = message else { return false };
        // JSON-RPC has a server answer so when it could not read a request's id.
        if message.get("id") == Some(&Json::Null) && message.get("error").is_some_and(Json::is_object) {
            // Some also answer notifications so, with another code.
            let id = stream.or_else(|| self.only_request().filter(|_| message["error"]["code"] == -32700));
            message.insert("id".into(), id.into());
        }
        message
            .get_mut("params")
            .into_iter()
            .for_each(|params| exact_numbers::replace(params, &exact_numbers::nearest));
        let mut take = |name: &str| message.shift_remove(name).filter(|member| !member.is_null());
        match (take("id"), take("method")) {
            (Some(id), None) => {
                let outcome = match (take("error"), take("result")) {
                    (Some(error), _) => Err(ConnectionError::Refused(error)),
                    (None, Some(result @ Json::Object(_))) => Ok(result),
                    _ => Err(ConnectionError::Lost("its answer has no result".into())),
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
            (None, Some(Json::String(method))) => self.notice(method, take("params").unwrap_or_default(), stream),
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
            asker.takes(&request)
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
            asker.asked.store(true, Ordering::Relaxed);
            drop(asker.questions.try_send(question));
        }
    }

    /// Starts a request's timeout anew.
    pub fn hear_of(&self, id: u64) {
        self.pending.lock().entry(id).and_modify(|pending| pending.heard = Instant::now());
    }

    fn notice(&self, method: String, params: Json, stream: Option<u64>) {
        match method.as_str() {
            Notice::LOG => self.log(params, stream),
            Notice::ELICITED => {
                let id = params["elicitationId"].as_str().filter(|id| id.len() <= MAX_ID_BYTES);
                id.into_iter().for_each(|id| {
                    drop(self.unclaimed.send(Notice { method: method.clone(), params: json!({ "elicitationId": id }) }))
                });
            }
            Notice::PROGRESS => {
                if let Some(id) = number(&params["progressToken"])
                    && let Some(pending) = self.pending.lock().get_mut(&id)
                {
                    pending.heard = Instant::now();
                    drop(pending.notices.as_ref().map(|notices| notices.try_send(Notice { method, params })));
                }
            }
            "notifications/resources/updated" => {
                self.updates.fetch_add(1, Ordering::AcqRel);
                // It may name a part of what is followed, such as a file in a folder.
                let uri = params["uri"].as_str().unwrap_or_default();
                let covers = |followed: &str| {
                    uri.strip_prefix(followed).is_some_and(|rest| {
                        rest.is_empty() || followed.ends_with('/') || rest.starts_with(['/', '#', '?'])
                    })
                };
                let followed = self.followed.lock();
                followed
                    .iter()
                    .filter(|(followed, _)| covers(followed))
                    .for_each(|(_, followers)| followers.send_replace(()));
            }
            changed if changed.ends_with("/list_changed") => self.note_change(),
            _ => {}
        }
    }
}

/// Some servers give our numbers back as text, or as floats.
fn number(id: &Json) -> Option<u64> {
    let is_whole = |number: &f64| number.fract() == 0.0 && *number >= 0.0;
    id.as_u64().or_else(|| id.as_str()?.parse().ok()).or(id.as_f64().filter(is_whole).map(|number| number as u64))
}
