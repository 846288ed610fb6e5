//! Signing in to the pages. The cookie holds the token itself, so any node can check it, and it is revoked with it.

use std::time::Duration;

use axum::extract::Request;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, COOKIE, LOCATION, SET_COOKIE, X_FRAME_OPTIONS};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{Html, IntoResponse, Response};
use url::form_urlencoded;

use crate::admission::{Admission, Refusal};

pub const PATH: &str = "/sign-in";
const NAME: &str = "nexus_token";
const PAGE: &str = include_str!("sign_in.html");
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";
const MAX_FORM_BYTES: usize = 8 << 10;
const PATIENCE: Duration = Duration::from_secs(10);

pub fn is_page(path: &str) -> bool {
    matches!(path, "/" | "/approvals" | PATH) || path.strip_prefix("/p/").is_some_and(|id| !id.contains('/'))
}

/// The cookie is for the pages alone: a browser sends it unasked, which must not be enough to approve or to call.
pub fn cookie(path: &str, headers: &HeaderMap) -> Option<String> {
    if !is_page(path) && path != "/socket" && !path.starts_with("/p/") && !path.starts_with("/assets/") {
        return None;
    }
    let cookies =
        headers.get_all(COOKIE).iter().filter_map(|header| header.to_str().ok()).flat_map(|all| all.split(';'));
    let mut pairs = cookies.filter_map(|cookie| form_urlencoded::parse(cookie.trim().as_bytes()).next());
    pairs.find(|(name, _)| name == NAME).map(|(_, secret)| secret.into())
}

pub fn page(was_refused: bool) -> Response {
    let page = PAGE.replace("{{problem}}", if was_refused { "That token is unknown, expired or revoked." } else { "" });
    ([(CONTENT_SECURITY_POLICY, POLICY), (X_FRAME_OPTIONS, "DENY"), (CACHE_CONTROL, "no-store")], Html(page))
        .into_response()
}

/// The form posts to the page that was asked for. One without a token signs out.
pub async fn submit(admission: &Admission, request: Request) -> Result<Response, Refusal> {
    let target = Some(request.uri().path()).filter(|path| *path != PATH).unwrap_or("/").to_owned();
    let form = tokio::time::timeout(PATIENCE, axum::body::to_bytes(request.into_body(), MAX_FORM_BYTES)).await;
    let form = form.ok().and_then(Result::ok).ok_or(Refusal::Missing)?;
    let value = match form_urlencoded::parse(&form).find(|(name, _)| name == "token") {
        Some((_, secret)) => {
            admission.check(secret.trim()).await?;
            form_urlencoded::byte_serialize(secret.trim().as_bytes()).collect()
        }
        None => "; Max-Age=0".to_owned(),
    };
    let cookie =
        format!("{NAME}={value}; Path=/; HttpOnly; SameSite=Lax{}", if admission.is_secure { "; Secure" } else { "" });
    Ok((StatusCode::SEE_OTHER, [(LOCATION, target), (SET_COOKIE, cookie)]).into_response())
}
