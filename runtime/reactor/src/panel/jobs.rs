//! Changes to a state's jobs, with a commit or by themselves, and the list of them.

use std::sync::Arc;
use std::time::Instant;

use serde_json::json;

use super::Panel;
use super::transaction::{Prepared, Staged};
use crate::jobs::{Cursor, FAILED, Job, JobChange, JobSummary, KEPT, Queue, RUNNING, Status, TaskState};
use crate::journal::{Baseline, Entry, Share};
use crate::{CallError, Caller, Outcome, Program, Snapshot, Value, shorten};

impl Panel {
    /// [`Panel::submit`], after working out what the change does to jobs.
    pub(super) async fn submit_with_jobs(
        &self,
        mut prepared: Prepared,
        baseline: &Baseline,
        share: Option<Share>,
    ) -> Result<Staged<'_>, CallError> {
        let Some(mut change) = prepared.jobs.take() else { return self.submit(prepared, baseline, share) };
        Box::pin(async move {
            let (mut queue, mut has_replaced) = (Queue::open(&self.0.journal, change.take_lock()).await, false);
            let Prepared { entry, outcome, .. } = &mut prepared;
            match *change {
                JobChange::Call(draft) => {
                    let is_growing = !draft.queued.is_empty();
                    entry.commit.jobs = queue.apply_draft(*draft, outcome, self.now()).await?;
                    queue.growth().filter(|_| is_growing).map_or(Ok(()), |bytes| self.limits().admit_jobs(bytes))?;
                }
                JobChange::Undo(commits) => {
                    let started;
                    (entry.commit.jobs, started) = queue.take_back(&commits).await?;
                    let warning =
                        || format!("{started} of the jobs that it queued had started or gone, and were not taken back");
                    outcome.warnings.extend((started > 0).then(warning));
                }
                JobChange::Replace(jobs) => {
                    has_replaced = queue.clear();
                    queue.fill(jobs)?;
                }
            }
            queue.add_to(entry);
            let mut staged = self.submit(prepared, baseline, share)?;
            staged.is_bulk |= has_replaced;
            Ok(staged)
        })
        .await
    }

    /// For a change to jobs that is no commit.
    pub(super) async fn open_queue(&self) -> Result<(Queue<'_>, Share), CallError> {
        let share = self.lease("jobs", Instant::now()).await?;
        Ok((Queue::open(&self.0.journal, None).await, share))
    }

    /// Ends once the change is durable.
    pub(super) async fn save_queue(&self, mut queue: Queue<'_>, share: Share) -> Result<Outcome, CallError> {
        let (mut entry, baseline, mut outcome) = (Entry::default(), self.0.journal.baseline(), Outcome::default());
        queue.add_to(&mut entry);
        outcome.version = baseline.snapshot.version;
        let staged = self.submit(Prepared { entry, jobs: None, outcome }, &baseline, Some(share));
        drop(queue);
        staged?.durable().await
    }

    /// Makes a job that has failed, or waits, due at once and with all its attempts.
    pub async fn retry_job(&self, id: &str, caller: &Caller) -> Result<Outcome, CallError> {
        let (mut queue, share) = self.open_queue().await?;
        let job = self.job_to_manage(&queue, id, caller).await?;
        if matches!(job.status, Status::Running(_)) {
            return Err(CallError::Conflict(format!("the job {id} is running; wait for it, or cancel it").into()));
        }
        queue.remove(&job);
        if let Some(Job { id: newer, .. }) = queue.waiting_with_same_key(&job).await? {
            let message = format!("the job {newer} has the same key, and waits in its place; cancel one of them");
            return Err(CallError::Conflict(message.into()));
        }
        queue.insert(&Job { status: Status::Waiting, due: self.now(), failures: 0, ..job });
        self.save_queue(queue, share).await
    }

    /// Removes a job. One that is running commits nothing, though it may have had effects outside.
    pub async fn cancel_job(&self, id: &str, caller: &Caller) -> Result<Outcome, CallError> {
        let (mut queue, share) = self.open_queue().await?;
        let mut job = self.job_to_manage(&queue, id, caller).await?;
        queue.remove(&job);
        if job.task.is_some() {
            job.keep(TaskState::Cancelled, self.now());
            queue.insert(&job);
        }
        self.save_queue(queue, share).await
    }

    async fn job_to_manage(&self, queue: &Queue<'_>, id: &str, caller: &Caller) -> Result<Job, CallError> {
        let program = self.program();
        if program.schedules.iter().any(|schedule| *schedule.id == *id) {
            let message = format!("{id} is a schedule; call its tool to run it now, or edit its <Every>");
            return Err(CallError::InvalidArgument(message.into()));
        }
        let is_shown = |job: &Job| job.status != Status::Kept && program.lets_oversee(caller, job.caller.name());
        queue.get(id).await?.filter(is_shown).ok_or_else(|| {
            let message = format!(
                "there is no job `{}`; it may have succeeded, and the others are listed under nexus://{}/jobs",
                shorten(id, 100),
                self.id()
            );
            CallError::NotFound(message.into())
        })
    }

    /// Shows `visit` the schedules, and then the jobs that this viewer may see, until it gives `false`: those that run,
    /// those that have failed, and those that wait, each by its time. Gives the panel's version.
    pub async fn jobs(&self, viewer: &Caller, mut visit: impl FnMut(Value) -> bool + Send) -> Result<u64, CallError> {
        let (journal, (program, first)) = (&self.0.journal, self.ready().await?);
        let second;
        let mut snapshot = &first;
        let mut cursors = self.listing_cursors(&snapshot.header.jobs).await?;
        journal.refresh().await?;
        // A job that changed its queue meanwhile may be in none of them, so they are read again while nothing can move.
        if journal.head().header.jobs != snapshot.header.jobs {
            let (_still, baseline) = (self.open_queue().await?, journal.baseline());
            baseline.durability.wait().await?;
            second = baseline.snapshot;
            snapshot = &second;
            cursors = self.listing_cursors(&snapshot.header.jobs).await?;
        }
        let mut goes_on = self.listed_beats(&program, &snapshot.header.jobs).into_iter().all(&mut visit);
        while goes_on && let Some(job) = next_listed(&mut cursors).await? {
            goes_on = !program.lets_oversee(viewer, job.caller.name()) || visit(job.listed());
        }
        Ok(snapshot.version)
    }

    /// A cursor for each queue that is listed, which has read its first page.
    async fn listing_cursors<'a>(&'a self, summary: &'a JobSummary) -> Result<Vec<Cursor<'a>>, CallError> {
        let waiting = summary.due.keys().map(|name| &**name).filter(|name| *name != KEPT);
        let mut cursors = Vec::new();
        for queue_name in [RUNNING, FAILED].into_iter().chain(waiting) {
            let mut cursor = Cursor::new(&self.0.journal, summary, queue_name);
            cursor.peek().await?;
            cursors.push(cursor);
        }
        Ok(cursors)
    }

    fn listed_beats(&self, program: &Program, summary: &JobSummary) -> Vec<Value> {
        let listed = program.schedules.iter().map(|schedule| {
            let due = summary.beats.get(&schedule.id).copied().or_else(|| self.next_beat(program, schedule));
            let (id, tool, cron) = (&schedule.id, &schedule.tool, &schedule.cron);
            json!({ "id": id, "tool": tool, "status": "waiting", "due": due, "attempt": 0, "error": null, "cron": cron })
        });
        listed.map(|listed| Value::from(&listed)).collect()
    }

    /// The latest durable state, and its jobs at that moment. Those that run count as waiting.
    pub(super) async fn with_all_jobs(&self) -> Result<(Arc<Snapshot>, Vec<Job>), CallError> {
        let (journal, mut jobs) = (&self.0.journal, Vec::new());
        journal.refresh().await?;
        if let Some(snapshot) = Some(journal.durable()).filter(|snapshot| snapshot.header.jobs.bytes == 0) {
            return Ok((snapshot, jobs));
        }
        let (_still, Baseline { snapshot, durability, .. }) = (self.open_queue().await?, journal.baseline());
        durability.wait().await?;
        let summary = &snapshot.header.jobs;
        for queue_name in [FAILED]
            .into_iter()
            .chain(summary.due.keys().map(|queue_name| &**queue_name).filter(|queue_name| *queue_name != KEPT))
        {
            let mut cursor = Cursor::new(journal, summary, queue_name);
            while let Some(job) = cursor.next().await? {
                jobs.push(job);
            }
        }
        let mut running = Cursor::new(journal, summary, RUNNING);
        while let Some(job) = running.next().await? {
            // A newer one may wait under its key.
            jobs.push(Job { status: Status::Waiting, key: None, ..job });
        }
        Ok((snapshot.clone(), jobs))
    }
}

/// The first two cursors are those of the jobs that run and of those that have failed.
async fn next_listed(cursors: &mut [Cursor<'_>]) -> Result<Option<Job>, CallError> {
    let mut places = Vec::new();
    for (index, cursor) in cursors.iter_mut().enumerate() {
        places.extend(cursor.peek().await?.map(|job| (index.min(2), job.due, job.sequence, index)));
    }
    match places.into_iter().min() {
        Some((.., index)) => cursors[index].next().await,
        None => Ok(None),
    }
}
