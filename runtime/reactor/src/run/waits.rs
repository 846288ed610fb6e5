//! The requests behind `$time.sleep`, timers and `$ext`. They start work, and the guest asks later for whichever ends first.

use std::time::Duration;

use futures_util::future::{BoxFuture, FutureExt};
use futures_util::stream::{FuturesUnordered, StreamExt};
use nexus_nxml::{Capability, CapabilityKind};
use serde_json::Value as Json;
use tokio::time::{Instant, sleep, timeout};

use super::codec::{Message, Request};
use super::{Reply, Run, Simulation, required};
use crate::{CallError, ExtensionCall, ExtensionError, Value, not_found};

const MAX_AT_ONCE: usize = 10_000;
/// What `fs:read` allows of `nexus.fs`.
const READING_METHODS: [&str; 4] = ["readFile", "readBytes", "readDir", "stat"];

/// A wait's id, and what came of it. A sleep has no value.
type Ended = (usize, Result<Option<Json>, ExtensionError>);

#[derive(Default)]
pub struct Waits {
    pub pending: Option<FuturesUnordered<BoxFuture<'static, Ended>>>,
    pub started: usize,
    pub has_called_extension: bool,
    /// The ids of the extension calls under way, and the size of their arguments.
    extension_calls: Vec<(usize, usize)>,
    spent: Duration,
    recorded_bytes: usize,
}

