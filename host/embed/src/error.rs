//! Why a request failed, in the form of a failed call's result object.

use nexus_core::{BuildError, CallError, LoadError};
use serde_json::{Value as Json, json};

#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    #[error(transparent)]
    Call(#[from] CallError),
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error(transparent)]
    Build(#[from] BuildError),
    /// The place would be one in a message that the app has never seen.
    #[error("{}", .0.to_string().split(" at line ").next().unwrap_or_default())]
    Unreadable(serde_json::Error),
    #[error("the bytes are not Base64: {0}")]
    NotBase64(#[from] base64::DecodeError),
    #[error("the request is over 1 GiB; send less")]
    TooLong,
    #[error("{0}")]
    Handle(&'static str),
    #[error("MCP cannot be served on loopback: {0}")]
    Listen(#[from] std::io::Error),
    #[error("the host is closed")]
    Closed,
}

impl RequestError {
    pub fn to_json(&self) -> Json {
        let code = match self {
            Self::Call(error) | Self::Load(LoadError::State(error)) => return json!(error),
            Self::Load(LoadError::Invalid(findings)) => {
                return json!({ "code": "INVALID_PANEL", "error": self.to_string(), "diagnostics": findings.diagnostics });
            }
            Self::Load(LoadError::Read { .. }) => "NOT_FOUND",
            Self::Load(_) => "CONFLICT",
            Self::Build(BuildError::Store(_)) => "STORE_ERROR",
            Self::Build(_) | Self::Unreadable(_) | Self::NotBase64(_) | Self::Handle(_) => "INVALID_ARGUMENT",
            Self::TooLong | Self::Listen(_) => "RESOURCE_LIMIT",
            Self::Closed => "CLOSED",
        };
        json!({ "code": code, "error": self.to_string() })
    }
}
