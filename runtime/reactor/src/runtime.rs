//! What all panels of a host share.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use nexus_sandbox::{Sandbox, Settings};

use crate::run::Bytecode;
use crate::{Extension, Limits, Meter, RequestBudget, Store};

/// The sandbox, the store, the extensions and the limits.
pub struct Runtime {
    /// The limits.
    pub limits: Limits,
    /// The store.
    pub store: Arc<dyn Store>,
    /// The counts of calls.
    pub meter: Meter,
    /// The memory for requests.
    pub requests: RequestBudget,
    pub(crate) extensions: HashMap<String, Arc<dyn Extension>>,
    pub(crate) sandbox: Sandbox,
    pub(crate) libraries: Bytecode,
}

impl Runtime {
    /// A sandbox for panels. `cache` is a folder for compiled code. `limits` must have passed [`Limits::check`].
    pub fn sandbox(limits: &Limits, cache: Option<PathBuf>) -> Sandbox {
        Sandbox::new(Settings {
            prelude: include_str!("../js/prelude.js"),
            cache,
            memory_bytes: limits.memory_bytes,
            total_memory_bytes: limits.total_memory_bytes,
            stack_bytes: limits.stack_bytes,
            value_depth: limits.value_depth,
        })
    }

    /// `sandbox` comes from [`Runtime::sandbox`], with the same limits.
    pub fn new(
        limits: Limits,
        sandbox: Sandbox,
        store: Arc<dyn Store>,
        extensions: HashMap<String, Arc<dyn Extension>>,
    ) -> Self {
        let requests = RequestBudget::new(&limits);
        Self { limits, store, requests, meter: Meter::default(), extensions, sandbox, libraries: Bytecode::default() }
    }
}
