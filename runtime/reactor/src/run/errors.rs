//! Turns what went wrong in a run into an error that names the place and the way out.

use std::time::Duration;

use nexus_nxml::{Capability, CapabilityKind, Snippet, Source};
use nexus_sandbox::SandboxError;

use super::codec::{DecodeError, Request};
use super::{Run, Unit, malformed};
use crate::{CallError, Failure, Imported, Limits, Location, Program, Value, shorten};

pub const MAX_MESSAGE: usize = 4096;
/// A shorter private text would match ordinary words.
const MIN_SECRET: usize = 3;
/// The bytes that masking one message may search. It happens on the host, where it cannot be interrupted.
const MAX_MASKING_BYTES: usize = 256 << 20;
const FILE_PREFIX: &str = "panel-";

/// What stack traces call a routine.
pub fn file_name(unit: Unit) -> String {
    match unit {
        Unit::Handler(index) => format!("{FILE_PREFIX}h{index}"),
        Unit::Computed(index) => format!("{FILE_PREFIX}c{index}"),
        Unit::Migration(index) => format!("{FILE_PREFIX}m{index}"),
        Unit::RowMigration(index) => format!("{FILE_PREFIX}r{index}"),
        Unit::Binding(index) => format!("{FILE_PREFIX}b{index}"),
        Unit::View => "view".into(),
    }
}

/// What they call the statements of the script that run with the modules.
pub const HOISTED_FILE_NAME: &str = "panel-s0";

/// What they call the imported module at a position.
pub fn module_file_name(position: usize) -> String {
    format!("{FILE_PREFIX}i{position}")
}

/// Gives a failure the innermost place in the panel's code or its modules that a stack trace names.
pub fn locate(program: &Program, stack: &str, failure: &mut Failure) {
    if let Some((location, file)) = stack.lines().take(100).find_map(|frame| locate_frame(program, frame)) {
        (failure.location, failure.file) = (Some(location), file.map(Into::into));
    }
}

fn locate_frame<'p>(program: &'p Program, frame: &str) -> Option<(Location, Option<&'p str>)> {
    let (kind, place) = frame.rsplit_once(FILE_PREFIX)?.1.trim_end_matches(')').split_at_checked(1)?;
    let mut numbers = place.split(':').map(|number| number.parse::<usize>().ok());
    let (index, line, column) = (numbers.next()??, numbers.next()??, numbers.next()??);
    let located = |code: &Snippet, source: &Source| {
        let line_start: usize = code.text().split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
        let position = source.position(code.origin(line_start.saturating_add(column.saturating_sub(1))));
        Location { line: position.line, column: position.column }
    };
    let unit = match kind {
        "i" => {
            let Imported { name, module } = program.imports.modules.get(index)?;
            return Some((located(&module.code, &module.source), Some(name)));
        }
        "s" => return Some((located(&program.panel.script.hoisted_unit()?, &program.source), None)),
        "h" => Unit::Handler(index),
        "c" => Unit::Computed(index),
        "r" => Unit::RowMigration(index),
        "b" => Unit::Binding(index),
        _ => Unit::Migration(index),
    };
    Some((located(&unit.routine(program)?.unit(&program.panel.script), &program.source), None))
}

pub fn of_exception(program: &Program, text: &str, stack: &str) -> CallError {
    let failure = |message: String| {
        let mut failure = message.into();
        locate(program, stack, &mut failure);
        failure
    };
    match text {
        "RangeError: Maximum call stack size exceeded" | "InternalError: stack overflow" => {
            CallError::RecursionLimit(failure(OUT_OF_STACK.into()))
        }
        "InternalError: out of memory" => {
            CallError::MemoryLimit(failure("the code asked for more memory than there can be".into()))
        }
        _ => CallError::Execution(failure(shorten(text, MAX_MESSAGE))),
    }
}

const OUT_OF_STACK: &str = "the code recursed too deeply; use a loop, or raise `stack_bytes` under [limits]";

/// `setting` is what decides the running time.
pub fn of_sandbox(fault: SandboxError, limits: &Limits, time: Duration, setting: &str) -> CallError {
    match fault {
        SandboxError::Time => CallError::Timeout(
            format!("the code ran for over {} ms; do less, or raise `{setting}`", time.as_millis()).into(),
        ),
        SandboxError::Memory => CallError::MemoryLimit(
            format!(
                "the code needed over {} bytes of memory; use less, or raise `memory_bytes` under [limits]",
                limits.memory_bytes
            )
            .into(),
        ),
        SandboxError::TotalMemory => {
            CallError::MemoryLimit(format!("{fault}; try again, or raise `total_memory_bytes` under [limits]").into())
        }
        SandboxError::Patience => limits.too_much_waiting(),
        SandboxError::Stack => CallError::RecursionLimit(OUT_OF_STACK.into()),
        SandboxError::Engine(_) => CallError::Execution(fault.to_string().into()),
    }
}

