//! The WebSocket behind each open page.
//!
//! Nothing is rendered while a message is being sent, so a slow page gets fewer patches and the server no backlog.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade};
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use futures_util::future::OptionFuture;
use nexus_catalog::Permissions;
use nexus_core::Caller;
use nexus_reactor::view::Audience;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use tokio::time::{Instant, MissedTickBehavior, interval_at, timeout};

use super::{Pages, PanelPath, permissions, uncovered};
use crate::guard::{Expiry, Throttle};
use crate::session::{Session, describe, refusal};

/// How long a page may take to accept a message.
const TIMEOUT: Duration = Duration::from_secs(30);
const HEARTBEAT: Duration = Duration::from_secs(3);
const GOING_AWAY: u16 = 1001;
const SIGN_IN_ENDED: u16 = 4401;

/// Who is at a page.
struct Visitor {
    caller: Caller,
    permissions: Permissions,
    /// Whether the server's own sign-in names them, which they can end.
    is_signed_in: bool,
    is_read_only: bool,
    throttle: Option<Throttle>,
}

impl Visitor {
    /// Without a panel, the page is the list of them.
    fn of(pages: &Pages, request: &Parts, panel: Option<&str>) -> Self {
        let (permissions, named) = (permissions(request), request.extensions.get::<Caller>().cloned());
        Self {
            is_signed_in: named.as_ref().is_some_and(Caller::is_authenticated),
            caller: pages.caller_of(request),
            is_read_only: panel.map_or(permissions.is_read_only(), |id| !permissions.may_change(id)),
            throttle: request.extensions.get().cloned(),
            permissions,
        }
    }

    fn message(&self) -> Json {
        json!({ "type": "viewer", "name": self.caller.name(), "isSignedIn": self.is_signed_in, "isReadOnly": self.is_read_only })
    }
}

pub async fn of_list(State(pages): State<Arc<Pages>>, request: Parts, upgrade: WebSocketUpgrade) -> Response {
    accept(pages, &request, upgrade, None)
}

pub async fn of_panel(
    State(pages): State<Arc<Pages>>,
    Path(PanelPath { id }): Path<PanelPath>,
    request: Parts,
    upgrade: WebSocketUpgrade,
) -> Response {
    if permissions(&request).covers(&id) { accept(pages, &request, upgrade, Some(id)) } else { uncovered() }
}

fn accept(pages: Arc<Pages>, request: &Parts, upgrade: WebSocketUpgrade, panel: Option<String>) -> Response {
    let visitor = Visitor::of(&pages, request, panel.as_deref());
    let expiry = request.extensions.get::<Expiry>().map(|expiry| expiry.0.clone());
    let Ok(permit) = pages.permits.clone().try_acquire_owned() else {
        return (StatusCode::SERVICE_UNAVAILABLE, "Too many pages are open; close some\n").into_response();
    };
    // A value that is over the limit should get its error, and not only a closed socket.
    let most = pages.host.limits().value_bytes.saturating_mul(4).max(1 << 20);
    upgrade.max_message_size(most).max_frame_size(most).on_upgrade(async move |mut socket| {
        let code = tokio::select! {
            biased;
            Some(()) = OptionFuture::from(expiry) => SIGN_IN_ENDED,
            _ = pages.closing.run_until_cancelled(serve_socket(&pages, &visitor, &mut socket, panel)) => GOING_AWAY,
        };
        let close = Message::Close(Some(CloseFrame { code, reason: Default::default() }));
        drop(timeout(Duration::from_secs(1), socket.send(close)).await);
        drop(permit);
    })
}

/// Ends with the connection.
async fn serve_socket(pages: &Pages, visitor: &Visitor, socket: &mut WebSocket, panel: Option<String>) -> Option<()> {
    let mut session = panel.map(|id| Session::new(&pages.host, id, visitor.caller.clone(), Audience::Page));
    session.iter_mut().for_each(|session| session.set_read_only(visitor.is_read_only));
    let is_list = session.is_none();
    let shows_approvals =
        is_list && (!visitor.caller.is_authenticated() || visitor.permissions == Permissions::Everything);
    let (mut listing, mut diagnostics) = (pages.host.follow_panels(), pages.diagnostics.0.subscribe());
    let mut approvals = pages.pending_approvals.clone();
    listing.mark_changed();
    diagnostics.mark_changed();
    approvals.mark_changed();
    let mut heartbeats = interval_at(Instant::now() + HEARTBEAT, HEARTBEAT);
    heartbeats.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut messages = vec![visitor.message()];
    loop {
        for message in messages {
            timeout(TIMEOUT, socket.send(Message::text(message.to_string()))).await.ok()?.ok()?;
        }
        messages = tokio::select! {
            received = socket.recv() => match (received?.ok()?, &mut session) {
                (Message::Text(text), Some(session)) => receive(pages, visitor, session, &text).await?,
                _ => Vec::new(),
            },
            Some(()) = async { session.as_mut()?.wait().await; Some(()) } => session.as_mut()?.flush().await,
            _ = listing.changed(), if is_list => vec![panels(pages, &visitor.permissions)],
            Ok(()) = approvals.changed(), if shows_approvals => vec![json!({ "type": "approvals", "pending": *approvals.borrow() })],
            _ = diagnostics.changed() => vec![pages.diagnostics.message()],
            _ = heartbeats.tick() => vec![json!({ "type": "heartbeat" })],
        };
    }
}

/// Gives the refusal of an operation that cannot be parsed, and `None` for a message that no page sends.
async fn receive(pages: &Pages, visitor: &Visitor, session: &mut Session, text: &str) -> Option<Vec<Json>> {
    #[derive(Deserialize)]
    struct Numbered {
        id: u64,
    }
    if let Some(throttle) = &visitor.throttle {
        throttle.pass().await;
    }
    match pages.host.request_budget().before_parsing(text.as_bytes()).await {
        Ok(reservation) => session.receive(serde_json::from_str(text).ok()?, reservation),
        Err(error) => return Some(vec![refusal(serde_json::from_str::<Numbered>(text).ok()?.id, &error)]),
    }
    Some(Vec::new())
}

fn panels(pages: &Pages, permissions: &Permissions) -> Json {
    let panels = Vec::from_iter(
        pages
            .host
            .panels()
            .iter()
            .filter(|panel| permissions.covers(panel.id()))
            .map(|panel| describe(&panel.reactor().program())),
    );
    json!({ "type": "panels", "panels": panels })
}
