//! What all panels of a host share.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use nexus_sandbox::{Sandbox, Settings};

use crate::caches::bytecode::Bytecode;
use crate::{CallMetrics, ClientProtocol, Extension, Limits, RequestBudget, Store};

/// The braces keep the names in these files from panels' code.
const PRELUDE: &str = concat!("'use strict'; {", include_str!("../js/waits.js"), include_str!("../js/prelude.js"), "}");

/// The sandbox, the store, the extensions and the limits.
pub struct Runtime {
    /// The limits.
    pub limits: Limits,
    /// The store.
    pub store: Arc<dyn Store>,
    /// The counts of calls.
    pub metrics: CallMetrics,
    /// The memory for requests.
    pub requests: RequestBudget,
    pub(crate) extensions: HashMap<String, Arc<dyn Extension>>,
    pub(crate) protocol: Box<dyn ClientProtocol>,
    pub(crate) sandbox: Sandbox,
    pub(crate) libraries: Bytecode,
}

impl Runtime {
    /// A sandbox for panels. `cache` is a folder for compiled code. `limits` must have passed [`Limits::check`].
    pub fn sandbox(limits: &Limits, cache: Option<PathBuf>, tracks_pages: bool) -> Sandbox {
        Sandbox::new(Settings {
            prelude: PRELUDE,
            cache,
            memory_bytes: limits.memory_bytes,
            total_memory_bytes: limits.total_memory_bytes,
            stack_bytes: limits.stack_bytes,
            value_depth: limits.value_depth,
            tracks_pages,
        })
    }

    /// `sandbox` comes from [`Runtime::sandbox`], with the same limits.
    pub fn new(
        limits: Limits,
        sandbox: Sandbox,
        store: Arc<dyn Store>,
        extensions: HashMap<String, Arc<dyn Extension>>,
        protocol: impl ClientProtocol,
    ) -> Self {
        let requests = RequestBudget::new(&limits);
        let (metrics, libraries) = (CallMetrics::default(), Bytecode::default());
        Self { limits, store, requests, metrics, extensions, protocol: Box::new(protocol), sandbox, libraries }
    }
}
