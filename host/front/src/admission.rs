//! Finds out whom a request is from, and gives it its [`Permit`] and [`Caller`].

use std::future::pending;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, RETRY_AFTER, UPGRADE, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::{FutureExt, StreamExt};
use nexus_core::catalog::Permit;
use nexus_core::records::Records;
use nexus_core::{Caller, records};
use nexus_reactor::now_ms;
use nexus_web::guard::{Lapse, Throttle, forbidden};
use tokio::sync::watch;

use crate::oauth::Issuer;
use crate::rate::Rates;
use crate::sessions::Sessions;
use crate::tokens::{self, Token};
use crate::{Front, sign_in};

/// How soon a stream that is open already learns of a revocation. A new request learns of it at once.
const POLL: Duration = Duration::from_millis(250);

pub struct Admission {
    records: Records,
    requires_token: bool,
    pub is_secure: bool,
    admin: Option<String>,
    issuer: Option<Issuer>,
    rates: Arc<Rates>,
    sessions: Sessions,
    revocations: watch::Receiver<u64>,
}

/// What a credential is good for.
pub struct Pass {
    pub caller: Caller,
    pub permit: Permit,
    pub expires: Option<u64>,
    /// The key of its record, if it can be revoked.
    pub record: Option<String>,
}

pub enum Refusal {
    Missing,
    Invalid(String),
    /// It is valid, and allows nothing.
    WithoutScope,
    /// It cannot be checked now.
    Unavailable(String),
}

impl Admission {
    pub fn new(front: Front, address: SocketAddr) -> std::io::Result<Self> {
        let (records, (sender, revocations)) = (records(&front.host).clone(), watch::channel(0));
        tokio::spawn(follow_revocations(records.clone(), sender));
        if front.settings.oauth.is_some() && front.public_url.is_none() && address.ip().is_unspecified() {
            return Err(std::io::Error::other(
                "[oauth] needs the URL by which clients know this server; add --public-url",
            ));
        }
        let origin =
            front.public_url.map_or_else(|| format!("http://{address}"), |url| url.origin().ascii_serialization());
        Ok(Self {
            records,
            requires_token: front.requires_token,
            is_secure: origin.starts_with("https:"),
            admin: front.admin_token.as_deref().map(tokens::digest),
            issuer: front.settings.oauth.map(|settings| Issuer::new(settings, origin)),
            rates: Arc::new(Rates::new(&front.settings.http)),
            sessions: Sessions::new()?,
            revocations,
        })
    }

    pub async fn check(&self, secret: &str) -> Result<Pass, Refusal> {
        let digest = tokens::digest(secret);
        if self.admin.as_ref() == Some(&digest) {
            return Ok(Pass { caller: Caller::new("admin"), permit: Permit::Everything, expires: None, record: None });
        }
        if let Some(issuer) = self.issuer.as_ref().filter(|_| !secret.starts_with(tokens::PREFIX)) {
            return issuer.check(secret).await;
        }
        match self.records.get::<Token>(&digest).await.map_err(|error| Refusal::Unavailable(error.to_string()))? {
            None => Err(Refusal::Invalid("is not known here, or was revoked".into())),
            Some(token) if token.expires.is_some_and(|time| time <= now_ms()) => {
                Err(Refusal::Invalid("has expired".into()))
            }
            Some(Token { name, allowance, expires, .. }) => Ok(Pass {
                caller: Caller::new(name),
                permit: Permit::Limited([allowance].into()),
                expires,
                record: Some(digest),
            }),
        }
    }

    /// Ends when the pass is no longer good.
    fn lapse(&self, pass: &Pass) -> Lapse {
        let (records, mut revocations) = (self.records.clone(), self.revocations.clone());
        let (expires, record) = (pass.expires, pass.record.clone());
        let revoked = async move {
            let Some(record) = record else { return pending().await };
            // Most streams are one answer, and have ended by then.
            tokio::time::sleep(POLL).await;
            while !matches!(records.get::<Token>(&record).await, Ok(None)) && revocations.changed().await.is_ok() {}
        };
        let lapse = async move {
            let left = expires.map_or(Duration::MAX, |time| Duration::from_millis(time.saturating_sub(now_ms())));
            drop(tokio::time::timeout(left, revoked).await);
        };
        Lapse(lapse.boxed().shared())
    }

