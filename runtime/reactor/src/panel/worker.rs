//! Runs the jobs of one state: claims those that are due, makes their calls, and takes over those of dead processes.
//!
//! A claim is durable before its call starts, and a call commits only if its job is still claimed for that attempt. So a
//! job's changes happen once, even if a process that was taken for dead goes on.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::{Context, Waker};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use nexus_nxml::CapabilityKind;
use tokio::sync::{Notify, watch};
use tokio::task::{Id, JoinSet};
use tokio::time::sleep;

use super::Panel;
use super::calls::CallOrigin;
use super::scheduler::{LONGEST_WAIT, Scheduler, is_gone};
use crate::jobs::{Cursor, Job, JobSummary, KEPT, Queue, RUNNING, Status, read_job};
use crate::{CallError, Caller, Outcome, Program};

/// The jobs of one tool that run at once.
const AT_ONCE: usize = 32;
/// How long a job or a beat that this process has no tool for is left to one that runs another version of the panel.
const UNKNOWN_TOOL_DELAY_MS: u64 = 2000;
/// How often a running job looks whether it has been cancelled.
const LOOK: Duration = Duration::from_millis(250);
/// The longest pause that a backlog makes for other calls; and the wait for a slot, when all are taken.
const PAUSE: Duration = Duration::from_millis(20);

pub struct Worker {
    panel: Panel,
    scheduler: Arc<Scheduler>,
    calls: JoinSet<()>,
    /// The id and the tool of each call's job.
    running: HashMap<Id, (Arc<str>, Arc<str>)>,
    /// When it last looked for jobs that have been left.
    looked: Option<Instant>,
    /// When it last claimed jobs, and how many live calls there had been.
    claimed: Option<(Instant, u64)>,
}

/// From when on this process handles a queue or a beat.
fn ready_at(is_known: bool, due: u64) -> u64 {
    if is_known { due } else { due + UNKNOWN_TOOL_DELAY_MS }
}

impl Worker {
    pub fn new(panel: Panel, scheduler: Arc<Scheduler>) -> Self {
        Self { panel, scheduler, calls: JoinSet::new(), running: HashMap::new(), looked: None, claimed: None }
    }

    /// Ends when nothing is due or running. `nudge` tells of changes by other processes.
    pub async fn run(mut self, nudge: Arc<Notify>, mut stop: watch::Receiver<()>) {
        while stop.has_changed().is_ok() {
            let wait = match self.step().await {
                Ok(Some(wait)) => wait,
                Ok(None) => return,
                Err(error) => {
                    tracing::debug!("{}: its jobs must wait: {error}", self.panel.id());
                    sleep(LONGEST_WAIT).await;
                    continue;
                }
            };
            tokio::select! {
                biased;
                Some(ended) = self.calls.join_next_with_id() => self.forget(ended),
                () = nudge.notified() => {}
                _ = stop.changed() => {}
                () = sleep(wait), if !wait.is_zero() => {}
                () = std::future::ready(()), if wait.is_zero() => {}
            }
            // The others of the same batch end now too, and one claim serves for all.
            tokio::task::yield_now().await;
            while let Some(ended) = self.calls.try_join_next_with_id() {
                self.forget(ended);
            }
        }
        self.calls.join_all().await;
    }

    fn forget(&mut self, ended: Result<(Id, ()), tokio::task::JoinError>) {
        self.running.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
    }

