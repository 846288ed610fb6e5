//! Messages over Streamable HTTP, or over the older transport that has one stream of events and a URL to post to.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use base64::Engine;
use nexus_core::mcp::MODERN;
use nexus_net::cookies::Cookies;
use nexus_net::exact_numbers;
use nexus_net::http::{cause, client_for};
use nexus_net::redirect::{self, Follow};
use nexus_net::response::{self, Reply};
use nexus_net::secrets::Secrets;
use nexus_oauth::Authorizer;
use parking_lot::Mutex;
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Response, StatusCode};
use serde_json::Value as Json;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};
use url::Url;

use super::inbox::Inbox;
use super::sse::{Events, Position};
use super::{Backoff, ConnectionError, MAX_MESSAGE_BYTES, Throttle};
use crate::environment::Endpoint;

const SESSION: &str = "mcp-session-id";
const VERSION: &str = "mcp-protocol-version";
/// How often in a row the stream of a request may fail to be taken up again.
const RESUME_ATTEMPTS: usize = 3;

pub struct Http {
    client: reqwest::Client,
    url: Mutex<Url>,
    /// Those of the config, and then the session's.
    headers: Mutex<HeaderMap>,
    cookies: Mutex<Cookies>,
    authorizer: Option<Arc<Authorizer>>,
    /// Those of the config, and the latest access tokens. The inbox has them all together.
    secrets: Mutex<(Secrets, [String; 2])>,
    pub inbox: Arc<Inbox>,
    /// Whether answers come on one stream of their own.
    pub is_sse: bool,
}

impl Http {
    /// Also gives the messages that are posted to its inbox.
    pub fn new(
        url: &str,
        endpoint: Endpoint<'_>,
        secrets: &mut Secrets,
    ) -> Result<(Self, mpsc::Receiver<Json>), ConnectionError> {
        let authorizer = endpoint.authorizer(url).map(Arc::new);
        let unset = |unset| ConnectionError::NotSent(format!("it {unset}"));
        let url = Url::parse(&secrets.fill_for("url", url).map_err(unset)?)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let url =
            url.ok_or_else(|| ConnectionError::NotSent("its URL does not start with http:// or https://".into()))?;
        let mut headers = HeaderMap::new();
        for (name, template) in &endpoint.settings.headers {
            let Some(value) = secrets.fill_unless_absent(name, template).map_err(unset)? else { continue };
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
            let (name, value) =
                header.ok_or_else(|| ConnectionError::NotSent(format!("its header `{name}` is not a valid one")))?;
            headers.insert(name, value);
        }
        let client = client_for(&url).and_then(|client| client.build().map_err(std::io::Error::other));
        let client = client.map_err(|error| ConnectionError::NotSent(error.to_string()))?;
        let ((inbox, posted), secrets) =
            (Inbox::new(endpoint, secrets), Mutex::new((secrets.clone(), Default::default())));
        Ok((
            Self {
                client,
                url: url.into(),
                headers: headers.into(),
                cookies: Mutex::default(),
                authorizer,
                secrets,
                inbox,
                is_sse: false,
            },
            posted,
        ))
    }

    pub fn set_version(&self, version: &str) {
        self.headers
            .lock()
            .extend(HeaderValue::try_from(version).ok().map(|version| (HeaderName::from_static(VERSION), version)));
    }

    async fn exchange(&self, method: Method, more: HeaderMap, body: Vec<u8>) -> Result<Response, ConnectionError> {
        let Some(authorizer) = &self.authorizer else { return self.exchange_once(method, more, body).await };
        let send = |token: Option<String>| {
            let mut headers = more.clone();
            headers.extend(token.and_then(|token| self.bearer(&token)));
            self.exchange_once(method.clone(), headers, body.clone())
        };
        let token = authorizer.token().await.map_err(|error| ConnectionError::NotSent(error.to_string()))?;
        match authorizer.send(token, &[], send).await? {
            (response, None) => Ok(response),
            (response, Some(error)) => {
                Err(ConnectionError::Unauthorized(error, response::refusal(response, &self.secrets()).await))
            }
        }
    }

