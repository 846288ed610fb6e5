//! Reaches a server, and finds out which transport and which era it speaks.

use std::sync::Arc;

use nexus_core::mcp::MODERN;
use nexus_net::secrets::Secrets;
use serde_json::{Map, Value as Json, json};
use tokio::sync::{mpsc, oneshot};

use super::http::Http;
use super::process::Process;
use super::{Connection, ConnectionError, Inbox, Wire, client_capabilities, client_info, stdio};
use crate::Transport;
use crate::environment::{Endpoint, Environment};
use crate::sandbox::Sandbox;

const LEGACY: &str = "2025-11-25";

impl Connection {
    /// Connects to `url`, or without one starts the command, which is confined if there is a sandbox.
    pub async fn open(
        endpoint: Endpoint<'_>,
        url: Option<&str>,
        sandbox: Option<Sandbox>,
    ) -> Result<Self, ConnectionError> {
        let mut secrets = crate::settings::mask::secrets_in_arguments(endpoint.settings);
        if let Some(adapter) = endpoint.settings.adapter() {
            let (inbox, replies) = Inbox::new(endpoint, &secrets);
            let authorizer = url.and_then(|url| endpoint.authorizer(url)).map(Arc::new);
            return Ok(Self::over(Wire::Adapter(adapter.clone(), authorizer), inbox, replies, endpoint.environment));
        }
        let opened = match url {
            None => Self::start(endpoint, sandbox, &mut secrets).await,
            Some(url) => Self::connect(url, endpoint, &mut secrets).await,
        };
        opened.map_err(|fault| {
            if fault.needs_person() { fault } else { ConnectionError::NotSent(secrets.hide(fault.to_string())) }
        })
    }

    async fn start(
        endpoint: Endpoint<'_>,
        sandbox: Option<Sandbox>,
        secrets: &mut Secrets,
    ) -> Result<Self, ConnectionError> {
        let process =
            Process::start(endpoint, sandbox, secrets).map_err(|error| ConnectionError::NotSent(error.to_string()))?;
        let ((inbox, replies), environment) = (Inbox::new(endpoint, secrets), endpoint.environment);
        let mut connection = Self::over(
            Wire::Stdio(stdio::attach(process, inbox.clone(), &environment.tasks)),
            inbox,
            replies,
            environment,
        );
        // A legacy process may end at, or never answer, a first message that is not `initialize`.
        match connection.initialize().await {
            Err(refusal @ ConnectionError::Refused(_)) => connection.discover().await.map_err(|_| refusal)?,
            other => other?,
        }
        Ok(connection)
    }

    async fn connect(url: &str, endpoint: Endpoint<'_>, secrets: &mut Secrets) -> Result<Self, ConnectionError> {
        let (Endpoint { settings, environment, .. }, mut first_refusal) = (endpoint, None);
        if settings.transport != Some(Transport::Sse) {
            let (http, replies) = Http::new(url, endpoint, secrets)?;
            let inbox = http.inbox.clone();
            let mut connection = Self::over(Wire::Http(http.into()), inbox, replies, environment);
            let names_ours =
                |error: &Json| error["data"]["supported"].as_array().is_some_and(|all| all.contains(&MODERN.into()));
            let greeted = match connection.discover().await {
                Err(ConnectionError::Refused(error)) if names_ours(&error) => connection.discover().await,
                Err(ConnectionError::NotSent(reason)) => Err(ConnectionError::NotSent(reason)),
                // A legacy server may want a token for just the methods that it does not know.
                Err(refusal @ ConnectionError::Unauthorized(..)) => connection.initialize().await.map_err(|_| refusal),
                Err(_) => connection.initialize().await,
                Ok(()) => Ok(()),
            };
            *secrets = connection.inbox.secrets.lock().clone();
            match greeted {
                Err(refusal @ ConnectionError::Status(status, _))
                    if matches!(status.as_u16(), 400 | 404 | 405) && settings.transport.is_none() =>
                {
                    first_refusal = Some(refusal);
                }
                other => return other.map(|()| connection),
            }
        }
        let (http, replies) = Http::new(url, endpoint, secrets)?;
        let http =
            http.into_sse().await.map_err(|fault| first_refusal.filter(|_| !fault.needs_person()).unwrap_or(fault))?;
        let inbox = http.inbox.clone();
        let mut connection = Self::over(Wire::Http(http.into()), inbox, replies, environment);
        let greeted = connection.initialize().await;
        *secrets = connection.inbox.secrets.lock().clone();
        greeted.map(|()| connection)
    }

    fn over(wire: Wire, inbox: Arc<Inbox>, mut replies: mpsc::Receiver<Json>, environment: &Environment) -> Self {
        let (own_wire, own_inbox) = (wire.clone(), inbox.clone());
        environment.tasks.spawn(async move {
            let posting = async {
                while let Some(message) = replies.recv().await {
                    drop(
                        tokio::time::timeout(
                            std::time::Duration::from_secs(10),
                            own_wire.send(&message, &[], &own_inbox),
                        )
                        .await,
                    );
                }
            };
            own_inbox.closing.run_until_cancelled(posting).await;
            if let Wire::Http(http) = &own_wire {
                http.end_session().await;
            }
        });
        let (instructions, listed, expires, sent, log_level) = Default::default();
        Self { wire, inbox, instructions, log_level, listed, expires, is_modern: false, capabilities: Json::Null, sent }
    }

    async fn discover(&mut self) -> Result<(), ConnectionError> {
        self.is_modern = true;
        let options = super::Options { timeout: Some(std::time::Duration::from_secs(10)), ..Default::default() };
        let mut result = self.request("server/discover", Map::new(), Some(options)).await?;
        if !result["supportedVersions"].as_array().is_some_and(|versions| versions.contains(&MODERN.into())) {
            return Err(ConnectionError::Lost(format!("it does not speak the protocol version {MODERN}")));
        }
        self.note_greeting(&mut result);
        Ok(())
    }

    fn note_greeting(&mut self, result: &mut Json) {
        (self.capabilities, self.instructions) =
            (result["capabilities"].take(), result["instructions"].as_str().map(String::from));
    }

    async fn initialize(&mut self) -> Result<(), ConnectionError> {
        self.is_modern = false;
        // All callers share the connection, and any of them may be one that can be asked.
        let params = [
            ("protocolVersion", LEGACY.into()),
            ("capabilities", client_capabilities(&nexus_core::mcp::ALL_KINDS)),
            ("clientInfo", client_info()),
        ];
        let mut result = self
            .request("initialize", params.into_iter().map(|(key, value)| (key.into(), value)).collect(), None)
            .await?;
        self.note_greeting(&mut result);
        if let Wire::Http(http) = &self.wire {
            http.set_version(result["protocolVersion"].as_str().unwrap_or(LEGACY));
        }
        self.wire.send(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }), &[], &self.inbox).await?;
        if let Wire::Http(http) = self.wire.clone()
            && !http.is_sse
        {
            let (inbox, (opened, is_open)) = (self.inbox.clone(), oneshot::channel());
            tokio::spawn(inbox.closing.clone().run_until_cancelled_owned(async move { http.follow(opened).await }));
            // What the server sends there before the stream is open is lost. Some send no headers until they have news.
            drop(tokio::time::timeout(std::time::Duration::from_millis(500), is_open).await);
        }
        Ok(())
    }
}
