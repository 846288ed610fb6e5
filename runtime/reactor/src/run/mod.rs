//! One run of panel code in the sandbox, and the host's side of every request that it makes.
//!
//! The other side is `js/prelude.js`. A run changes only its own [`Draft`]; committing that is the panel's job.

mod bindings;
mod builtins;
mod bytecode;
mod checkpoint;
mod client;
mod clock;
mod codec;
mod computed;
mod computed_changes;
mod db;
mod effects;
mod errors;
mod files;
pub mod fuzzing;
mod jobs;
mod route;
mod simulation;
mod state;
mod test_request;
mod tools;
mod waits;
mod wasm_handler;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use nexus_nxml::{Capability, CapabilityKind, Routine};
use nexus_sandbox::{Lane, wire};

use crate::collections::{RowDraft, RowWrites, Trace};
use crate::files::NewFile;
use crate::jobs::JobDraft;
use crate::journal::{Journal, Signals};
use crate::{
    CallError, CallOptions, Caller, Extension, Inputs, LogLine, Program, Question, RouteRequest, RouteResponse,
    Runtime, Snapshot, Value,
};
pub use bindings::{Evaluated, Evaluator, Mode};
pub use bytecode::compile_all;
use codec::{Handles, Message, Request};
pub use computed::compute;
pub use simulation::{Simulation, Tester};
pub use test_request::{FakeVerb, TestRequest};

/// What a run may use.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub runtime: &'a Runtime,
    pub program: &'a Program,
    pub lane: &'a Lane,
    /// Where its rows are.
    pub journal: &'a Journal,
    /// The latest time that a commit of this panel read.
    pub clock: &'a AtomicU64,
    pub caller: &'a Caller,
    pub is_dry: bool,
    /// Who is shown the writes so far, whenever the run waits.
    pub watchers: Option<&'a (dyn Fn(&Draft) + Sync)>,
    /// Those of the call, if the run is one.
    pub options: Option<&'a CallOptions>,
    /// `$job`, if the run is one.
    pub job: Option<&'a Value>,
    /// Present if the run is a route's.
    pub request: Option<&'a RouteRequest>,
    /// What stands in for the clock, random numbers and the extensions.
    pub simulation: Option<&'a Simulation>,
    /// Present if the run is a test's own code.
    pub tester: Option<&'a dyn Tester>,
    /// Present if the run is an agent's script. It stands in for every extension.
    pub script_tools: Option<&'a Arc<dyn Extension>>,
}

/// A routine of the program, by its index among the handlers, the computed values, the keys, the collections or the bindings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    Handler(usize),
    Computed(usize),
    Migration(usize),
    RowMigration(usize),
    Binding(usize),
    /// No routine, but whichever bindings are asked for.
    View,
}

impl Unit {
    fn routine(self, program: &Program) -> Option<&Routine> {
        match self {
            Self::Handler(index) => program.panel.handlers.get(index).map(|handler| &handler.routine),
            Self::Computed(index) => program.panel.computed.get(index).map(|computed| &computed.value),
            Self::Migration(index) => program.panel.state.get(index)?.migrate.as_ref(),
            Self::RowMigration(index) => program.panel.collections.get(index)?.migrate.as_ref(),
            Self::Binding(index) => program.panel.bindings.get(index).map(|binding| &binding.routine),
            Self::View => None,
        }
    }
}

/// The state as a run sees it.
#[derive(Clone)]
pub struct Draft {
    pub base: Arc<Snapshot>,
    /// By the index of the key.
    pub writes: BTreeMap<usize, Value>,
    pub rows: RowDraft,
    pub files: Vec<Arc<NewFile>>,
}

impl Draft {
    /// `base` is durable, or else its rows are not read.
    pub fn of(base: Arc<Snapshot>) -> Self {
        Self { base, writes: BTreeMap::new(), rows: RowDraft::default(), files: Vec::new() }
    }

    pub fn get<'a>(&'a self, program: &'a Program, key: usize) -> &'a Value {
        self.writes.get(&key).unwrap_or_else(|| program.keys[key].value_in(&self.base))
    }
}

