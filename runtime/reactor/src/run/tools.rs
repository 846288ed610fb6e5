//! The requests behind `$tools`. The callee runs in the caller's instance, on its draft and within its limits.

use nexus_nxml::CapabilityKind;
use nexus_sandbox::wire;

use super::codec::{Message, Request};
use super::{Frame, Reply, Run, Unit, bytecode, db, nothing, required};
use crate::{CallError, Value, not_found};

const MAX_DEPTH: usize = 50;
/// A loop can pass a new unknown argument each time.
const MAX_WARNINGS: usize = 20;

impl Run<'_> {
    /// Gives what the guest needs to run a tool in a new frame, or a text for it to throw.
    pub(super) async fn enter(&mut self, request: &mut Request<'_>) -> Reply {
        let (program, caller, name) = (self.context.program, self.frame(request)?, required(request.text())?);
        let throw = |error: CallError| Ok(Message::default().text(&error.to_string()));
        let Some(index) = program.tool(name) else {
            return throw(not_found("tool", name, program.panel.tools.iter().map(|tool| tool.name.as_str())));
        };
        let tool = &program.panel.tools[index];
        program.check_roles(tool, self.context.caller)?;
        let capabilities = program.capabilities(tool.handler);
        capabilities.iter().try_for_each(|capability| self.demand(caller, capability.kind, &capability.name))?;
        let depth = self.frames[caller].depth + 1;
        if depth > MAX_DEPTH {
            return Err(CallError::RecursionLimit(
                format!("tools called each other over {MAX_DEPTH} deep; use a loop").into(),
            ));
        }

        let given = self.message_value(request, "the arguments")?.unwrap_or_default().to_json();
        let bound = match program.signatures[index].bind(&given, &self.context.runtime.limits) {
            Ok((arguments, warnings)) => {
                for warning in warnings {
                    if self.finished.warnings.len() < MAX_WARNINGS {
                        self.warn(format!("in `$tools.{name}`, {warning}"));
                    }
                }
                self.draft.take_arguments(self.context, index, arguments).await
            }
            Err(error) => Err(error),
        };
        let arguments = match bound {
            Ok(arguments) => arguments,
            Err(error) => {
                let message = format!("$tools.{name}: {error}");
                if self.context.request.is_some() && depth == 1 && matches!(error, CallError::InvalidArgument(_)) {
                    self.refused_request = Some(message.clone());
                }
                return throw(CallError::Execution(message.into()));
            }
        };
        let unit = Unit::Handler(tool.handler);
        self.frames.push(Frame { unit, name: &tool.name, depth });
        self.clock.wants_new_time = true;
        let reply = Message::default()
            .tag(wire::OBJECT)
            .text("id")
            .value(&(self.frames.len() - 1).into())
            .text("args")
            .value(&arguments);
        if program.guest(tool.handler).is_some() {
            return Ok(reply.tag(wire::END));
        }
        let bytecode = bytecode::of_unit(self.context, unit).await?;

        // The keys that the callee could change in place without leave, and that the commit would not catch.
        let read_only = program.keys.iter().filter(|key| {
            let may = |kind| capabilities.allow(kind, &key.name);
            key.r#type.has_parts()
                && may(CapabilityKind::Read)
                && !may(CapabilityKind::Write)
                && self.allows(0, CapabilityKind::Write, &key.name)
        });
        let read_only = read_only.map(|key| Value::Text(key.name.clone())).collect();
        Ok(reply.text("bytecode").bytes(&bytecode).text("readOnly").value(&read_only).tag(wire::END))
    }

    /// Runs a frame whose tool is not JavaScript. Gives the keys that it changed, and its value or an error to throw.
    pub(super) async fn run_callee(&mut self, request: &mut Request<'_>) -> Reply {
        let (program, frame) = (self.context.program, self.frame(request)?);
        let limits = &self.context.runtime.limits;
        let arguments =
            required(request.value(&self.handles, limits.value_bytes, limits.value_depth + 1).ok().flatten())?;
        let before = self.draft.clone();
        let ending = match self.run_guest(frame, &arguments).await {
            Ok(value) => value.map(|value| ("value", value)),
            Err(error @ (CallError::Execution(_) | CallError::InvalidArgument(_))) => {
                Some(("error", error.to_string().as_str().into()))
            }
            Err(error) if db::is_catchable(&error) && self.db_time.is_some() => {
                let thrown = [("error", error.failure().message.as_str().into()), ("code", error.code().into())];
                Some(("thrown", Value::from_iter(thrown)))
            }
            Err(fatal) => return Err(fatal),
        };
        let changed = self.draft.writes.iter().filter(|(key, value)| before.get(program, **key) != *value);
        let changed = changed.map(|(key, _)| Value::Text(program.keys[*key].name.clone())).collect();
        Ok(Message::default().value(&[("changed", changed)].into_iter().chain(ending).collect()))
    }

    /// A tool's result is data, as it would be for any other caller, and no way into the state.
    pub(super) fn copy(&self, request: &mut Request<'_>) -> Reply {
        Ok(self.message_value(request, "the result")?.map_or_else(nothing, |value| Message::default().value(&value)))
    }
}