    /// Does what is due, and gives how long to wait at most; or `None` if nothing is left to do.
    async fn step(&mut self) -> Result<Option<Duration>, CallError> {
        let journal = self.panel.0.journal.clone();
        journal.refresh().await?;
        let (snapshot, program, now) = (journal.durable(), self.panel.program(), self.panel.now());
        let summary = &snapshot.header.jobs;
        if self.running.is_empty() && snapshot.header.due().is_none_or(|due| due > now) {
            return Ok(None);
        }
        if summary.running as usize > self.running.len()
            && self.looked.is_none_or(|when| when.elapsed() >= LONGEST_WAIT)
        {
            self.looked = Some(Instant::now());
            self.take_over_left_jobs(summary).await?;
        }

        let is_scheduled = |id: &Arc<str>| program.schedules.iter().any(|schedule| schedule.id == *id);
        let mut next = summary.beats.iter().map(|(id, due)| ready_at(is_scheduled(id), *due)).min().unwrap_or(u64::MAX);
        let (mut wanted, mut free) = (BTreeMap::new(), self.scheduler.slots.available_permits());
        for (queue_name, due) in &summary.due {
            let (room, ready) = (
                self.room_for(&program, queue_name),
                ready_at(**queue_name == *KEPT || program.tool(queue_name).is_some(), *due),
            );
            if ready <= now && room.min(free) > 0 {
                free -= *wanted.entry(queue_name.clone()).or_insert(room.min(free));
            } else if room > 0 {
                next = next.min(ready.max(now + if ready <= now { PAUSE.as_millis() as u64 } else { 0 }));
            }
        }
        if wanted.is_empty() && next > now {
            return Ok(Some(Duration::from_millis(next - now).min(LONGEST_WAIT)));
        }
        self.make_way().await;
        self.start(&wanted).await.map(|()| Some(Duration::ZERO))
    }

    /// Jobs that call out and hold keys would only queue up behind each other, and in front of live calls.
    fn room_for(&self, program: &Program, queue_name: &str) -> usize {
        let is_slow_writer =
            program.tool(queue_name).map(|tool| program.panel.tools[tool].handler).is_some_and(|handler| {
                program.claim(handler).is_writer() && program.capabilities(handler).has(CapabilityKind::Extension)
            });
        let running = self.running.values().filter(|(_, tool)| **tool == *queue_name).count();
        (if is_slow_writer { 1 } else { AT_ONCE }).saturating_sub(running)
    }

    /// While there are live calls, a backlog takes at most a third of the time.
    async fn make_way(&mut self) {
        let live_calls = || self.panel.0.runtime.live_calls.load(Ordering::Relaxed);
        if let Some((since, _)) = self.claimed.filter(|(_, calls)| *calls != live_calls()) {
            sleep((2 * since.elapsed()).min(PAUSE)).await;
        }
    }

    async fn start(&mut self, wanted: &BTreeMap<Arc<str>, usize>) -> Result<(), CallError> {
        let (panel, began) =
            (self.panel.clone(), (Instant::now(), self.panel.0.runtime.live_calls.load(Ordering::Relaxed)));
        let count = wanted.values().sum::<usize>() as u32;
        let Ok(mut slots) = self.scheduler.slots.clone().try_acquire_many_owned(count) else { return Ok(()) };
        let presence = self.scheduler.presence(&panel.0.journal).await?;
        let jobs = panel.claim_jobs(&presence.id, wanted).await?;
        self.claimed = (jobs.len() >= AT_ONCE / 2).then_some(began);
        for job in jobs {
            let (panel, names, held) =
                (panel.clone(), (job.id.clone(), job.tool.clone()), (slots.split(1), presence.clone()));
            let mut call = async move {
                tokio::select! {
                    biased;
                    _ = panel.attempt(&job) => drop(held),
                    () = panel.until_taken_away(&job) => {}
                }
            }
            .boxed();
            // A call takes its place in line when it is first polled, and tasks start in any order.
            if call.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {
                self.running.insert(self.calls.spawn(call).id(), names);
            }
            tokio::task::coop::consume_budget().await;
        }
        Ok(())
    }

