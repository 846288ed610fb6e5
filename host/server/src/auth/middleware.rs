//! Finds out whom a request is from, and gives it its [`Permissions`](nexus_catalog::Permissions) and [`Caller`].

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, RETRY_AFTER, UPGRADE, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use nexus_core::{Caller, Host};
use nexus_web::guard::{Throttle, forbidden};
use nexus_web::routes::{WithoutToken, is_signed};

use super::credentials::{AuthError, Credentials, Identity};
use super::mcp_sessions::McpSessions;
use super::oauth::Issuer;
use super::rate_limit::RateLimiter;
use super::sign_in::{self, SignIn};
use crate::settings::{Exposure, Settings};

pub struct Authenticator {
    host: Host,
    credentials: Credentials,
    sign_in: SignIn,
    requires_token: bool,
    rates: Arc<RateLimiter>,
    mcp_sessions: McpSessions,
}

impl Authenticator {
    pub fn new(
        host: &Host,
        exposure: &Exposure,
        settings: Settings,
        admin_token: Option<String>,
        address: SocketAddr,
    ) -> std::io::Result<Self> {
        let (requires_token, public_url) = (exposure.requires_token, exposure.public_url.clone());
        if settings.oauth.is_some() && public_url.is_none() && address.ip().is_unspecified() {
            return Err(std::io::Error::other(
                "[oauth] needs the URL by which clients know this server; add --public-url",
            ));
        }
        let origin =
            public_url.as_ref().map_or_else(|| format!("http://{address}"), |url| url.origin().ascii_serialization());
        let issuer = settings.oauth.map(|settings| Issuer::new(settings, origin));
        Ok(Self {
            host: host.clone(),
            credentials: Credentials::new(host.records().clone(), admin_token.as_deref(), issuer),
            sign_in: SignIn { public_url, is_for_admin_only: !requires_token },
            requires_token,
            rates: Arc::new(RateLimiter::new(settings.http.requests_per_minute, settings.http.burst)),
            mcp_sessions: McpSessions::new()?,
        })
    }

    /// `None` if the request has no credential, and needs none.
    async fn check(&self, path: &str, headers: &HeaderMap) -> Result<Option<Identity>, AuthError> {
        let checked = match (bearer(headers), self.sign_in.session(path, headers)) {
            (Some(secret), _) => Ok(self.credentials.check_token(&secret, path).await?),
            (None, Some(secret)) => self.credentials.check_session(secret).await,
            (None, None) => Err(AuthError::Missing),
        };
        if !self.requires_token {
            return Ok(checked.ok());
        }
        // Only where everyone needs a token are callers kept apart.
        checked.map(|identity| {
            let caller = if identity.is_admin() { identity.caller.admin() } else { identity.caller.authenticated() };
            Some(Identity { caller, ..identity })
        })
    }

