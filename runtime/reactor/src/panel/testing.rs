//! Runs a `<Test>`, on a panel of its own in a made-up world.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use nexus_nxml::DbMethod;
use parking_lot::Mutex;
use serde_json::{Value as Json, json};

use super::calls::CallOrigin;
use super::prepare::no_arguments;
use super::transaction::Transaction;
use super::{Panel, runtime_caller};
use crate::program::Name;
use crate::run::{Context, Draft, FakeVerb, Simulation, TestRequest, Tester, Unit, compute, run};
use crate::view::{Audience, ViewState};
use crate::{CallError, CallOptions, Caller, Cause, Event, LogLine, Program, Runtime, Store, Value, not_found};

/// The most calls that one `$fake.elapse` makes. A job may queue itself for ever.
const MAX_ELAPSING_CALLS: usize = 100_000;

/// What a test needs of the host.
pub trait TestHost: Sync {
    /// A panel's view as text.
    fn view_text<'a>(&'a self, panel: &'a Panel, view_state: &'a ViewState) -> BoxFuture<'a, Result<Value, CallError>>;

    /// Answers `{method, headers, base64}` at a path with `{status, headers, base64, events}`. No signature is needed.
    fn answer_route<'a>(
        &'a self,
        panel: &'a Panel,
        path: &'a str,
        request: &'a Json,
        caller: Caller,
    ) -> BoxFuture<'a, Json>;
}

struct TestHarness<'a> {
    root: &'a Panel,
    host: &'a dyn TestHost,
    /// Those of the test's next calls.
    calling: Mutex<(Caller, CallOptions)>,
}

/// Runs one of a program's tests on an empty store, and gives what the test logged.
pub async fn run_test(
    runtime: Arc<Runtime>,
    program: Arc<Program>,
    test: usize,
    store: Arc<dyn Store>,
    host: &dyn TestHost,
) -> Result<Vec<LogLine>, CallError> {
    let panel = Panel::in_store(runtime, program.clone(), store, Some(Simulation::Test(Mutex::default())));
    let (harness, caller) = (
        TestHarness { root: &panel, host, calling: Mutex::new((Caller::new("test"), CallOptions::default())) },
        runtime_caller(),
    );
    let (context, test) = (
        Context { tester: Some(&harness), lane: &Default::default(), ..panel.context(&program, &caller, true) },
        &program.panel.tests[test],
    );
    let finished =
        run(context, Unit::Handler(test.handler), &test.name, Draft::of(Arc::default()), &no_arguments(), None).await;
    // It would explain whatever else went wrong.
    let mount = harness.panel().0.problems.lock().mount.clone();
    mount.map_or(finished.map(|finished| finished.logs), |problem| Err(CallError::Execution(problem.into())))
}

