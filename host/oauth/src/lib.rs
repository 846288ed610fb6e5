//! Nexus as the OAuth client of other servers.
//!
//! An [`Authorizer`] gives the access token for one server at one URL, and renews it. A [`Login`] gets the first, with a
//! person's consent. Both keep what they have in the store, so that every process and node shares one sign-in.

mod authorizer;
mod challenge;
mod client;
mod login;
mod provider;
mod redirect;
mod settings;
mod sign_in;
mod tokens;
mod web;

pub use authorizer::Authorizer;

pub use login::Login;
pub use provider::Declared;
pub use settings::{Grant, OAuthSettings};
pub use sign_in::SignIns;

/// Why there is no access token.
#[derive(Clone, Debug, thiserror::Error)]
pub enum OAuthError {
    /// Only a person can get one. It holds the command for that.
    #[error("it needs a sign-in; run `{0}`")]
    NeedsLogin(String),
    /// The one that there is allows too little.
    #[error("it needs a sign-in that allows more ({scopes}); run `{command}`")]
    NeedsScopes {
        /// Those that the server asked for.
        scopes: String,
        /// The command that asks for them.
        command: String,
    },
    /// The authorisation server has refused, with this code.
    #[error("its authorisation server answered with {reason}")]
    Refused {
        /// Such as `invalid_grant`.
        code: String,
        /// The status and the reason, in words.
        reason: String,
    },
    /// Something on the way failed, or is not as it must be.
    #[error("{0}")]
    Failed(String),
}

impl OAuthError {
    /// Whether trying again is of no use until somebody has signed in.
    pub fn needs_person(&self) -> bool {
        matches!(self, Self::NeedsLogin(_) | Self::NeedsScopes { .. })
    }

    fn failed(reason: impl ToString) -> Self {
        Self::Failed(reason.to_string())
    }
}

impl From<nexus_reactor::StoreError> for OAuthError {
    fn from(error: nexus_reactor::StoreError) -> Self {
        Self::Failed(format!("its sign-in cannot be read or kept: {error}"))
    }
}