/// All that a successful run did.
#[derive(Default)]
pub struct Finished {
    pub value: Option<Value>,
    pub writes: BTreeMap<usize, Value>,
    /// The keys among those that were assigned to, and not only held with the right to change them.
    pub assigned: BTreeSet<usize>,
    pub rows: Option<Arc<RowWrites>>,
    pub jobs: Option<Box<JobDraft>>,
    pub files: Vec<Arc<NewFile>>,
    /// From `$view.prompt`.
    pub prompts: Vec<String>,
    pub response: Option<Box<RouteResponse>>,
    pub content: Vec<serde_json::Value>,
    pub signals: Signals,
    pub logs: Vec<LogLine>,
    pub warnings: Vec<String>,
    pub inputs: Inputs,
}

/// Runs a handler or a migration. `scope` holds the loop variables around the control that called it.
pub async fn run(
    context: Context<'_>,
    unit: Unit,
    name: &str,
    draft: Draft,
    arguments: &Value,
    scope: Option<Value>,
) -> Result<Finished, CallError> {
    let mut run = Run { scope, ..Run::new(context, unit, name, draft, &[]) };
    run.execute(arguments).await?;
    run.narrow_recipients();
    Ok(Finished { writes: run.draft.writes, rows: run.draft.rows.own, files: run.draft.files, ..run.finished })
}

/// The routine that was started, or a tool that it called.
struct Frame<'a> {
    unit: Unit,
    name: &'a str,
    depth: usize,
}

/// What the host says to a request. An error fails the whole run, whatever the guest does about it.
type Reply = Result<Message, CallError>;

struct Run<'a> {
    context: Context<'a>,
    frames: Vec<Frame<'a>>,
    draft: Draft,
    handles: Handles,
    scope: Option<Value>,
    /// Present while bindings are evaluated.
    exchange: Option<Arc<bindings::Exchange>>,
    /// The computed values whose evaluation led to this run, outermost first.
    computing: &'a [usize],
    /// The keys that were read, directly or not, as they were then.
    reads: BTreeMap<usize, Value>,
    trace: Trace,
    /// The time spent on `$db`, once that has been used.
    db_time: Option<Duration>,
    /// Why a tool last refused what a route handed on to it. If that ends the call, the sender is at fault.
    refused_request: Option<String>,
    /// The computed values that the guest holds.
    computed: HashMap<usize, Option<Value>>,
    /// Every one that it was sent, with its index. The guest refers to them by position.
    sent_computed: Vec<(usize, Value)>,
    /// Whether the result depends on who asked.
    has_read_caller: bool,
    /// When the result stops holding, even if no key changes.
    expires: Option<Instant>,
    clock: clock::Clock,
    waits: waits::Waits,
    /// The size of the events and view commands so far.
    signal_bytes: usize,
    content_bytes: usize,
    /// What was last reported.
    progress: Option<f64>,
    /// The keys and fingerprints of its questions.
    asked: Vec<(String, String)>,
    unanswered: Vec<Question>,
    finished: Finished,
    verdict: Option<Result<(), CallError>>,
}

impl<'a> Run<'a> {
    fn new(context: Context<'a>, unit: Unit, name: &'a str, draft: Draft, computing: &'a [usize]) -> Self {
        let mut trace = Trace::default();
        trace.is_cached = matches!(unit, Unit::Computed(_) | Unit::View);
        Self {
            context,
            trace,
            db_time: None,
            refused_request: None,
            frames: vec![Frame { unit, name, depth: 0 }],
            draft,
            handles: Handles::default(),
            scope: None,
            exchange: None,
            computing,
            reads: BTreeMap::new(),
            computed: HashMap::new(),
            expires: None,
            sent_computed: Vec::new(),
            has_read_caller: false,
            clock: clock::Clock::default(),
            waits: waits::Waits::default(),
            signal_bytes: 0,
            content_bytes: 0,
            progress: None,
            asked: Vec::new(),
            unanswered: Vec::new(),
            finished: Finished::default(),
            verdict: None,
        }
    }

    fn running_time(&self) -> Duration {
        let limits = &self.context.runtime.limits;
        match self.frames[0].unit {
            Unit::Handler(index) => limits.running_time(self.context.program.panel.handlers[index].timeout_ms),
            Unit::Computed(_) | Unit::Binding(_) => Duration::from_millis(limits.computed_ms),
            Unit::Migration(_) | Unit::RowMigration(_) | Unit::View => limits.running_time(Some(0)),
        }
    }

