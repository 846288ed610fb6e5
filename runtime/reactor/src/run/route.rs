//! The requests behind `$request`, and behind a `Response` that a route returns.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::codec::{Message, Request};
use super::{Reply, Run, nothing, required};
use crate::{CallError, RouteResponse, Value};

impl Run<'_> {
    pub(super) fn request_head(&self) -> Message {
        Message::default().value(self.context.request.map_or(&Value::Null, |request| &request.head))
    }

    pub(super) fn request_body(&self) -> &[u8] {
        self.context.request.map_or(&[], |request| &request.body)
    }

    pub(super) fn respond(&mut self, request: &mut Request<'_>) -> Reply {
        if self.context.request.is_none() {
            return Err(CallError::Serialization("only a <Route> can return a Response; return its data".into()));
        }
        let status = required(request.number())? as u16;
        let headers = self.message_value(request, "the response's headers")?.unwrap_or_default();
        let (headers, body) = (required(serde_json::from_value(headers.to_json()).ok())?, required(request.bytes())?);
        let limits = &self.context.runtime.limits;
        if body.len() > limits.value_bytes {
            return Err(limits.too_large("the response"));
        }
        self.finished.response =
            Some(Box::new(RouteResponse { status, headers, base64: BASE64_STANDARD.encode(body) }));
        Ok(nothing())
    }
}
