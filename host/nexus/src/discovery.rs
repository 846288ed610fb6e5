//! The discovery pipeline of a home, with stages of your own.
//!
//! ```
//! use nexus::discovery::{Candidate, DiscoveryStage, Pipeline, Running, Search};
//!
//! struct Intranet;
//!
//! impl DiscoveryStage for Intranet {
//!     fn run<'a>(&'a self, search: &'a mut Search) -> Running<'a, ()> {
//!         search.candidates.push(Candidate::new("rooms", "Books meeting rooms", "https://rooms.example/mcp"));
//!         Box::pin(async { Ok(()) })
//!     }
//! }
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let home = folder.path();
//! std::fs::write(home.join("config.toml"), "[server_discovery_pipeline]\nquery_pipeline_order = ['intranet', 'rank']")?;
//! let pipeline = Pipeline::builder(home).discovery_stage("intranet", Intranet).build()?;
//! assert_eq!(pipeline.discover(Search::new("book a room")).await?.candidates[0].source, "intranet");
//! # Ok(()) }
//! ```

use std::path::PathBuf;
use std::sync::Arc;

pub use nexus_approvals::approval::{Approval, Confinement, Kind, Status, Verdict};
pub use nexus_approvals::{ApprovalStage, Decided};
use nexus_core::config::Config;
pub use nexus_discovery::options::RiskLevel;
use nexus_discovery::stages::CustomStages;
pub use nexus_discovery::{
    Candidate, DiscoveryStage, Introspection, IntrospectionStage, PipelineError, Running, Search, Staged, StagedFile,
    StagingStage, Target,
};
use nexus_store::{Records, SqliteStore};
use serde_json::Value as Json;

/// Searches, introspects, stages and approves, for one home. Clones are the same pipeline.
///
/// It reads `config.toml` anew for each step. What it approves is served by any `nexus serve` of that home.
#[derive(Clone)]
pub struct Pipeline(nexus_approvals::Pipeline);

/// A [`Pipeline`] with stages of your own.
#[must_use]
pub struct PipelineBuilder {
    home: PathBuf,
    stages: CustomStages,
    reviewers: Vec<Box<dyn ApprovalStage>>,
}

impl Pipeline {
    /// Starts to set up the pipeline of a home.
    pub fn builder(home: impl Into<PathBuf>) -> PipelineBuilder {
        PipelineBuilder { home: home.into(), stages: CustomStages::default(), reviewers: Vec::new() }
    }

    /// Runs the stages of a search. The candidates are remembered, so that [`Pipeline::introspect`] takes their names.
    ///
    /// A stage that fails adds a warning. A query without a word, or of over 500 characters, is [`PipelineError::Invalid`].
    pub async fn discover(&self, search: Search) -> Result<Search, PipelineError> {
        self.0.discover(search).await
    }

    /// Learns a target's tools, stages them, and queues them for approval. `by` is the operator's name in the audit log.
    ///
    /// A command line is run, so it must be the operator's own. A candidate's command is not: it is queued instead.
    pub async fn introspect(&self, target: Target, by: &str) -> Result<Staged, PipelineError> {
        self.0.introspect(target, by).await
    }

    /// Asks a person to allow a target to be introspected. It runs, fetches and reads nothing.
    ///
    /// Asking again for what is pending gives the same request. If `by` starts with `agent:`, so does asking for what was
    /// rejected, and with 200 such requests pending the error is [`PipelineError::Conflict`]. Others have no limit.
    pub async fn request(&self, target: Target, by: &str) -> Result<Approval, PipelineError> {
        self.0.request(target, by).await
    }

    /// All requests that are kept, oldest first.
    pub async fn approvals(&self) -> Result<Vec<Approval>, PipelineError> {
        self.0.approvals().await
    }

    /// A request as JSON. While it is pending, that has its tools' `definitions` too, and a panel's `source`. One that
    /// replaces a panel or a server has a `diff` against that, and lists the grants that it `gains` and `loses`.
    pub async fn approval_details(&self, id: &str) -> Result<Json, PipelineError> {
        self.0.approval_details(id).await
    }

    /// Approves or rejects a pending request. If approving fails, the request stays pending.
    ///
    /// An unknown id is [`PipelineError::NotFound`], and a request that is no longer pending [`PipelineError::Conflict`].
    pub async fn decide(&self, id: &str, verdict: Verdict, by: &str) -> Result<Decided, PipelineError> {
        self.0.decide(id, verdict, by).await
    }
}

impl PipelineBuilder {
    /// Adds a stage that `query_pipeline_order` can name.
    pub fn discovery_stage(mut self, name: &str, stage: impl DiscoveryStage) -> Self {
        self.stages.discovery.insert(name.into(), Arc::new(stage));
        self
    }

    /// Adds a stage that `introspection_order` can name.
    pub fn introspection_stage(mut self, name: &str, stage: impl IntrospectionStage) -> Self {
        self.stages.introspection.insert(name.into(), Arc::new(stage));
        self
    }

    /// Adds a format that `staging.layout` can name.
    pub fn staging_stage(mut self, name: &str, stage: impl StagingStage) -> Self {
        self.stages.staging.insert(name.into(), Arc::new(stage));
        self
    }

    /// Adds a reviewer. The first to give a verdict decides.
    pub fn approval_stage(mut self, stage: impl ApprovalStage) -> Self {
        self.reviewers.push(Box::new(stage));
        self
    }

    /// Opens the home's store, and checks its config.
    pub fn build(self) -> Result<Pipeline, PipelineError> {
        let Self { home, stages, reviewers } = self;
        let records = Records(Arc::new(SqliteStore::open(&home, &Config::read(&home)?.limits)?));
        let pipeline = nexus_approvals::Pipeline::new(home.clone(), records, move |config| {
            nexus_core::Host::builder().home(home.clone(), config.clone(), false).build()
        });
        pipeline.with_stages(stages, reviewers).map(Pipeline)
    }
}