    async fn execute(&mut self, arguments: &Value) -> Result<(), CallError> {
        let verdict = match self.frames[0].unit {
            Unit::Handler(handler) if self.context.program.guest(handler).is_some() => {
                self.run_guest(0, arguments).await.map(|value| self.finished.value = value)
            }
            _ => self.run_script(arguments).await,
        };
        self.warn_of_abandoned_waits();
        verdict.and_then(|()| self.demand_answers()).map_err(|mut error| {
            error.failure_mut().logs = std::mem::take(&mut self.finished.logs);
            error.failure_mut().warnings = std::mem::take(&mut self.finished.warnings);
            error
        })
    }

    async fn run_script(&mut self, arguments: &Value) -> Result<(), CallError> {
        let (context, unit) = (self.context, self.frames[0].unit);
        let job = Message::default().value(arguments);
        let job = match unit.routine(context.program) {
            Some(_) => {
                let flags = [matches!(unit, Unit::Handler(_)), context.tester.is_some()];
                let job = job.bytes(&bytecode::of_unit(context, unit).await?);
                flags.into_iter().fold(job, |job, flag| job.value(&flag.into()))
            }
            None => job.text("view"),
        };
        let from = checkpoint::of_unit(context, unit).await?;
        let ended = context.runtime.sandbox.run(from.as_ref(), job.0, self.running_time(), context.lane, self).await;
        match (self.verdict.take(), ended) {
            (Some(verdict), _) => verdict,
            (None, Err(fault)) => Err(self.explain(fault)),
            (None, Ok(())) => Err(CallError::Execution("the code threw something that cannot be shown".into())),
        }
    }

    async fn serve(&mut self, request: &mut Request<'_>) -> Reply {
        match required(request.text())? {
            "read" => self.read(request),
            "page" => self.page(request),
            "member" => self.member(request),
            "write" => self.write(request),
            "keys" => self.keys(request),
            "save" => self.save(request),
            "commit" => self.commit(request),
            "compute" => self.compute(request).await,
            "changed-computed" => self.changed_computed(request),
            "db" => self.db(request).boxed().await,
            "files" => self.use_files(request).boxed().await,
            "run-job" => self.run_job(request),
            "cancel-job" => self.cancel_job(request).boxed().await,
            "job" => Ok(Message::default().value(self.context.job.unwrap_or(&Value::Null))),
            "request" => Ok(self.request_head()),
            "request-body" => Ok(Message::default().bytes(self.request_body())),
            "respond" => self.respond(request),
            "emit" => self.emit(request),
            "view" => self.view(request),
            "has-component" => self.has_component(request),
            "log" => self.log(request),
            "reply" => self.add_block(request),
            "progress" => self.progress(request),
            "ask-client" => self.ask_client(request),
            "can-ask" => self.can_ask(request),
            "test" => Box::pin(self.serve_test(request)).await,
            "enter" => Box::pin(self.enter(request)).await,
            "run-guest" => self.run_callee(request).await,
            "copy" => {
                self.clock.wants_new_time = true;
                self.copy(request)
            }
            "sleep" => self.sleep(request),
            "extension" => self.extension(request),
            "extensions" => Ok(self.extensions()),
            "wait" => Box::pin(self.wait(request.number())).await,
            "scope" => Ok(self.scope()),
            "question" => Box::pin(self.question()).await,
            "binding" => Box::pin(self.binding(request)).await,
            "answer" => self.take_answer(request),
            "no-answer" => self.take_exception(request),
            "caller" => Ok(self.caller()),
            "has-role" => self.has_role(request),
            "extension-names" => Ok(self.extension_names()),
            "is-binary" => Ok(self.is_binary()),
            "clock" => Ok(self.clock().await),
            "seed" => Ok(Message::default().bytes(&self.seed()?)),
            "return" => self.finish(request),
            "fail" => Err(CallError::Rejected(crate::shorten(required(request.text())?, errors::MAX_MESSAGE).into())),
            "throw" => {
                self.verdict = Some(Err(self.thrown(required(request.text())?, required(request.text())?)));
                Ok(nothing())
            }
            verb => builtins::serve(self.context, verb, request).boxed().await,
        }
    }

