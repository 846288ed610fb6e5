//! Finds MCP servers and APIs.
//!
//! The [`stages`] go from words to candidates (`search`), from a target to its tools (`introspect`), and write those down
//! (`staging`). Nothing here approves or serves anything.

pub mod context;
mod error;
pub mod fetch;
pub mod introspect;
mod llm;
pub mod options;
pub mod search;
mod source;
pub mod stages;
pub mod staging;

pub use context::Running;
pub use error::PipelineError;
pub use introspect::{Introspection, IntrospectionStage, Target};
pub use search::{Candidate, DiscoveryStage, Search};
pub use staging::{Staged, StagedFile, StagingStage};
