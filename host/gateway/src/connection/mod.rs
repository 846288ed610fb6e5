//! One connection to a server, in either era of the protocol.

mod handshake;
mod http;
mod inbox;
mod logs;
mod message;
pub mod process;
mod question;
mod sse;
mod stdio;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use nexus_core::mcp::{APP_TYPE, APPS, MODERN, TASKS};
use nexus_core::upstream::Notice;
use nexus_net::exact_numbers;
use nexus_oauth::{Authorizer, OAuthError};
use parking_lot::Mutex;
use reqwest::StatusCode;
use serde_json::{Map, Value as Json, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, sleep_until};

use crate::Adapter;

pub use inbox::{Followed, Inbox};
pub use question::{Asker, Question};

const MAX_MESSAGE_BYTES: usize = 32 << 20;
/// Progress can stretch a timeout to this many times its length.
const MAX_STRETCH: u32 = 60;

/// Why a request has no result.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ConnectionError {
    /// The server cannot have acted on it, so it may be sent again.
    #[error("{0}")]
    NotSent(String),
    /// It may have run.
    #[error("{0}")]
    Lost(String),
    #[error("it gave no answer within {} ms", .0.as_millis())]
    Timeout(Duration),
    /// With the status and its reason in words.
    #[error("it answered with {1}{hint}", hint = if matches!(.0.as_u16(), 401 | 403) { "; check the credentials in its `headers`" } else { "" })]
    Status(StatusCode, String),
    /// With why no token helps, and the status and its reason in words.
    #[error("it answered with {1}: {0}{hint}", hint = if matches!(.0, OAuthError::NeedsLogin(_)) { ", or check the credentials in its `headers`" } else { "" })]
    Unauthorized(OAuthError, String),
    /// The server's JSON-RPC error.
    #[error("it refused: {}", nexus_reactor::shorten(.0["message"].as_str().unwrap_or_default(), 500))]
    Refused(Json),
    #[error("it leads back to this gateway itself; remove it, or have it serve one file or another NEXUS_HOME")]
    Loop,
}

impl ConnectionError {
    /// Whether it lasts until somebody signs in.
    pub fn needs_person(&self) -> bool {
        matches!(self, Self::Unauthorized(error, _) if error.needs_person())
    }

    fn too_large() -> Self {
        Self::Lost(format!("its message is over {MAX_MESSAGE_BYTES} bytes"))
    }
}

/// Slows the reading of what nobody asked for, so that a noisy server holds up only itself.
#[derive(Default)]
struct Throttle(usize);

impl Throttle {
    async fn after(&mut self, is_answer: bool, bytes: usize) {
        self.0 = if is_answer { 0 } else { self.0.saturating_add(bytes.max(1 << 10)) };
        if self.0 > 64 << 10 {
            sleep(Duration::from_millis((std::mem::take(&mut self.0) >> 15).min(100) as u64)).await;
        }
    }
}

/// The pause before a stream is opened again. It doubles while streams keep failing.
#[derive(Default)]
struct Backoff(Duration);

impl Backoff {
    const LONGEST: Duration = Duration::from_secs(30);

    async fn wait(&mut self, lasted: Duration) {
        self.0 = if lasted > Self::LONGEST { Duration::ZERO } else { self.0 * 2 }
            .clamp(Duration::from_secs(1), Self::LONGEST);
        sleep(self.0).await;
    }
}

#[derive(Clone)]
enum Wire {
    Stdio(mpsc::Sender<Vec<u8>>),
    Http(Arc<http::Http>),
    Adapter(Arc<dyn Adapter>, Option<Arc<Authorizer>>),
}