    fn finish(&mut self, request: &mut Request<'_>) -> Reply {
        self.finished.value = match self.frames[0].unit {
            Unit::Handler(_) => self.message_value(request, "the result")?,
            _ => self.state_value(request, self.frames[0].name, false)?,
        };
        self.verdict = Some(Ok(()));
        Ok(nothing())
    }

    /// Gives the answer in a list, or a text to throw.
    async fn serve_test(&mut self, request: &mut Request<'_>) -> Reply {
        let asked = self.message_value(request, "the test's value")?.unwrap_or_default().to_json();
        let tester = required(self.context.tester)?;
        let answer = match TestRequest::parse(&asked) {
            Ok(request) => tester.serve(request).await,
            Err(error) => Err(error.to_string()),
        };
        Ok(Message::default()
            .value(&Value::from(&answer.map_or_else(serde_json::Value::from, |answer| vec![answer].into()))))
    }

    /// Whether the run is that of a `<Resource binary>`.
    fn is_binary(&self) -> Message {
        let panel = &self.context.program.panel;
        let mut binary = panel.resources.iter().filter(|resource| resource.is_binary);
        let is_binary = binary.any(|resource| Unit::Handler(panel.tools[resource.tool].handler) == self.frames[0].unit);
        Message::default().value(&is_binary.into())
    }

    fn caller(&mut self) -> Message {
        self.has_read_caller = true;
        let caller = self.context.caller;
        let members = [("name", caller.name().into()), ("roles", caller.roles().map(Value::from).collect())];
        Message::default().value(&Value::from_iter(members))
    }

    fn has_role(&mut self, request: &mut Request<'_>) -> Reply {
        self.has_read_caller = true;
        Ok(Message::default().value(&self.context.caller.has_any_role(&[required(request.text())?]).into()))
    }

    fn scope(&mut self) -> Message {
        let Some(scope) = &self.scope else { return Message::default().tag(wire::OBJECT).tag(wire::END) };
        self.finished.inputs.scope =
            Some(scope.clone()).filter(|scope| scope.size() <= self.context.runtime.limits.value_bytes);
        Message::default().value(scope)
    }

    fn frame(&self, request: &mut Request<'_>) -> Result<usize, CallError> {
        required(request.index().filter(|frame| *frame < self.frames.len()))
    }

    fn allows(&self, frame: usize, kind: CapabilityKind, name: &str) -> bool {
        self.frames[frame]
            .unit
            .routine(self.context.program)
            .is_some_and(|routine| routine.capabilities.allow(kind, name))
    }

    /// The one place where a token is demanded. A frame's tokens are among those of the frame that called it.
    fn demand(&self, frame: usize, kind: CapabilityKind, name: &str) -> Result<(), CallError> {
        if self.allows(frame, kind, name) {
            Ok(())
        } else {
            Err(self.denial(frame, &Capability::new(kind, &crate::shorten(name, 200))))
        }
    }

    fn warn(&mut self, warning: String) {
        if !self.finished.warnings.contains(&warning) {
            self.finished.warnings.push(warning);
        }
    }
}

impl nexus_sandbox::Host for Run<'_> {
    async fn answer(&mut self, request: &[u8]) -> Option<Vec<u8>> {
        let mut request = Request::new(request);
        // After a verdict, the only thing worth hearing is where the guest was when it was stopped.
        if let Some(verdict) = &mut self.verdict {
            if let (Err(error), Some(stack)) = (verdict, request.text()) {
                errors::locate(self.context.program, stack, error.failure_mut());
            }
            return None;
        }
        Some(match self.serve(&mut request).await {
            Ok(reply) => reply.0,
            Err(error) => {
                self.verdict = Some(Err(error));
                vec![wire::STOP]
            }
        })
    }
}

fn nothing() -> Message {
    Message::default().tag(wire::UNDEFINED)
}

/// Demands a part of a request that the prelude always sends.
fn required<T>(part: Option<T>) -> Result<T, CallError> {
    part.ok_or_else(malformed)
}

fn malformed() -> CallError {
    CallError::Execution("the JavaScript engine made a malformed request; did the code replace a built-in?".into())
}
