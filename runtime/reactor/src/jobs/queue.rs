//! The jobs of one state, in its row store.
//!
//! Each job stands under its id, in one named queue in the order of its due time, and while it waits under its key. The jobs
//! that wait have a queue for each tool, so that a backlog of one tool holds up no other.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::sync::OwnedMutexGuard;

use super::{Job, Status, TaskState};
use crate::collections::{Key, keys_from};
use crate::files::{Mentions, note_record};
use crate::header::RESERVED;
use crate::journal::{Entry, Journal};
use crate::{CallError, Writes};

/// The queues that are not a tool's.
pub const RUNNING: &str = "#running";
pub const FAILED: &str = "#failed";
pub const KEPT: &str = "#kept";

/// What the header says of a state's jobs, so that nobody has to look at them before it is time.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct JobSummary {
    /// A part of every key. A reset or an import raises it, and so drops all jobs at once.
    generation: u32,
    /// Rises with each change.
    sequence: u64,
    pub bytes: u64,
    pub running: u32,
    /// By queue, a time before which none of its jobs is due. A queue that has jobs to wait for is never missing.
    pub due: BTreeMap<Arc<str>, u64>,
    /// By the schedule's id, its next beat.
    pub beats: BTreeMap<Arc<str>, u64>,
}

impl JobSummary {
    /// Under `i` and its id is a job as JSON. Its id is under `l` with its queue's name, due time and sequence, and
    /// under `k` with its key.
    fn key(&self, kind: u8, rest: &[u8]) -> Key {
        [&[RESERVED, b'j'], &self.generation.to_be_bytes()[..], &[kind], rest].concat()
    }

    pub(super) fn record_key(&self, id: &[u8]) -> Key {
        self.key(b'i', id)
    }

    pub(super) fn queue_keys(&self, queue_name: &str) -> Range<Key> {
        keys_from(&self.key(b'l', &[queue_name.as_bytes(), &[0]].concat()))
    }

    fn place_in_queue(&self, job: &Job) -> Key {
        self.key(
            b'l',
            &[queue_name_of(job).as_bytes(), &[0], &job.due.to_be_bytes(), &job.sequence.to_be_bytes()].concat(),
        )
    }

    /// The keys of earlier generations, if there were any.
    pub fn replaced_keys(&self) -> Option<Range<Key>> {
        (self.generation > 0).then(|| vec![RESERVED, b'j']..self.key(0, &[]))
    }
}

pub(super) fn queue_name_of(job: &Job) -> &str {
    match job.status {
        Status::Waiting => &job.tool,
        Status::Running(_) => RUNNING,
        Status::Failed => FAILED,
        Status::Kept => KEPT,
    }
}

fn due_at(place: &[u8]) -> u64 {
    place.last_chunk::<16>().and_then(|end| end.first_chunk()).map_or(0, |due| u64::from_be_bytes(*due))
}

fn record(job: &Job) -> Vec<u8> {
    serde_json::to_vec(job).unwrap_or_default()
}

pub(super) fn parse(record: &[u8]) -> Result<Job, CallError> {
    serde_json::from_slice(record).map_err(|error| {
        CallError::Store(format!("a job is damaged ({error}); restore the store from a backup").into())
    })
}

/// The values of these keys, in the store or in one of the `layers` over it. The last layer counts most.
pub(super) async fn read(
    journal: &Journal,
    keys: &[Key],
    layers: &[&Writes],
) -> Result<Vec<Option<Vec<u8>>>, CallError> {
    let mut values = Vec::with_capacity(keys.len());
    while values.len() < keys.len() {
        values.extend(journal.store.rows().get(&journal.id, &keys[values.len()..]).await?.items);
    }
    let laid_over = |key| layers.iter().rev().find_map(|layer| layer.get(key).cloned());
    Ok(keys.iter().zip(values).map(|(key, stored)| laid_over(key).unwrap_or(stored)).collect())
}

/// A job as this process last knew it, for those who do not change it.
pub async fn read_job(journal: &Journal, id: &str) -> Result<Option<Job>, CallError> {
    Queue::unlocked(journal).get(id).await
}

