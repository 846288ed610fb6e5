//! What the stages work with, and what they have in common.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;

use nexus_core::config::Config;

use crate::PipelineError;
use crate::options::Options;

/// What a stage gives: `Box::pin(async move { ... })`.
pub type Running<'a, T> = Pin<Box<dyn Future<Output = Result<T, PipelineError>> + Send + 'a>>;

/// Stages by the names that the config gives them.
pub type Named<S> = BTreeMap<String, Arc<S>>;

/// A home, with its config as it was when a step began.
pub struct Context {
    /// The home.
    pub home: PathBuf,
    /// Its config.
    pub config: Config,
    /// The pipeline's table of that.
    pub options: Options,
}

impl Context {
    /// Reads the config anew.
    pub fn read(home: &Path) -> Result<Self, PipelineError> {
        let config = Config::read(home)?;
        Ok(Self { home: home.into(), options: Options::of(&config)?, config })
    }
}
