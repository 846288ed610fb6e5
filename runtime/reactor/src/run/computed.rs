//! Computed values: evaluated when read, and kept until a key or a row that they read has changed.
//!
//! Each runs in an instance of its own, so a handler that may read a computed value never holds the keys behind it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use nexus_nxml::CapabilityKind;
use nexus_sandbox::wire;

use super::codec::{Message, Request};
use super::{Context, Draft, Reply, Run, Unit, malformed, nothing, required};
use crate::caches::computed::Evaluation;
use crate::collections::Trace;
use crate::program::Name;
use crate::{CallError, Value};

const MAX_CHAIN: usize = 64;
/// How long a value is kept if it read the clock, or failed for want of time or memory.
pub const FLEETING: Duration = Duration::from_secs(1);

/// `outer` holds the computed values that are waiting for this one.
pub fn compute<'a>(
    context: Context<'a>,
    draft: &'a Draft,
    index: usize,
    outer: &'a [usize],
) -> BoxFuture<'a, Arc<Evaluation>> {
    Box::pin(async move {
        let program = context.program;
        let is_committed = |evaluation: &Evaluation| !evaluation.rows.collections().any(|name| draft.has_written(name));
        // Equal is not enough: a `bind` finds the rows of a computed list in the state by their identity.
        let holds = |cached: &Arc<Evaluation>| {
            cached.expires.is_none_or(|expires| Instant::now() < expires)
                && cached.reads.iter().all(|(key, value)| draft.get(program, *key).is_identical(value))
                && is_committed(cached)
                && cached.rows.hold(&draft.base)
        };
        let key = |is_own: bool| (index, is_own.then(|| context.caller.identity()));
        let cached = |is_own| program.computed.0.lock().kept.get(&key(is_own)).cloned().filter(holds);
        if let Some(cached) = cached(false).or_else(|| cached(true)) {
            return cached;
        }

        let chain = [outer, &[index]].concat();
        let mut run =
            Run::new(context, Unit::Computed(index), &program.panel.computed[index].name, draft.clone(), &chain);
        let result = run.execute(&Value::Null).await.map(|()| run.finished.value.take());
        if let Err(CallError::Timeout(_) | CallError::MemoryLimit(_)) = result {
            run.expire_soon();
        }
        let warnings = match &result {
            Ok(_) => run.finished.warnings,
            Err(error) => error.failure().warnings.clone(),
        };
        let Run { reads, has_read_caller, expires, trace: Trace { reads: rows, readership, .. }, .. } = run;
        let evaluation = Arc::new(Evaluation { result, reads, rows, readership, warnings, has_read_caller, expires });
        // Whether a chain is too long depends on where it was entered.
        if (outer.is_empty() || !matches!(evaluation.result, Err(CallError::RecursionLimit(_))))
            && is_committed(&evaluation)
        {
            let most_bytes = context.runtime.limits.state_bytes.saturating_mul(4);
            program.computed.0.lock().keep(key(has_read_caller), &evaluation, most_bytes);
        }
        evaluation
    })
}

impl Run<'_> {
    pub(super) fn expire_soon(&mut self) {
        self.expires.get_or_insert_with(|| Instant::now() + FLEETING);
    }

    /// Gives the value and its position among those sent, nothing if the guest's copy still holds, or a text to throw.
    pub(super) async fn compute(&mut self, request: &mut Request<'_>) -> Reply {
        let (frame, name) = (self.frame(request)?, required(request.text())?);
        let Some(Name::Computed(index)) = self.context.program.name(name) else { return Err(malformed()) };
        self.demand(frame, CapabilityKind::Read, name)?;
        if self.computing.contains(&index) || self.computing.len() >= MAX_CHAIN {
            let message = format!("`{name}` depends on itself, or on a chain of over {MAX_CHAIN} computed values");
            return Err(CallError::RecursionLimit(message.into()));
        }

        let evaluation = compute(self.context, &self.draft, index, self.computing).await;
        self.reads.extend(evaluation.reads.clone());
        self.trace.reads.include(&evaluation.rows, &self.draft.base);
        self.trace.readership.include(&evaluation.readership);
        evaluation.warnings.iter().for_each(|warning| self.warn(warning.clone()));
        self.has_read_caller |= evaluation.has_read_caller;
        self.expires = self.expires.into_iter().chain(evaluation.expires).min();
        let value = match &evaluation.result {
            Ok(value) => value.clone(),
            Err(error @ CallError::RecursionLimit(_)) if !self.computing.is_empty() => return Err(error.clone()),
            Err(error) => return Ok(Message::default().text(&format!("the computed value `{name}` failed: {error}"))),
        };
        if self.computed.insert(index, value.clone()).is_some_and(|held| held == value) && request.flag() {
            return Ok(nothing());
        }
        let mut reply = Message::default().tag(wire::LIST);
        if let Some(value) = value {
            reply = reply.shared(&value, &mut self.handles);
            if value.depth() > 0 && matches!(self.frames[0].unit, Unit::Handler(_)) {
                reply = reply.value(&self.sent_computed.len().into());
                self.sent_computed.push((index, value));
            }
        }
        Ok(reply.tag(wire::END))
    }
}