/// Reads and changes jobs. To submit a change, this process must have held the lease since before it was opened.
pub struct Queue<'a> {
    journal: &'a Journal,
    /// It is given up with the queue, once that has been submitted.
    _lock: Option<OwnedMutexGuard<()>>,
    unsynced: Vec<Arc<Writes>>,
    version: u64,
    before: Arc<JobSummary>,
    pub summary: JobSummary,
    writes: Writes,
    completed: Option<Job>,
}

/// What a [`Queue`] adds to an entry.
pub struct QueueChange {
    pub before: Arc<JobSummary>,
    pub after: Arc<JobSummary>,
    writes: Writes,
    /// The task whose result is that of the entry's call.
    completed: Option<Job>,
}

impl QueueChange {
    /// A result names the version that its call made, which is known only now.
    pub fn into_writes(mut self, version: u64) -> Writes {
        if let Some(mut job) = self.completed {
            if let Some(TaskState::Completed(result)) = job.task.as_mut().map(|task| &mut task.state) {
                result["version"] = version.into();
            }
            self.writes.insert(self.after.record_key(job.id.as_bytes()), Some(record(&job)));
        }
        self.writes
    }
}

impl<'a> Queue<'a> {
    /// `lock` is the journal's, if that is held already.
    pub async fn open(journal: &'a Journal, lock: Option<OwnedMutexGuard<()>>) -> Self {
        let lock = match lock {
            Some(lock) => lock,
            None => journal.queue_lock.clone().lock_owned().await,
        };
        Self { _lock: Some(lock), ..Self::unlocked(journal) }
    }

    fn unlocked(journal: &'a Journal) -> Self {
        let baseline = journal.baseline();
        let (before, version) = (baseline.snapshot.header.jobs.clone(), baseline.snapshot.version);
        let (summary, unsynced) = ((*before).clone(), baseline.unsynced);
        Self { journal, _lock: None, unsynced, version, before, summary, writes: Writes::new(), completed: None }
    }

    /// Oldest first.
    fn layers(&self) -> Vec<&Writes> {
        self.unsynced.iter().map(|writes| &**writes).chain([&self.writes]).collect()
    }

    async fn value(&self, key: Key) -> Result<Option<Vec<u8>>, CallError> {
        Ok(read(self.journal, &[key], &self.layers()).await?.pop().flatten())
    }

    pub async fn get(&self, id: &str) -> Result<Option<Job>, CallError> {
        if id.len() > Job::MAX_KEY_BYTES {
            return Ok(None);
        }
        self.value(self.summary.record_key(id.as_bytes())).await?.as_deref().map(parse).transpose()
    }

    /// The waiting job that has the same key as this one.
    pub async fn waiting_with_same_key(&self, job: &Job) -> Result<Option<Job>, CallError> {
        let Some(key) = &job.key else { return Ok(None) };
        match self.value(self.summary.key(b'k', key.as_bytes())).await? {
            Some(id) => self.get(&String::from_utf8_lossy(&id)).await,
            None => Ok(None),
        }
    }

    /// Takes out up to `limit` of the jobs of a queue that are due, earliest first. It leaves those that are not durable.
    pub async fn take_due(&mut self, queue_name: &Arc<str>, now: u64, limit: usize) -> Result<Vec<Job>, CallError> {
        let (journal, range) = (self.journal, self.summary.queue_keys(queue_name));
        let page = journal.store.rows().scan(&journal.id, &range, false, limit + 1).await?.items;
        let count = page.iter().take(limit).take_while(|(place, _)| due_at(place) <= now).count();
        let keys = Vec::from_iter(page[..count].iter().map(|(_, id)| self.summary.record_key(id)));
        let mut taken = Vec::new();
        for ((place, _), record) in page.iter().zip(read(journal, &keys, &self.layers()).await?) {
            let job = record.as_deref().map(parse).transpose()?;
            taken.extend(job.filter(|job| self.summary.place_in_queue(job) == *place));
        }
        taken.iter().for_each(|job| self.remove(job));

        let first_in = |layer: &Writes| {
            let mut places = layer.range::<Key, _>(&range.start..&range.end).filter(|(_, id)| id.is_some());
            places.find(|(place, _)| self.writes.get(*place) != Some(&None)).map(|(place, _)| due_at(place))
        };
        let stored = page.get(count).map(|(place, _)| due_at(place));
        match self.layers().into_iter().filter_map(first_in).chain(stored).min() {
            Some(next) => self.summary.due.insert(queue_name.clone(), next),
            None => self.summary.due.remove(queue_name),
        };
        Ok(taken)
    }

