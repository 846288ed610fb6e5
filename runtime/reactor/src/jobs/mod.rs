//! Jobs as they are stored: calls that are made later, whose records change in the same batch as the state.
//!
//! `job` is one record, `queue` reads and changes those of a state, and `changes` is what calls, undos and imports do to
//! them. `cron` says when a schedule beats. Running them is the business of `panel::scheduler`.

mod changes;
mod cron;
mod job;
mod listing;
mod queue;

pub use changes::{JobChange, JobDraft, JobLog};
pub use cron::Schedule;
pub use job::{Job, Status, Task, TaskState};
pub use listing::Cursor;
pub use queue::{FAILED, JobSummary, KEPT, Queue, QueueChange, RUNNING, read_job};
