//! A running panel: a program joined to its stored state.

mod activity;
mod calls;
mod changes;
mod controls;
mod edits;
mod history;
mod inputs;
mod prepare;
mod reads;
mod timers;
mod transaction;
mod transfer;
mod undo;

use std::sync::Arc;

use nexus_sandbox::Lane;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch};

use crate::ledger::Ledger;
use crate::locks::Locks;
use crate::run::Context;
use crate::{Caller, InstanceId, Program, Runtime};
pub use activity::LoggedLine;
pub use changes::{Change, Changes};
pub use undo::UndoScope;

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
    /// Calls pass it in order. An edit that changes what the keys hold keeps it shut.
    door: tokio::sync::Mutex<()>,
    ledger: Arc<Ledger>,
    locks: Locks,
    lane: Lane,
    queued: Semaphore,
    /// For readers and for writers, so that neither kind can keep the other out.
    running: [Semaphore; 2],
    /// Held while a mount or a migration runs.
    preparing: tokio::sync::Mutex<()>,
    problems: Mutex<Problems>,
    activity: activity::Activity,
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

impl Panel {
    /// Joins a program to the state stored under its id. Nothing is read or run yet.
    pub fn new(runtime: Arc<Runtime>, program: Program) -> Self {
        let id = InstanceId { panel: program.id().into(), instance: "".into() };
        Self(Arc::new(Shared {
            ledger: Arc::new(Ledger::new(id, runtime.store.clone())),
            program: watch::Sender::new(Arc::new(program)),
            door: tokio::sync::Mutex::default(),
            locks: Locks::default(),
            lane: Lane::default(),
            queued: Semaphore::new(runtime.limits.queued_calls.min(Semaphore::MAX_PERMITS)),
            running: [(); 2].map(|()| Semaphore::new(MAX_RUNNING)),
            preparing: tokio::sync::Mutex::default(),
            problems: Mutex::default(),
            activity: activity::Activity::default(),
            runtime,
        }))
    }

    /// The panel's id.
    pub fn id(&self) -> &str {
        &self.0.ledger.id.panel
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
            clock: &self.0.ledger.clock,
            caller,
            is_dry,
            watchers: None,
        }
    }

    fn update_problems(&self, update: impl FnOnce(&mut Problems)) {
        update(&mut self.0.problems.lock());
        self.0.ledger.pulse.send_replace(());
    }
}

/// The caller of what the runtime does by itself.
fn runtime_caller() -> Caller {
    Caller::new("nexus")
}

/// Handles are equal if they share one panel.
impl PartialEq for Panel {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}
