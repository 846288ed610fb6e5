//! Runs an agent's script, as the one handler of a panel that has no state and is never committed.

use std::sync::Arc;

use nexus_nxml::Severity;

use super::Panel;
use super::prepare::no_arguments;
use crate::run::{Context, Draft, Unit, run};
use crate::{CallError, Caller, Extension, Failure, Location, NoFiles, Outcome, Program, Runtime, Store};

/// All of it is on the first line, so that the script's own lines are off by exactly one.
const OPENING: &str = concat!(
    r#"<NexusPanel id="script" lang="ts"><Logic><Extension name="script.tools" alias="host"/><Tool name="run"><Handler><![CDATA["#,
    "const tools = new Proxy({}, { get: (_, name) => typeof name !== 'string' || name === 'then' || name === 'toJSON' ? undefined : async (args) => {",
    " const { value, error, code } = await $ext.host.call(name, args ?? {}).catch((failure) => {",
    " failure.message = failure.message.replace('$ext.host.call', name); throw failure; });",
    " if (error === undefined) return value;",
    " throw Object.assign(new Error(`${name}: ${error}`), { code }); } }); {\n",
);
const CLOSING: &str = "\n}]]></Handler></Tool></Logic></NexusPanel>";

/// Runs the body of an async function, in which `tools.NAME(args)` is `call(NAME, args)` of `tools`. That gives `{value}`, or
/// `{error, code}` to be thrown. The script reaches nothing else. `store` is an empty one.
pub async fn run_script(
    runtime: Arc<Runtime>,
    store: Arc<dyn Store>,
    code: &str,
    caller: &Caller,
    tools: Arc<dyn Extension>,
) -> Result<Outcome, CallError> {
    // The end tag would end the handler even in a string, where the backslash changes nothing.
    let code = code.replace("]]>", "]]]]><![CDATA[>").replace("</Handler", "<\\/Handler");
    let source = format!("{OPENING}{code}{CLOSING}");
    let checked = Program::check(source.as_bytes(), "script", false, &runtime.limits, &NoFiles);
    let Some(program) = checked.program.map(Arc::new) else {
        let fault = checked.diagnostics.into_iter().find(|diagnostic| diagnostic.severity == Severity::Error);
        let failure = fault.map(|fault| Failure {
            message: Vec::from_iter([fault.message].into_iter().chain(fault.help)).join("; "),
            location: in_script(Location { line: fault.position.line, column: fault.position.column }),
            ..Failure::default()
        });
        return Err(CallError::InvalidArgument(failure.unwrap_or_default()));
    };
    let panel = Panel::in_store(runtime.clone(), program.clone(), store, None);
    let context =
        Context { script_tools: Some(&tools), lane: &runtime.script_lane, ..panel.context(&program, caller, false) };
    match run(context, Unit::Handler(0), "run", Draft::of(Arc::default()), &no_arguments(), None).await {
        Ok(finished) => {
            let mut outcome = Outcome::default();
            (outcome.value, outcome.logs, outcome.warnings) =
                (finished.value.map(|value| value.to_json()), finished.logs, finished.warnings);
            Ok(outcome)
        }
        Err(mut error) => {
            error.failure_mut().location = error.failure().location.and_then(in_script);
            Err(error)
        }
    }
}

fn in_script(Location { line, column }: Location) -> Option<Location> {
    (line > 1).then(|| Location { line: line - 1, column })
}
