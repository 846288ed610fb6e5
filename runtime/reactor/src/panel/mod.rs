//! A running panel: a program joined to its stored state.

mod activity;
mod call;
mod calls;
mod changes;
mod controls;
mod files;
mod history;
mod import_export;
mod inputs;
mod instances;
mod jobs;
mod migration;
mod parking;
mod prepare;
mod reads;
mod reload;
mod replay;
mod restore;
mod row_migration;
mod row_undo;
mod rows;
mod scheduler;
mod script;
mod tasks;
mod testing;
mod timers;
mod transaction;
mod turn;
mod undo;
mod waiting;
mod worker;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use nexus_sandbox::Lane;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch};

use crate::journal::Journal;
use crate::locks::Locks;
use crate::run::{Context, Simulation};
use crate::{Caller, InstanceId, Program, Runtime, Store};
pub use activity::LoggedLine;
pub use calls::HandlerOf;
pub use changes::{Change, Changes};
pub use files::FileReader;
pub use history::HistoryEntry;
pub use import_export::{CollectionRows, Contents, KeyVersions};
pub use replay::{Replayed, StateEffects};
pub use rows::RowPage;
pub use script::run_script;
pub use testing::{TestHost, run_test};
pub use undo::UndoScope;
pub use waiting::Waited;

/// Each running call has an instance of the engine, which a long queue of sleepers must not multiply without end.
const MAX_RUNNING: usize = 256;

/// One panel's state, and every way to read or change it. Clones share it.
///
/// Dropping the future of any method is safe: a call is either rolled back, or already on its way to the store.
#[derive(Clone)]
pub struct Panel(Arc<Shared>);

struct Shared {
    runtime: Arc<Runtime>,
    program: watch::Sender<Arc<Program>>,
    /// The serial number of the latest program that the state was made to fit, or found to. That happens only once:
    /// what does not fit later is the work of another version of the panel, and not this one's to convert.
    migrated: AtomicU64,
    /// Calls take it in order. An edit that changes what the keys hold keeps it until it is done.
    ordering_lock: tokio::sync::Mutex<()>,
    journal: Arc<Journal>,
    locks: Locks,
    lane: Lane,
    queued: Semaphore,
    /// For readers and for writers, so that neither kind can keep the other out.
    running: [Semaphore; 2],
    /// Held while a mount or a migration runs.
    preparing: tokio::sync::Mutex<()>,
    problems: Mutex<Problems>,
    activity: activity::Activity,
    instances: Mutex<instances::Instances>,
    bookmarks: Mutex<waiting::Bookmarks>,
    /// Held from reading the record of a file until the change to it is submitted.
    files_lock: tokio::sync::Mutex<()>,
    given_files: Mutex<files::Given>,
    /// An hour, and the size of the files that calls without a commit have made in it.
    temporary_files: Mutex<(u64, u64)>,
    simulation: Option<Arc<Simulation>>,
}

/// What is wrong with a panel that still serves.
#[derive(Clone, Default, PartialEq)]
struct Problems {
    mount: Option<String>,
    migration: Option<String>,
    /// By the index of the timer.
    timers: std::collections::BTreeMap<usize, String>,
    edit: Option<String>,
}

impl Shared {
    fn new(runtime: Arc<Runtime>, program: watch::Sender<Arc<Program>>, journal: Journal) -> Self {
        Self {
            journal: Arc::new(journal),
            program,
            migrated: AtomicU64::new(0),
            ordering_lock: tokio::sync::Mutex::default(),
            locks: Locks::default(),
            lane: Lane::default(),
            queued: Semaphore::new(runtime.limits.queued_calls.min(Semaphore::MAX_PERMITS)),
            running: [(); 2].map(|()| Semaphore::new(MAX_RUNNING)),
            preparing: tokio::sync::Mutex::default(),
            problems: Mutex::default(),
            activity: activity::Activity::default(),
            instances: Mutex::default(),
            bookmarks: Mutex::default(),
            files_lock: tokio::sync::Mutex::default(),
            given_files: Mutex::default(),
            temporary_files: Mutex::default(),
            simulation: None,
            runtime,
        }
    }
}

impl Panel {
    /// Joins a program to the state stored under its id. Nothing is read or run yet.
    pub fn new(runtime: Arc<Runtime>, program: Program) -> Self {
        let store = runtime.store.clone();
        Self::in_store(runtime, program.into(), store, None)
    }

    fn in_store(
        runtime: Arc<Runtime>,
        program: Arc<Program>,
        store: Arc<dyn Store>,
        simulation: Option<Simulation>,
    ) -> Self {
        let id = InstanceId { panel: program.id().into(), instance: "".into() };
        let shared =
            Shared::new(runtime, watch::Sender::new(program), Journal::new(id, store, watch::Sender::default()));
        Self(Arc::new(Shared { simulation: simulation.map(Arc::new), ..shared }))
    }

    /// Whether a tool or a prompt is switched on, as far as this process knows. It waits for nothing.
    pub fn offers(&self, program: &Program, tool: &nexus_nxml::Tool) -> bool {
        tool.enabled_by.is_none() || program.enables(tool, &self.0.journal.durable())
    }

    /// How many calls are waiting or running.
    pub fn queue_depth(&self) -> usize {
        self.limits().queued_calls.min(Semaphore::MAX_PERMITS) - self.0.queued.available_permits()
    }

    /// The panel's id.
    pub fn id(&self) -> &str {
        &self.0.journal.id.panel
    }

    /// The locale and the time zone that are set for one of its programs. For the others, a page uses the browser's.
    pub fn region_of(&self, program: &Program) -> crate::RegionSettings {
        program.named_region(&self.0.runtime)
    }

    /// The program that new calls run.
    pub fn program(&self) -> Arc<Program> {
        self.0.program.borrow().clone()
    }

    /// The limits within which it runs.
    pub fn limits(&self) -> &crate::Limits {
        &self.0.runtime.limits
    }

    fn context<'a>(&'a self, program: &'a Program, caller: &'a Caller, is_dry: bool) -> Context<'a> {
        Context {
            runtime: &self.0.runtime,
            program,
            lane: &self.0.lane,
            journal: &self.0.journal,
            clock: &self.0.journal.clock,
            caller,
            is_dry,
            watchers: None,
            options: None,
            job: None,
            request: None,
            simulation: self.0.simulation.as_deref(),
            tester: None,
            script_tools: None,
        }
    }

    /// The time by which jobs fall due.
    fn now(&self) -> u64 {
        self.0.simulation.as_ref().map_or_else(crate::now_ms, |simulation| simulation.now(false))
    }

    fn update_problems(&self, update: impl FnOnce(&mut Problems)) {
        update(&mut self.0.problems.lock());
        self.0.journal.pulse.send_replace(());
    }
}

/// The caller of what the runtime does by itself.
fn runtime_caller() -> Caller {
    Caller::of_runtime("nexus")
}

/// Handles are equal if they share one panel.
impl PartialEq for Panel {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}
