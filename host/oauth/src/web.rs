//! Requests to the addresses that a server and its authorisation server have named.

use std::time::Duration;

use nexus_net::address::AddressPolicy;
use nexus_net::redirect::{self, Follow};
use nexus_net::response::Reply;
use nexus_net::secrets::{Secrets, redact};
use nexus_net::{http, urls};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderValue};
use reqwest::{Method, Request, Response};
use serde::de::DeserializeOwned;
use url::Url;

use crate::OAuthError;

pub const TIMEOUT: Duration = Duration::from_secs(20);
const MAX_REPLY_BYTES: usize = 1 << 20;

/// A server on the internet must not lead Nexus into the user's own network.
#[derive(Clone, Copy)]
pub struct Web(pub AddressPolicy);

/// A URL that credentials may be sent to, or that says where to send them.
pub fn secure_url(text: &str) -> Result<Url, OAuthError> {
    let url = urls::web_url(text).filter(|url| url.scheme() == "https" || urls::is_local(url));
    let shown = || nexus_reactor::shorten(&redact::url(text), 200);
    url.ok_or_else(|| {
        OAuthError::Failed(format!("a sign-in needs https, except on this machine, and {:?} does not use it", shown()))
    })
}

pub fn post(url: &str, content_type: &'static str, body: String) -> Result<Request, OAuthError> {
    let mut request = Request::new(Method::POST, secure_url(url)?);
    request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    *request.body_mut() = Some(body.into());
    Ok(request)
}

impl Web {
    /// Gives the response as soon as its headers have come.
    pub async fn send(self, mut request: Request) -> Result<Response, OAuthError> {
        let host = urls::host_of(request.url().as_str()).unwrap_or_default();
        request.headers_mut().entry(ACCEPT).or_insert(HeaderValue::from_static("application/json"));
        *request.timeout_mut() = Some(TIMEOUT);
        // A body holds credentials, which are for that site alone.
        let follow = if request.method() == Method::GET { Follow::Anywhere } else { Follow::SameRequest };
        let unreachable = |reason: String| OAuthError::Failed(format!("{host} cannot be reached: {reason}"));
        let send = |hop: Request| async move {
            let client = http::client_within(&secure_url(hop.url().as_str())?, self.0);
            let client = client.map_err(|error| unreachable(error.to_string()))?;
            client.execute(hop).await.map_err(|error| unreachable(http::cause(&error)))
        };
        redirect::follow(request, follow, send).await?.map_err(|error| unreachable(error.to_string()))
    }

    pub async fn exchange(self, request: Request) -> Result<Reply, OAuthError> {
        Reply::read(self.send(request).await?, MAX_REPLY_BYTES).await.map_err(OAuthError::failed)
    }

    /// The first of these documents that exists. Many sites answer any path with a page, so that counts as none.
    pub async fn first_document<T: DeserializeOwned>(self, urls: &[String]) -> Result<Option<T>, OAuthError> {
        let mut server_error = None;
        for url in urls {
            let reply = self.exchange(Request::new(Method::GET, secure_url(url)?)).await?;
            match reply.json().and_then(serde_json::from_value) {
                Ok(document) if reply.status.is_success() => return Ok(Some(document)),
                _ if reply.status.is_server_error() => {
                    server_error =
                        Some(format!("{} answered with {}", redact::url(url), reply.refusal(&Secrets::default())))
                }
                _ => {}
            }
        }
        server_error.map_or(Ok(None), |server_error| Err(OAuthError::Failed(server_error)))
    }
}

/// The result of a request to an authorisation server, or its refusal. GitHub's comes with a status of success.
pub fn result_of<T: DeserializeOwned>(reply: &Reply, secrets: &Secrets) -> Result<T, OAuthError> {
    let body = reply.json().unwrap_or_default();
    if !reply.status.is_success() || body["error"].is_string() {
        let code = body["error"].as_str().unwrap_or_default().into();
        return Err(OAuthError::Refused { code, reason: reply.refusal(secrets) });
    }
    // The parser's message could quote a token.
    serde_json::from_value(body)
        .map_err(|_| OAuthError::failed("the answer of its authorisation server is not valid OAuth"))
}
