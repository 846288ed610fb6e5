//! Reads a request's body within the memory that requests share.

use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;
use axum::http::header::RETRY_AFTER;
use axum::response::{IntoResponse, Response};
use nexus_catalog::Catalog;
use nexus_core::CallError;
use nexus_reactor::{RequestBudget, Reservation};

/// A client that stops sending must give its part of the budget back.
const TIMEOUT: Duration = Duration::from_secs(60);

/// Why a body was not read.
#[derive(Debug, thiserror::Error)]
pub enum BodyError {
    /// It is over this many bytes.
    #[error("the request is over {0} bytes; send less, or raise `value_bytes` under [limits]")]
    TooLong(usize),
    /// It stopped coming.
    #[error("the request's body did not arrive within a minute; send it again")]
    TooSlow,
    /// There was no room for it.
    #[error(transparent)]
    Busy(#[from] CallError),
}

/// The reservation covers the bytes alone. Parsing them needs another.
pub async fn read(catalog: &Catalog, body: Body) -> Result<(Bytes, Reservation), BodyError> {
    read_within(catalog.request_budget(), catalog.max_request_bytes(), body).await
}

pub(crate) async fn read_within(
    budget: &RequestBudget,
    most: usize,
    body: Body,
) -> Result<(Bytes, Reservation), BodyError> {
    let length = body.size_hint().upper().map_or(most, |length| length.min(most as u64) as usize);
    let reservation = budget.before_reading(length).await?;
    let read = tokio::time::timeout(TIMEOUT, axum::body::to_bytes(body, most)).await;
    Ok((read.map_err(|_| BodyError::TooSlow)?.map_err(|_| BodyError::TooLong(most))?, reservation))
}

impl IntoResponse for BodyError {
    fn into_response(self) -> Response {
        let reason = format!("{self}\n");
        match self {
            Self::TooLong(_) => (StatusCode::PAYLOAD_TOO_LARGE, reason).into_response(),
            Self::TooSlow => (StatusCode::REQUEST_TIMEOUT, reason).into_response(),
            Self::Busy(_) => (StatusCode::SERVICE_UNAVAILABLE, [(RETRY_AFTER, "1")], reason).into_response(),
        }
    }
}