impl Wire {
    async fn send(
        &self,
        message: &Json,
        mirrored: &[(String, String)],
        inbox: &Arc<Inbox>,
    ) -> Result<(), ConnectionError> {
        match self {
            Self::Http(http) => http.send(message, mirrored).await,
            Self::Adapter(adapter, authorizer) => {
                let Some(id) = message["id"].as_u64() else { return Ok(()) };
                let params = &message["params"];
                let result = match message["method"].as_str() {
                    Some("tools/list") => json!({ "tools": adapter.tools() }),
                    Some("tools/call") => {
                        adapter
                            .call(
                                params["name"].as_str().unwrap_or_default(),
                                &params["arguments"],
                                authorizer.as_ref(),
                            )
                            .await
                    }
                    _ => json!({}),
                };
                inbox.settle(id, Ok(result));
                Ok(())
            }
            Self::Stdio(lines) => {
                let mut line = exact_numbers::restore(message.to_string()).into_bytes();
                line.push(b'\n');
                if lines.send(line).await.is_err() {
                    inbox.closing.cancelled().await;
                    return Err(ConnectionError::NotSent(inbox.reason()));
                }
                Ok(())
            }
        }
    }
}

/// Dropping it ends the session, and the server's process.
pub struct Connection {
    wire: Wire,
    pub inbox: Arc<Inbox>,
    pub instructions: Option<String>,
    /// The count of the inbox's changes that the known lists reflect.
    pub listed: AtomicU64,
    /// When the lists stop being fresh, if the server has said so.
    pub expires: Mutex<Option<Instant>>,
    is_modern: bool,
    capabilities: Json,
    sent: AtomicU64,
    /// The least level of log lines that a legacy server has been asked for.
    log_level: Mutex<Option<usize>>,
}

pub type MirroredHeaders = Vec<(String, String)>;

/// What goes with a request besides its parameters.
#[derive(Default)]
pub struct Options {
    pub timeout: Option<Duration>,
    pub notices: Option<mpsc::Sender<Notice>>,
    pub log_level: Option<String>,
    /// The names and values of the `Mcp-Param-` headers.
    pub mirrored: MirroredHeaders,
    pub asker: Option<Asker>,
    /// Whether whom it is for can follow a task.
    pub has_tasks: bool,
}

/// Tells the server when nobody waits for a request any more.
struct Waiting<'a> {
    connection: &'a Connection,
    id: u64,
    is_cancellable: bool,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        let Connection { inbox, wire, is_modern, .. } = self.connection;
        // For a modern server over HTTP, closing the request is the cancellation.
        let needs_telling = self.is_cancellable && !(*is_modern && matches!(wire, Wire::Http(_)));
        if inbox.settle(self.id, Ok(Json::Null)) && needs_telling {
            inbox.post(
                json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": self.id } }),
            );
        }
    }
}

fn client_info() -> Json {
    json!({ "name": "nexus", "version": env!("CARGO_PKG_VERSION") })
}

/// Lists are shared by all clients, so a server is always told that Apps are shown. The catalog keeps their tools from the others.
fn client_capabilities(kinds: &[&str]) -> Json {
    let mut capabilities = Json::from(nexus_core::mcp::capabilities_for(kinds));
    capabilities["extensions"][APPS] = json!({ "mimeTypes": [APP_TYPE] });
    capabilities
}

impl Connection {
    /// A text without the server's secrets.
    pub fn hide(&self, text: String) -> String {
        self.inbox.secrets.lock().hide(text)
    }

    pub fn has(&self, capability: &str) -> bool {
        self.capabilities.get(capability).is_some_and(|declared| !declared.is_null())
    }

    /// Whether it says when its lists change.
    pub fn announces_changes(&self) -> bool {
        self.capabilities["tools"]["listChanged"] == true
    }

    /// Whether its requests repeat some arguments in headers.
    pub fn mirrors_arguments(&self) -> bool {
        self.is_modern && matches!(self.wire, Wire::Http(_))
    }

    /// Has the lists fetched again if their time is over.
    pub fn check_expiry(&self) {
        if self.expires.lock().take_if(|expires| *expires <= Instant::now()).is_some() {
            self.inbox.note_change();
        }
    }

    pub fn is_stale(&self) -> bool {
        self.listed.load(Ordering::Acquire) != self.inbox.changes.load(Ordering::Acquire)
    }

    pub fn is_closed(&self) -> bool {
        self.inbox.retiring.is_cancelled()
    }

