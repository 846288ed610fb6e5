//! Compiles routines and libraries at their first use. The compiler is QuickJS's own, so it runs in the sandbox.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::codec::{Message, Request};
use super::{Context, Unit, errors, required};
use crate::caches::bytecode::Bytecode;
use crate::journal::Journal;
use crate::{CallError, Caller, InstanceId, Program, Runtime, Value};

/// Routines each carry the shared functions that they use, so there can be far more bytecode than source.
const MAX_CACHED_BYTES: usize = 32 << 20;

macro_rules! libraries {
    ($($name:literal)*) => {
        &[$(($name, include_str!(concat!("../../js/library/", $name, ".js")))),*]
    };
}

const LIBRARIES: &[(&str, &str)] = libraries!(
    "blob" "body" "bytes" "clone" "crypto" "date" "events" "fetch" "files" "headers" "intl" "intl-collator" "intl-datetime"
    "intl-list" "intl-number" "intl-options" "intl-plural" "intl-relative" "intl-rounding" "modules" "multipart" "route"
    "test" "text" "timers" "url" "view" "webidl"
);

/// A checkpoint holds the libraries that its modules used.
pub fn libraries_hash() -> String {
    crate::sha256(LIBRARIES.iter().map(|(_, source)| source.as_bytes()))
}

pub fn of_unit(context: Context<'_>, unit: Unit) -> BoxFuture<'_, Result<Arc<[u8]>, CallError>> {
    let source = move || Some(unit.routine(context.program)?.unit(&context.program.panel.script).text().into());
    Box::pin(context.program.bytecode.get(context, errors::file_name(unit), source))
}

pub fn of_library<'a>(context: Context<'a>, name: &'a str) -> BoxFuture<'a, Result<Arc<[u8]>, CallError>> {
    let source = move || LIBRARIES.iter().find(|(known, _)| *known == name).map(|(_, source)| Value::from(*source));
    Box::pin(context.runtime.libraries.get(context, name.into(), source))
}

impl Bytecode {
    async fn get(
        &self,
        context: Context<'_>,
        name: String,
        source: impl FnOnce() -> Option<Value>,
    ) -> Result<Arc<[u8]>, CallError> {
        if let Some(bytecode) = self.0.lock().by_name.get(&name) {
            return Ok(bytecode.clone());
        }
        let job = Message::default().value(&[required(source())?, name.as_str().into()].into_iter().collect());
        let job = job.text("compile");
        let bytecode = Box::pin(compile(context, job)).await?;
        let mut cache = self.0.lock();
        if cache.bytes < MAX_CACHED_BYTES && cache.by_name.insert(name, bytecode.clone()).is_none() {
            cache.bytes += bytecode.len();
        }
        Ok(bytecode)
    }
}

async fn compile(context: Context<'_>, job: Message) -> Result<Arc<[u8]>, CallError> {
    let (runtime, mut compiler) = (context.runtime, Compiler { context, result: None });
    let time = runtime.limits.running_time(Some(0));
    let ended = runtime.sandbox.run(None, job.0, time, context.lane, &mut compiler).await;
    ended.map_err(|fault| errors::of_sandbox(fault, &runtime.limits, time, "max_call_ms"))?;
    required(compiler.result)?
}

struct Compiler<'a> {
    context: Context<'a>,
    result: Option<Result<Arc<[u8]>, CallError>>,
}

impl nexus_sandbox::Host for Compiler<'_> {
    async fn answer(&mut self, request: &[u8]) -> Option<Vec<u8>> {
        let mut request = Request::new(request);
        self.result = Some(match request.text()? {
            "compiled" => Ok(request.bytes()?.into()),
            _ => Err(errors::of_exception(self.context.program, request.text()?, request.text()?)),
        });
        Some(super::nothing().0)
    }
}

/// The bytecode of each JavaScript handler, computed value and migration, by its name in stack traces.
pub async fn compile_all(runtime: &Runtime, program: &Program) -> Result<Vec<(String, Arc<[u8]>)>, CallError> {
    let (lane, clock, caller) = (Default::default(), Default::default(), Caller::new("nexus"));
    let journal = Journal::new(
        InstanceId { panel: program.id().into(), instance: "".into() },
        runtime.store.clone(),
        Default::default(),
    );
    let context = Context {
        runtime,
        program,
        lane: &lane,
        journal: &journal,
        clock: &clock,
        caller: &caller,
        is_dry: true,
        watchers: None,
        options: None,
        simulation: None,
        tester: None,
        script_tools: None,
        job: None,
        request: None,
    };
    let handlers =
        (0..program.panel.handlers.len()).filter(|&handler| program.guest(handler).is_none()).map(Unit::Handler);
    let units = handlers
        .chain((0..program.panel.computed.len()).map(Unit::Computed))
        .chain((0..program.keys.len()).map(Unit::Migration))
        .chain((0..program.collections.len()).map(Unit::RowMigration));
    let mut compiled = Vec::new();
    for unit in units.filter(|unit| unit.routine(program).is_some()).collect::<Vec<_>>() {
        compiled.push((errors::file_name(unit), of_unit(context, unit).await?));
    }
    Ok(compiled)
}
