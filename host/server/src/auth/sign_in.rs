//! Signing in to the pages: the form, and the cookie that holds a session's secret.

use std::time::Duration;

use axum::extract::Request;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, COOKIE, HOST, LOCATION, SET_COOKIE, X_FRAME_OPTIONS};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{Html, IntoResponse, Response};
use url::{Url, form_urlencoded};

use super::credentials::{AuthError, Credentials};
use super::sessions::Session;

pub const PATH: &str = "/sign-in";
const COOKIE_NAME: &str = "nexus_session";
/// No other site can make a browser send this.
const FROM_OWN_PAGE: &str = "x-nexus-page";
const PAGE: &str = include_str!("sign_in.html");
const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";
const MAX_FORM_BYTES: usize = 8 << 10;
const TIMEOUT: Duration = Duration::from_secs(10);

pub fn is_page(path: &str) -> bool {
    matches!(path, "/" | "/approvals" | PATH) || path.strip_prefix("/p/").is_some_and(|id| !id.contains('/'))
}

pub fn page(problem: &str) -> Response {
    let page = PAGE.replace("{{problem}}", &nexus_web::escaped(problem));
    ([(CONTENT_SECURITY_POLICY, POLICY), (X_FRAME_OPTIONS, "DENY"), (CACHE_CONTROL, "no-store")], Html(page))
        .into_response()
}

pub fn page_for_another_token(caller: &str) -> Response {
    let problem = format!(
        "You are signed in as {caller}, but that token is not for this page. A page needs a token for a whole panel, \
         which is made with --allow 'PANEL__*'. Sign in with such a token, or ask for one."
    );
    (StatusCode::FORBIDDEN, page(&problem)).into_response()
}

pub struct SignIn {
    pub public_url: Option<Url>,
    /// Without `--auth`, only the approvals need a sign-in.
    pub is_for_admin_only: bool,
}

impl SignIn {
    /// Browsers do not keep the cookies of a host's ports apart, so their names must.
    fn cookie_name(&self, headers: &HeaderMap) -> String {
        let requested = || Authority::try_from(headers.get(HOST)?.as_bytes()).ok()?.port_u16();
        let port = self.public_url.as_ref().map_or_else(requested, Url::port);
        port.map_or(COOKIE_NAME.into(), |port| format!("{COOKIE_NAME}_{port}"))
    }

    fn cookie<'h>(&self, headers: &'h HeaderMap) -> Option<&'h str> {
        let (cookie_name, lines) = (self.cookie_name(headers), headers.get_all(COOKIE).into_iter());
        // Another program on the host may have set a cookie that is not ASCII.
        let cookies = lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
        cookies
            .filter_map(|cookie| str::from_utf8(cookie).ok()?.trim().split_once('='))
            .find(|(name, _)| *name == cookie_name)
            .map(|(_, secret)| secret)
    }

    /// The session's secret, where that counts. A browser sends a cookie unasked, which must not be enough to call or to approve.
    pub fn session<'h>(&self, path: &str, headers: &'h HeaderMap) -> Option<&'h str> {
        let is_of_approvals =
            path == "/approvals" || (path.starts_with("/v0.1/approvals") && headers.contains_key(FROM_OWN_PAGE));
        let is_of_pages = is_page(path) || path == "/socket" || path.starts_with("/p/") || path.starts_with("/assets/");
        (is_of_approvals || (is_of_pages && !self.is_for_admin_only)).then(|| self.cookie(headers))?
    }

    /// The form posts to the page that was asked for. One without a token signs out. Either ends the session before.
    pub async fn submit(&self, credentials: &Credentials, request: Request) -> Result<Response, AuthError> {
        let (head, body) = request.into_parts();
        let form = tokio::time::timeout(TIMEOUT, axum::body::to_bytes(body, MAX_FORM_BYTES)).await;
        let form = form.ok().and_then(Result::ok).ok_or(AuthError::Missing)?;
        let value = match form_urlencoded::parse(&form).find(|(name, _)| name == "token") {
            Some((_, token)) => match credentials.check_token(token.trim(), PATH).await? {
                identity if self.is_for_admin_only && !identity.is_admin() => return Err(AuthError::unknown()),
                identity => credentials.begin_session(&identity).await?,
            },
            None => "; Max-Age=0".to_owned(),
        };
        if let Some(earlier) = self.cookie(&head.headers) {
            Session::end(&credentials.records, earlier).await?;
        }
        let secure = if self.public_url.as_ref().is_some_and(|url| url.scheme() == "https") { "; Secure" } else { "" };
        let cookie = format!("{}={value}; Path=/; HttpOnly; SameSite=Lax{secure}", self.cookie_name(&head.headers));
        let target = Some(head.uri.path()).filter(|path| *path != PATH).unwrap_or("/").to_owned();
        Ok((StatusCode::SEE_OTHER, [(LOCATION, target), (SET_COOKIE, cookie)]).into_response())
    }
}
