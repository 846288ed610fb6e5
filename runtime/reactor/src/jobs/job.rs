//! One job. The serde forms of these types are part of the stored format, and of exports.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json, json};

use crate::{CallError, CallOptions, Caller, MAX_ROUNDS, Question, Value, shorten};

const FIRST_PAUSE_MS: u64 = 1000;
const LONGEST_PAUSE_MS: u64 = 3_600_000;
/// How long a task is kept once it has ended, or has asked.
const TASK_LIFE_MS: u64 = 24 * 3_600_000;
const MAX_ERROR: usize = 1000;

/// A call that is to be made later.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Job {
    pub(crate) id: Arc<str>,
    pub(crate) tool: Arc<str>,
    pub(crate) arguments: Json,
    pub(crate) caller: Caller,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) key: Option<Arc<str>>,
    pub(crate) status: Status,
    /// When it is to run; or, if it is only kept, until when.
    pub(crate) due: u64,
    /// Orders those that are due at the same time.
    pub(crate) sequence: u64,
    /// About the version that queued it.
    pub(crate) version: u64,
    /// How often it has been started.
    pub(crate) attempt: u32,
    /// How many of those attempts failed by its own fault, and how many may.
    pub(crate) failures: u32,
    pub(crate) attempts: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) error: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) task: Option<Box<Task>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Waiting,
    /// With the id of the scheduler that runs it.
    Running(Arc<str>),
    Failed,
    /// A task that has ended, or waits for answers.
    Kept,
}

/// What a client can learn of a job that it follows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    /// Its job's id.
    pub id: Arc<str>,
    /// When it was made, in milliseconds since 1970.
    pub created: u64,
    /// When its state last changed.
    pub updated: u64,
    /// How far it is.
    pub state: TaskState,
    kinds: Vec<String>,
    answers: Map<String, Json>,
    asked: BTreeMap<String, String>,
    round: u32,
}

/// How far a task is.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TaskState {
    /// It runs, or waits for its turn.
    Working,
    /// The questions that have no answers yet, as `{method, params}`. No key is used in two rounds.
    Asking(Map<String, Json>),
    /// With the result object of its call, which may be a failure's.
    Completed(Json),
    /// The host could not get a result. With the object of that error.
    Failed(Json),
    /// It changed nothing.
    Cancelled,
}

impl Job {
    pub(crate) const ATTEMPTS: u32 = 20;
    pub(crate) const MAX_KEY_BYTES: usize = 256;

    pub(crate) fn new(id: Arc<str>, tool: &str, arguments: Json, caller: &Caller, due: u64) -> Self {
        let (key, sequence, version, attempt, failures, error, task) = Default::default();
        let (tool, caller, status, attempts) =
            (tool.into(), caller.clone().unordered(), Status::Waiting, Self::ATTEMPTS);
        Self {
            id,
            tool,
            arguments,
            caller,
            key,
            status,
            due,
            sequence,
            version,
            attempt,
            failures,
            attempts,
            error,
            task,
        }
    }

    /// Whether one from a file could have been made here.
    pub(crate) fn is_well_formed(&self) -> bool {
        let is_name = |name: &str| (1..=64).contains(&name.len()) && name.bytes().all(|byte| byte > b'#');
        is_name(&self.id)
            && is_name(&self.tool)
            && self.key.as_ref().is_none_or(|key| key.len() <= Self::MAX_KEY_BYTES)
            && !matches!(self.status, Status::Running(_))
    }

    /// `$job`.
    pub(crate) fn identity(&self) -> Value {
        Value::from(&json!({ "id": self.id, "attempt": self.attempt }))
    }

    /// Whether it is the record of the same attempt, still under way.
    pub(crate) fn is_same_attempt(&self, started: &Self) -> bool {
        self.status == started.status && self.attempt == started.attempt
    }

    /// It has the same answers and kinds of question as the call that made its task.
    pub(crate) fn options(&self) -> CallOptions {
        let mut options = CallOptions::default();
        if let Some(task) = &self.task {
            (options.answers, options.client.asked) = (task.answers.clone(), task.asked.clone());
            let kinds = nexus_nxml::Capability::QUESTIONS.into_iter();
            options.client.kinds = kinds.filter(|kind| task.kinds.iter().any(|known| known == kind)).collect();
        }
        options
    }

