//! Embed Nexus: panels with typed state that lasts, and tools that run in a WebAssembly sandbox.
//!
//! ```
//! # use serde_json::json;
//! # const COUNTER: &str = r#"<NexusPanel id="counter">
//! #   <Data><State name="count" type="number"/></Data>
//! #   <Logic><Tool name="increment"><Arg name="by" type="number"/><Handler>return $state.count += by</Handler></Tool></Logic>
//! # </NexusPanel>"#;
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let counter = nexus::Host::new().load(COUNTER).await?;
//! let mut changes = counter.changes();
//! counter.call("increment", json!({ "by": 2 })).await?;
//! assert_eq!(counter.state().await?, json!({ "count": 2 }));
//! assert_eq!(changes.next().await.changed, ["count"]);
//! # Ok(()) }
//! ```
//!
//! A [`Host`] is made once and shared. A [`Panel`] is a cheap handle on one loaded panel. Each call is a
//! transaction that gives an [`Outcome`] or a [`CallError`].
//!
//! | Feature | Adds |
//! |---|---|
//! | `sqlite` | `HostBuilder::sqlite`: state on disk, shared with other processes |
//! | `postgres` | `HostBuilder::postgres`: state in a database that many machines share |
//! | `http` | The extension `nexus.http`, and `HostBuilder::allow_net` |
//! | `mcp` | `mcp::Endpoint`: an MCP server to mount in an axum router |
//! | `discovery` | `discovery::Pipeline`: search, introspection and approval, with stages of your own |
//! | `web` | `web::Pages` and `web::Routes`: the panels' live pages and their routes, to mount in an axum router |
//!
//! What these pages show keeps working in later releases. The `nexus-*` crates behind this one are not for apps, and may change.

mod builder;
mod collection;
#[cfg(feature = "discovery")]
pub mod discovery;
mod host;
#[cfg(feature = "mcp")]
pub mod mcp;
mod panel;
#[cfg(feature = "web")]
pub mod web;

pub use builder::HostBuilder;
pub use collection::Collection;
pub use host::Host;
pub use nexus_core::{
    BuildError, CallError, Caller, Change, Changes, Code, Diagnostic, Event, Extension, ExtensionContext,
    ExtensionError, Failure, Findings, LimitError, Limits, LoadError, Location, LogLine, Outcome, Position, Question,
    ResourceInfo, Severity, ViewCommand,
};
pub use panel::{CallOptions, Panel, ToolInfo};
