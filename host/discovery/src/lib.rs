//! Finds MCP servers and APIs, and takes them through approval into a host.
//!
//! A [`Pipeline`] goes from words to candidates (`search`), from a target to its tools (`introspect`), writes those down
//! (`staging`), and queues them for a person (`approvals`). What is `approved` is relayed by the gateway. While a host
//! serves, the `registry` lists all that it offers, and tells webhooks of changes.

pub mod approvals;
pub mod approved;
pub mod audit;
pub mod detect;
mod error;
mod fetch;
mod introspect;
mod model;
pub mod openapi;
pub mod options;
pub mod panels;
mod pipeline;
pub mod registry;
pub mod routes;
mod search;
pub mod spread;
mod stages;
mod staging;
pub mod tools;
mod variables;

pub use error::PipelineError;
pub use introspect::{Introspection, Target};
pub use pipeline::{Pipeline, PipelineBuilder, with_store};
pub use search::{Candidate, Search};
pub use stages::{ApprovalStage, DiscoveryStage, IntrospectionStage, Running, StagingStage};
pub use staging::{Staged, StagedFile};
