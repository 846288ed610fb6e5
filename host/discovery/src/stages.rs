//! The steps of the pipeline. An app can add its own, or replace ours by using their names.

use std::pin::Pin;

use crate::approvals::{Approval, Verdict};
use crate::{Introspection, PipelineError, Search, StagedFile, Target};

/// What a stage gives: `Box::pin(async move { ... })`.
pub type Running<'a, T> = Pin<Box<dyn Future<Output = Result<T, PipelineError>> + Send + 'a>>;

/// A step of a search, named in `query_pipeline_order`.
pub trait DiscoveryStage: Send + Sync + 'static {
    /// Adds, drops or reorders candidates. An error becomes a warning, and the search goes on.
    fn run<'a>(&'a self, search: &'a mut Search) -> Running<'a, ()>;
}

/// A way to learn a target's tools, named in `introspection_order`.
pub trait IntrospectionStage: Send + Sync + 'static {
    /// Gives `None` for a kind of target that it does not handle. After that or an error, the next stage is tried.
    fn run<'a>(&'a self, target: &'a Target) -> Running<'a, Option<Introspection>>;
}

/// A format for staged files, named in `staging.layout`.
pub trait StagingStage: Send + Sync + 'static {
    /// The files that describe a server. The pipeline writes them.
    fn files(&self, server_id: &str, found: &Introspection) -> Result<Vec<StagedFile>, PipelineError>;
}

/// Hears of each request once it is queued, for an app that has an approval system of its own.
pub trait ApprovalStage: Send + Sync + 'static {
    /// Gives `None` to leave the request pending.
    fn review<'a>(&'a self, request: &'a Approval) -> Running<'a, Option<Verdict>>;
}
