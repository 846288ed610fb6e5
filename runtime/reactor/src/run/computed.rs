//! Computed values: evaluated when read, and kept until a key that they read has changed.
//!
//! Each runs in an instance of its own, so a handler that may read a computed value never holds the keys behind it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use nexus_nxml::TokenKind;
use nexus_sandbox::wire;
use parking_lot::Mutex;

use super::codec::{Message, Request};
use super::{Context, Draft, Reply, Run, Unit, malformed, nothing, required};
use crate::program::Name;
use crate::{CallError, Value};

const MAX_CHAIN: usize = 64;
/// How long a value is kept if it read the clock, or failed for want of time or memory.
const FLEETING: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct ComputedCache(Mutex<Cache>);

#[derive(Default)]
struct Cache {
    by_index: HashMap<usize, Arc<Evaluation>>,
    bytes: usize,
}

pub struct Evaluation {
    /// `None` stands for `undefined`.
    pub result: Result<Option<Value>, CallError>,
    reads: BTreeMap<usize, Value>,
    pub expires: Option<Instant>,
}

impl Evaluation {
    fn size(&self) -> usize {
        self.result.iter().flatten().map(Value::size).sum()
    }
}

/// `outer` holds the computed values that are waiting for this one.
pub fn compute<'a>(
    context: Context<'a>,
    draft: &'a Draft,
    index: usize,
    outer: &'a [usize],
) -> BoxFuture<'a, Arc<Evaluation>> {
    Box::pin(async move {
        let program = context.program;
        // Equal is not enough: a `bind` finds the rows of a computed list in the state by their identity.
        let holds = |cached: &Arc<Evaluation>| {
            cached.expires.is_none_or(|expires| Instant::now() < expires)
                && cached.reads.iter().all(|(key, value)| draft.get(program, *key).is_identical(value))
        };
        let cached = program.computed.0.lock().by_index.get(&index).cloned();
        if let Some(cached) = cached.filter(holds) {
            return cached;
        }

        // The value is shared by all callers, so it cannot depend on which one asked first.
        let caller = crate::Caller::new("nexus");
        let context = Context { caller: &caller, ..context };
        let chain = [outer, &[index]].concat();
        let mut run =
            Run::new(context, Unit::Computed(index), &program.panel.computed[index].name, draft.clone(), &chain);
        let result = run.execute(&Value::Null).await.map(|()| run.finished.value.take());
        if let Err(CallError::Timeout(_) | CallError::MemoryLimit(_)) = result {
            run.expire_soon();
        }
        let evaluation = Arc::new(Evaluation { result, reads: run.reads, expires: run.expires });
        // Whether a chain is too long depends on where it was entered.
        if outer.is_empty() || !matches!(evaluation.result, Err(CallError::RecursionLimit(_))) {
            let mut cache = program.computed.0.lock();
            cache.bytes -= cache.by_index.remove(&index).map_or(0, |old| old.size());
            if cache.bytes <= context.runtime.limits.state_bytes.saturating_mul(4) {
                cache.bytes += evaluation.size();
                cache.by_index.insert(index, evaluation.clone());
            }
        }
        evaluation
    })
}

impl Run<'_> {
    pub(super) fn expire_soon(&mut self) {
        self.expires.get_or_insert_with(|| Instant::now() + FLEETING);
    }

    /// Gives the value in a list, or nothing if the guest's copy still holds. One that fails is `undefined`.
    pub(super) async fn compute(&mut self, request: &mut Request<'_>) -> Reply {
        let (frame, name) = (self.frame(request)?, required(request.text())?);
        let Some(Name::Computed(index)) = self.context.program.name(name) else { return Err(malformed()) };
        self.demand(frame, TokenKind::Read, name)?;
        if self.computing.contains(&index) || self.computing.len() >= MAX_CHAIN {
            let message = format!("`{name}` depends on itself, or on a chain of over {MAX_CHAIN} computed values");
            return Err(CallError::RecursionLimit(message.into()));
        }

        let evaluation = compute(self.context, &self.draft, index, self.computing).await;
        self.reads.extend(evaluation.reads.clone());
        let value = match &evaluation.result {
            Ok(value) => value.clone(),
            Err(error @ CallError::RecursionLimit(_)) if !self.computing.is_empty() => return Err(error.clone()),
            Err(_) => {
                self.warn(format!(
                    "the computed value `{name}` failed, and read as undefined; the panel's meta says why"
                ));
                None
            }
        };
        self.expires = self.expires.into_iter().chain(evaluation.expires).min();
        if self.computed.insert(index, value.clone()).is_some_and(|held| held == value) && request.flag() {
            return Ok(nothing());
        }
        let list = Message::default().tag(wire::LIST);
        Ok(value.iter().fold(list, |list, value| list.shared(value, &mut self.handles)).tag(wire::END))
    }

    pub(super) fn changed_computed(&mut self, request: &mut Request<'_>) -> Reply {
        let name = required(request.text().filter(|name| self.context.program.name(name).is_some()))?;
        self.warn(format!("changes to the computed value `{name}` are not kept; change the state behind it"));
        Ok(nothing())
    }
}
