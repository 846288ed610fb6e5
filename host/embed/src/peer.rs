//! The messages to and from the app.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use nexus_core::ExtensionError;
use nexus_reactor::RequestBudget;
use parking_lot::Mutex;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::{mpsc, oneshot};

use crate::error::RequestError;
use crate::request::Request;

type Answer = Result<Json, ExtensionError>;

pub enum Message {
    Request(u64, Result<Request, RequestError>),
    Answer(u64, Answer),
    Cancel(u64),
}

impl Message {
    pub fn parse(line: &[u8]) -> Option<Self> {
        #[derive(Deserialize)]
        struct Envelope {
            id: u64,
            method: Option<IgnoredAny>,
            #[serde(default)]
            cancel: bool,
            error: Option<Thrown>,
        }
        #[derive(Deserialize)]
        struct Thrown {
            message: String,
            denied: bool,
        }
        #[derive(Deserialize)]
        struct Returned {
            #[serde(default)]
            result: Json,
        }
        let line = nexus_net::json::without_lone_surrogates(line);
        Some(match serde_json::from_slice(&line).ok()? {
            Envelope { id, method: Some(_), .. } => Self::Request(id, parse_exactly(&line)),
            Envelope { id, cancel: true, .. } => Self::Cancel(id),
            Envelope { id, error: Some(Thrown { message, denied }), .. } => Self::Answer(
                id,
                Err(if denied { ExtensionError::Denied(message) } else { ExtensionError::Failed(message) }),
            ),
            Envelope { id, .. } => {
                let result = parse_exactly(&line).map(|Returned { result }| result);
                Self::Answer(id, result.map_err(|error| ExtensionError::Failed(error.to_string())))
            }
        })
    }
}

/// Python's integers have any size, and must not turn into others on the way.
fn parse_exactly<T: DeserializeOwned>(line: &[u8]) -> Result<T, RequestError> {
    RequestBudget::check_integers(line)?;
    serde_json::from_slice(line).map_err(RequestError::Unreadable)
}

pub struct Peer {
    /// Only answers and calls of extensions wait here, so the app's own requests bound it.
    unsent: mpsc::UnboundedSender<Vec<u8>>,
    requests: AtomicU64,
    waiting: Mutex<HashMap<u64, oneshot::Sender<Answer>>>,
}

/// Tells the app when a handler no longer waits for it.
struct Waiting<'a>(&'a Peer, u64);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        let Self(peer, id) = *self;
        if peer.waiting.lock().remove(&id).is_some() {
            peer.send(&json!({ "id": id, "cancel": true }));
        }
    }
}

impl Peer {
    /// The future does the writing, and ends when the app has gone, or after [`Peer::finish`].
    pub fn new(mut output: impl AsyncWrite + Unpin) -> (Arc<Self>, impl Future<Output = ()>) {
        let (unsent, mut lines) = mpsc::unbounded_channel::<Vec<u8>>();
        let writing = async move {
            while let Some(line) = lines.recv().await
                && !line.is_empty()
                && output.write_all(&line).await.is_ok()
                && output.flush().await.is_ok()
            {}
        };
        (Arc::new(Self { unsent, requests: 0.into(), waiting: Mutex::default() }), writing)
    }

    fn send(&self, message: &impl Serialize) {
        let mut line = serde_json::to_vec(message).expect("every message has only texts as keys");
        line.push(b'\n');
        drop(self.unsent.send(line));
    }

    pub fn finish(&self) {
        drop(self.unsent.send(Vec::new()));
    }

    pub fn answer<T: Serialize>(&self, id: u64, outcome: Result<T, &RequestError>) {
        #[derive(Serialize)]
        struct Succeeded<T> {
            id: u64,
            result: T,
        }
        match outcome {
            Ok(result) => self.send(&Succeeded { id, result }),
            Err(error) => self.send(&json!({ "id": id, "error": error.to_json() })),
        }
    }

    pub async fn call_extension(&self, params: Json) -> Answer {
        let (id, (answer, answered)) = (self.requests.fetch_add(1, Ordering::Relaxed), oneshot::channel());
        self.waiting.lock().insert(id, answer);
        let _waiting = Waiting(self, id);
        self.send(&json!({ "id": id, "method": "extension", "params": params }));
        answered.await.unwrap_or_else(|_| Err(ExtensionError::Failed("the app has gone".into())))
    }

    pub fn settle(&self, id: u64, answer: Answer) {
        drop(self.waiting.lock().remove(&id).map(|waiting| waiting.send(answer)));
    }
}
