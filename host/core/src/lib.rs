//! The host: it loads panels, gives them a store, and offers their tools and resources by name.
//!
//! The `nexus` crate re-exports the part of this that embedding apps use. The public modules serve the MCP endpoint
//! and the command line.

pub mod authorship;
mod builder;
pub mod built;
pub mod catalog;
pub mod config;
pub mod erase;
mod error;
pub mod export;
mod extensions;
pub mod files;
pub mod grants;
mod host;
#[cfg(feature = "http")]
pub mod http;
pub mod lines;
mod ownership;
mod panel;
mod paths;
pub mod records;
pub mod relay;
mod resource;
pub mod secrets;
pub mod slips;
pub mod source;
pub mod store;
mod switches;
pub mod testing;
mod text_view;
mod timers;
pub mod workspace;

pub use builder::{HostBuilder, with_home, with_relay};
pub use error::{BuildError, Findings, LoadError};
pub use extensions::{Extension, ExtensionContext};
pub use host::{
    Host, file_of, follow_panels, has_past, is_shared, is_strict, limits, meter, records, request_budget, try_loading,
};
pub use nexus_nxml::{Code, Diagnostic, Position, Severity};
pub use nexus_reactor::{
    CallError, CallOptions, Caller, Change, Changes, Event, ExtensionError, Failure, Limits, Location, LogLine,
    Outcome, Question, UndoScope, ViewCommand,
};
pub use panel::{Panel, ToolInfo, reactor, tools_of};
pub use resource::{ResourceInfo, Updates};
