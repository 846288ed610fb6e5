//! What the stages work with, and what they have in common.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;

use nexus_core::config::Config;
use nexus_gateway::{Gateway, SignIns};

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
    surroundings: Surroundings,
}

/// What a server that is looked at needs of the host, besides its home.
#[derive(Clone, Default)]
pub struct Surroundings {
    /// The folder of compiled code, which it must not reach.
    pub cache: Option<PathBuf>,
    /// The sign-ins, one of which may be for it.
    pub sign_ins: SignIns,
}

impl Context {
    /// Reads the config anew.
    pub fn read(home: &Path, surroundings: &Surroundings) -> Result<Self, PipelineError> {
        let config = Config::read(home)?;
        Ok(Self { home: home.into(), options: Options::of(&config)?, config, surroundings: surroundings.clone() })
    }

    /// One without servers, with which to look at some.
    pub fn gateway(&self) -> Gateway {
        Gateway::new(&self.home, self.surroundings.cache.clone(), self.surroundings.sign_ins.clone())
    }
}
