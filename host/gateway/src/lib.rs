//! Other MCP servers behind a host's endpoint.
//!
//! The [`Gateway`] keeps one `upstream` server for each enabled entry of the config. A server is started when it is first needed, perhaps in a
//! `sandbox`, and each of its replicas speaks through one `connection`: stdio, HTTP, or a web API by its `openapi` spec. What it offers is
//! repaired and named (`listing`), and kept on disk.
//!
//! The client is our own, because a relay needs what rmcp's does not give: messages as they were sent, a list that
//! outlives one bad entry, the older SSE transport, and the certainty that no call is ever sent twice.

mod approval;
pub mod config_edit;
mod connection;
mod environment;
mod gateway;
mod listing;
mod loop_detection;
pub mod npm;
pub mod openapi;
pub mod package;
mod sandbox;
mod settings;
mod upstream;

pub use approval::{Adapter, ApprovalTerms, pin};
pub use gateway::Gateway;
pub use listing::MAX_TOOL_DEPTH;
pub use nexus_oauth::{Authorizer, Grant, OAuthError, OAuthSettings, SignIns};
pub use sandbox::implied_grants;
pub use settings::{MAX_TIMEOUT_MS, Servers, Settings, SettingsError, Transport, mask};
pub use upstream::{Health, Report};
