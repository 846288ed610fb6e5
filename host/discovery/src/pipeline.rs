//! The pipeline, and how it is put together from the config.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use nexus_core::config::Config;
use nexus_core::records::Records;
use nexus_core::store::SqliteStore;
use nexus_core::{BuildError, Host};

use crate::options::{Options, TABLE};
use crate::{
    ApprovalStage, DiscoveryStage, IntrospectionStage, PipelineError, StagingStage, introspect, search, staging,
};

/// Searches, introspects, stages and approves, for one home. Clones are the same pipeline.
///
/// It reads `config.toml` anew for each step. What it approves is served by any `nexus serve` of that home.
#[derive(Clone)]
pub struct Pipeline {
    pub(crate) home: PathBuf,
    pub(crate) records: Records,
    open_host: Arc<OpenHost>,
    added: Arc<Stages>,
}

type OpenHost = dyn Fn(&Config) -> Result<Host, BuildError> + Send + Sync;

/// A [`Pipeline`] with stages of your own.
#[must_use]
pub struct PipelineBuilder {
    home: PathBuf,
    added: Stages,
}

#[derive(Default)]
struct Stages {
    discovery: Named<dyn DiscoveryStage>,
    introspection: Named<dyn IntrospectionStage>,
    staging: Named<dyn StagingStage>,
    approval: Vec<Arc<dyn ApprovalStage>>,
}

pub type Named<S> = BTreeMap<String, Arc<S>>;

/// The config as it is now, and the stages that it names, in its order.
pub struct Setup {
    pub context: Arc<Context>,
    pub discovery: Vec<(String, Arc<dyn DiscoveryStage>)>,
    pub introspection: Vec<(String, Arc<dyn IntrospectionStage>)>,
    pub staging: Arc<dyn StagingStage>,
}

/// What our own stages work with.
pub struct Context {
    pub home: PathBuf,
    pub config: Config,
    pub options: Options,
}

/// A pipeline whose approvals are kept in these records. `open_host` gives a host with the same store, on which a panel is
/// tried before it is approved.
pub fn with_store(
    home: PathBuf,
    records: Records,
    open_host: impl Fn(&Config) -> Result<Host, BuildError> + Send + Sync + 'static,
) -> Pipeline {
    Pipeline {
        home: std::path::absolute(&home).unwrap_or(home),
        records,
        open_host: Arc::new(open_host),
        added: Arc::default(),
    }
}

impl PipelineBuilder {
    /// Adds a stage that `query_pipeline_order` can name.
    pub fn discovery_stage(mut self, name: &str, stage: impl DiscoveryStage) -> Self {
        self.added.discovery.insert(name.into(), Arc::new(stage));
        self
    }

    /// Adds a stage that `introspection_order` can name.
    pub fn introspection_stage(mut self, name: &str, stage: impl IntrospectionStage) -> Self {
        self.added.introspection.insert(name.into(), Arc::new(stage));
        self
    }

    /// Adds a format that `staging.layout` can name.
    pub fn staging_stage(mut self, name: &str, stage: impl StagingStage) -> Self {
        self.added.staging.insert(name.into(), Arc::new(stage));
        self
    }

    /// Adds a reviewer. The first to give a verdict decides.
    pub fn approval_stage(mut self, stage: impl ApprovalStage) -> Self {
        self.added.approval.push(Arc::new(stage));
        self
    }

    /// Opens the home's store, and checks its config.
    pub fn build(self) -> Result<Pipeline, PipelineError> {
        let store = SqliteStore::open(&self.home, &Config::read(&self.home)?.limits)?;
        let home = self.home.clone();
        let open_host =
            move |config: &Config| nexus_core::with_home(Host::builder(), home.clone(), config.clone(), false).build();
        let pipeline =
            Pipeline { added: self.added.into(), ..with_store(self.home, Records(Arc::new(store)), open_host) };
        pipeline.setup().map(|_| pipeline)
    }
}

impl Pipeline {
    /// Starts to set up the pipeline of a home.
    pub fn builder(home: impl Into<PathBuf>) -> PipelineBuilder {
        PipelineBuilder { home: home.into(), added: Stages::default() }
    }

    pub(crate) fn context(&self) -> Result<Arc<Context>, PipelineError> {
        let config = Config::read(&self.home)?;
        Ok(Arc::new(Context { home: self.home.clone(), options: Options::of(&config)?, config }))
    }

    pub(crate) fn host(&self) -> Result<Host, PipelineError> {
        (self.open_host)(&self.context()?.config).map_err(|error| PipelineError::Store(error.to_string()))
    }

    pub(crate) fn setup(&self) -> Result<Setup, PipelineError> {
        let context = self.context()?;
        let Options { query_pipeline_order, introspection_order, staging, .. } = &context.options;
        let layout = std::slice::from_ref(&staging.layout);
        Ok(Setup {
            discovery: context.choose(
                "query_pipeline_order",
                query_pipeline_order,
                search::stages(&context),
                &self.added.discovery,
            )?,
            introspection: context.choose(
                "introspection_order",
                introspection_order,
                introspect::stages(&context),
                &self.added.introspection,
            )?,
            staging: context.choose("staging.layout", layout, staging::stages(), &self.added.staging)?.remove(0).1,
            context,
        })
    }

    /// The same for a step that `enabled = false` turns off.
    pub(crate) fn enabled_setup(&self) -> Result<Setup, PipelineError> {
        let setup = self.setup()?;
        if !setup.context.options.enabled {
            return Err(setup
                .context
                .config
                .error(format!("discovery is turned off; set enabled = true under [{TABLE}]"))
                .into());
        }
        Ok(setup)
    }

    pub(crate) fn reviewers(&self) -> &[Arc<dyn ApprovalStage>] {
        &self.added.approval
    }
}

impl Context {
    fn choose<S: ?Sized>(
        &self,
        key: &str,
        names: &[String],
        mut known: Named<S>,
        added: &Named<S>,
    ) -> Result<Vec<(String, Arc<S>)>, PipelineError> {
        known.extend(added.clone());
        let unknown = |name: &str| {
            let error = nexus_reactor::not_found("stage", name, known.keys().map(String::as_str));
            self.config.error(format!("{key} under [{TABLE}]: {error}")).into()
        };
        names
            .iter()
            .map(|name| known.get(name).map(|stage| (name.clone(), stage.clone())).ok_or_else(|| unknown(name)))
            .collect()
    }
}
