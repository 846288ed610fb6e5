//! Evaluates a view's bindings. One instance of the engine answers all the questions of a rendering, and is replaced
//! if a binding brings it down. The guest's side is `js/library/view.js`.

use std::collections::HashMap;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use nexus_sandbox::{SandboxError, wire};
use parking_lot::Mutex;

use super::codec::{Message, Request};
use super::computed::FLEETING;
use super::{
    Context, Draft, Frame, Reply, Run, Unit, bytecode, checkpoint, compute, errors, malformed, nothing, required,
};
use crate::collections::RowReads;
use crate::view::Queries;
use crate::{CallError, Value};

/// How many times the size of the largest state all answers together may have.
const MAX_STATES: usize = 4;

/// What is wanted of a binding's value.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Truth,
    Text,
    /// What `JSON.stringify` leaves of it.
    Value,
    /// The same, and its items are about to be the rows of a loop.
    List,
    /// The value, which must be JSON.
    Exact,
}

pub struct Evaluated {
    pub result: Result<Value, CallError>,
    /// False if the value lost something in becoming JSON.
    pub is_exact: bool,
    /// When it stops holding, even if no key changes.
    pub expires: Option<Instant>,
    pub rows: RowReads,
}

impl From<CallError> for Evaluated {
    fn from(error: CallError) -> Self {
        Self { result: Err(error), is_exact: true, expires: None, rows: RowReads::default() }
    }
}

/// Where an [`Evaluator`] and its run leave things for each other. One task drives both, so nobody needs waking.
pub struct Exchange {
    pub locals: Vec<Value>,
    /// By binding, the `$args` of those that read a page of a table.
    queries: Queries,
    slots: Mutex<Slots>,
}

#[derive(Default)]
struct Slots {
    question: Option<Message>,
    /// The bindings that the question needs. The guest is given no other, so it never holds what a reader may not see.
    bindings: Vec<usize>,
    is_lenient: bool,
    was_refused: bool,
    answer: Option<Evaluated>,
    /// Whether the guest waits for a question. Anywhere else it may hold its lane, and must not be left alone.
    is_idle: bool,
    answered_bytes: usize,
}

pub struct Evaluator<'a> {
    context: Context<'a>,
    state: Draft,
    exchange: Arc<Exchange>,
    guest: Option<BoxFuture<'a, Result<(), CallError>>>,
    /// The running time that each binding has left for its other rows, or how it brought the guest down.
    budgets: HashMap<usize, Result<Duration, CallError>>,
    spent: Duration,
}

impl<'a> Evaluator<'a> {
    pub fn new(context: Context<'a>, state: Draft, locals: Vec<Value>, queries: Queries) -> Self {
        let exchange = Arc::new(Exchange { locals, queries, slots: Mutex::default() });
        Self { context, state, exchange, guest: None, budgets: HashMap::new(), spent: Duration::ZERO }
    }

    /// `rows` are those around the binding, outermost first: the binding of the list, its variable, and the index.
    pub async fn evaluate(&mut self, binding: usize, mode: Mode, rows: &[(usize, &str, usize)]) -> Evaluated {
        let budget = match self.budgets.get(&binding) {
            Some(known) => known.clone(),
            None => self.prepare(binding).await,
        };
        let answered = match budget {
            Ok(budget) => {
                self.put(binding, mode, rows);
                self.await_answer(budget).await
            }
            Err(error) => Err(error),
        };
        self.budgets.insert(binding, answered.as_ref().map(|(_, left)| *left).map_err(CallError::clone));
        answered.map_or_else(|error| self.failed(binding, error), |(answer, _)| answer)
    }

    /// What it had read went down with the guest, so any row may be the cause.
    fn failed(&self, binding: usize, error: CallError) -> Evaluated {
        let (may_pass, mut rows) = (matches!(error, CallError::Store(_) | CallError::Busy(_)), RowReads::default());
        self.context
            .program
            .reads(binding)
            .collections
            .iter()
            .for_each(|name| rows.note(&self.state.base, name, None, None));
        Evaluated { rows, expires: may_pass.then(|| Instant::now() + FLEETING), ..error.into() }
    }

    /// Compiling and computed values have limits of their own, so they come before the binding's time starts.
    async fn prepare(&mut self, binding: usize) -> Result<Duration, CallError> {
        let (context, limits) = (self.context, &self.context.runtime.limits);
        let most = limits.running_time(Some(0));
        if self.spent > most {
            return Err(errors::of_sandbox(SandboxError::Time, limits, most, "max_call_ms"));
        }
        checkpoint::of_unit(context, Unit::View).await?;
        bytecode::of_library(context, "view").await?;
        bytecode::of_unit(context, Unit::Binding(binding)).await?;
        let start = Instant::now();
        for index in &context.program.reads(binding).computed {
            compute(context, &self.state, *index, &[]).await;
        }
        self.spent += start.elapsed();
        Ok(Duration::from_millis(limits.computed_ms))
    }

