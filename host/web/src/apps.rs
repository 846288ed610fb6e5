//! Panels as MCP Apps. A host cannot push to an App, so each polls its session through a tool.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use nexus_catalog::Catalog;
use nexus_core::{CallError, Caller, Host};
use nexus_reactor::Reservation;
use nexus_reactor::view::Audience;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use tokio::time::{Instant, timeout_at};

use crate::assets;
use crate::policy::Policy;
use crate::session::{Request, Session};

/// In place of a panel's id, it names the App that takes its panel from the tool's input. No panel can have this id.
const ANY_PANEL: &str = "nexus";
/// An App whose session has gone gets a new one at its next poll, and loses its sorting, its filters and the
/// outcomes of its calls under way.
const MAX_SESSIONS: usize = 64;
const SESSION_LIFE: Duration = Duration::from_secs(600);
/// How long a request waits for what it started, so that a quick call needs no second one.
const TIMEOUT: Duration = Duration::from_millis(250);

/// The open Apps of a host. Clones share them.
#[derive(Clone)]
pub struct Apps {
    host: Host,
    sessions: Arc<Mutex<HashMap<SessionKey, Open>>>,
}

/// A panel's id, a session's token, and a caller's name.
type SessionKey = (String, String, String);

struct Open {
    session: Arc<tokio::sync::Mutex<Session>>,
    /// A later token of the same name may have other roles.
    caller: Caller,
    polled: Instant,
}

#[derive(Deserialize)]
struct Poll {
    panel: String,
    session: Option<String>,
    #[serde(default)]
    locals: Json,
    #[serde(default)]
    messages: Vec<Request>,
}

impl Apps {
    /// The type of an App's document.
    pub const MIME_TYPE: &str = nexus_core::mcp::APP_TYPE;

    /// No App is open yet.
    pub fn new(host: &Host) -> Self {
        Self { host: host.clone(), sessions: Arc::default() }
    }

    /// The URI of a panel's App, or of the one for any panel.
    pub fn uri(panel: Option<&str>) -> String {
        format!("ui://{}/view", panel.unwrap_or(ANY_PANEL))
    }

    /// The document at a URI and its `_meta`, if that is an App's.
    pub fn document(catalog: &Catalog, uri: &str) -> Option<(String, Json)> {
        let id = uri.strip_prefix("ui://")?.strip_suffix("/view")?;
        let (panel, policy) =
            if id == ANY_PANEL { ("", Policy::default()) } else { (id, Policy::of(&catalog.whole_panel(id).ok()?)) };
        let mut meta = json!({ "ui": { "prefersBorder": true } });
        policy.for_host().into_iter().for_each(|hosts| meta["ui"]["csp"] = hosts);
        Some((policy.fill(assets::APP).replace("{{panel}}", panel), meta))
    }

    /// Answers an App's request.
    pub async fn poll(&self, catalog: &Catalog, request: &Json, caller: &Caller) -> Result<Json, CallError> {
        let Poll { panel, session, locals, messages } = Poll::deserialize(request).map_err(|error| {
            CallError::InvalidArgument(format!("this tool is only for a panel's App ({error}); use nexus_show").into())
        })?;
        if !catalog.may_show(&panel) {
            catalog.whole_panel(&panel)?;
        }
        let is_read_only = !catalog.permissions().may_change(&panel);
        let (token, session) = self.session(panel, session, locals, caller)?;
        let (mut session, deadline, has_asked) = (session.lock().await, Instant::now() + TIMEOUT, !messages.is_empty());
        session.set_read_only(is_read_only);
        session.naming = catalog.naming();
        messages.into_iter().for_each(|message| session.receive(message, Reservation::default()));
        if has_asked {
            drop(timeout_at(deadline, session.settle()).await);
        }
        Ok(json!({ "success": true, "value": { "session": token, "messages": session.flush().await } }))
    }

    fn session(
        &self,
        panel: String,
        token: Option<String>,
        locals: Json,
        caller: &Caller,
    ) -> Result<(String, Arc<tokio::sync::Mutex<Session>>), CallError> {
        let (mut sessions, polled) = (self.sessions.lock(), Instant::now());
        sessions.retain(|_, open| open.polled.elapsed() < SESSION_LIFE);
        let panel = nexus_reactor::shorten(&panel, 100);
        if let Some(token) = token
            && let Some(open) = sessions.get_mut(&(panel.clone(), token.clone(), caller.name().into()))
            && open.caller == *caller
        {
            open.polled = polled;
            return Ok((token, open.session.clone()));
        }
        if sessions.len() >= MAX_SESSIONS {
            evict(&mut sessions, caller);
        }
        let token =
            nexus_net::secrets::random_token().map_err(|error| CallError::Execution(error.to_string().into()))?;
        let mut session = Session::new(&self.host, panel.clone(), caller.clone(), Audience::App);
        session.receive(Request::Open { locals }, Reservation::default());
        let session = Arc::new(tokio::sync::Mutex::new(session));
        sessions.insert(
            (panel, token.clone(), caller.name().into()),
            Open { session: session.clone(), caller: caller.clone(), polled },
        );
        Ok((token, session))
    }
}

/// Ends the oldest session of whoever has the most, so that no caller can push out all the others.
fn evict(sessions: &mut HashMap<SessionKey, Open>, asking: &Caller) {
    let held_by = |name: &str| sessions.values().filter(|open| open.caller.name() == name).count();
    let chosen = sessions.iter().max_by_key(|(_, open)| {
        let name = open.caller.name();
        (held_by(name), name == asking.name(), Reverse(open.polled))
    });
    if let Some(key) = chosen.map(|(key, _)| key.clone()) {
        sessions.remove(&key);
    }
}