    fn refuse(&self, refusal: AuthError, path: &str, is_page: bool) -> Response {
        let issuer = self.credentials.issuer.as_ref();
        let (status, error, reason) = match refusal {
            AuthError::Missing => {
                (StatusCode::UNAUTHORIZED, None, "this needs a token, as `Authorization: Bearer TOKEN`".into())
            }
            AuthError::Invalid(why) => (StatusCode::UNAUTHORIZED, Some("invalid_token"), format!("the token {why}")),
            AuthError::WithoutScope => {
                (StatusCode::FORBIDDEN, Some("insufficient_scope"), "the token has no scope of this server".into())
            }
            AuthError::Guessing(wait) if is_page => {
                return too_many(wait, sign_in::page("There were too many wrong tokens. Try again in a moment."));
            }
            AuthError::Guessing(wait) => {
                return too_many(wait, "Too Many Requests: there were too many wrong tokens; check yours, and wait\n");
            }
            AuthError::Unavailable(why) => {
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
        let parameters = Vec::from_iter(error_parameter.into_iter().chain(issuer.map(|issuer| issuer.challenge(path))));
        let challenge = [(WWW_AUTHENTICATE, format!("Bearer {}", parameters.join(", ")).trim_end().to_owned())];
        if is_page {
            let problem = error.map_or("", |_| "That token is unknown, expired or revoked.");
            return (status, challenge, sign_in::page(problem)).into_response();
        }
        let way_out = match issuer {
            Some(_) => "get one from the issuer that /.well-known/oauth-protected-resource names, or from the operator",
            None => {
                "the operator makes one with `nexus token create`, and the admin token is $NEXUS_ADMIN_TOKEN, or admin-token in the home"
            }
        };
        (status, challenge, format!("{}: {reason}; {way_out}\n", status.canonical_reason().unwrap_or_default()))
            .into_response()
    }
}

fn too_many(wait: Duration, reason: impl IntoResponse) -> Response {
    (StatusCode::TOO_MANY_REQUESTS, [(RETRY_AFTER, (wait.as_secs() + 1).to_string())], reason).into_response()
}

fn bearer(headers: &HeaderMap) -> Option<String> {
    let (scheme, secret) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim().into())
}

pub async fn authenticate(State(auth): State<Arc<Authenticator>>, request: Request, next: Next) -> Response {
    let (start, method, uri) = (Instant::now(), request.method().clone(), request.uri().clone());
    let response = decide(&auth, request, next).await;
    let (status, caller) = (response.status().as_u16(), response.extensions().get().map(Caller::name));
    tracing::debug!(%method, path = uri.path(), status, caller, ms = start.elapsed().as_millis() as u64, "request");
    response
}

async fn decide(auth: &Authenticator, mut request: Request, next: Next) -> Response {
    let (path, headers) = (request.uri().path(), request.headers());
    if !auth.requires_token
        && let Some(name) =
            headers.keys().find(|name| *name == "forwarded" || name.as_str().starts_with("x-forwarded-"))
    {
        return forbidden(&format!(
            "the header {name} shows a proxy; connect directly, or start the server with --auth"
        ));
    }
    if let Some(metadata) = auth.credentials.issuer.as_ref().and_then(|issuer| issuer.metadata(path)) {
        return axum::Json(metadata).into_response();
    }
    if path == "/healthz" {
        return next.run(request).await;
    }
    if is_signed(&auth.host, request.method(), request.uri()) {
        request.extensions_mut().insert(WithoutToken);
        return next.run(request).await;
    }
    let is_page = auth.requires_token && sign_in::is_page(path);
    if (is_page || path == sign_in::PATH) && request.method() == Method::POST {
        let submitted = auth.sign_in.submit(&auth.credentials, request).await;
        return submitted.unwrap_or_else(|refusal| auth.refuse(refusal, sign_in::PATH, true));
    }
    if is_page && path == sign_in::PATH {
        return sign_in::page("");
    }
    match auth.check(path, headers).await {
        Ok(Some(identity)) => {
            let mut response = pass_on(auth, &identity, request, next).await;
            if is_page && response.status() == StatusCode::FORBIDDEN {
                response = sign_in::page_for_another_token(identity.caller.name());
            }
            response.extensions_mut().insert(identity.caller);
            response
        }
        Ok(None) => auth.mcp_sessions.bind("", request, next).await,
        Err(refusal) => auth.refuse(refusal, path, is_page),
    }
}

async fn pass_on(auth: &Authenticator, identity: &Identity, mut request: Request, next: Next) -> Response {
    if let Some(wait) = auth.rates.exceeded(identity.caller.name()).filter(|_| !identity.is_admin()) {
        let seconds = wait.as_secs() + 1;
        return too_many(
            wait,
            format!("Too Many Requests: wait {seconds} s, or have `requests_per_minute` under [http] raised\n"),
        );
    }
    let expiry = auth.credentials.expiry(identity);
    request.extensions_mut().insert(identity.permissions.clone());
    request.extensions_mut().insert(identity.caller.clone());
    request.extensions_mut().insert(expiry.clone());
    if !identity.is_admin() && request.headers().contains_key(UPGRADE) {
        let (rates, caller) = (auth.rates.clone(), identity.caller.clone());
        request.extensions_mut().insert(Throttle(Arc::new(move || rates.exceeded(caller.name()))));
    }
    let holder = format!("{:?}", (identity.caller.name(), &identity.permissions, &identity.token));
    let response = auth.mcp_sessions.bind(&holder, request, next).await;
    if response.headers().get(CONTENT_TYPE).is_none_or(|r#type| !r#type.as_bytes().starts_with(b"text/event-stream")) {
        return response;
    }
    response.map(|body| Body::from_stream(body.into_data_stream().take_until(expiry.0)))
}
