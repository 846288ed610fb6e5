//! How a handler fails.

use std::fmt;

/// What a handler gives.
pub type Result<T> = std::result::Result<T, Error>;

/// Ends a call and rolls it back. `?` turns any other error into [`Error::Failed`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// `EXECUTION_ERROR`: something went wrong.
    Failed(String),
    /// `REJECTED`: the handler refuses, as with `$fail`.
    Rejected(String),
    /// `INVALID_ARGUMENT`: the arguments do not fit the handler's type.
    InvalidArgument(String),
    /// `SERIALIZATION_ERROR`: a value cannot be JSON.
    NotJson(String),
}

impl Error {
    /// Something went wrong.
    pub fn fail(message: impl fmt::Display) -> Self {
        Self::Failed(message.to_string())
    }

    /// The caller asked for something that the panel does not allow.
    pub fn reject(message: impl fmt::Display) -> Self {
        Self::Rejected(message.to_string())
    }
}

impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        Self::fail(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Failed(message) | Self::Rejected(message) | Self::InvalidArgument(message) | Self::NotJson(message)) =
            self;
        f.write_str(message)
    }
}