impl Run<'_> {
    pub(super) fn start(
        &mut self,
        work: impl Future<Output = Result<Option<Json>, ExtensionError>> + Send + 'static,
    ) -> Reply {
        let (id, pending) = (self.waits.started, self.waits.pending.get_or_insert_default());
        if pending.len() >= MAX_AT_ONCE {
            return Err(CallError::ResourceLimit(
                format!("the call has over {MAX_AT_ONCE} waits at once; await some first").into(),
            ));
        }
        pending.push(Box::pin(async move { (id, work.await) }));
        self.waits.started += 1;
        Ok(Message::default().value(&id.into()))
    }

    pub(super) fn sleep(&mut self, request: &mut Request<'_>) -> Reply {
        let duration = duration(required(request.number())?);
        if let Some(simulation) = self.context.simulation {
            simulation.sleep(duration.as_millis() as u64);
            return self.start(async { Ok(None) });
        }
        let sleeping = sleep(duration);
        self.start(async {
            sleeping.await;
            Ok(None)
        })
    }

    /// Gives the id of the wait, or a text for the guest to throw.
    pub(super) fn extension(&mut self, request: &mut Request<'_>) -> Reply {
        let (frame, alias, method) = (self.frame(request)?, required(request.text())?, required(request.text())?);
        let (context, limits) = (self.context, &self.context.runtime.limits);
        let declared = context.program.panel.extensions.iter().find(|extension| extension.alias == alias);
        let only_reads =
            declared.is_some_and(|extension| extension.name == "nexus.fs") && READING_METHODS.contains(&method);
        if !(only_reads && self.allows(frame, CapabilityKind::Extension, &format!("{alias}{}", Capability::READ_ONLY)))
        {
            self.demand(frame, CapabilityKind::Extension, alias)?;
        }
        let throw = |message: String| Ok(Message::default().text(&message));
        let Some(declared) = declared else {
            return throw(format!(
                "no extension goes by `{}`; declare it with <Extension> in <Logic>",
                crate::shorten(alias, 100)
            ));
        };
        if let Some(simulation) = context.simulation {
            self.waits.has_called_extension = true;
            let arguments = self.message_value(request, "the arguments")?.unwrap_or_default();
            self.waits.extension_calls.push((self.waits.started, 0));
            return self.start(std::future::ready(simulation.call(
                format!("{alias}.{method}"),
                &arguments,
                limits.state_bytes,
            )));
        }
        if context.is_dry {
            return throw(format!("a dry run cannot call `{alias}`, because an extension call cannot be rolled back"));
        }
        let Some(extension) = context.script_tools.or(context.runtime.extensions.get(&declared.name)) else {
            return throw(format!("this host does not have the extension `{}`", declared.name));
        };
        let methods = extension.methods();
        if !methods.iter().any(|known| known == method) {
            return throw(format!("$ext.{alias}: {}", not_found("method", method, methods.iter().map(String::as_str))));
        }

        let arguments = self.message_value(request, "the arguments")?.unwrap_or_default();
        self.waits.has_called_extension = true;
        self.waits.extension_calls.push((self.waits.started, arguments.size()));
        if self.waits.extension_calls.iter().map(|(_, bytes)| bytes).sum::<usize>()
            > limits.state_bytes.max(limits.value_bytes)
        {
            return Err(CallError::ResourceLimit(
                "the extension calls under way hold too much data; await some first".into(),
            ));
        }
        let Json::Array(arguments) = arguments.to_json() else { return Err(super::malformed()) };
        let call = ExtensionCall {
            panel: context.program.id().into(),
            source: context.program.hash.clone(),
            caller: context.caller.clone(),
            method: method.into(),
            arguments,
        };
        let late = format!("$ext.{alias}.{method} took over {} ms, the limit `extension_ms`", limits.extension_ms);
        let (limit, extension) = (Duration::from_millis(limits.extension_ms), extension.clone());
        // The clock starts when the work does, which is when the handler first waits.
        self.start(async move {
            timeout(limit, extension.call(call)).await.unwrap_or(Err(ExtensionError::Failed(late))).map(Some)
        })
    }

    /// The declared extensions that the host has, and their methods.
    pub(super) fn extensions(&self) -> Message {
        let present = self.context.program.panel.extensions.iter().filter_map(|declared| {
            let methods = self.context.runtime.extensions.get(&declared.name)?.methods();
            Some((&declared.alias, methods.iter().map(|method| Value::from(method.as_str())).collect()))
        });
        Message::default().value(&present.collect())
    }

    /// The name of each declared extension, by its alias.
    pub(super) fn extension_names(&self) -> Message {
        let declared = self.context.program.panel.extensions.iter();
        Message::default()
            .value(&declared.map(|extension| (&extension.alias, extension.name.as_str().into())).collect())
    }

    /// The guest keeps its timers in order itself, and says in how many milliseconds the first is due.
    pub(super) async fn wait(&mut self, timer_ms: Option<f64>) -> Reply {
        Ok(Message::default().value(&self.next_ended(timer_ms.map(duration)).await?))
    }

    /// Waits for those from the id `first` on. One that fails has nobody to hear of it, and so fails the call.
    pub(super) async fn finish_extension_calls(&mut self, first: usize) -> Result<(), CallError> {
        while self.waits.extension_calls.iter().any(|(id, _)| *id >= first) {
            if let Some(error) = self.next_ended(None).await?.child("error") {
                let message =
                    format!("an extension call that the handler did not wait for failed: {}", error.to_text());
                return Err(CallError::Execution(message.into()));
            }
        }
        Ok(())
    }

    /// `{id}`, with the wait's `value` or `error`. It has no `id` if the timer came first.
    async fn next_ended(&mut self, timer: Option<Duration>) -> Result<Value, CallError> {
        self.demand_answers()?;
        self.clock.wants_new_time = true;
        if let Some(Simulation::Replay(recording)) = self.context.simulation {
            let unknown =
                || CallError::Execution("it waits for something of which the recorded call has no result".into());
            let ended = recording.lock().next_wait(self.waits.started, timer.is_some()).ok_or_else(unknown)?;
            self.waits.extension_calls.retain(|(id, _)| ended.child("id") != Some(&(*id).into()));
            return Ok(ended);
        }
        self.finished.jobs.iter_mut().for_each(|jobs| jobs.lock = None);
        self.context.watchers.iter().for_each(|show| show(&self.draft));
        let (limits, waits, since) = (&self.context.runtime.limits, &mut self.waits, Instant::now());
        let left = Duration::from_millis(limits.wait_ms).saturating_sub(waits.spent);
        let pending = waits.pending.get_or_insert_default();
        let next = async {
            match (timer, self.context.simulation) {
                (None, _) => pending.next().await.map(Some),
                // In a test, whatever is under way has ended already, and time passes only when it is made to.
                (Some(timer), Some(simulation)) if timer.is_zero() || pending.is_empty() => {
                    simulation.sleep(timer.as_millis() as u64);
                    Some(None)
                }
                (Some(timer), _) if pending.is_empty() => sleep(timer).map(|()| Some(None)).await,
                (Some(timer), _) => Some(timeout(timer, pending.next()).await.ok().flatten()),
            }
        };
        let ending = timeout(left, next).await.map_err(|_| limits.too_much_waiting())?.ok_or_else(|| {
            CallError::Execution("the handler awaits a promise that nothing can settle; only timers, `fetch`, `$time.sleep`, `$ext`, `$ask` and `$tools` can be waited for".into())
        })?;
        waits.spent += since.elapsed();
        let (id, result) = ending.map_or((None, Ok(None)), |(id, result)| (Some(id), result));
        waits.extension_calls.retain(|(call, _)| Some(*call) != id);
        let detail = match result {
            Ok(value) => value.map(|value| ("value", Value::keeping_digits(&value))),
            Err(ExtensionError::Failed(message)) => Some(("error", message.as_str().into())),
            Err(ExtensionError::Denied(message)) => return Err(CallError::PermissionDenied(message.into())),
        };
        let ended = |detail| Value::from_iter(id.map(|id| ("id", id.into())).into_iter().chain::<Option<_>>(detail));
        // What another server sends is not the handler's fault, so it may catch this.
        let too_deep = || ended(Some(("error", limits.too_deep("the extension's result").to_string().as_str().into())));
        let reply =
            Some(ended(detail)).filter(|reply| reply.depth() <= limits.value_depth + 1).unwrap_or_else(too_deep);
        if waits.recorded_bytes <= limits.value_bytes {
            waits.recorded_bytes += reply.size();
            let fits = waits.recorded_bytes <= limits.value_bytes;
            self.finished.inputs.waits.push(if fits {
                reply.clone()
            } else {
                ended(Some(("omitted", Value::Bool(true))))
            });
        }
        Ok(reply)
    }

    pub(super) fn warn_of_abandoned_waits(&mut self) {
        self.waits.pending = None;
        if !self.waits.extension_calls.is_empty() {
            self.warn("an extension call was still under way at the end, and may or may not have taken effect".into());
        }
    }
}

fn duration(ms: f64) -> Duration {
    Duration::try_from_secs_f64(ms / 1000.0).unwrap_or_default()
}
