//! What a transaction does to jobs. It is worked out against the queue only at the commit, so that calls which queue
//! jobs need not take turns.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use tokio::sync::OwnedMutexGuard;

use super::{Job, Queue, Status, TaskState};
use crate::{CallError, Commit, Outcome};

/// What a commit records of jobs, so that it can be taken back.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct JobLog {
    queued: IndexSet<Arc<str>>,
    /// With those that it replaced.
    pub(crate) cancelled: Vec<Job>,
}

impl JobLog {
    pub fn is_empty(&self) -> bool {
        self.queued.is_empty() && self.cancelled.is_empty()
    }

    /// About its length as JSON.
    pub fn size(&self) -> usize {
        28 * self.queued.len() + self.cancelled.iter().map(|job| 300 + job.arguments.to_string().len()).sum::<usize>()
    }
}

/// What a run has asked of `$jobs`.
#[derive(Default)]
pub struct JobDraft {
    pub queued: IndexMap<Arc<str>, Job>,
    /// The ids of those, by their keys.
    pub keys: HashMap<Arc<str>, Arc<str>>,
    /// The ids of stored jobs.
    pub cancelled: IndexSet<Arc<str>>,
    /// How many it has queued, and their size, with those that it has dropped again.
    pub count: usize,
    pub bytes: usize,
    /// Keeps the jobs that it has cancelled from being started, as long as the run does not wait.
    pub lock: Option<OwnedMutexGuard<()>>,
    /// The job that the run is an attempt of.
    pub completes: Option<Job>,
    /// The version that it read, if it held no keys, so that other calls may have committed since.
    pub snapshot_version: Option<u64>,
}

pub enum JobChange {
    Call(Box<JobDraft>),
    /// Takes back what these commits did. Newest first.
    Undo(Vec<Arc<Commit>>),
    Replace(Vec<Job>),
}

impl JobChange {
    pub fn take_lock(&mut self) -> Option<OwnedMutexGuard<()>> {
        if let Self::Call(draft) = self { draft.lock.take() } else { None }
    }
}

impl Queue<'_> {
    /// `outcome` is that of the call, and `now` the time of its end.
    pub async fn apply_draft(&mut self, draft: JobDraft, outcome: &Outcome, now: u64) -> Result<JobLog, CallError> {
        let mut log = JobLog::default();
        if let Some(started) = draft.completes {
            let stored = self.get(&started.id).await?.filter(|stored| stored.is_same_attempt(&started));
            let mut job =
                stored.ok_or_else(|| CallError::Conflict("the job was cancelled or taken over while it ran".into()))?;
            self.remove(&job);
            if job.task.is_some() {
                job.keep(TaskState::Completed(serde_json::json!(outcome)), now);
                self.insert_completed(job);
            }
        }
        for id in draft.cancelled {
            let started = || {
                CallError::Conflict(
                    format!("the job {id} has started or gone since this call cancelled it; try again").into(),
                )
            };
            let job = self.get(&id).await?.filter(|job| job.status == Status::Waiting).ok_or_else(started)?;
            self.remove(&job);
            log.cancelled.push(job);
        }
        for job in draft.queued.into_values() {
            match self.waiting_with_same_key(&job).await? {
                // The call counts as made when it read, so that one would have replaced this.
                Some(waiting) if draft.snapshot_version.is_some_and(|read| waiting.version > read) => continue,
                Some(waiting) => {
                    self.remove(&waiting);
                    log.cancelled.push(waiting);
                }
                None => {}
            }
            log.queued.insert(self.push(job).id);
        }
        Ok(log)
    }

    /// Gives what that does, and how many of the jobs that the commits queued are no longer waiting.
    pub async fn take_back(&mut self, commits: &[Arc<Commit>]) -> Result<(JobLog, usize), CallError> {
        let (mut log, mut gone) = (JobLog::default(), HashSet::new());
        for commit in commits {
            for id in &commit.jobs.queued {
                let Some(job) = self.get(id).await?.filter(|job| job.status == Status::Waiting) else {
                    gone.insert(id);
                    continue;
                };
                self.remove(&job);
                if !log.queued.swap_remove(id) {
                    log.cancelled.push(job);
                }
            }
            // One that was brought back before may have run since.
            for job in commit.jobs.cancelled.iter().filter(|job| !gone.contains(&job.id)) {
                if self.get(&job.id).await?.is_some() || self.waiting_with_same_key(job).await?.is_some() {
                    continue;
                }
                self.insert(job);
                match log.cancelled.iter().position(|cancelled| cancelled.id == job.id) {
                    Some(position) => drop(log.cancelled.swap_remove(position)),
                    None => drop(log.queued.insert(job.id.clone())),
                }
            }
        }
        Ok((log, gone.len()))
    }

    /// Adds the jobs of an export to a queue that has been cleared.
    pub fn fill(&mut self, jobs: Vec<Job>) -> Result<(), CallError> {
        let (mut ids, mut keys) = (HashSet::new(), HashSet::new());
        for job in jobs {
            let key = job.key.clone().filter(|_| job.status == Status::Waiting);
            if !job.is_well_formed() || !ids.insert(job.id.clone()) || key.is_some_and(|key| !keys.insert(key)) {
                let id = crate::shorten(&job.id, 100);
                let message = format!(
                    "nothing was imported: the job `{id}` is not as exports have them, or is there twice; remove it"
                );
                return Err(CallError::InvalidArgument(message.into()));
            }
            self.push(job);
        }
        Ok(())
    }
}
