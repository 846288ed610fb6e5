//! The WebSocket behind each open page.
//!
//! Nothing is rendered while a message is being sent, so a slow page gets fewer patches and the server no backlog.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use futures_util::SinkExt;
use futures_util::future::OptionFuture;
use nexus_core::catalog::Permit;
use nexus_core::{Caller, follow_panels, limits, reactor};
use nexus_reactor::view::Audience;
use serde_json::{Value as Json, json};
use tokio::time::{Instant, interval_at, timeout};

use crate::guard::{Lapse, Throttle};
use crate::pages::{Pages, PanelPath, permit, uncovered};
use crate::session::{Session, describe};

/// How often a quiet connection is tried, and how long a page may take to accept a message.
const PATIENCE: Duration = Duration::from_secs(30);

pub async fn of_list(State(pages): State<Arc<Pages>>, request: Parts, upgrade: WebSocketUpgrade) -> Response {
    accept(pages, &request, upgrade, None)
}

pub async fn of_panel(
    State(pages): State<Arc<Pages>>,
    Path(PanelPath { id }): Path<PanelPath>,
    request: Parts,
    upgrade: WebSocketUpgrade,
) -> Response {
    let permit = permit(&request);
    if !permit.covers(&id) {
        return uncovered();
    }
    let (proven, is_read_only) = (request.extensions.get::<Caller>().cloned(), !permit.may_change(&id));
    let caller = proven.or_else(|| (pages.identify)(&request)).unwrap_or_else(|| Caller::new("browser"));
    let mut session = Session::new(&pages.host, id, caller, Audience::Page);
    session.is_read_only = is_read_only;
    accept(pages, &request, upgrade, Some(session))
}

fn accept(pages: Arc<Pages>, request: &Parts, upgrade: WebSocketUpgrade, session: Option<Session>) -> Response {
    let (permit, lapse) = (permit(request), request.extensions.get::<Lapse>().map(|lapse| lapse.0.clone()));
    let throttle = request.extensions.get::<Throttle>().cloned();
    let Ok(seat) = pages.seats.clone().try_acquire_owned() else {
        return (StatusCode::SERVICE_UNAVAILABLE, "Too many pages are open; close some\n").into_response();
    };
    // A value that is over the limit should get its error, and not only a closed socket.
    let most = limits(&pages.host).value_bytes.saturating_mul(4).max(1 << 20);
    upgrade.max_message_size(most).max_frame_size(most).on_upgrade(async move |mut socket| {
        tokio::select! {
            _ = pages.closing.run_until_cancelled(converse(&pages, &permit, throttle, &mut socket, session)) => {}
            Some(()) = OptionFuture::from(lapse) => {}
        }
        drop(timeout(Duration::from_secs(1), socket.close()).await);
        drop(seat);
    })
}

/// Ends with the connection. Without a session, the page is the list of panels.
async fn converse(
    pages: &Pages,
    permit: &Permit,
    throttle: Option<Throttle>,
    socket: &mut WebSocket,
    mut session: Option<Session>,
) -> Option<()> {
    let (mut listing, mut diagnostics) = (follow_panels(&pages.host), pages.diagnostics.0.subscribe());
    listing.mark_changed();
    diagnostics.mark_changed();
    let mut pings = interval_at(Instant::now() + PATIENCE, PATIENCE);
    loop {
        let is_list = session.is_none();
        let messages = tokio::select! {
            received = socket.recv() => {
                if let (Message::Text(text), Some(session)) = (received?.ok()?, &mut session) {
                    if let Some(throttle) = &throttle {
                        throttle.pass().await;
                    }
                    limits(&pages.host).admit_request(text.as_bytes()).ok()?;
                    session.receive(serde_json::from_str(&text).ok()?);
                }
                continue;
            }
            Some(()) = async { session.as_mut()?.wait().await; Some(()) } => session.as_mut()?.flush().await,
            _ = listing.changed(), if is_list => vec![panels(pages, permit)],
            _ = diagnostics.changed() => vec![pages.diagnostics.message()],
            _ = pings.tick() => {
                timeout(PATIENCE, socket.send(Message::Ping(Default::default()))).await.ok()?.ok()?;
                continue;
            }
        };
        for message in messages {
            timeout(PATIENCE, socket.send(Message::text(message.to_string()))).await.ok()?.ok()?;
        }
    }
}

fn panels(pages: &Pages, permit: &Permit) -> Json {
    let panels = Vec::from_iter(
        pages
            .host
            .panels()
            .iter()
            .filter(|panel| permit.covers(panel.id()))
            .map(|panel| describe(&reactor(panel).program())),
    );
    json!({ "type": "panels", "panels": panels })
}
