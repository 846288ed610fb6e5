//! The routes of the pages.

mod files;
mod socket;

use std::sync::Arc;

use axum::Router;
use axum::extract::{OriginalUri, Path, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
    X_DNS_PREFETCH_CONTROL, X_FRAME_OPTIONS,
};
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use nexus_catalog::Permissions;
use nexus_core::{Caller, Host};
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;

use crate::guard::RequestPolicy;
use crate::policy::Policy;
use crate::{Diagnostics, assets, guard};

const PAGE: &str = include_str!("../../assets/page/page.html");
const HTML: &str = "text/html; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";
const ASSETS: [(&str, &str, &str); 3] = [
    ("/assets/page.js", SCRIPT, assets::PAGE_SCRIPT),
    ("/assets/page.css", "text/css; charset=utf-8", assets::PAGE_STYLE),
    ("/assets/icon.svg", "image/svg+xml", include_str!("../../assets/page/icon.svg")),
];
/// Each open page holds its rendered view.
const MAX_OPEN: usize = 1024;

/// The live pages of a host's panels, also of those that are loaded later.
#[derive(Clone)]
#[must_use]
pub struct Pages {
    pub(crate) host: Host,
    requests: RequestPolicy,
    pub(crate) permits: Arc<Semaphore>,
    pub(crate) closing: CancellationToken,
    pub(crate) diagnostics: Diagnostics,
    pub(crate) pending_approvals: watch::Receiver<usize>,
}

impl Pages {
    /// The pages of a host.
    pub fn new(host: &Host) -> Self {
        Self {
            host: host.clone(),
            requests: RequestPolicy::default(),
            permits: Arc::new(Semaphore::new(MAX_OPEN)),
            closing: CancellationToken::new(),
            diagnostics: Diagnostics::default(),
            pending_approvals: watch::channel(0).1,
        }
    }

    /// Says who is at a page, from the request that opened its socket. Without this, or where it gives `None`, the
    /// caller is `browser`. A caller who is named here counts as [authenticated](Caller::authenticated).
    pub fn caller(mut self, identify: impl Fn(&Parts) -> Option<Caller> + Send + Sync + 'static) -> Self {
        self.requests.identify_by(identify);
        self
    }

    /// Gives everyone at the pages one name, which proves nothing.
    pub fn fixed_caller(mut self, caller: Option<Caller>) -> Self {
        self.requests.fix_caller(caller);
        self
    }

    /// Lays the checker's findings over the pages.
    pub fn diagnostics(self, diagnostics: Diagnostics) -> Self {
        Self { diagnostics, ..self }
    }

    /// Has the list of panels say how many requests wait for approval.
    pub fn pending_approvals(self, pending_approvals: watch::Receiver<usize>) -> Self {
        Self { pending_approvals, ..self }
    }

    /// Also accepts requests for this host name. By default only loopback names are accepted.
    pub fn allow_host(mut self, name: impl Into<String>) -> Self {
        self.requests.allow_host(name.into());
        self
    }

    /// Disconnects all open pages, of clones too. They reconnect when a server is back.
    pub fn close(&self) {
        self.closing.cancel();
    }

