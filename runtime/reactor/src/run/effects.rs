//! The requests behind `$emit`, `$view` and `$log`. Events and commands are only collected here: they are delivered
//! once the call has committed.

use std::sync::Arc;

use nexus_nxml::{CapabilityKind, PropValue};

use super::codec::{Message, Request};
use super::{Reply, Run, Unit, nothing, required};
use crate::{CallError, Event, LogLine, Value, ViewCommand, shorten};

const MAX_LOG_LINE: usize = 8 << 10;

impl Run<'_> {
    pub(super) fn emit(&mut self, request: &mut Request<'_>) -> Reply {
        let (frame, name) = (self.frame(request)?, required(request.text())?);
        self.demand(frame, CapabilityKind::Emit, name)?;
        let payload = self.message_value(request, "the event")?;
        self.count_signal(name.len() + payload.as_ref().map_or(0, Value::size))?;
        let (payload, audience) = (payload.as_ref().map(Value::to_json), self.audience(frame));
        self.finished.signals.events.push(Event { name: name.into(), payload, audience });
        Ok(nothing())
    }

    pub(super) fn view(&mut self, request: &mut Request<'_>) -> Reply {
        let (frame, component, command) = (self.frame(request)?, required(request.text())?, required(request.text())?);
        self.demand(frame, CapabilityKind::View, component)?;
        let arguments = self.message_value(request, "the view command")?.unwrap_or_default();
        self.count_signal(component.len() + command.len() + arguments.size())?;
        let (arguments, audience) = (arguments.to_json(), self.audience(frame));
        let command = ViewCommand { component: component.into(), command: command.into(), arguments, audience };
        self.finished.signals.commands.push(command);
        Ok(nothing())
    }

    fn audience(&self, frame: usize) -> Option<Arc<str>> {
        let handlers = &self.context.program.panel.handlers;
        let is_for_all = matches!(self.frames[frame].unit, Unit::Handler(index) if handlers[index].is_for_all);
        self.context.caller.audience().filter(|_| !is_for_all)
    }

    fn count_signal(&mut self, bytes: usize) -> Result<(), CallError> {
        let (limits, signals) = (&self.context.runtime.limits, &self.finished.signals);
        if signals.events.len() + signals.commands.len() >= limits.events {
            let message = format!(
                "the call made over {} events and view commands; make fewer, or raise `events` under [limits]",
                limits.events
            );
            return Err(CallError::ResourceLimit(message.into()));
        }
        self.signal_bytes += bytes;
        if self.signal_bytes > limits.value_bytes { Err(limits.too_large("the events")) } else { Ok(()) }
    }

    /// An id that is a binding could be any.
    pub(super) fn has_component(&self, request: &mut Request<'_>) -> Reply {
        let wanted = required(request.text())?;
        let mut ids = self.context.program.panel.view.walk().filter_map(|component| component.prop("id"));
        Ok(Message::default().value(&Value::Bool(ids.any(|id| !matches!(id, PropValue::Literal(id) if id != wanted)))))
    }

    pub(super) fn log(&mut self, request: &mut Request<'_>) -> Reply {
        let level = required(request.text().filter(|level| ["debug", "info", "warn", "error"].contains(level)))?;
        let (message, most) = (required(request.text())?, self.context.runtime.limits.log_lines);
        if self.finished.logs.len() < most {
            let line = LogLine { level: level.into(), message: shorten(message, MAX_LOG_LINE) };
            self.report(crate::Report::Log(&line));
            self.finished.logs.push(line);
        } else {
            self.warn(format!(
                "log lines after the first {most} were dropped; `log_lines` under [limits] sets how many are kept"
            ));
        }
        Ok(nothing())
    }
}