impl Tester for TestHarness<'_> {
    fn serve<'a>(&'a self, request: TestRequest<'a>) -> BoxFuture<'a, Result<Json, String>> {
        Box::pin(async move {
            let panel = &self.panel();
            let answer = match request {
                TestRequest::Call { tool, arguments } => {
                    let (caller, options) = self.calling.lock().clone();
                    Ok(panel
                        .enter(CallOrigin::Inside, tool, arguments, &caller, &options)
                        .await
                        .map_or_else(explained, |outcome| json!(outcome)))
                }
                TestRequest::Get { name } => {
                    self.get(name).await.map(|value| value.iter().map(Value::to_json).collect())
                }
                TestRequest::Set { name, value } => self.set(name, value).await.map(|()| true.into()),
                TestRequest::Rows { collection, method, arguments } => {
                    Ok(self.use_rows(collection, method, arguments).await)
                }
                TestRequest::Keys => Ok(panel.program().keys.iter().map(|key| &*key.name).collect()),
                TestRequest::View { locals } => self.view(locals).await.map(|text| text.to_json()),
                TestRequest::Route { path, request } => {
                    Ok(self.host.answer_route(panel, path, request, self.caller()).await)
                }
                TestRequest::Elapse { ms } => self.elapse(ms).boxed().await.map(|events| json!(events)),
                TestRequest::Jobs => {
                    let mut jobs = Vec::new();
                    let collect = |job: Value| {
                        jobs.push(job.to_json());
                        true
                    };
                    panel.jobs(&runtime_caller(), collect).boxed().await.map(|_| jobs.into())
                }
                TestRequest::Fake { verb, name, given } => return self.fake(verb, name, given),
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

    /// Gives what the host gives a handler for the same.
    async fn use_rows(&self, name: &str, method: DbMethod, arguments: [&Json; 2]) -> Json {
        let (panel, caller) = (self.panel(), self.caller());
        match panel.use_rows(name, method, arguments, &caller).boxed().await {
            Ok(outcome) => json!({ "value": outcome.value }),
            Err(error) => json!({ "error": error.failure().message, "code": error.code() }),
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
        panel.submit(transaction.finish(), &exclusive.baseline, Some(exclusive.share))?.durable().await.map(drop)
    }

    /// As it is while a page has these values in its local keys.
    async fn view(&self, locals: &Json) -> Result<Value, CallError> {
        let (panel, mut view_state) = (self.panel(), ViewState::new(Audience::Agent, self.caller()));
        let program = panel.program();
        for (name, value) in locals.as_object().into_iter().flatten() {
            let key = program.locals.iter().find(|key| *key.name == **name);
            let key = key.ok_or_else(|| not_found("local key", name, program.locals.iter().map(|key| &*key.name)))?;
            key.check(&value.into()).map_err(|violation| CallError::State(violation.reason.into()))?;
        }
        view_state.restore_locals(&program, locals, panel.limits());
        self.host.view_text(&panel, &view_state).await
    }

    /// Moves the clock from one thing that falls due to the next, and gives their events.
    async fn elapse(&self, ms: u64) -> Result<Vec<Event>, CallError> {
        let (root, program, mut events) = (self.root, self.root.program(), Vec::new());
        // Calls read times a little ahead of the clock, and a deadline that one of them set must be reached.
        let last_read = self.panel().0.journal.clock.load(Ordering::Relaxed);
        let end = root.now().max(last_read).saturating_add(ms.min(1 << 48));
        self.panel().ready().await?;
        root.take_over_schedules(&program).await?;
        let intervals = Vec::from_iter(program.panel.timers.iter().map(|timer| timer.interval.as_millis() as u64));
        let mut beats = Vec::from_iter(intervals.iter().map(|interval| (root.now() / interval + 1) * interval));
        for _ in 0..MAX_ELAPSING_CALLS {
            let states = root.open_instances().into_iter().chain([root.clone()]);
            let jobs = states.filter_map(|state| Some((state.0.journal.durable().header.due()?, state)));
            let job = jobs.min_by_key(|(due, state)| (*due, state.0.journal.id.instance.clone()));
            let timer = beats.iter().copied().zip(0..).min();
            let next =
                job.iter().map(|(due, _)| *due).chain(timer.map(|(due, _)| due)).min().filter(|next| *next <= end);
            root.0.simulation.iter().for_each(|clock| clock.sleep(next.unwrap_or(end).saturating_sub(root.now())));
            match (job, timer) {
                _ if next.is_none() => return Ok(events),
                (Some((due, state)), _) if next == Some(due) => events.extend(state.run_first_job().await?),
                (_, Some((_, index))) => {
                    let (tool, options) =
                        (&program.panel.tools[program.panel.timers[index].tool].name, CallOptions::default());
                    events.extend(
                        root.enter(CallOrigin::Inside, tool, &Json::Null, &Caller::timer(), &options).await?.events,
                    );
                    beats[index] = (root.now() / intervals[index] + 1) * intervals[index];
                }
                _ => {}
            }
        }
        Err(CallError::ResourceLimit(
            format!("over {MAX_ELAPSING_CALLS} timers and jobs fell due; let less time pass").into(),
        ))
    }

    fn fake(&self, verb: FakeVerb, name: &str, given: &Json) -> Result<Json, String> {
        let Some(Simulation::Test(fakes)) = self.root.0.simulation.as_deref() else { return Ok(Json::Null) };
        let (mut fakes, mut calling) = (fakes.lock(), self.calling.lock());
        fakes.bytes += name.len() + given.to_string().len() + 64;
        if fakes.bytes > self.root.limits().state_bytes {
            return Err("the test has faked too much; split it".into());
        }
        let program = self.root.program();
        let is_method = name
            .split_once('.')
            .is_some_and(|(alias, _)| program.panel.extensions.iter().any(|extension| extension.alias == alias));
        match verb {
            FakeVerb::Returns | FakeVerb::Fails | FakeVerb::Calls if !is_method => {
                return Err(format!("`{name}` is not ALIAS.METHOD of a declared extension, such as http.get"));
            }
            FakeVerb::Returns => fakes.results.entry(name.into()).or_default().push_back(Ok(given.clone())),
            FakeVerb::Fails => fakes
                .results
                .entry(name.into())
                .or_default()
                .push_back(Err(given.as_str().unwrap_or("it failed").into())),
            FakeVerb::Calls => return Ok(fakes.calls.get(name).cloned().unwrap_or_default().into()),
            FakeVerb::Answer => drop(calling.1.answers.insert(name.into(), given.clone())),
            FakeVerb::Caller => {
                let roles = given.get("roles").unwrap_or(given);
                let roles = roles.as_array().map_or(std::slice::from_ref(roles), Vec::as_slice);
                let caller = Caller::new(name).with_roles(roles.iter().filter_map(Json::as_str));
                calling.0 = if name == "admin" { caller.operator() } else { caller };
            }
            FakeVerb::Advance { ms } => fakes.advance(ms),
        }
        Ok(Json::Null)
    }
}

impl Panel {
    /// A job that fails is retried as ever. One that lacks a token or a fake fails the test.
    async fn run_first_job(&self) -> Result<Vec<Event>, CallError> {
        let summary = self.0.journal.durable().header.jobs.clone();
        let queue_name = summary.due.iter().min_by_key(|(_, due)| **due).map(|(queue_name, _)| (queue_name.clone(), 1));
        let Some(job) = self.claim_jobs(&"test".into(), &queue_name.into_iter().collect()).await?.pop() else {
            return Ok(Vec::new());
        };
        match self.attempt(&job).await {
            Err(error @ CallError::PermissionDenied(_)) => Err(error),
            result => Ok(result.map(|outcome| outcome.events).unwrap_or_default()),
        }
    }

    /// Answers requests as if a tool's guest had made them, and commits nothing. Gives the replies, and the keys that
    /// would be written.
    pub async fn answer_raw_requests(&self, tool: usize, requests: &[Vec<u8>]) -> (Vec<u8>, Vec<String>) {
        let (program, caller) = (self.program(), Caller::new("test"));
        let (context, handler) = (self.context(&program, &caller, false), program.panel.tools[tool].handler);
        let (replies, finished) = crate::run::fuzzing::answer_all(context, handler, Arc::default(), requests).await;
        (replies, finished.writes.keys().map(|key| program.keys[*key].name.to_string()).collect())
    }
}
