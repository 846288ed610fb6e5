//! Why a request to the API failed, and the status that says so.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use nexus_discovery::PipelineError;
use nexus_reactor::StoreError;
use serde_json::json;

#[derive(Debug, thiserror::Error)]
pub enum RouteError {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Failed(String),
    #[error(transparent)]
    Pipeline(#[from] PipelineError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl IntoResponse for RouteError {
    fn into_response(self) -> Response {
        let status = match self {
            Self::Invalid(_) | Self::Pipeline(PipelineError::Invalid(_)) => StatusCode::BAD_REQUEST,
            Self::NotFound(_) | Self::Pipeline(PipelineError::NotFound(_)) => StatusCode::NOT_FOUND,
            Self::Pipeline(PipelineError::Conflict(_) | PipelineError::Config(_)) => StatusCode::CONFLICT,
            Self::Store(_) | Self::Pipeline(PipelineError::Store(_)) => StatusCode::SERVICE_UNAVAILABLE,
            Self::Failed(_) | Self::Pipeline(_) => StatusCode::BAD_GATEWAY,
        };
        (status, Json(json!({ "error": self.to_string() }))).into_response()
    }
}
