//! The pipeline of a home, from a search to an approved server.

use std::path::PathBuf;
use std::sync::Arc;

use nexus_core::config::Config;
use nexus_core::{BuildError, Host};
use nexus_discovery::context::{Context, Running, Surroundings};
use nexus_discovery::stages::{CustomStages, Stages};
use nexus_discovery::{PipelineError, Search};
use nexus_store::Records;

use crate::approval::{Approval, Verdict};

/// Searches, introspects, stages and approves, for one home. Clones are the same pipeline.
#[derive(Clone)]
pub struct Pipeline {
    /// The home.
    pub home: PathBuf,
    /// Where requests and approved servers are kept.
    pub records: Records,
    open_host: Arc<OpenHost>,
    surroundings: Surroundings,
    custom: Arc<CustomStages>,
    pub(crate) reviewers: Arc<[Box<dyn ApprovalStage>]>,
}

type OpenHost = dyn Fn(&Config) -> Result<Host, BuildError> + Send + Sync;

/// Hears of each request once it is queued, for an app that has an approval system of its own.
pub trait ApprovalStage: Send + Sync + 'static {
    /// Gives `None` to leave the request pending.
    fn review<'a>(&'a self, request: &'a Approval) -> Running<'a, Option<Verdict>>;
}

impl Pipeline {
    /// `open_host` gives a host with the same store, on which a panel is tried before it is approved.
    pub fn new(
        home: PathBuf,
        records: Records,
        open_host: impl Fn(&Config) -> Result<Host, BuildError> + Send + Sync + 'static,
    ) -> Self {
        let home = std::path::absolute(&home).unwrap_or(home);
        let surroundings = Surroundings { cache: None, sign_ins: records.clone().into() };
        Self {
            home,
            records,
            open_host: Arc::new(open_host),
            surroundings,
            custom: Arc::default(),
            reviewers: Arc::default(),
        }
    }

    /// Names the folder of compiled code, which is kept from the programs that it tries.
    #[must_use]
    pub fn with_cache(mut self, cache: Option<PathBuf>) -> Self {
        self.surroundings.cache = cache;
        self
    }

    /// Adds an app's own stages, and checks that the config names no others.
    pub fn with_stages(
        self,
        custom: CustomStages,
        reviewers: Vec<Box<dyn ApprovalStage>>,
    ) -> Result<Self, PipelineError> {
        Stages::configured(self.context()?, &custom)?;
        Ok(Self { custom: custom.into(), reviewers: reviewers.into(), ..self })
    }

    /// Runs the stages of a search. The candidates are remembered, so that [`Pipeline::introspect`] takes their names.
    pub async fn discover(&self, search: Search) -> Result<Search, PipelineError> {
        self.stages()?.search(search).await
    }

    pub(crate) fn context(&self) -> Result<Context, PipelineError> {
        Context::read(&self.home, &self.surroundings)
    }

    pub(crate) fn stages(&self) -> Result<Stages, PipelineError> {
        Stages::enabled(self.context()?, &self.custom)
    }

    pub(crate) fn host(&self) -> Result<Host, PipelineError> {
        (self.open_host)(&self.context()?.config).map_err(|error| PipelineError::Store(error.to_string()))
    }
}
