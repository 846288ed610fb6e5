//! Calls that run as jobs, and whose results are kept for the callers who come back for them.

use std::sync::Arc;
use std::time::Duration;

use nexus_nxml::{CapabilityKind, TaskSupport};
use serde_json::{Map, Value as Json, json};

use super::Panel;
use super::calls::{check_key, key_in_use};
use crate::jobs::{Job, Task, TaskState, read_job};
use crate::{CallError, CallOptions, Caller, Value, shorten};

/// How long a rehearsal may take to come to its first questions.
const REHEARSAL: Duration = Duration::from_secs(1);

impl Panel {
    /// Queues a call of a public tool. The task is durable when this ends. With a retry key, a repeat gives the same one.
    pub async fn start_task(
        &self,
        name: &str,
        arguments: &Json,
        caller: &Caller,
        options: &CallOptions,
    ) -> Result<Task, CallError> {
        let (program, snapshot) = self.ready().await?;
        let index = program.public_tool(name)?;
        let tool = &program.panel.tools[index];
        program.check_roles(tool, caller)?;
        let (bound, _) = program.signatures[index].bind(arguments, self.limits())?;
        self.check_mentions(|| bound.to_string() + &json!(options.answers).to_string(), caller, false).await?;
        self.check_answers(&options.answers)?;
        check_key(options)?;
        let asks_first =
            tool.task == TaskSupport::Required && program.capabilities(tool.handler).has(CapabilityKind::Ask);
        if !program.enables(tool, &snapshot) || (asks_first && options.answers.is_empty()) {
            let dry = CallOptions { dry_run: true, key: None, ..options.clone() };
            let rehearsed = tokio::time::timeout(REHEARSAL, Box::pin(self.call(name, arguments, caller, &dry))).await;
            if let Ok(Err(error)) = rehearsed
                && (!error.failure().questions.is_empty() || !program.enables(tool, &snapshot))
            {
                return Err(error);
            }
        }

        let of_key = |key: &String| Ok(crate::sha256([caller.name().as_bytes(), key.as_bytes()])[..24].into());
        let id: Arc<str> = options.key.as_ref().map_or_else(crate::random_id, of_key)?;
        let ((mut queue, share), now) = (self.open_queue().await?, self.now());
        let earlier = if options.key.is_some() { queue.get(&id).await? } else { None };
        if let Some((key, _)) = options
            .key
            .as_ref()
            .zip(earlier.as_ref().filter(|job| (&*job.tool, &job.arguments) != (&*tool.name, arguments)))
        {
            return Err(key_in_use(key));
        }
        let task = earlier.and_then(|job| job.task).unwrap_or_else(|| {
            let task = Box::new(Task::new(id.clone(), options, now));
            queue.push(Job { task: Some(task.clone()), ..Job::new(id, &tool.name, arguments.clone(), caller, now) });
            task
        });
        queue.growth().map_or(Ok(()), |bytes| self.limits().admit_jobs(bytes))?;
        self.save_queue(queue, share).await.map(|_| *task)
    }

    /// A task of this caller's.
    pub async fn task(&self, id: &str, caller: &Caller) -> Result<Task, CallError> {
        let journal = &self.0.journal;
        journal.refresh().await?;
        let job = own_task(read_job(journal, id).await?, id, caller)?;
        journal.baseline().durability.wait().await?;
        job.task.map(|task| *task).ok_or_else(|| unknown(id))
    }

    /// Gives a task answers, by the keys of its questions. Those to no open question are ignored.
    pub async fn answer_task(&self, id: &str, answers: Map<String, Json>, caller: &Caller) -> Result<(), CallError> {
        self.check_answers(&answers)?;
        self.check_mentions(|| json!(answers).to_string(), caller, false).await?;
        self.change_task(id, caller, |job, now| job.answer(answers, now)).await
    }

    /// A task that has not ended then changes nothing.
    pub async fn cancel_task(&self, id: &str, caller: &Caller) -> Result<(), CallError> {
        self.change_task(id, caller, |job, now| job.keep(TaskState::Cancelled, now)).await
    }

    async fn change_task(
        &self,
        id: &str,
        caller: &Caller,
        change: impl FnOnce(&mut Job, u64),
    ) -> Result<(), CallError> {
        let (mut queue, share) = self.open_queue().await?;
        let mut job = own_task(queue.get(id).await?, id, caller)?;
        if job.task.as_ref().is_some_and(|task| !task.has_ended()) {
            queue.remove(&job);
            change(&mut job, self.now());
            queue.insert(&job);
        }
        self.save_queue(queue, share).await.map(drop)
    }

    /// They are stored with the job.
    fn check_answers(&self, answers: &Map<String, Json>) -> Result<(), CallError> {
        let limits = self.limits();
        if answers.values().any(|answer| crate::nests_deeper(answer, limits.value_depth)) {
            return Err(limits.too_deep("an answer"));
        }
        let bytes: usize = answers.iter().map(|(key, answer)| key.len() + Value::from(answer).size()).sum();
        if bytes > limits.value_bytes { Err(limits.too_large("the answers")) } else { Ok(()) }
    }
}

fn own_task(job: Option<Job>, id: &str, caller: &Caller) -> Result<Job, CallError> {
    job.filter(|job| job.task.is_some() && job.caller.name() == caller.name()).ok_or_else(|| unknown(id))
}

fn unknown(id: &str) -> CallError {
    CallError::NotFound(
        format!("there is no task `{}`; a task is kept for a day after its end", shorten(id, 200)).into(),
    )
}
