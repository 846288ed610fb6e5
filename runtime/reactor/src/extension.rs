//! What a host gives handlers to reach outside their panel.

use futures_util::future::BoxFuture;
use serde_json::Value as Json;

use crate::Caller;

/// What stands behind `$ext.alias`. The runtime has checked the handler's token before it calls.
pub trait Extension: Send + Sync + 'static {
    /// The methods that it has.
    fn methods(&self) -> Vec<String>;

    /// Runs one method. The runtime never repeats a call, and drops the future if the handler no longer waits.
    fn call(&self, call: ExtensionCall) -> BoxFuture<'static, Result<Json, ExtensionError>>;
}

/// One call of an extension's method.
#[derive(Debug)]
#[non_exhaustive]
pub struct ExtensionCall {
    /// The id of the panel.
    pub panel: String,
    /// The hash of the program that the call runs.
    pub source: String,
    /// Who called the tool.
    pub caller: Caller,
    /// One of [`Extension::methods`].
    pub method: String,
    /// The arguments.
    pub arguments: Vec<Json>,
}

/// Why an extension call failed.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ExtensionError {
    /// The handler gets an `Error` with this message, which it may catch.
    #[error("{0}")]
    Failed(String),
    /// The whole call fails with `PERMISSION_DENIED`. The message should name the grant that is missing.
    #[error("{0}")]
    Denied(String),
}