    /// Takes in an attempt that failed. `is_hopeless` is set if its tool is gone.
    pub(crate) fn fail(&mut self, error: &CallError, is_hopeless: bool, now: u64) {
        let (questions, is_hosts_fault) =
            (&error.failure().questions, matches!(error, CallError::Busy(_) | CallError::Store(_)));
        self.error = Some(shorten(&format!("{}: {error}", error.code()), MAX_ERROR));
        self.failures += u32::from(!is_hosts_fault);
        let is_last = is_hopeless || matches!(error, CallError::Rejected(_)) || self.failures >= self.attempts;
        let is_crash =
            matches!(error, CallError::Timeout(_) | CallError::MemoryLimit(_) | CallError::RecursionLimit(_));
        match self.task.as_mut().filter(|_| !is_hosts_fault) {
            Some(task) if !questions.is_empty() && task.round < MAX_ROUNDS => {
                let state = task.ask(questions);
                self.keep(state, now);
            }
            Some(_) if is_hopeless || is_crash => self.keep(TaskState::Failed(json!(error)), now),
            // Its client waits, and would have had the same of a plain call.
            Some(_) => self.keep(TaskState::Completed(json!(error)), now),
            None if is_last => (self.status, self.due) = (Status::Failed, now),
            None => {
                let pause = FIRST_PAUSE_MS << self.failures.saturating_sub(1).min(12);
                (self.status, self.due) = (Status::Waiting, now + pause.min(LONGEST_PAUSE_MS));
            }
        }
    }

    /// Gives its task a state in which it does not run.
    pub(crate) fn keep(&mut self, state: TaskState, now: u64) {
        (self.status, self.due, self.error) = (Status::Kept, now + TASK_LIFE_MS, None);
        if let Some(task) = &mut self.task {
            (task.state, task.updated) = (state, now);
        }
    }

    /// Takes answers to its task's questions. With the last, it is due.
    pub(crate) fn answer(&mut self, answers: Map<String, Json>, now: u64) {
        let Some(task) = self.task.as_deref_mut() else { return };
        let TaskState::Asking(open) = &mut task.state else { return };
        for (key, answer) in answers.into_iter().filter(|(key, _)| open.shift_remove(key).is_some()) {
            task.answers.extend(key.split_once('.').map(|(_, name)| (name.into(), answer)));
        }
        task.updated = now;
        if open.is_empty() {
            (task.state, self.status, self.due) = (TaskState::Working, Status::Waiting, now);
        }
    }

    /// What the list of jobs says of it. Its arguments are nobody's business.
    pub(crate) fn listed(&self) -> Value {
        let status = match self.status {
            Status::Running(_) => "running",
            Status::Failed => "failed",
            Status::Waiting | Status::Kept => "waiting",
        };
        let Self { id, tool, due, attempt, error, .. } = self;
        Value::from(
            &json!({ "id": id, "tool": tool, "status": status, "due": due, "attempt": attempt, "error": error }),
        )
    }
}

impl Task {
    pub(crate) fn new(id: Arc<str>, options: &CallOptions, now: u64) -> Self {
        let kinds = options.client.kinds.iter().map(|kind| kind.to_string()).collect();
        let (answers, asked) = (options.answers.clone(), options.client.asked.clone());
        Self { id, created: now, updated: now, state: TaskState::Working, kinds, answers, asked, round: 0 }
    }

    /// Until when it is kept at least.
    pub fn expires(&self) -> u64 {
        self.updated + TASK_LIFE_MS
    }

    pub(crate) fn has_ended(&self) -> bool {
        !matches!(self.state, TaskState::Working | TaskState::Asking(_))
    }

    fn ask(&mut self, questions: &[Question]) -> TaskState {
        self.round += 1;
        let mut open = Map::new();
        for Question { key, method, params, fingerprint } in questions {
            self.answers.shift_remove(key);
            self.asked.insert(key.clone(), fingerprint.clone());
            open.insert(format!("{}.{key}", self.round), json!({ "method": method, "params": params }));
        }
        TaskState::Asking(open)
    }
}
