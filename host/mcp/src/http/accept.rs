//! Serves a client whatever its `Accept` says, and puts the [verbatim](crate::verbatim) results into what rmcp answers.
//!
//! MCP has clients name both JSON and event streams, and rmcp refuses all others. curl, scripts and some agent
//! platforms send `*/*`, JSON alone, or nothing.

use axum::body::{Body, Bytes};
use axum::http::header::{ACCEPT, CONTENT_TYPE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Method};
use axum::response::Response;
use futures_util::{StreamExt, TryStreamExt};
use mime::Mime;

use crate::verbatim;

pub const JSON: &str = "application/json";
const EVENTS: &str = "text/event-stream";

/// Marks a request whose client gets only the response, and so cannot be asked anything meanwhile.
#[derive(Clone)]
pub struct NoStream;

/// The forms of an answer that a client takes.
#[derive(Clone, Copy)]
pub struct Accept {
    pub takes_json: bool,
    takes_events: bool,
}

impl Accept {
    /// Also rewrites the request so that rmcp serves it.
    pub fn take_from(request: &mut Parts) -> Self {
        let accepted = accepted(&request.headers);
        let has = |ranges: &[&str]| accepted.iter().any(|range| ranges.contains(&range.essence_str()));
        let takes_json =
            has(&[JSON, "application/*", "*/*"]) || request.headers.get(ACCEPT).is_none_or(HeaderValue::is_empty);
        let takes_events = has(&[EVENTS, "text/*"]) || request.method != Method::POST;
        if takes_json || has(&[EVENTS, "text/*"]) {
            request.headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        }
        if !takes_events {
            request.extensions.insert(NoStream);
        }
        Self { takes_json, takes_events }
    }

    pub async fn adapt(self, response: Response) -> Response {
        let (mut head, body) = response.into_parts();
        let is = |wanted: &str| {
            head.headers.get(CONTENT_TYPE).is_some_and(|given| given.as_bytes().starts_with(wanted.as_bytes()))
        };
        let (media_type, body) = match (is(JSON), is(EVENTS)) {
            (true, _) if self.takes_json || !head.status.is_success() => (JSON, message_in(body).await.into()),
            (true, _) => (EVENTS, format!("data: {}\n\n", message_in(body).await).into()),
            (_, true) if self.takes_events => (EVENTS, Body::from_stream(body.into_data_stream().map_ok(unpack_event))),
            (_, true) => (JSON, response_among(body).await.into()),
            _ => return Response::from_parts(head, body),
        };
        head.headers.insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
        Response::from_parts(head, body)
    }
}

fn accepted(headers: &HeaderMap) -> Vec<Mime> {
    let ranges = headers.get_all(ACCEPT).iter().flat_map(|header| header.to_str().unwrap_or_default().split(','));
    ranges
        .filter_map(|range| range.trim().parse::<Mime>().ok())
        .filter(|range| range.get_param("q").is_none_or(|weight| weight.as_str().parse() != Ok(0.0)))
        .collect()
}

async fn message_in(body: Body) -> String {
    let bytes = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
    verbatim::unpack(String::from_utf8(bytes.into()).unwrap_or_default())
}

/// rmcp writes each event as one frame, with its message on one line.
fn unpack_event(event: Bytes) -> String {
    let line = |line: &str| match line.strip_prefix("data: ") {
        Some(message) => format!("data: {}\n", verbatim::unpack(message.into())),
        None => format!("{line}\n"),
    };
    String::from_utf8_lossy(&event).lines().map(line).collect()
}

/// The notices before it are dropped.
async fn response_among(events: Body) -> String {
    let mut events = events.into_data_stream().map_ok(unpack_event);
    while let Some(Ok(event)) = events.next().await {
        let mut messages = event.lines().filter_map(|line| line.strip_prefix("data: "));
        let is_response = |message: &&str| {
            ["result", "error"].iter().any(|key| nexus_net::json::member(message.as_bytes(), key).is_some())
        };
        if let Some(response) = messages.find(is_response) {
            return response.into();
        }
    }
    String::new()
}