    /// The header for an access token, which is a secret from now on.
    fn bearer(&self, token: &str) -> Option<(HeaderName, HeaderValue)> {
        let (configured, latest) = &mut *self.secrets.lock();
        if latest.iter().all(|known| known != token) {
            *latest = [token.into(), std::mem::take(&mut latest[0])];
            let mut all = configured.clone();
            latest.iter().for_each(|token| drop(all.keep(token)));
            *self.inbox.secrets.lock() = all;
        }
        Some((AUTHORIZATION, format!("Bearer {token}").try_into().ok()?))
    }

    fn secrets(&self) -> Secrets {
        self.inbox.secrets.lock().clone()
    }

    /// A redirect is followed only within the site, so the headers go nowhere else.
    async fn exchange_once(&self, method: Method, more: HeaderMap, body: Vec<u8>) -> Result<Response, ConnectionError> {
        let url = self.url.lock().clone();
        let mut request = reqwest::Request::new(method, url.clone());
        *request.headers_mut() = self.headers.lock().clone();
        request.headers_mut().extend(more);
        *request.body_mut() = Some(body.into());
        let is_temporary = &AtomicBool::new(false);
        let send = |mut hop: reqwest::Request| async move {
            self.cookies.lock().add_to(hop.headers_mut());
            self.client.execute(hop).await.inspect(|response| {
                is_temporary.fetch_or(response.status() == StatusCode::TEMPORARY_REDIRECT, Ordering::Relaxed);
                self.cookies.lock().keep(response.headers());
            })
        };
        let sent = redirect::follow(request, Follow::SameRequest, send).await;
        let sent = sent.map_err(|error| match error.is_connect() {
            true => ConnectionError::NotSent(format!("it cannot be reached: {}", cause(&error))),
            false => ConnectionError::Lost(format!("the connection failed: {}", cause(&error))),
        })?;
        let response = sent.map_err(|error| ConnectionError::NotSent(error.to_string()))?;
        // Later requests go straight to where this one ended, if that is for good. Frameworks add a slash with a 307.
        let only_slash_differs = response.url().path().trim_end_matches('/') == url.path().trim_end_matches('/')
            && response.url().query() == url.query();
        let moved = self.with_credentials(response.url());
        if moved != url && (only_slash_differs || !is_temporary.load(Ordering::Relaxed)) {
            *self.url.lock() = moved;
        }
        Ok(response)
    }

    /// A URL of the same site, with the name and the password of the server's.
    fn with_credentials(&self, url: &Url) -> Url {
        let mut whole = self.url.lock().clone();
        whole.set_path(url.path());
        whole.set_query(url.query());
        whole
    }

    /// Sends a message, and puts what comes back into the inbox. `mirrored` are arguments that go into headers too.
    pub async fn send(&self, message: &Json, mirrored: &[(String, String)]) -> Result<(), ConnectionError> {
        let (inbox, has_session) = (&self.inbox, self.headers.lock().contains_key(SESSION));
        let body = exact_numbers::restore(message.to_string());
        let response = self.exchange(Method::POST, routing(message, mirrored), body.into()).await?;
        let (status, id) = (response.status(), message["id"].as_u64().filter(|_| message["method"].is_string()));
        if let Some(session) =
            response.headers().get(SESSION).filter(|_| message["method"] == "initialize" && status.is_success())
        {
            self.headers.lock().insert(SESSION, session.clone());
        }
        if let Some(id) = id.filter(|_| is_stream(&response) && !self.is_sse) {
            return self.await_answer(Events::new(response, Position::default()), id).await;
        }
        let reply =
            Reply::read(response, MAX_MESSAGE_BYTES).await.map_err(|error| ConnectionError::Lost(error.to_string()))?;
        let may_be_unknown = matches!(status, StatusCode::NOT_FOUND | StatusCode::BAD_REQUEST);
        if may_be_unknown && (has_session || self.is_sse) && self.has_lost_session().await {
            return Err(ConnectionError::NotSent("its session has expired".into()));
        }
        let is_answered = |id| inbox.receive_on(Some(id), reply.lossy_text().as_bytes()) && inbox.heard(id).is_none();
        // With a status of failure, an error without an id may be a proxy's, so the status stays what counts.
        let names_request = || nexus_net::json::member(&reply.body, "id").is_some_and(|id| id != b"null");
        match id {
            _ if status.is_success() && (self.is_sse || id.is_none()) => Ok(()),
            Some(id)
                if (status.is_success() || (!matches!(status.as_u16(), 401 | 403) && names_request()))
                    && is_answered(id) =>
            {
                Ok(())
            }
            _ if status.is_success() => {
                Err(ConnectionError::Lost("its reply is not an MCP message; check the URL".into()))
            }
            _ => Err(ConnectionError::Status(status, reply.refusal(&self.secrets()))),
        }
    }