impl Run<'_> {
    pub(super) fn explain(&self, fault: SandboxError) -> CallError {
        let setting = match self.frames[0].unit {
            Unit::Handler(_) => "timeout_ms",
            Unit::Computed(_) | Unit::Binding(_) => "computed_ms",
            Unit::Migration(_) | Unit::RowMigration(_) | Unit::View => "max_call_ms",
        };
        of_sandbox(fault, &self.context.runtime.limits, self.running_time(), setting)
    }

    /// The engine's own messages quote values, as in "cannot read property 'x' of null", so private text is masked.
    pub(super) fn thrown(&self, text: &str, stack: &str) -> CallError {
        let (program, mut text) = (self.context.program, shorten(text, MAX_MESSAGE));
        let known = self.reads.iter().chain(&self.draft.writes);
        let mut pending: Vec<&Value> =
            known.filter(|(key, _)| program.keys[**key].is_private).map(|(_, value)| value).collect();
        let (quotations, mut searched) = (text.matches('\'').count().div_ceil(2), 0);
        while let Some(value) = pending.pop() {
            searched += text.len() + if value.depth() == 0 { quotations * value.size() } else { 0 };
            if searched > MAX_MASKING_BYTES {
                return of_exception(program, "the error is not shown, as it may quote a private key", stack);
            }
            match value {
                Value::Text(secret) => text = masked(text, secret),
                Value::Number(_) => text = masked(text, &value.to_string()),
                Value::List(list) => pending.extend(list.iter()),
                Value::Object(object) => pending.extend(object.iter().map(|(_, member)| member)),
                _ => {}
            }
        }
        self.with_own_code(of_exception(program, &text, stack))
    }

    pub(super) fn denial(&self, frame: usize, capability: &Capability) -> CallError {
        let (program, frame) = (self.context.program, &self.frames[frame]);
        if let Unit::Binding(_) = frame.unit {
            let message = format!(
                "it would need the capability `{capability}`, but may only read state, and a private key only by its name"
            );
            return CallError::PermissionDenied(message.into());
        }
        let way_out = match frame.unit {
            Unit::Handler(index) if program.panel.handlers[index].declared => "add it to the handler's capabilities",
            Unit::Handler(_) if capability.kind == CapabilityKind::Extension => "declare the <Extension> in <Logic>",
            Unit::Handler(_) => "it was not inferred, so declare the handler's capabilities",
            _ => "it may only read state, and a private key only by its name",
        };
        CallError::PermissionDenied(format!("`{}` lacks the capability `{capability}`; {way_out}", frame.name).into())
    }

    /// Reads a result, a payload or arguments.
    pub(super) fn message_value(&self, request: &mut Request<'_>, what: &str) -> Result<Option<Value>, CallError> {
        let limits = &self.context.runtime.limits;
        let value = request.value(&self.handles, limits.value_bytes, limits.value_depth);
        value.map_err(|refusal| self.refuse(refusal, what, false, || limits.too_large(what)))
    }

    /// Reads the value of a key, or a computed one.
    pub(super) fn state_value(
        &self,
        request: &mut Request<'_>,
        name: &str,
        is_private: bool,
    ) -> Result<Option<Value>, CallError> {
        let limits = &self.context.runtime.limits;
        let value = request.value(&self.handles, limits.state_bytes.max(self.draft.base.size()), limits.value_depth);
        value.map_err(|refusal| self.refuse(refusal, &format!("`{name}`"), is_private, || limits.too_much_state()))
    }

    fn refuse(
        &self,
        refusal: DecodeError,
        holder: &str,
        is_private: bool,
        too_large: impl FnOnce() -> CallError,
    ) -> CallError {
        match refusal {
            DecodeError::NotJson { what, pointer } => {
                let place = if pointer.is_empty() || is_private { String::new() } else { format!(" at {pointer}") };
                let holds = if holder == "the arguments" { "hold" } else { "holds" };
                CallError::Serialization(
                    format!("{holder} {holds} {what}{place}, which is not JSON; convert it to plain data").into(),
                )
            }
            DecodeError::TooDeep => self.context.runtime.limits.too_deep(holder),
            DecodeError::TooLarge => too_large(),
            DecodeError::Malformed => malformed(),
        }
    }
}

/// Hides a secret in a message, and any part of it that stands in quotes.
fn masked(text: String, secret: &str) -> String {
    if secret.len() < MIN_SECRET {
        return text;
    }
    let is_part = |at: usize, piece: &str| {
        at % 2 == 1 && piece.len() >= MIN_SECRET && secret.contains(piece.trim_end_matches('.'))
    };
    let pieces: Vec<&str> =
        text.split('\'').enumerate().map(|(at, piece)| if is_part(at, piece) { "…" } else { piece }).collect();
    pieces.join("'").replace(secret, "…")
}
