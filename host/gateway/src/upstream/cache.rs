//! Results that are used again: those of the tools that `cache_ms` names, and the reads that a server says stay fresh.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use indexmap::IndexMap;
use nexus_core::upstream::Request;
use serde_json::{Value as Json, json};
use tokio::time::Instant;

use super::{Replica, Server};

/// For each server. No result may take more than an eighth.
const MAX_BYTES: usize = 32 << 20;
const MAX_ENTRIES: usize = 10_000;
const LONGEST: Duration = Duration::from_millis(crate::MAX_TIMEOUT_MS);

/// The oldest make way. They are kept as text, whose size is known.
#[derive(Default)]
pub struct Results {
    entries: IndexMap<String, (Instant, Arc<str>)>,
    bytes: usize,
    /// It is part of each key, so that what was asked for before a change is not found after it.
    generation: u64,
    calls: u64,
}

/// The place of a request's result.
pub struct Slot {
    key: String,
    /// `None` leaves that to the server.
    life: Option<Duration>,
}

impl Results {
    pub fn clear(&mut self) {
        *self = Self { generation: self.generation + 1, ..Self::default() };
    }

    /// A tool may change any resource, and its caller expects to read what it wrote.
    pub fn note_call(&mut self) {
        self.calls += 1;
    }

    pub fn get(&self, slot: &Slot) -> Option<Json> {
        let (_, text) = self.entries.get(&slot.key).filter(|(expiry, _)| *expiry > Instant::now())?;
        serde_json::from_str(text).ok()
    }

    /// `ttl_ms` is what the server said of the result.
    pub fn keep(&mut self, Slot { key, life }: Slot, result: &Json, ttl_ms: Option<u64>) {
        let life = life.or(ttl_ms.map(Duration::from_millis)).filter(|life| !life.is_zero());
        let Some(life) = life.filter(|_| result["isError"] != true && result["resultType"] != "task") else { return };
        let text = result.to_string();
        if text.len() > MAX_BYTES / 8 {
            return;
        }
        self.bytes += text.len();
        self.bytes -= self.entries.shift_remove(&key).map_or(0, |(_, old)| old.len());
        self.entries.insert(key, (Instant::now() + life.min(LONGEST), text.into()));
        if self.bytes > MAX_BYTES || self.entries.len() > MAX_ENTRIES {
            self.make_room();
        }
    }

    /// Frees a quarter at once, since removing from the front takes a pass over all.
    fn make_room(&mut self) {
        let (now, mut count) = (Instant::now(), self.entries.len());
        self.entries.retain(|_, (expiry, text)| {
            let is_kept = *expiry > now && self.bytes <= MAX_BYTES / 4 * 3 && count <= MAX_ENTRIES / 4 * 3;
            if !is_kept {
                (self.bytes, count) = (self.bytes - text.len(), count - 1);
            }
            is_kept
        });
    }
}

impl Server {
    /// Gives `None` for a request whose result is never kept, as one that brings answers is not.
    pub(super) async fn slot(&self, request: &Request) -> Option<Slot> {
        let settings = self.settings();
        if !request.answers.is_empty() || request.dialogue.as_ref().is_some_and(|dialogue| dialogue.memo.is_some()) {
            return None;
        }
        let (life, subject) = match request.method {
            "tools/call" if !settings.cache_ms.is_empty() => {
                let (params, _) = self.translate(request, false).ok()?;
                let (tool, arguments) = (params.get("name")?.as_str()?, params.get("arguments").cloned());
                (Some(settings.cache_time(tool)?), json!([tool, arguments.unwrap_or(json!({}))]))
            }
            "resources/read" => {
                let inboxes =
                    self.replicas.iter().filter_map(Replica::connection).map(|connection| connection.inbox.clone());
                let news =
                    inboxes.map(|inbox| inbox.updates.load(Ordering::Acquire) + inbox.changes.load(Ordering::Acquire));
                (None, json!([request.params.get("uri"), news.sum::<u64>(), self.results.lock().calls]))
            }
            _ => return None,
        };
        let mut sessions = Vec::new();
        for authorizer in self.endpoint(&settings).authorizers() {
            sessions.push(authorizer.session_id().await);
        }
        let mut key = json!([subject, request.caller, request.is_for_guest, sessions, self.results.lock().generation]);
        key.sort_all_objects();
        Some(Slot { key: nexus_reactor::sha256([key.to_string().as_bytes()]), life })
    }
}

#[test]
fn the_oldest_results_make_way() {
    let (mut results, result) = (Results::default(), json!({ "text": "x".repeat(1 << 20) }));
    let slot = |number: usize| Slot { key: number.to_string(), life: Some(LONGEST) };
    for number in 0..100 {
        results.keep(slot(number), &result, None);
        assert!(results.bytes <= MAX_BYTES);
    }
    assert_eq!(results.bytes, results.entries.len() * result.to_string().len());
    assert_eq!((results.get(&slot(0)), results.get(&slot(99))), (None, Some(result)));
}
