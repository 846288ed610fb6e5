//! Finds the states of a panel whose jobs are due, and has a worker look after each.
//!
//! Every process that serves the panel does so. They need no leader, since a job is claimed under its state's lease.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use tokio::sync::{Notify, Semaphore, watch};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::Panel;
use super::worker::Worker;
use crate::jobs::Schedule;
use crate::journal::Journal;
use crate::{CallError, Due, Lease, Program};

/// The jobs of one panel that run at once in one process. It leaves half of the engine's instances to other calls.
const MAX_RUNNING: usize = super::MAX_RUNNING / 2;
const MAX_WORKERS: usize = 512;
/// The clock may be set, or the machine may sleep, during a wait.
pub const LONGEST_WAIT: Duration = Duration::from_secs(1);
/// How long running jobs get at a stop. Those that need longer are run again.
const GRACE: Duration = Duration::from_secs(2);
/// After this long without work, a scheduler gives up its presence.
const IDLE: Duration = Duration::from_secs(5);

/// What a panel's workers share.
pub struct Scheduler {
    pub slots: Arc<Semaphore>,
    presence: tokio::sync::Mutex<Option<Arc<Presence>>>,
}

/// A lease that is held while jobs run under its id. If another process can take it, those jobs have been left.
pub struct Presence {
    pub id: Arc<str>,
    lease: Box<dyn Lease>,
}

fn lease_name(presence: &str) -> String {
    format!("scheduler {presence}")
}

impl Scheduler {
    pub async fn presence(&self, journal: &Journal) -> Result<Arc<Presence>, CallError> {
        let mut held = self.presence.lock().await;
        if let Some(presence) = held.clone().filter(|presence| !presence.lease.is_lost()) {
            return Ok(presence);
        }
        let id = crate::random_id()?;
        let lease = journal.named_lease(&lease_name(&id), Instant::now() + LONGEST_WAIT).await?;
        Ok(held.insert(Arc::new(Presence { id, lease })).clone())
    }
}

pub async fn is_gone(journal: &Journal, presence: &str) -> bool {
    journal.named_lease(&lease_name(presence), Instant::now()).await.is_ok()
}

#[derive(Default)]
struct Workers {
    tasks: JoinSet<()>,
    /// By the key of its state: its task, the revision that it was last told of, and the way to tell it.
    by_state: HashMap<Arc<str>, (tokio::task::Id, u64, Arc<Notify>)>,
}

impl Panel {
    pub(super) async fn run_jobs(&self, stop: watch::Receiver<()>) {
        let scheduler = Arc::new(Scheduler { slots: Semaphore::new(MAX_RUNNING).into(), presence: Default::default() });
        let mut workers = Workers::default();
        while stop.has_changed().is_ok() {
            let program = self.program();
            let schedule = async {
                // Jobs that an earlier program left are seldom there, and must not slow down a start.
                if !program.uses_jobs() {
                    sleep(LONGEST_WAIT).await;
                }
                self.schedule(&program, &scheduler, &mut workers, &stop).boxed().await;
            };
            tokio::select! {
                () = schedule => {}
                () = self.outdated(&program, stop.clone()) => {}
            }
        }
        drop(timeout(GRACE, workers.tasks.join_all()).await);
    }

    /// It does not end.
    async fn schedule(
        &self,
        program: &Program,
        scheduler: &Arc<Scheduler>,
        workers: &mut Workers,
        stop: &watch::Receiver<()>,
    ) {
        let (journal, uses_jobs) = (&self.0.journal, program.uses_jobs());
        let (mut changed_here, mut has_beats, mut busy) = (journal.jobs_changed.subscribe(), false, Instant::now());
        loop {
            changed_here.mark_unchanged();
            let (changed_elsewhere, now) = (journal.store.due_changed(self.id()), self.now());
            let found = journal.store.due(self.id(), now, 2 * MAX_WORKERS).await;
            let is_dormant = !uses_jobs && found.as_ref().is_ok_and(Vec::is_empty);
            has_beats = has_beats || is_dormant || self.take_over_schedules(program).await.is_ok();
            let mut wait = LONGEST_WAIT;
            for Due { instance, time, revision } in found.unwrap_or_default() {
                if let Some((_, told, nudge)) = workers.by_state.get_mut(&instance) {
                    if std::mem::replace(told, revision) != revision {
                        nudge.notify_one();
                    }
                } else if time > now {
                    wait = wait.min(Duration::from_millis(time.saturating_sub(self.now())));
                } else if workers.by_state.len() < MAX_WORKERS {
                    let (state, nudge) =
                        (if instance.is_empty() { self.clone() } else { self.instance(&instance) }, Arc::default());
                    let task = workers
                        .tasks
                        .spawn(Worker::new(state, scheduler.clone()).run(Arc::clone(&nudge), stop.clone()));
                    workers.by_state.insert(instance, (task.id(), revision, nudge));
                }
            }
            if !workers.tasks.is_empty() {
                busy = Instant::now();
            } else if is_dormant || busy.elapsed() > IDLE {
                scheduler.presence.lock().await.take();
            }
            tokio::select! {
                _ = changed_here.changed() => {}
                () = changed_elsewhere, if !is_dormant => {}
                () = sleep(wait), if !is_dormant => {}
                Some(first) = workers.tasks.join_next_with_id() => {
                    let others = std::iter::from_fn(|| workers.tasks.try_join_next_with_id());
                    for ended in [first].into_iter().chain(others).map(|ended| ended.map_or_else(|error| error.id(), |(id, ())| id)) {
                        workers.by_state.retain(|_, (task, ..)| *task != ended);
                    }
                }
            }
        }
    }

    pub(super) fn next_beat(&self, program: &Program, schedule: &Schedule) -> Option<u64> {
        schedule.next_beat(self.now(), program.region(&self.0.runtime))
    }

    /// Makes the stored beats those of a program. One that has been missed stays, and is made up.
    pub(super) async fn take_over_schedules(&self, program: &Program) -> Result<(), CallError> {
        let wanted = |stored: &std::collections::BTreeMap<Arc<str>, u64>| {
            let beat = |schedule: &Schedule| {
                let missed = stored.get(&schedule.id).copied().filter(|due| *due <= self.now());
                Some((schedule.id.clone(), missed.or_else(|| self.next_beat(program, schedule))?))
            };
            program.schedules.iter().filter_map(beat).collect()
        };
        self.0.journal.refresh().await?;
        let stored = self.0.journal.durable().header.jobs.clone();
        if stored.beats == wanted(&stored.beats) {
            return Ok(());
        }
        let (mut queue, share) = self.open_queue().await?;
        queue.summary.beats = wanted(&queue.summary.beats);
        self.save_queue(queue, share).await.map(drop)
    }
}
