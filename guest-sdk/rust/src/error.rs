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
    /// `CONFLICT`: a row's id or unique value is taken.
    Conflict(String),
    /// `NOT_FOUND`: there is no such row.
    NotFound(String),
}

impl Error {
    /// Something went wrong.
    pub fn fail(message: impl fmt::Display) -> Self {
        Self::Failed(message.to_string())
    }

    /// From the text in which the host gives a code and a message.
    pub(crate) fn of_db(text: String) -> Self {
        match text.split_once(": ") {
            Some(("CONFLICT", message)) => Self::Conflict(message.into()),
            Some(("NOT_FOUND", message)) => Self::NotFound(message.into()),
            _ => Self::Failed(text),
        }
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
        let (Self::Failed(message)
        | Self::Rejected(message)
        | Self::InvalidArgument(message)
        | Self::NotJson(message)
        | Self::Conflict(message)
        | Self::NotFound(message)) = self;
        f.write_str(message)
    }
}
