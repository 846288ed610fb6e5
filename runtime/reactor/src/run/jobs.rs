//! The requests behind `$jobs`. They only change the run's draft.

use std::sync::Arc;

use nexus_nxml::{CapabilityKind, did_you_mean};

use super::codec::{Message, Request};
use super::{Reply, Run, Simulation, required};
use crate::jobs::{Job, Status, read_job};
use crate::{CallError, Value, not_found, shorten};

const OPTIONS: [&str; 4] = ["after", "at", "key", "attempts"];
/// The end of the year 9999.
const LATEST_MS: f64 = 253_402_300_799_999.0;

fn mistake(message: String) -> CallError {
    CallError::InvalidArgument(message.into())
}

/// Sets what the options of `$jobs.run` say. The job is due now so far.
fn apply_options(job: &mut Job, options: &Value) -> Result<(), CallError> {
    let given = match options {
        Value::Null => return Ok(()),
        Value::Object(given) => given.iter().filter(|(_, value)| **value != Value::Null),
        other => return Err(mistake(format!("the options are {}; write {{{}}}", other.kind(), OPTIONS.join(", ")))),
    };
    let mut has_time = false;
    for (name, value) in given {
        let wanted = match (name, value) {
            ("after" | "at", _) if std::mem::replace(&mut has_time, true) => {
                "left out, since `after` and `at` both say when"
            }
            ("after", Value::Number(ms)) if job.due as f64 + *ms <= LATEST_MS => {
                job.due += ms.ceil() as u64;
                continue;
            }
            ("after", _) => "a number of milliseconds that ends before the year 10000",
            // A time in seconds would be in 1970, and the job would run at once.
            ("at", Value::Number(ms)) if (1e11..=LATEST_MS).contains(ms) || *ms == 0.0 => {
                job.due = job.due.max(ms.ceil() as u64);
                continue;
            }
            ("at", _) => {
                "a Date, a text that `new Date` reads, or the milliseconds since 1970, \
                 for a time from 4 March 1973 to the end of the year 9999"
            }
            ("key", Value::Text(_) | Value::Number(_)) if (1..=Job::MAX_KEY_BYTES).contains(&value.to_text().len()) => {
                job.key = Some(value.to_text().into());
                continue;
            }
            ("key", _) => "a string of 1 to 256 bytes",
            ("attempts", Value::Number(count)) if *count >= 1.0 && count.fract() == 0.0 => {
                job.attempts = *count as u32;
                continue;
            }
            ("attempts", _) => "a whole number, from 1",
            _ => {
                let hint = did_you_mean(name, OPTIONS).unwrap_or_else(|| format!("it has {}", OPTIONS.join(", ")));
                return Err(mistake(format!("there is no option `{}`; {hint}", shorten(name, 100))));
            }
        };
        return Err(mistake(format!("`{name}` must be {wanted}")));
    }
    Ok(())
}

impl Run<'_> {
    /// Gives `{value}` with the id, or an `{error}` to throw.
    pub(super) fn run_job(&mut self, request: &mut Request<'_>) -> Reply {
        let (frame, tool) = (self.frame(request)?, required(request.text())?);
        let arguments = self.message_value(request, "the arguments")?.unwrap_or_default();
        let options = self.message_value(request, "the options")?.unwrap_or_default();
        let reply = match self.queue(frame, tool, &arguments, &options) {
            Ok(id) => ("value", Value::Text(id)),
            Err(error @ (CallError::InvalidArgument(_) | CallError::NotFound(_))) => {
                ("error", format!("$jobs.run: {error}").as_str().into())
            }
            Err(fatal) => return Err(fatal),
        };
        Ok(Message::default().value(&Value::from_iter([reply])))
    }

    fn queue(&mut self, frame: usize, name: &str, arguments: &Value, options: &Value) -> Result<Arc<str>, CallError> {
        let (context, program, limits) = (self.context, self.context.program, &self.context.runtime.limits);
        let names =
            program.panel.tools.iter().map(|tool| tool.name.as_str()).filter(|name| program.tool(name).is_some());
        let index = program.tool(name).ok_or_else(|| not_found("tool", name, names))?;
        let tool = &program.panel.tools[index];
        self.demand(frame, CapabilityKind::Job, &tool.name)?;
        program.check_roles(tool, context.caller)?;
        // The caller would never hear of a mistake that is found later.
        let given = arguments.to_json();
        for warning in program.signatures[index].bind(&given, limits)?.1 {
            self.warn(format!("in a job of `{name}`, {warning}"));
        }

        // The id follows from the seed, so that a replay gives the same.
        let (seed, draft) = (self.seed()?, self.finished.jobs.get_or_insert_default());
        let id: Arc<str> = crate::sha256([&seed[..], &draft.count.to_le_bytes()])[..24].into();
        let now = context.simulation.map_or_else(crate::now_ms, |simulation| simulation.now(false));
        let mut job = Job::new(id.clone(), &tool.name, given, context.caller, now);
        apply_options(&mut job, options)?;
        (draft.count, draft.bytes) = (draft.count + 1, draft.bytes + arguments.size() + 512);
        limits.admit_queued(draft.bytes)?;
        if let Some(replaced) = job.key.clone().and_then(|key| draft.keys.insert(key, id.clone())) {
            draft.queued.shift_remove(&replaced);
        }
        draft.queued.insert(id.clone(), job);
        Ok(id)
    }

    pub(super) async fn cancel_job(&mut self, request: &mut Request<'_>) -> Reply {
        let (frame, id) = (self.frame(request)?, required(request.text())?);
        if !self.frames[frame]
            .unit
            .routine(self.context.program)
            .is_some_and(|routine| routine.capabilities.has(CapabilityKind::Job))
        {
            self.demand(frame, CapabilityKind::Job, "TOOL")?;
        }
        let was_waiting = match self.context.simulation {
            Some(Simulation::Replay(recording)) => recording.lock().cancels.pop_front().unwrap_or(false),
            _ => self.cancel(frame, id).await?,
        };
        if self.finished.inputs.cancels.len() < self.context.runtime.limits.value_bytes / 8 {
            self.finished.inputs.cancels.push(was_waiting);
        }
        Ok(Message::default().value(&was_waiting.into()))
    }

    async fn cancel(&mut self, frame: usize, id: &str) -> Result<bool, CallError> {
        let (journal, draft) = (self.context.journal, self.finished.jobs.get_or_insert_default());
        if let Some(own) = draft.queued.shift_remove(id) {
            own.key.iter().for_each(|key| drop(draft.keys.remove(key)));
            return self.demand(frame, CapabilityKind::Job, &own.tool).map(|()| true);
        }
        if draft.lock.is_none() && !self.context.is_dry {
            draft.lock = Some(journal.queue_lock.clone().lock_owned().await);
        }
        let is_replaced = |job: &Job| job.key.as_ref().is_some_and(|key| draft.keys.contains_key(key));
        let stored = read_job(journal, id).await?;
        match stored.filter(|job| job.status == Status::Waiting && job.task.is_none() && !is_replaced(job)) {
            Some(job) if draft.cancelled.insert(job.id.clone()) => {
                self.demand(frame, CapabilityKind::Job, &job.tool).map(|()| true)
            }
            _ => Ok(false),
        }
    }
}
