//! The host: it loads panels, and gives them a store, their grants and their extensions.
//!
//! A [`Host`] holds the loaded [`Panel`]s, and a `workspace` keeps those in step with their files. The `nexus` crate wraps
//! the part of this that embedding apps use.

pub mod authorship;
mod built_panel;
pub mod config;
mod error;
pub mod export;
mod extensions;
pub mod grants;
mod host;
pub mod mcp;
mod ownership;
pub mod protected_paths;
pub mod resource;
pub mod route;
pub mod source;
pub mod text_view;
pub mod tool_names;
pub mod upstream;
pub mod workspace;

pub use error::{BuildError, Findings, LoadError};
pub use extensions::{Extension, ExtensionContext};
pub use host::{Host, HostBuilder, Panel, ToolInfo, tools_of};
pub use nexus_nxml::{Code, DbMethod, Diagnostic, Position, Severity};
pub use nexus_reactor::{
    CallError, CallOptions, Caller, Change, Changes, Event, ExtensionError, Failure, LimitError, Limits, Location,
    LogLine, Outcome, Question, UndoScope, ViewCommand,
};
pub use resource::ResourceInfo;