    fn refuse(&self, refusal: Refusal, is_page: bool) -> Response {
        let (status, error, reason) = match refusal {
            Refusal::Missing => {
                (StatusCode::UNAUTHORIZED, None, "this needs a token, as `Authorization: Bearer TOKEN`".into())
            }
            Refusal::Invalid(why) => (StatusCode::UNAUTHORIZED, Some("invalid_token"), format!("the token {why}")),
            Refusal::WithoutScope => {
                (StatusCode::FORBIDDEN, Some("insufficient_scope"), "the token has no scope of this server".into())
            }
            Refusal::Unavailable(why) => {
                tracing::warn!("a token cannot be checked: {why}");
                return (
                    StatusCode::SERVICE_UNAVAILABLE,
                    [(RETRY_AFTER, "5")],
                    "The token cannot be checked now; try again\n",
                )
                    .into_response();
            }
        };
        let error_parameter = error.map(|error| format!("error=\"{error}\""));
        let parameters = Vec::from_iter(error_parameter.into_iter().chain(self.issuer.as_ref().map(Issuer::challenge)));
        let challenge = [(WWW_AUTHENTICATE, format!("Bearer {}", parameters.join(", ")).trim_end().to_owned())];
        if is_page {
            return (status, challenge, sign_in::page(error.is_some())).into_response();
        }
        let way_out = match self.issuer {
            Some(_) => "get one from the issuer that /.well-known/oauth-protected-resource names, or from the operator",
            None => {
                "the operator makes one with `nexus token create`, and the admin token is $NEXUS_ADMIN_TOKEN, or admin-token in the home"
            }
        };
        (status, challenge, format!("{}: {reason}; {way_out}\n", status.canonical_reason().unwrap_or_default()))
            .into_response()
    }
}

async fn follow_revocations(records: Records, revocations: watch::Sender<u64>) {
    while !revocations.is_closed() {
        // Every stream with a token has a receiver, beside the server's own.
        if revocations.receiver_count() > 1
            && let Ok(count) = records.count::<Token>().await
        {
            revocations.send_if_modified(|seen| std::mem::replace(seen, count) != count);
        }
        tokio::time::sleep(POLL).await;
    }
}

fn bearer(headers: &HeaderMap) -> Option<String> {
    let (scheme, secret) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim().into())
}

pub async fn admit(State(admission): State<Arc<Admission>>, request: Request, next: Next) -> Response {
    let (start, method, uri) = (Instant::now(), request.method().clone(), request.uri().clone());
    let response = decide(&admission, request, next).await;
    let (status, caller) = (response.status().as_u16(), response.extensions().get().map(Caller::name));
    tracing::debug!(%method, path = uri.path(), status, caller, ms = start.elapsed().as_millis() as u64, "request");
    response
}

async fn decide(admission: &Admission, request: Request, next: Next) -> Response {
    let (path, headers) = (request.uri().path(), request.headers());
    if !admission.requires_token
        && let Some(name) =
            headers.keys().find(|name| *name == "forwarded" || name.as_str().starts_with("x-forwarded-"))
    {
        return forbidden(&format!(
            "the header {name} shows a proxy; connect directly, or start the server with --auth"
        ));
    }
    if let Some(metadata) = admission.issuer.as_ref().and_then(|issuer| issuer.metadata(path)) {
        return axum::Json(metadata).into_response();
    }
    if path == "/healthz" {
        return next.run(request).await;
    }
    let is_page = admission.requires_token && sign_in::is_page(path);
    if is_page && request.method() == Method::POST {
        return sign_in::submit(admission, request).await.unwrap_or_else(|refusal| admission.refuse(refusal, true));
    }
    if is_page && path == sign_in::PATH {
        return sign_in::page(false);
    }
    let pass = match bearer(headers).or_else(|| sign_in::cookie(path, headers).filter(|_| admission.requires_token)) {
        Some(secret) => admission.check(&secret).await,
        None if admission.requires_token => Err(Refusal::Missing),
        None => return admission.sessions.bind("", request, next).await,
    };
    match pass {
        Ok(pass) => {
            let mut response = pass_on(admission, &pass, request, next).await;
            response.extensions_mut().insert(pass.caller);
            response
        }
        Err(refusal) => admission.refuse(refusal, is_page),
    }
}

async fn pass_on(admission: &Admission, pass: &Pass, mut request: Request, next: Next) -> Response {
    if let Some(wait) = admission.rates.exceeded(pass.caller.name()).filter(|_| pass.permit != Permit::Everything) {
        let seconds = wait.as_secs() + 1;
        let reason =
            format!("Too Many Requests: wait {seconds} s, or have `requests_per_minute` under [http] raised\n");
        return (StatusCode::TOO_MANY_REQUESTS, [(RETRY_AFTER, seconds.to_string())], reason).into_response();
    }
    let lapse = admission.lapse(pass);
    request.extensions_mut().insert(pass.permit.clone());
    request.extensions_mut().insert(pass.caller.clone());
    request.extensions_mut().insert(lapse.clone());
    if pass.permit != Permit::Everything && request.headers().contains_key(UPGRADE) {
        let (rates, caller) = (admission.rates.clone(), pass.caller.clone());
        request.extensions_mut().insert(Throttle(Arc::new(move || rates.exceeded(caller.name()))));
    }
    let holder = format!("{:?}", (pass.caller.name(), &pass.permit, &pass.record));
    let response = admission.sessions.bind(&holder, request, next).await;
    if response.headers().get(CONTENT_TYPE).is_none_or(|r#type| !r#type.as_bytes().starts_with(b"text/event-stream")) {
        return response;
    }
    response.map(|body| Body::from_stream(body.into_data_stream().take_until(lapse.0)))
}
