//! Who may come in, and how often. The `middleware` turns each request's token or session into a caller and its permissions.

pub mod access_tokens;
mod credentials;
mod issuer_keys;
mod jwt_signatures;
mod mcp_sessions;
mod middleware;
mod oauth;
mod rate_limit;
mod sessions;
mod sign_in;
mod verified_tokens;

pub(crate) use middleware::{Authenticator, authenticate};
