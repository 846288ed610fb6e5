//! How Nexus reaches other machines and programs: one HTTP client, with the addresses and redirects that it may follow,
//! and the secrets that must not come back from them.

pub mod address;
mod host_pattern;
#[cfg(feature = "http")]
pub mod http;
pub mod lines;
#[cfg(feature = "http")]
pub mod redirect;
pub mod secrets;
pub mod urls;
pub mod variables;

pub use host_pattern::{HostPattern, InvalidHost};