    /// A router with the list of panels at `/` and each panel at `/p/ID`, to merge into or nest in your own.
    pub fn router<S: Clone + Send + Sync + 'static>(&self) -> Router<S> {
        let router = Router::new()
            .route("/", get(list_page))
            .route("/socket", get(socket::of_list))
            .route("/p/{nexus_panel}", get(panel_page))
            .route("/p/{nexus_panel}/socket", get(socket::of_panel))
            .route("/p/{nexus_panel}/widget", get(widget_frame))
            .route("/p/{nexus_panel}/files/{nexus_file}", get(files::download));
        let chunks =
            assets::CHUNKS.iter().map(|chunk| (format!("/assets/chunks/{}.js", chunk.name), SCRIPT, chunk.code));
        let all = ASSETS.into_iter().map(|(path, r#type, text)| (path.into(), r#type, text)).chain(chunks);
        let router = all
            .fold(router, |router, (path, r#type, text)| router.route(&path, get(async move || served(r#type, text))));
        self.requests.guard(router).with_state(Arc::new(self.clone()))
    }
}

/// An app may nest the router under parameters of its own.
#[derive(serde::Deserialize)]
pub(crate) struct PanelPath {
    #[serde(rename = "nexus_panel")]
    pub id: String,
}

async fn list_page(State(pages): State<Arc<Pages>>, original: OriginalUri, request: Parts) -> Response {
    let (permissions, panels) = (permissions(&request), pages.host.panels());
    if !panels.is_empty() && !panels.iter().any(|panel| permissions.covers(panel.id())) {
        return uncovered();
    }
    page(&original, &request.uri, "", "Panels")
}

async fn panel_page(
    State(pages): State<Arc<Pages>>,
    Path(PanelPath { id }): Path<PanelPath>,
    original: OriginalUri,
    request: Parts,
) -> Response {
    let inner = &request.uri;
    match pages.host.panel(&id) {
        _ if !permissions(&request).covers(&id) => uncovered(),
        Some(panel) => {
            let policy = [(CONTENT_SECURITY_POLICY, Policy::of(&panel).for_page())];
            (policy, page(&original, inner, &id, &panel.reactor().program().panel.meta.title)).into_response()
        }
        // The page says that the panel is not served, and shows it as soon as it is.
        None => (StatusCode::NOT_FOUND, page(&original, inner, &id, "No such panel")).into_response(),
    }
}

/// It has no code of the widget's, which its page sends it. The sandbox gives it an origin of its own wherever it is opened.
async fn widget_frame(
    State(pages): State<Arc<Pages>>,
    Path(PanelPath { id }): Path<PanelPath>,
    request: Parts,
) -> Response {
    let Some(panel) = pages.host.panel(&id).filter(|_| permissions(&request).covers(&id)) else { return uncovered() };
    let policy = Policy::of(&panel);
    let headers = [
        (CONTENT_SECURITY_POLICY, format!("{}; sandbox allow-scripts; frame-ancestors 'self'", policy.for_frame())),
        (X_FRAME_OPTIONS, "SAMEORIGIN".into()),
        (X_DNS_PREFETCH_CONTROL, "off".into()),
    ];
    (headers, served(HTML, policy.fill(assets::WIDGET))).into_response()
}

impl Pages {
    fn caller_of(&self, request: &Parts) -> Caller {
        self.requests.caller_of(Some(request), "browser")
    }
}

pub(crate) fn permissions(request: &Parts) -> Permissions {
    request.extensions.get().cloned().unwrap_or_default()
}

/// It is the same whether there is such a panel or not.
pub(crate) fn uncovered() -> Response {
    guard::forbidden("this token is not for a whole panel of that id; use another at /sign-in")
}

/// The page's links start with whatever an app has nested the router under.
fn page(OriginalUri(original): &OriginalUri, inner: &Uri, panel: &str, title: &str) -> Response {
    let base = original.path().strip_suffix(inner.path()).unwrap_or(original.path());
    let values = [("{{base}}", base), ("{{panel}}", panel), ("{{title}}", title)];
    served(
        HTML,
        values.into_iter().fold(PAGE.into(), |page: String, (name, value)| page.replace(name, &escaped(value))),
    )
}

/// Text for a place in an HTML template. Braces are escaped too, so that one value cannot name the place of the next.
pub fn escaped(text: &str) -> String {
    text.chars()
        .map(|letter| if "&<>\"'{".contains(letter) { format!("&#{};", letter as u32) } else { letter.into() })
        .collect()
}

pub(crate) fn served(r#type: &'static str, body: impl IntoResponse) -> Response {
    let headers = [
        (CONTENT_TYPE, r#type),
        (X_FRAME_OPTIONS, "DENY"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "same-origin"),
        (CACHE_CONTROL, "no-cache"),
    ];
    (headers, [(CONTENT_SECURITY_POLICY, Policy::default().for_page())], body).into_response()
}
