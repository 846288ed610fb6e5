//! Runs a `<Test>`, on a panel of its own in a made-up world.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::{Value as Json, json};

use super::calls::CallOrigin;
use super::prepare::no_arguments;
use super::transaction::Transaction;
use super::{Panel, runtime_caller};
use crate::program::Name;
use crate::run::{Context, Draft, Simulation, Tester, Unit, compute, run};
use crate::{CallError, CallOptions, Caller, Cause, LogLine, Program, Runtime, Store, Value, not_found};

/// Gives a panel's view as text.
pub type ViewText = dyn for<'a> Fn(&'a Panel, Caller) -> BoxFuture<'a, Result<Value, CallError>> + Sync;

struct TestHarness<'a> {
    root: &'a Panel,
    view_text: &'a ViewText,
    /// Those of the test's next calls.
    calling: Mutex<(Caller, CallOptions)>,
}

/// Runs one of a program's tests on an empty store, and gives what the test logged.
pub async fn run_test(
    runtime: Arc<Runtime>,
    program: Arc<Program>,
    test: usize,
    store: Arc<dyn Store>,
    view_text: &ViewText,
) -> Result<Vec<LogLine>, CallError> {
    let panel = Panel::on_stage(runtime, program.clone(), store, Simulation::Test(Mutex::default()));
    let (bench, caller) = (
        TestHarness { root: &panel, view_text, calling: Mutex::new((Caller::new("test"), CallOptions::default())) },
        runtime_caller(),
    );
    let (context, test) = (
        Context { tester: Some(&bench), lane: &Default::default(), ..panel.context(&program, &caller, true) },
        &program.panel.tests[test],
    );
    let finished = run(context, Unit::Handler(test.handler), &test.name, Arc::default(), &no_arguments(), None).await;
    // It would explain whatever else went wrong.
    let mount = bench.panel().0.problems.lock().mount.clone();
    mount.map_or(finished.map(|finished| finished.logs), |problem| Err(CallError::Execution(problem.into())))
}

impl Tester for TestHarness<'_> {
    fn serve<'a>(&'a self, request: &'a Json) -> BoxFuture<'a, Result<Json, String>> {
        Box::pin(async move {
            let (panel, name, given) = (&self.panel(), request[1].as_str().unwrap_or_default(), &request[2]);
            let answer = match request[0].as_str().unwrap_or_default() {
                "call" => {
                    let (caller, options) = self.calling.lock().clone();
                    Ok(panel
                        .enter(CallOrigin::Inside, name, given, &caller, &options)
                        .await
                        .map_or_else(explained, |outcome| json!(outcome)))
                }
                "get" => self.get(name).await.map(|value| value.iter().map(Value::to_json).collect()),
                "set" => self.set(name, given).await.map(|()| true.into()),
                "keys" => Ok(panel.program().keys.iter().map(|key| &*key.name).collect()),
                "view" => (self.view_text)(panel, self.caller()).await.map(|text| text.to_json()),
                verb => return self.fake(verb, &request[1], given),
            };
            answer.map_err(|error| error.to_string())
        })
    }
}

fn explained(mut error: CallError) -> Json {
    if let Some(question) = error.failure().questions.first() {
        error.failure_mut().message =
            format!("the call asks `{0}`; answer first, with $fake.answer('{0}', answer)", question.key);
    }
    json!(error)
}

impl TestHarness<'_> {
    fn caller(&self) -> Caller {
        self.calling.lock().0.clone()
    }

    /// The state that the test's next calls work on.
    fn panel(&self) -> Panel {
        match self.root.program().panel.is_per_caller {
            true => self.root.instance(self.calling.lock().0.name()),
            false => self.root.clone(),
        }
    }

    async fn get(&self, name: &str) -> Result<Option<Value>, CallError> {
        let panel = self.panel();
        let ((program, snapshot), caller) = (panel.ready().await?, self.caller());
        match program.name(name) {
            Some(Name::Key(index)) => Ok(Some(program.keys[index].value_in(&snapshot).clone())),
            Some(Name::Computed(index)) => {
                compute(panel.context(&program, &caller, true), &Draft::of(snapshot), index, &[]).await.result.clone()
            }
            _ => Ok(None),
        }
    }

    async fn set(&self, name: &str, value: &Json) -> Result<(), CallError> {
        let panel = self.panel();
        let ((program, _), caller) = (panel.ready().await?, Caller::new("test"));
        program.key(name).ok_or_else(|| not_found("state key", name, program.keys.iter().map(|key| &*key.name)))?;
        let exclusive = panel.exclusive("test", &caller).await?;
        let mut transaction =
            Transaction::new(&program, &exclusive.baseline.snapshot, Cause::Call, "test", &caller, no_arguments());
        transaction.set(name, Some(value.into()))?;
        panel.simulation(transaction.finish(), &exclusive.baseline, Some(exclusive.share))?.durable().await.map(drop)
    }

    fn fake(&self, verb: &str, first: &Json, given: &Json) -> Result<Json, String> {
        let Some(Simulation::Test(fakes)) = self.root.0.simulation.as_deref() else { return Ok(Json::Null) };
        let (mut fakes, mut calling, name) = (fakes.lock(), self.calling.lock(), first.as_str().unwrap_or_default());
        fakes.bytes += name.len() + given.to_string().len() + 64;
        if fakes.bytes > self.root.limits().state_bytes {
            return Err("the test has faked too much; split it".into());
        }
        let program = self.root.program();
        let is_method = name
            .split_once('.')
            .is_some_and(|(alias, _)| program.panel.extensions.iter().any(|extension| extension.alias == alias));
        match verb {
            "returns" | "fails" | "calls" if !is_method => {
                return Err(format!("`{name}` is not ALIAS.METHOD of a declared extension, such as http.get"));
            }
            "returns" => fakes.results.entry(name.into()).or_default().push_back(Ok(given.clone())),
            "fails" => fakes
                .results
                .entry(name.into())
                .or_default()
                .push_back(Err(given.as_str().unwrap_or("it failed").into())),
            "calls" => return Ok(fakes.calls.get(name).cloned().unwrap_or_default().into()),
            "answer" => drop(calling.1.answers.insert(name.into(), given.clone())),
            "caller" => calling.0 = Caller::new(name),
            _ => fakes.advance(first.as_f64().ok_or("$fake.advance takes milliseconds")? as u64),
        }
        Ok(Json::Null)
    }
}

impl Panel {
    /// Answers requests as if a tool's guest had made them, and commits nothing. Gives the replies, and the keys that
    /// would be written.
    pub async fn answer_forged(&self, tool: usize, requests: &[Vec<u8>]) -> (Vec<u8>, Vec<String>) {
        let (program, caller) = (self.program(), Caller::new("test"));
        let (context, handler) = (self.context(&program, &caller, false), program.panel.tools[tool].handler);
        let (replies, finished) = crate::run::fuzzing::answer_all(context, handler, Arc::default(), requests).await;
        (replies, finished.writes.keys().map(|key| program.keys[*key].name.to_string()).collect())
    }
}