    /// A tool that has run can fail with the same status as a lost session, but a ping cannot.
    async fn has_lost_session(&self) -> bool {
        let ping = serde_json::json!({ "jsonrpc": "2.0", "id": "session", "method": "ping" });
        let response = self.exchange(Method::POST, routing(&ping, &[]), ping.to_string().into()).await;
        response.is_ok_and(|response| matches!(response.status(), StatusCode::NOT_FOUND | StatusCode::BAD_REQUEST))
    }

    /// A server may cut the stream of a request, and expect us to come back for the rest.
    async fn await_answer(&self, mut events: Events, id: u64) -> Result<(), ConnectionError> {
        let (inbox, mut throttle) = (&self.inbox, Throttle::default());
        while inbox.heard(id).is_some() {
            match events.next().await? {
                Some(event) => throttle.after(inbox.receive_on(Some(id), &event.data), event.data.len()).await,
                None => events = self.resume(events.position).await?,
            }
        }
        Ok(())
    }

    async fn resume(&self, position: Position) -> Result<Events, ConnectionError> {
        for _ in (0..RESUME_ATTEMPTS).filter(|_| position.last_id.is_some()) {
            sleep(pause(&position)).await;
            match self.open_stream(position.clone()).await {
                Ok(events) => return Ok(events),
                Err(fault) if is_final(&fault) => break,
                Err(_) => {}
            }
        }
        Err(ConnectionError::Lost("it closed the connection before it answered".into()))
    }

    async fn open_stream(&self, position: Position) -> Result<Events, ConnectionError> {
        let mut headers = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static("text/event-stream"))]);
        let last_id = position.last_id.as_deref().and_then(|id| id.try_into().ok());
        headers.extend(last_id.map(|id| (HeaderName::from_static("last-event-id"), id)));
        let response = self.exchange(Method::GET, headers, Vec::new()).await?;
        if is_stream(&response) {
            return Ok(Events::new(response, position));
        }
        Err(ConnectionError::Status(response.status(), response::refusal(response, &self.secrets()).await))
    }

    /// Follows a legacy server's notices, if it has a stream for them. `opened` is dropped after the first attempt.
    pub async fn follow(&self, opened: tokio::sync::oneshot::Sender<()>) {
        let inbox = &self.inbox;
        let (mut opened, mut position, mut backoff) = (Some(opened), Position::default(), Backoff::default());
        let (mut has_worked, mut has_gap, mut last_failure) = (false, false, Instant::now());
        loop {
            let attempt = self.open_stream(position.clone()).await;
            opened.take();
            match attempt {
                Ok(mut events) => {
                    if std::mem::take(&mut has_gap) {
                        inbox.note_gap();
                    }
                    has_worked = true;
                    // After a message that is too large, the stream is opened anew beyond it.
                    position = drain(&mut events, inbox).await.map(|()| events.position).unwrap_or_default();
                    sleep(pause(&position)).await;
                }
                Err(fault) if is_final(&fault) && position.last_id.is_none() => {
                    if has_worked && self.has_lost_session().await {
                        inbox.retire("its session has expired".into());
                    }
                    return;
                }
                Err(fault) => {
                    position.last_id.take_if(|_| is_final(&fault));
                    has_gap = true;
                    backoff.wait(last_failure.elapsed()).await;
                    last_failure = Instant::now();
                }
            }
        }
    }

    /// Opens the older transport's stream, whose first event says where to post.
    pub async fn into_sse(self) -> Result<Self, ConnectionError> {
        let (inbox, mut events) = (self.inbox.clone(), self.open_stream(Position::default()).await?);
        let endpoint = loop {
            let event = events
                .next()
                .await?
                .ok_or_else(|| ConnectionError::NotSent("its stream of events names no endpoint".into()))?;
            if event.name == "endpoint" {
                break String::from_utf8_lossy(&event.data).trim().to_owned();
            }
            Throttle::default().after(false, usize::MAX).await;
        };
        // The stream may have been redirected, and the endpoint is relative to where it ended.
        let base = self.with_credentials(events.url());
        let url = base.join(&endpoint).ok().filter(|url| url.origin() == base.origin());
        let url =
            url.ok_or_else(|| ConnectionError::NotSent("it asks for messages to be sent to another site".into()))?;
        tokio::spawn(inbox.closing.clone().run_until_cancelled_owned(async move {
            inbox.close(
                drain(&mut events, &inbox)
                    .await
                    .map_or_else(|fault| fault.to_string(), |()| "it closed the connection".into()),
            );
        }));
        Ok(Self { url: url.into(), is_sse: true, ..self })
    }

    /// Lets the server forget the session.
    pub async fn end_session(&self) {
        if self.headers.lock().contains_key(SESSION) {
            drop(
                tokio::time::timeout(
                    Duration::from_millis(300),
                    self.exchange(Method::DELETE, HeaderMap::new(), Vec::new()),
                )
                .await,
            );
        }
    }
}