    /// Sends a request once. Without a timeout, it waits as long as the connection lasts.
    pub async fn request(
        &self,
        method: &str,
        mut params: Map<String, Json>,
        options: Option<Options>,
    ) -> Result<Json, ConnectionError> {
        let (id, Options { timeout, notices, log_level, mirrored, asker, has_tasks }) =
            (self.sent.fetch_add(1, Ordering::Relaxed) + 1, options.unwrap_or_default());
        let mut meta = if let Some(Json::Object(meta)) = params.shift_remove("_meta") { meta } else { Map::new() };
        meta.extend(notices.is_some().then(|| ("progressToken".into(), id.into())));
        // A process is greeted in the legacy way, but only a modern request can start a task.
        let offers_tasks = matches!(self.wire, Wire::Stdio(_)) && self.capabilities["extensions"][TASKS].is_object();
        if self.is_modern || (has_tasks && offers_tasks) {
            let mut capabilities = client_capabilities(asker.as_ref().map_or(&[], |asker| &asker.kinds));
            if has_tasks {
                capabilities["extensions"][TASKS] = json!({});
            }
            let members = [
                ("protocolVersion", MODERN.into()),
                ("clientCapabilities", capabilities),
                ("clientInfo", client_info()),
            ];
            let members = members.into_iter().chain(log_level.map(|level| ("logLevel", level.into())));
            meta.extend(members.map(|(key, value)| (format!("io.modelcontextprotocol/{key}"), value)));
        }
        params.extend((!meta.is_empty()).then(|| ("_meta".into(), meta.into())));
        let mut message = json!({ "jsonrpc": "2.0", "id": id, "method": method });
        message["params"] = params.into();

        let answered = self.inbox.expect(id, notices, asker)?;
        let mut waiting = Waiting { connection: self, id, is_cancellable: method != "initialize" };
        let sending = async {
            match self.wire.send(&message, &mirrored, &self.inbox).await {
                Ok(()) => std::future::pending().await,
                Err(fault) => fault,
            }
        };
        tokio::select! {
            biased;
            fault = sending => {
                waiting.is_cancellable &= matches!(fault, ConnectionError::Lost(_));
                Err(fault)
            }
            answer = answered => answer.unwrap_or_else(|_| Err(ConnectionError::Lost(self.inbox.reason()))),
            Some(waited) = self.time_limit(id, timeout) => Err(ConnectionError::Timeout(waited)),
        }
    }

    /// Ends when a request has been silent for too long.
    async fn time_limit(&self, id: u64, timeout: Option<Duration>) -> Option<Duration> {
        let (timeout, start) = (timeout?, Instant::now());
        while let due = (self.inbox.heard(id)? + timeout).min(start + timeout * MAX_STRETCH)
            && due > Instant::now()
        {
            sleep_until(due).await;
        }
        Some(timeout)
    }

    /// Whether the server answers at all.
    pub async fn is_responsive(&self, timeout: Duration) -> bool {
        let options = Options { timeout: Some(timeout), ..Options::default() };
        let probe = self.request(if self.is_modern { "server/discover" } else { "ping" }, Map::new(), Some(options));
        matches!(probe.await, Ok(_) | Err(ConnectionError::Refused(_)))
    }

    /// Hears of changes to the server's lists, and to the resources at `uris`, for as long as it is polled.
    pub async fn follow(&self, uris: Vec<String>) {
        if self.is_modern {
            let wanted = json!({ "toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true, "resourceSubscriptions": uris });
            let params = Map::from_iter([("notifications".into(), wanted)]);
            let announces = self
                .capabilities
                .as_object()
                .into_iter()
                .flatten()
                .any(|(_, capability)| capability["listChanged"] == true || capability["subscribe"] == true);
            let (mut backoff, mut start) = (Backoff::default(), Instant::now());
            let is_final = |error: &Json| matches!(error["code"].as_i64(), Some(-32602..=-32600));
            while announces
                && !matches!(self.request("subscriptions/listen", params.clone(), None).await, Err(ConnectionError::Refused(error)) if is_final(&error))
            {
                backoff.wait(start.elapsed()).await;
                self.inbox.note_gap();
                start = Instant::now();
            }
        } else {
            for uri in uris {
                drop(self.request("resources/subscribe", Map::from_iter([("uri".into(), uri.into())]), None).await);
            }
        }
        std::future::pending().await
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.inbox.close("it was stopped".into());
    }
}