    /// Adds a new job, behind those that are due at the same time.
    pub fn push(&mut self, job: Job) -> Job {
        let job = Job { sequence: self.summary.sequence + 1, version: self.version + 1, ..job };
        self.insert(&job);
        job
    }

    /// Its id must be free, and if it waits its key too.
    pub fn insert(&mut self, job: &Job) {
        let record = record(job);
        self.summary.bytes += record.len() as u64;
        self.write(job, record, true);
        match job.status {
            Status::Running(_) => self.summary.running += 1,
            Status::Failed => {}
            Status::Waiting | Status::Kept => {
                let due = self.summary.due.entry(queue_name_of(job).into()).or_insert(job.due);
                *due = job.due.min(*due);
            }
        }
    }

    /// Lets a job that has been taken out wait again, unless a newer one has its key by now.
    pub async fn put_back(&mut self, job: &Job) -> Result<(), CallError> {
        if job.status != Status::Waiting || self.waiting_with_same_key(job).await?.is_none() {
            self.insert(job);
        }
        Ok(())
    }

    /// Keeps a task whose result is that of the entry's call.
    pub fn insert_completed(&mut self, job: Job) {
        self.insert(&job);
        self.completed = Some(job);
    }

    /// `job` is as it is stored.
    pub fn remove(&mut self, job: &Job) {
        let record = record(job);
        self.summary.bytes = self.summary.bytes.saturating_sub(record.len() as u64);
        self.summary.running = self.summary.running.saturating_sub(matches!(job.status, Status::Running(_)).into());
        self.write(job, record, false);
    }

    fn write(&mut self, job: &Job, record: Vec<u8>, is_there: bool) {
        let mut mentions = Mentions::default();
        mentions.add_text(str::from_utf8(&record).unwrap_or_default());
        self.writes.extend(note_record(&self.summary.record_key(job.id.as_bytes()), &mentions, is_there));
        let record = is_there.then_some(record);
        let (summary, id) = (&mut self.summary, record.as_ref().map(|_| job.id.as_bytes().to_vec()));
        summary.sequence += 1;
        if let Some(key) = job.key.as_ref().filter(|_| job.status == Status::Waiting) {
            self.writes.insert(summary.key(b'k', key.as_bytes()), id.clone());
        }
        self.writes.extend([(summary.place_in_queue(job), id), (summary.record_key(job.id.as_bytes()), record)]);
    }

    /// Drops all jobs, and gives whether there may have been any. The schedules stay.
    pub fn clear(&mut self) -> bool {
        let JobSummary { generation, sequence, beats, .. } = std::mem::take(&mut self.summary);
        self.summary =
            JobSummary { generation: generation + u32::from(sequence > 0), sequence, beats, ..JobSummary::default() };
        sequence > 0
    }

    pub fn growth(&self) -> Option<u64> {
        Some(self.summary.bytes).filter(|bytes| *bytes > self.before.bytes)
    }

    /// The queue must not be dropped before the entry is submitted.
    pub fn add_to(&mut self, entry: &mut Entry) {
        if self.summary != *self.before {
            let (before, after) = (self.before.clone(), self.summary.clone().into());
            let (writes, completed) = (std::mem::take(&mut self.writes), self.completed.take());
            entry.queue = Some(Box::new(QueueChange { before, after, writes, completed }));
        }
    }
}