async fn drain(events: &mut Events, inbox: &Arc<Inbox>) -> Result<(), ConnectionError> {
    let mut throttle = Throttle::default();
    while let Some(event) = events.next().await? {
        throttle.after(inbox.receive(&event.data), event.data.len()).await;
    }
    Ok(())
}

fn is_stream(response: &Response) -> bool {
    let declared = response::content_type(response.headers());
    response.status().is_success() && declared.is_some_and(|declared| declared.essence_str() == "text/event-stream")
}

/// Whether asking for the same stream again would get the same refusal. 409 says that the last one still counts as open.
fn is_final(fault: &ConnectionError) -> bool {
    fault.needs_person()
        || matches!(fault, ConnectionError::Status(status, _) if matches!(status.as_u16(), ..408 | 410..429 | 501))
}

fn pause(position: &Position) -> Duration {
    position.retry.unwrap_or(Duration::from_secs(1)).clamp(Duration::from_millis(50), Duration::from_secs(3600))
}

/// A modern request repeats in its headers what a proxy may route it by.
fn routing(message: &Json, mirrored: &[(String, String)]) -> HeaderMap {
    let mut headers = vec![
        (CONTENT_TYPE.to_string(), "application/json"),
        (ACCEPT.to_string(), "application/json, text/event-stream"),
    ];
    let params = &message["params"];
    if params["_meta"]["io.modelcontextprotocol/protocolVersion"] == MODERN {
        headers
            .extend([(VERSION.into(), MODERN), ("mcp-method".into(), message["method"].as_str().unwrap_or_default())]);
        let name = ["name", "uri", "taskId"].into_iter().find_map(|key| params[key].as_str());
        headers.extend(name.map(|name| ("mcp-name".into(), name)));
        headers.extend(mirrored.iter().map(|(name, value)| (format!("mcp-param-{name}"), value.as_str())));
    }
    let header = |(name, value): (String, &str)| {
        let is_plain = value.bytes().all(|byte| (b' '..=b'~').contains(&byte))
            && value.trim() == value
            && !value.starts_with("=?base64?");
        let value = if is_plain {
            value.into()
        } else {
            format!("=?base64?{}?=", base64::prelude::BASE64_STANDARD.encode(value))
        };
        Some((HeaderName::try_from(name).ok()?, HeaderValue::try_from(value).ok()?))
    };
    headers.into_iter().filter_map(header).collect()
}
