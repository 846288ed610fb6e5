//! The memory that a panel's runs start from, where the one that all panels share will not do: with its time zone in
//! place, and with its modules compiled and evaluated. The guest's side is `js/library/modules.js`.
//!
//! A module whose top level reads the clock, draws a random number, logs or waits must do so anew in each call. So
//! the checkpoint is taken just before the first such module, and each call evaluates the rest.

use std::time::Duration;

use futures_util::FutureExt;
use nexus_nxml::ImportKind;
use nexus_sandbox::{Checkpoint, SandboxError, wire};
use serde_json::json;

use super::codec::{Message, Request};
use super::{Context, Reply, Unit, builtins, bytecode, errors, nothing, required};
use crate::caches::checkpoints::Slot;
use crate::{CallError, Program, Value};

/// The checkpoint that a unit needs, if it needs one.
pub async fn of_unit(context: Context<'_>, unit: Unit) -> Result<Option<Checkpoint>, CallError> {
    let program = context.program;
    let imports = program.imports_hash.as_deref().filter(|_| match unit.routine(program) {
        Some(routine) => routine.may_import(),
        None => program.panel.bindings.iter().any(|binding| binding.routine.may_import()),
    });
    let region = program.region(context.runtime);
    if imports.is_none() && region.is_utc() {
        return Ok(None);
    }
    let slot = program.checkpoints[usize::from(imports.is_some())].get_or_init(|| {
        let script = imports.map(|_| script(program));
        let (version, libraries) = (env!("CARGO_PKG_VERSION"), bytecode::libraries_hash());
        let key = json!([version, libraries, region.locale(), region.time_zone(), imports, script]);
        context.runtime.checkpoints.slot(key.to_string())
    });
    match slot.get() {
        None => fill(context, slot, imports.is_some()).boxed().await.map(Some),
        held => Ok(held),
    }
}

async fn fill(context: Context<'_>, slot: &Slot, has_imports: bool) -> Result<Checkpoint, CallError> {
    let _alone = slot.making.lock().await;
    if let Some(checkpoint) = slot.get() {
        return Ok(checkpoint);
    }
    let (runtime, checkpoint) = (context.runtime, make(context, &slot.key, has_imports).await?);
    // Checkpoints share a quarter of the memory, unless one alone takes more.
    runtime.checkpoints.fill(slot, checkpoint.clone(), runtime.limits.total_memory_bytes / 4);
    Ok(checkpoint)
}

/// The script's imports, each as its module and its variables, and the statements that run with them.
fn script(program: &Program) -> serde_json::Value {
    let imports = program.panel.script.imports.iter().filter(|import| import.kind != ImportKind::Types);
    let entry = |import: &nexus_nxml::Import| {
        let bindings = Vec::from_iter(import.bindings.iter().map(|binding| (&binding.local, &binding.export)));
        json!({ "module": program.imports.target(None, import).ok(), "bindings": bindings })
    };
    let hoisted = program.panel.script.hoisted_unit().map(|unit| json!([unit.text(), errors::HOISTED_FILE_NAME]));
    json!({ "entries": Vec::from_iter(imports.map(entry)), "hoisted": hoisted })
}

async fn make(context: Context<'_>, key: &str, has_imports: bool) -> Result<Checkpoint, CallError> {
    let (sandbox, limits) = (&context.runtime.sandbox, &context.runtime.limits);
    if has_imports && let Some(cached) = sandbox.cached_checkpoint(key).await {
        return Ok(cached);
    }
    let (mut preparer, most) = (Preparer { context, evaluated: 0, error: None }, limits.running_time(Some(0)));
    let linking = json!({
        "hasTimeZone": !context.program.region(context.runtime).is_utc(),
        "count": if has_imports { context.program.imports.modules.len() } else { 0 },
        "script": has_imports.then(|| script(context.program)),
    });
    let linked = preparer.run(None, "link", &Value::from(&linking), most).await;
    let linked = linked.map_err(|fault| errors::of_sandbox(fault, limits, most, "max_call_ms"))?;
    let linked = linked.ok_or_else(|| preparer.error.take().unwrap_or_else(super::malformed))?;
    if !has_imports {
        return Ok(linked);
    }

    let (mut count, mut is_repeatable) = (context.program.imports.modules.len() + 1, true);
    let checkpoint = loop {
        match preparer.run(Some(&linked), "evaluate", &count.into(), limits.running_time(None)).await {
            Ok(Some(evaluated)) => break evaluated,
            // Another process may have more time or memory.
            ended => is_repeatable &= ended.is_ok(),
        }
        count = preparer.evaluated.min(count.saturating_sub(1));
        if count == 0 {
            break linked;
        }
    };
    if is_repeatable {
        sandbox.cache_checkpoint(key, &checkpoint).await;
    }
    Ok(checkpoint)
}

/// Serves only the requests whose answers are the same in every call, and ends the run at any other.
struct Preparer<'a> {
    context: Context<'a>,
    /// How many modules have run to their ends.
    evaluated: usize,
    error: Option<CallError>,
}

impl Preparer<'_> {
    async fn run(
        &mut self,
        from: Option<&Checkpoint>,
        task: &str,
        input: &Value,
        time: Duration,
    ) -> Result<Option<Checkpoint>, SandboxError> {
        self.evaluated = 0;
        let (context, job) = (self.context, Message::default().value(input).text(task));
        context.runtime.sandbox.checkpoint(from, job.0, time, context.lane, self).await
    }

    async fn serve(&mut self, request: &mut Request<'_>) -> Reply {
        match required(request.text())? {
            "module" => self.module(required(request.index())?),
            "evaluated" => {
                self.evaluated += 1;
                Ok(nothing())
            }
            "throw" => {
                Err(errors::of_exception(self.context.program, required(request.text())?, required(request.text())?))
            }
            verb => builtins::serve(self.context, verb, request).await,
        }
    }

    /// A module's script, and for each of its imports the module behind it or a message to throw.
    fn module(&self, position: usize) -> Reply {
        let imports = &self.context.program.imports;
        let imported = required(imports.modules.get(position))?;
        let mut about = imports.describe(imported, |position| position);
        about["file"] = errors::module_file_name(position).into();
        Ok(Message::default().tag(wire::LIST).text(imported.module.code.text()).value(&(&about).into()).tag(wire::END))
    }
}

impl nexus_sandbox::Host for Preparer<'_> {
    async fn answer(&mut self, request: &[u8]) -> Option<Vec<u8>> {
        let reply = self.serve(&mut Request::new(request)).await;
        reply.map(|reply| reply.0).map_err(|error| self.error = Some(error)).ok()
    }
}
