//! Other MCP servers behind a host's endpoint.
//!
//! The [`Gateway`] keeps one `server` for each enabled entry of the config. A server is started when it is first
//! needed, and speaks through one `connection`. What it offers is repaired and named (`offer`), and kept on disk.
//!
//! The client is our own, because a relay needs what rmcp's does not give: messages as they were sent, a list that
//! outlives one bad entry, the older SSE transport, and the certainty that no call is ever sent twice.

mod connection;
pub mod edit;
mod gateway;
pub mod kits;
pub mod mask;
pub mod npm;
mod offer;
mod ring;
mod server;
mod settings;
mod vetting;

pub use gateway::Gateway;
pub use offer::MAX_TOOL_DEPTH;
pub use server::{Health, Report};
pub use settings::{Servers, Settings, Transport};
pub use vetting::{Adapter, Vetting, pin};
