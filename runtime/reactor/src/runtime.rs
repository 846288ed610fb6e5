//! What all panels of a host share.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use nexus_sandbox::{Lane, Sandbox, Settings};

use crate::caches::bytecode::Bytecode;
use crate::caches::checkpoints::Checkpoints;
use crate::{CallMetrics, ClientProtocol, Extension, Limits, RequestBudget, Store};

/// The braces keep the names in these files from panels' code.
const PRELUDE: &str = concat!(
    "'use strict'; {",
    include_str!("../js/waits.js"),
    include_str!("../js/db.js"),
    include_str!("../js/globals.js"),
    include_str!("../js/prelude.js"),
    "}"
);

/// A locale and a time zone, as far as they are set.
#[derive(Clone, Debug, Default, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RegionSettings {
    /// A language tag.
    pub locale: Option<String>,
    /// The name of a time zone.
    pub time_zone: Option<String>,
}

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
    /// What the operator sets in place of what a panel's file does, by its id. Each must have passed [`Region::new`](crate::Region::new).
    pub regions: HashMap<String, RegionSettings>,
    pub(crate) extensions: HashMap<String, Arc<dyn Extension>>,
    pub(crate) protocol: Box<dyn ClientProtocol>,
    pub(crate) sandbox: Sandbox,
    pub(crate) libraries: Bytecode,
    pub(crate) checkpoints: Checkpoints,
    /// How many calls there have been that somebody waits for. While it rises, a backlog of jobs makes way.
    pub(crate) live_calls: AtomicU64,
    /// All agents' scripts together get the share of the processor that one panel does.
    pub(crate) script_lane: Lane,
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
        let ((metrics, regions, libraries, checkpoints, live_calls, script_lane), protocol) =
            (Default::default(), Box::new(protocol));
        Self {
            limits,
            store,
            requests,
            metrics,
            regions,
            extensions,
            protocol,
            sandbox,
            libraries,
            checkpoints,
            live_calls,
            script_lane,
        }
    }
}