    fn put(&self, binding: usize, mode: Mode, rows: &[(usize, &str, usize)]) {
        let word = match mode {
            Mode::Truth => "truth",
            Mode::Text => "text",
            Mode::List => "list",
            Mode::Value | Mode::Exact => "value",
        };
        let question = Message::default().tag(wire::LIST).value(&binding.into()).text(word).tag(wire::LIST);
        let question = rows.iter().fold(question, |question, &(list, variable, index)| {
            question.tag(wire::LIST).value(&list.into()).text(variable).value(&index.into()).tag(wire::END)
        });
        let mut slots = self.exchange.slots.lock();
        slots.question = Some(question.tag(wire::END).tag(wire::END));
        slots.bindings = rows.iter().map(|(list, ..)| *list).chain([binding]).collect();
        (slots.is_lenient, slots.was_refused) = (mode != Mode::Exact, false);
    }

    /// Gives the answer and the time that is left. After an error the guest is gone.
    async fn await_answer(&mut self, budget: Duration) -> Result<(Evaluated, Duration), CallError> {
        let mut guest = self.guest.take().unwrap_or_else(|| self.start());
        let (limits, slots, mut spent) = (&self.context.runtime.limits, &self.exchange.slots, Duration::ZERO);
        let answered = poll_fn(|context| {
            let start = Instant::now();
            let progress = guest.as_mut().poll(context);
            spent += start.elapsed();
            let mut slots = slots.lock();
            Poll::Ready(match (progress, if slots.is_idle { slots.answer.take() } else { None }) {
                (Poll::Ready(ended), _) => Err(ended.err().unwrap_or_else(malformed)),
                (Poll::Pending, _) if spent > budget => Err(errors::of_sandbox(
                    SandboxError::Time,
                    limits,
                    Duration::from_millis(limits.computed_ms),
                    "computed_ms",
                )),
                (Poll::Pending, Some(answer)) => Ok(answer),
                (Poll::Pending, None) => return Poll::Pending,
            })
        })
        .await;
        self.spent += spent;
        self.guest = answered.is_ok().then_some(guest);
        Ok((answered?, budget - spent))
    }

    fn start(&self) -> BoxFuture<'a, Result<(), CallError>> {
        let mut run = Run::new(self.context, Unit::View, "the view", self.state.clone(), &[]);
        run.exchange = Some(self.exchange.clone());
        Box::pin(async move { run.execute(&Value::Null).await })
    }

    /// Lets the guest end by itself, so that its instance can be used again.
    pub async fn finish(mut self) {
        if self.guest.is_some() {
            self.exchange.slots.lock().question = Some(nothing());
            drop(self.await_answer(Duration::from_millis(self.context.runtime.limits.computed_ms)).await);
        }
    }
}

impl Run<'_> {
    pub(super) async fn question(&mut self) -> Reply {
        let exchange = required(self.exchange.as_ref())?;
        let question = poll_fn(|_| {
            let mut slots = exchange.slots.lock();
            slots.is_idle = slots.question.is_none();
            slots.question.take().map_or(Poll::Pending, Poll::Ready)
        });
        Ok(question.await)
    }

    /// Gives a binding a frame, and so its tokens.
    pub(super) async fn binding(&mut self, request: &mut Request<'_>) -> Reply {
        let (exchange, binding) = (required(self.exchange.as_ref())?, required(request.index())?);
        if !exchange.slots.lock().bindings.contains(&binding) {
            return Err(malformed());
        }
        let bytecode = bytecode::of_unit(self.context, Unit::Binding(binding)).await?;
        let (id, may_write) = (self.frames.len(), self.context.program.panel.bindings[binding].may_write);
        self.frames.push(Frame { unit: Unit::Binding(binding), name: "a binding", depth: 0 });
        let reply = Message::default().tag(wire::OBJECT).text("id").value(&id.into()).text("bytecode").bytes(&bytecode);
        let reply = reply.text("args").value(exchange.queries.get(&binding).unwrap_or(&Value::Null));
        Ok(reply.text("mayWrite").value(&Value::Bool(may_write)).tag(wire::END))
    }

    /// Replies `true` if the guest is to make the value plain and send it again.
    pub(super) fn take_answer(&mut self, request: &mut Request<'_>) -> Reply {
        let (exchange, is_free) = (required(self.exchange.clone())?, request.is_handle());
        let result = self.state_value(request, "the value", false).map(Option::unwrap_or_default);
        let mut slots = exchange.slots.lock();
        if matches!(result, Err(CallError::Serialization(_))) && slots.is_lenient && !slots.was_refused {
            slots.was_refused = true;
            return Ok(Message::default().tag(wire::TRUE));
        }
        slots.answered_bytes += result.as_ref().ok().filter(|_| !is_free).map_or(0, Value::size);
        if slots.answered_bytes / MAX_STATES > self.context.runtime.limits.state_bytes {
            return Err(CallError::ResourceLimit("the view's bindings give too much data; show less".into()));
        }
        let (expires, rows) = (self.expires.take(), std::mem::take(&mut self.trace.reads));
        slots.answer = Some(Evaluated { result, is_exact: !slots.was_refused, expires, rows });
        Ok(nothing())
    }

    pub(super) fn take_exception(&mut self, request: &mut Request<'_>) -> Reply {
        let error = self.thrown(required(request.text())?, required(request.text())?);
        required(self.exchange.as_ref())?.slots.lock().answer = Some(Evaluated {
            expires: self.expires.take(),
            rows: std::mem::take(&mut self.trace.reads),
            ..error.into()
        });
        Ok(nothing())
    }
}
