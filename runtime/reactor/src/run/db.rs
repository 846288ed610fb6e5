//! The requests behind `$db`.

use std::time::{Duration, Instant};

use nexus_nxml::{CapabilityKind, DbMethod};
use nexus_sandbox::wire;

use super::codec::{Message, Request};
use super::{Reply, Run, Unit, required};
use crate::collections::Db;
use crate::{CallError, Failure, Value, not_found};

/// The errors that code can catch, and that keep their codes if it does not.
const CATCHABLE: [fn(Failure) -> CallError; 3] = [CallError::Conflict, CallError::NotFound, CallError::State];

pub fn is_catchable(error: &CallError) -> bool {
    CATCHABLE.iter().any(|kind| kind(Failure::default()).code() == error.code())
}

impl Run<'_> {
    /// Gives `{value}`, or an `{error}` to throw, with its `code` unless the request itself was wrong.
    pub(super) async fn db(&mut self, request: &mut Request<'_>) -> Reply {
        let (frame, name, method) = (self.frame(request)?, required(request.text())?, required(request.text())?);
        let arguments =
            [self.message_value(request, "the row or the query")?, self.message_value(request, "the change")?];
        let reply = Message::default().tag(wire::OBJECT);
        let reply = match self.use_rows(frame, name, method, arguments).await {
            Ok(value) => reply.text("value").value(&value),
            Err(CallError::InvalidArgument(failure)) => reply.text("error").text(&format!(
                "$db.{}: {}",
                crate::shorten(&format!("{name}.{method}"), 200),
                failure.message
            )),
            Err(error) if is_catchable(&error) => {
                reply.text("error").text(&error.failure().message).text("code").text(error.code())
            }
            Err(fatal) => return Err(fatal),
        };
        Ok(reply.tag(wire::END))
    }

    async fn use_rows(
        &mut self,
        frame: usize,
        name: &str,
        method: &str,
        [first, second]: [Option<Value>; 2],
    ) -> Result<Value, CallError> {
        let (context, start) = (self.context, Instant::now());
        let mistake = |error: CallError| CallError::InvalidArgument(error.failure().clone());
        let collection = context.program.declared_collection(name).map_err(mistake)?;
        let method = DbMethod::named(method).ok_or_else(|| mistake(not_found("method", method, DbMethod::names())))?;
        self.demand(frame, method.needs(), name)?;
        self.has_read_caller |= collection.owner.is_some();

        let mut db = Db { context, collection, draft: &mut self.draft, trace: &mut self.trace };
        let result = db.call(method, first.as_ref(), second.as_ref()).await;
        match &result {
            Err(CallError::Store(_) | CallError::Busy(_)) => self.expire_soon(),
            Err(_) => self.trace.reads.note(&self.draft.base, &collection.name, None, None),
            Ok(_) => {}
        }
        self.pass_on_advice();
        // Waiting for a database is no running time, and must still end.
        let spent = self.db_time.insert(self.db_time.unwrap_or_default() + start.elapsed());
        if *spent > Duration::from_millis(context.runtime.limits.wait_ms) {
            return Err(context.runtime.limits.too_much_waiting());
        }
        match (result?, method, first.zip(second)) {
            // The other fields are not for a handler that may only write.
            (_, DbMethod::Update, Some((id, Value::Object(fields))))
                if !self.allows(frame, CapabilityKind::Read, name) =>
            {
                Ok([("id", id)].into_iter().chain(fields.iter().map(|(name, value)| (name, value.clone()))).collect())
            }
            (value, ..) => Ok(value),
        }
    }

    /// A view has no result to put it in, and so has the log say it once.
    fn pass_on_advice(&mut self) {
        let program = self.context.program;
        for advice in std::mem::take(&mut self.trace.warnings) {
            if !matches!(self.frames[0].unit, Unit::Handler(_)) && self.context.simulation.is_none() {
                let mut given = program.advice.lock();
                if given.len() < 20 && given.insert(advice.clone()) {
                    tracing::warn!("{}: {advice}", program.id());
                }
            }
            if self.finished.warnings.len() < 20 {
                self.warn(advice);
            }
        }
    }

    /// An exception that came from `$db` or `$request` and was not caught, as the error that it stands for.
    pub(super) fn with_own_code(&self, thrown: CallError) -> CallError {
        let CallError::Execution(failure) = &thrown else { return thrown };
        if self.refused_request.as_ref().is_some_and(|refusal| failure.message.ends_with(refusal)) {
            return CallError::InvalidArgument(failure.clone());
        }
        let of_request = self.context.request.map(|_| CallError::InvalidArgument as fn(Failure) -> CallError);
        let mut kinds = CATCHABLE.into_iter().filter(|_| self.db_time.is_some()).chain(of_request);
        let coded = kinds.find_map(|kind| {
            let message = failure.message.strip_prefix(kind(Failure::default()).code())?.strip_prefix(": ")?;
            Some(kind(Failure { message: message.into(), ..failure.clone() }))
        });
        coded.unwrap_or(thrown)
    }
}
