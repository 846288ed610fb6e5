//! The requests behind `$emit`, `$view` and `$log`. Events and commands are only collected here: they are delivered
//! once the call has committed.

use nexus_nxml::{CapabilityKind, PropValue};

use super::codec::{Message, Request};
use super::{Reply, Run, Unit, nothing, required};
use crate::caller::Recipients;
use crate::journal::Signals;
use crate::{CallError, Event, LogLine, Value, ViewCommand, shorten};

const MAX_LOG_LINE: usize = 8 << 10;

impl Run<'_> {
    pub(super) fn emit(&mut self, request: &mut Request<'_>) -> Reply {
        let (frame, name) = (self.frame(request)?, required(request.text())?);
        self.demand(frame, CapabilityKind::Emit, name)?;
        let payload = self.message_value(request, "the event")?;
        self.count_signal(name.len() + payload.as_ref().map_or(0, Value::size))?;
        let (payload, recipients) = (payload.as_ref().map(Value::to_json), self.recipients(frame));
        self.finished.signals.events.push(Event { name: name.into(), payload, recipients });
        Ok(nothing())
    }

    pub(super) fn view(&mut self, request: &mut Request<'_>) -> Reply {
        let (frame, component, command) = (self.frame(request)?, required(request.text())?, required(request.text())?);
        self.demand(frame, CapabilityKind::View, component)?;
        let arguments = self.message_value(request, "the view command")?.unwrap_or_default();
        self.count_signal(component.len() + command.len() + arguments.size())?;
        if (component, command) == ("prompt", "prompt") {
            let room = self.context.runtime.limits.events - self.finished.prompts.len();
            self.finished.prompts.extend(arguments.items().take(room.min(1)).map(|text| text.to_text().into()));
            return Ok(nothing());
        }
        let (arguments, recipients) = (arguments.to_json(), self.recipients(frame));
        let command = ViewCommand { component: component.into(), command: command.into(), arguments, recipients };
        self.finished.signals.commands.push(command);
        Ok(nothing())
    }

    fn recipients(&self, frame: usize) -> Recipients {
        let handlers = &self.context.program.panel.handlers;
        let is_for_all = matches!(self.frames[frame].unit, Unit::Handler(index) if handlers[index].is_for_all);
        Recipients { caller: self.context.caller.audience().filter(|_| !is_for_all), ..Recipients::default() }
    }

    /// A text may be emitted first and put into a row afterwards, so all rows of the run count.
    pub(super) fn narrow_recipients(&mut self) {
        let Signals { events, commands, .. } = &mut self.finished.signals;
        let of_events = events.iter_mut().map(|event| &mut event.recipients);
        for recipients in of_events.chain(commands.iter_mut().map(|command| &mut command.recipients)) {
            recipients.readership = self.trace.readership.clone();
        }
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
