//! Asks a server for log lines, and finds whom each is for.

use std::time::Duration;

use nexus_core::upstream::Notice;
use serde_json::{Map, Value as Json};

use super::{Connection, Inbox, Options};

const LEVELS: [&str; 8] = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];
const MAX_LINE_CHARS: usize = 16 << 10;

/// Who has used a connection.
#[derive(Default, PartialEq)]
pub enum Callers {
    #[default]
    Nobody,
    One(String),
    Several,
}

impl Callers {
    pub fn add(&mut self, caller: &str) {
        match self {
            Self::Nobody => *self = Self::One(caller.into()),
            Self::One(only) if only == caller => {}
            _ => *self = Self::Several,
        }
    }
}

impl Connection {
    /// A legacy server has one level for all callers, so that only ever goes down. Each client's own is applied on the way out.
    pub async fn ask_for_logs(&self, level: Option<&str>) {
        let Some(rank) = LEVELS.iter().position(|known| Some(*known) == level) else { return };
        if self.is_modern || !self.has("logging") || self.log_level.lock().is_some_and(|asked| asked <= rank) {
            return;
        }
        *self.log_level.lock() = Some(rank);
        let options = Options { timeout: Some(Duration::from_secs(2)), ..Options::default() };
        drop(self.request("logging/setLevel", Map::from_iter([("level".into(), level.into())]), Some(options)).await);
    }
}

impl Inbox {
    /// Off a request's own stream, a line could be about the work of anybody who has used the connection.
    pub(super) fn log(&self, params: Json, stream: Option<u64>) {
        let Json::Object(mut params) = params else { return };
        params.retain(|key, _| ["level", "logger", "data"].contains(&key.as_str()));
        let mut params = self.secrets.lock().hide_in(params.into());
        let logger =
            params["logger"].as_str().map(|logger| format!("{}/{}", self.server, nexus_reactor::shorten(logger, 100)));
        params["logger"] = logger.unwrap_or_else(|| self.server.clone()).into();
        let text = params["data"].as_str().map_or_else(|| params["data"].to_string(), String::from);
        if text.len() > MAX_LINE_CHARS {
            params["data"] = nexus_reactor::shorten(&text, MAX_LINE_CHARS).into();
        }
        if !LEVELS.iter().any(|level| params["level"] == *level) {
            params["level"] = "info".into();
        }
        let (notice, pending) = (Notice { method: Notice::LOG.into(), params }, self.pending.lock());
        let is_shared = *self.callers.lock() == Callers::Several;
        let listeners = pending.iter().filter_map(|(id, pending)| {
            let may_hear = stream.map_or(!is_shared || pending.asker.as_ref()?.sees_all_logs, |stream| stream == *id);
            Some((id, pending.notices.as_ref().filter(|_| may_hear)?))
        });
        match listeners.max_by_key(|(id, _)| **id) {
            Some((_, notices)) => drop(notices.try_send(notice)),
            None => drop(self.unclaimed.send(notice)),
        }
    }
}