    async fn take_over_left_jobs(&self, summary: &JobSummary) -> Result<(), CallError> {
        let (journal, mut left) = (&self.panel.0.journal, Vec::new());
        let own = self.scheduler.presence(journal).await?;
        let (mut cursor, mut gone) = (Cursor::new(journal, summary, RUNNING), HashMap::from([(own.id.clone(), false)]));
        while let Some(job) = cursor.next().await? {
            let Status::Running(presence) = &job.status else { continue };
            if !gone.contains_key(presence) {
                gone.insert(presence.clone(), is_gone(journal, presence).await);
            }
            // One of this process is left if the store failed when its end was to be recorded.
            if gone[presence] || (*presence == own.id && self.running.values().all(|(id, _)| *id != job.id)) {
                left.push(job);
            }
        }
        if left.is_empty() {
            return Ok(());
        }
        let (mut queue, share) = self.panel.open_queue().await?;
        for started in left {
            if let Some(job) = queue.get(&started.id).await?.filter(|job| job.is_same_attempt(&started)) {
                queue.remove(&job);
                queue.put_back(&Job { status: Status::Waiting, ..job }).await?;
            }
        }
        self.panel.save_queue(queue, share).await.map(drop)
    }
}

impl Panel {
    /// Queues the beats that are due, drops the tasks whose time is over, and claims up to so many jobs of each queue.
    pub(super) async fn claim_jobs(
        &self,
        presence: &Arc<str>,
        wanted: &BTreeMap<Arc<str>, usize>,
    ) -> Result<Vec<Job>, CallError> {
        let ((mut queue, share), mut claimed) = (self.open_queue().await?, Vec::new());
        self.queue_beats(&mut queue).await?;
        for (queue_name, count) in wanted {
            for job in queue
                .take_due(queue_name, self.now(), *count)
                .await?
                .into_iter()
                .filter(|job| job.status == Status::Waiting)
            {
                let job = Job { status: Status::Running(presence.clone()), attempt: job.attempt + 1, ..job };
                queue.insert(&job);
                claimed.push(job);
            }
        }
        claimed.sort_by_key(|job| (job.due, job.sequence));
        self.save_queue(queue, share).await.map(|_| claimed)
    }

    /// However many beats have been missed, there is one job.
    async fn queue_beats(&self, queue: &mut Queue<'_>) -> Result<(), CallError> {
        let (program, now) = (self.program(), self.now());
        for (id, due) in queue.summary.beats.clone() {
            let schedule = program.schedules.iter().find(|schedule| schedule.id == id);
            if ready_at(schedule.is_some(), due) > now {
                continue;
            }
            queue.summary.beats.remove(&id);
            let Some(schedule) = schedule else { continue };
            let job = Job::new(crate::random_id()?, &schedule.tool, serde_json::Value::Null, &Caller::timer(), due);
            let job = Job { key: Some(id.clone()), ..job };
            queue.waiting_with_same_key(&job).await?.iter().for_each(|earlier| queue.remove(earlier));
            queue.push(job);
            queue.summary.beats.extend(self.next_beat(&program, schedule).map(|next| (id, next)));
        }
        Ok(())
    }

    /// Makes a claimed job's call, and records it if that fails.
    pub(super) async fn attempt(&self, job: &Job) -> Result<Outcome, CallError> {
        let result = self.enter(CallOrigin::Job(job), &job.tool, &job.arguments, &job.caller, &job.options()).await;
        if let Err(error) = &result {
            self.record_failure(job, error).boxed().await?;
        }
        result
    }

    async fn record_failure(&self, started: &Job, error: &CallError) -> Result<(), CallError> {
        let (mut queue, share) = self.open_queue().await?;
        let Some(mut job) = queue.get(&started.id).await?.filter(|job| job.is_same_attempt(started)) else {
            return Ok(());
        };
        queue.remove(&job);
        job.fail(error, self.program().tool(&job.tool).is_none(), self.now());
        queue.put_back(&job).await?;
        if job.status == Status::Failed && self.0.simulation.is_none() {
            tracing::warn!(
                "{}: the job {} of `{}` has failed for good, and `nexus jobs` can retry it: {error}",
                self.id(),
                job.id,
                job.tool
            );
        }
        self.save_queue(queue, share).await.map(drop)
    }

    /// Ends when a job that runs here has been cancelled or taken over.
    async fn until_taken_away(&self, started: &Job) {
        loop {
            sleep(LOOK).await;
            let stored = read_job(&self.0.journal, &started.id).boxed().await;
            if stored.is_ok_and(|stored| stored.is_none_or(|stored| !stored.is_same_attempt(started))) {
                return;
            }
        }
    }
}
