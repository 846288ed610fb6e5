//! The host: it loads panels, gives them a store, and offers their tools and resources by name.
//!
//! The `nexus` crate re-exports the part of this that embedding apps use. The public modules serve the MCP endpoint
//! and the command line.

pub mod catalog;
pub mod config;
pub mod dump;
mod error;
mod host;
mod ownership;
mod panel;
mod resource;
pub mod source;
pub mod store;
pub mod workspace;

pub use error::{BuildError, Findings, LoadError};
pub use host::{Host, HostBuilder};
pub use nexus_nxml::{Code, Diagnostic, Position, Severity};
pub use nexus_reactor::{
    CallError, CallOptions, Caller, Change, Changes, Event, Failure, Limits, Location, LogLine, Outcome, UndoScope,
    ViewCommand,
};
pub use panel::{Panel, ToolInfo, reactor};
pub use resource::{ResourceInfo, Updates};
