//! Why a request was refused.

use crate::RegionError;

/// A refused request, which the guest throws as the error that [`IntlError::name`] names.
#[derive(Debug, thiserror::Error)]
pub enum IntlError {
    /// The request has none of the shapes that the guest libraries send.
    #[error("malformed Intl request: {0}")]
    Malformed(serde_json::Error),
    /// A locale or a time zone does not exist.
    #[error(transparent)]
    Region(#[from] RegionError),
    /// The value with this name is too large, or is not of its kind.
    #[error("{0} is out of range")]
    OutOfRange(&'static str),
    /// An input is over one of the bounds on work outside the sandbox.
    #[error("Intl takes at most {most} {what}; {advice}")]
    TooLarge {
        /// The bound.
        most: usize,
        /// What it counts.
        what: &'static str,
        /// What to do instead.
        advice: &'static str,
    },
    /// An option is valid JavaScript, but its result could not be made right.
    #[error("{what} is not supported; {advice}")]
    Unsupported {
        /// The option, or the combination of options.
        what: String,
        /// What to do instead.
        advice: &'static str,
    },
    /// The compiled data has nothing for this locale and these options.
    #[error("there is no locale data for these options: {0}")]
    MissingData(String),
}

impl IntlError {
    /// The name of the JavaScript error: `RangeError` or `TypeError`.
    pub fn name(&self) -> &'static str {
        if matches!(self, Self::Malformed(_)) { "TypeError" } else { "RangeError" }
    }

    pub(crate) fn unsupported(what: impl Into<String>, advice: &'static str) -> Self {
        Self::Unsupported { what: what.into(), advice }
    }

    pub(crate) fn missing(cause: impl ToString) -> Self {
        Self::MissingData(cause.to_string())
    }
}

pub(crate) type Result<T, E = IntlError> = std::result::Result<T, E>;
