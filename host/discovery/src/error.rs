//! Why a step of the pipeline failed.

use nexus_core::CallError;
use nexus_core::config::ConfigError;
use nexus_gateway::openapi::SpecError;
use nexus_net::InvalidHost;
use nexus_net::address::RefusedAddress;
use nexus_reactor::StoreError;

/// Why a step of the pipeline failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PipelineError {
    /// The config is not valid, or turns the step off.
    #[error("{0}")]
    Config(String),
    /// What was asked for is not valid.
    #[error("{0}")]
    Invalid(String),
    /// There is no such request or server.
    #[error("{0}")]
    NotFound(String),
    /// The request is decided already, has expired, or no longer fits.
    #[error("{0}")]
    Conflict(String),
    /// A source, a target or a stage failed.
    #[error("{0}")]
    Failed(String),
    /// The store or a file in the home cannot be used.
    #[error("{0}")]
    Store(String),
}

impl PipelineError {
    pub(crate) fn failed(reason: impl ToString) -> Self {
        Self::Failed(reason.to_string())
    }
}

#[doc(hidden)]
impl From<ConfigError> for PipelineError {
    fn from(error: ConfigError) -> Self {
        Self::Config(error.to_string())
    }
}

#[doc(hidden)]
impl From<StoreError> for PipelineError {
    fn from(error: StoreError) -> Self {
        Self::Store(error.to_string())
    }
}

impl From<std::io::Error> for PipelineError {
    fn from(error: std::io::Error) -> Self {
        Self::Store(error.to_string())
    }
}

impl From<PipelineError> for CallError {
    fn from(error: PipelineError) -> Self {
        let kind = match error {
            PipelineError::Config(_) => Self::PermissionDenied,
            PipelineError::Invalid(_) => Self::InvalidArgument,
            PipelineError::NotFound(_) => Self::NotFound,
            PipelineError::Conflict(_) => Self::Conflict,
            PipelineError::Failed(_) => Self::Upstream,
            PipelineError::Store(_) => Self::Store,
        };
        kind(error.to_string().into())
    }
}

#[doc(hidden)]
impl From<RefusedAddress> for PipelineError {
    fn from(error: RefusedAddress) -> Self {
        Self::Invalid(error.to_string())
    }
}

#[doc(hidden)]
impl From<InvalidHost> for PipelineError {
    fn from(error: InvalidHost) -> Self {
        Self::Invalid(error.to_string())
    }
}

#[doc(hidden)]
impl From<SpecError> for PipelineError {
    fn from(error: SpecError) -> Self {
        Self::Failed(error.to_string())
    }
}
