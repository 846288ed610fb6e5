//! The stages that the config names, from ours and those that an app has added.

use std::sync::Arc;

use crate::PipelineError;
use crate::context::{Context, Named};
use crate::introspect::{self, Introspection, IntrospectionStage, Target};
use crate::options::{Options, TABLE};
use crate::search::{self, DiscoveryStage, Search};
use crate::staging::{self, Staged, StagingStage};

/// An app's own stages. One with the name of a built-in stage replaces it.
#[derive(Default)]
pub struct CustomStages {
    /// For `query_pipeline_order`.
    pub discovery: Named<dyn DiscoveryStage>,
    /// For `introspection_order`.
    pub introspection: Named<dyn IntrospectionStage>,
    /// For `staging.layout`.
    pub staging: Named<dyn StagingStage>,
}

/// The config as it is now, and the stages that it names, in its order.
pub struct Stages {
    /// What they work with.
    pub context: Arc<Context>,
    discovery: Vec<(String, Arc<dyn DiscoveryStage>)>,
    introspection: Vec<(String, Arc<dyn IntrospectionStage>)>,
    staging: Arc<dyn StagingStage>,
}

impl Stages {
    /// A stage that the config names and that does not exist is an error.
    pub fn configured(context: Context, custom: &CustomStages) -> Result<Self, PipelineError> {
        let context = Arc::new(context);
        let Options { query_pipeline_order, introspection_order, staging, .. } = &context.options;
        let layout = std::slice::from_ref(&staging.layout);
        Ok(Self {
            discovery: choose(
                &context,
                "query_pipeline_order",
                query_pipeline_order,
                search::stages(&context),
                &custom.discovery,
            )?,
            introspection: choose(
                &context,
                "introspection_order",
                introspection_order,
                introspect::stages(&context),
                &custom.introspection,
            )?,
            staging: choose(&context, "staging.layout", layout, staging::stages(), &custom.staging)?.remove(0).1,
            context,
        })
    }

    /// The same for a step that `enabled = false` turns off.
    pub fn enabled(context: Context, custom: &CustomStages) -> Result<Self, PipelineError> {
        let stages = Self::configured(context, custom)?;
        if !stages.context.options.enabled {
            let reason = format!("discovery is turned off; set enabled = true under [{TABLE}]");
            return Err(stages.context.config.error(reason).into());
        }
        Ok(stages)
    }

    /// Goes from some words to candidates.
    pub async fn search(&self, search: Search) -> Result<Search, PipelineError> {
        search::run(&self.context, &self.discovery, search).await
    }

    /// Learns a target's tools. That may run or contact it.
    pub async fn introspect(&self, target: &Target) -> Result<Introspection, PipelineError> {
        introspect::run(&self.context, &self.introspection, target).await
    }

    /// Writes down what was found.
    pub fn stage(&self, server_id: &str, found: &Introspection) -> Result<Staged, PipelineError> {
        staging::write(&self.context, &*self.staging, server_id, found)
    }
}

fn choose<S: ?Sized>(
    context: &Context,
    key: &str,
    names: &[String],
    mut known: Named<S>,
    custom: &Named<S>,
) -> Result<Vec<(String, Arc<S>)>, PipelineError> {
    known.extend(custom.clone());
    let unknown = |name: &str| {
        let error = nexus_reactor::not_found("stage", name, known.keys().map(String::as_str));
        context.config.error(format!("{key} under [{TABLE}]: {error}")).into()
    };
    names
        .iter()
        .map(|name| known.get(name).map(|stage| (name.clone(), stage.clone())).ok_or_else(|| unknown(name)))
        .collect()
}
