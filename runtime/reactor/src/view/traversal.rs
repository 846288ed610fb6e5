//! One walk over a view: the rows that it is in, and the values of the bindings there.

use std::sync::Arc;
use std::time::Instant;

use nexus_nxml::{Component, PropValue, TextPart};

use super::ViewState;
use super::binding_cache::{BindingCache, CachedValue, OpenCache};
use super::rows::{self, RowName};
use crate::run::{Context, Draft, Evaluated, Evaluator, Mode};
use crate::{CallError, Limits, Location, Program, Region, Value};

const MAX_PROBLEMS: usize = 20;
const MAX_ROWS: usize = 1_000_000;
/// Stands for what comes from a private key.
pub const HIDDEN: &str = "•••";

pub struct Traversal<'a> {
    pub program: &'a Program,
    pub limits: &'a Limits,
    pub region: &'a Region,
    pub view_state: &'a ViewState,
    /// The keys, local or not, as one object.
    pub state: Value,
    /// Outermost first.
    pub rows: Vec<Row<'a>>,
    pub problems: Vec<String>,
    pub expires: Option<Instant>,
    /// The rows so far.
    entered: usize,
    evaluator: Evaluator<'a>,
    cache: OpenCache<'a>,
}

/// The items of an `<Iterate>`, or of a `<Table>` with controls.
pub struct Loop<'a> {
    pub iterate: &'a Component,
    binding: usize,
    pub list: Value,
    pub names: Arc<[RowName]>,
}

impl Loop<'_> {
    /// Where a row of an earlier version of the list stands now, given the item that it has become.
    pub fn position_of(&self, row: &Row<'_>) -> Option<usize> {
        if !row.name.is_loose {
            return self.names.iter().position(|name| *name == row.name);
        }
        let equal = Vec::from_iter(
            self.list.items().enumerate().filter(|(_, item)| **item == row.item).map(|(index, _)| index),
        );
        equal.iter().copied().find(|index| *index == row.index || equal.len() == 1)
    }
}

#[derive(Clone)]
pub struct Row<'a> {
    pub iterate: &'a Component,
    pub binding: usize,
    pub index: usize,
    pub item: Value,
    pub name: RowName,
}

impl<'a> Traversal<'a> {
    pub fn new(context: Context<'a>, draft: Draft, view_state: &'a ViewState, cache: BindingCache) -> Self {
        let (program, locals) = (context.program, view_state.local_values(context.program));
        let keys: Vec<Value> = (0..program.keys.len()).map(|key| draft.get(program, key).clone()).collect();

        let names = program.keys.iter().chain(&program.locals).map(|key| &key.name);
        let state = names.zip(keys.iter().chain(&locals).cloned()).collect();
        let queries = view_state.queries(program, &state);
        Self {
            program,
            limits: &context.runtime.limits,
            region: program.region(context.runtime),
            view_state,
            state,
            rows: Vec::new(),
            problems: Vec::new(),
            expires: None,
            entered: 0,
            cache: OpenCache::new(cache, program, draft.base.clone(), keys, locals.clone(), queries.clone()),
            evaluator: Evaluator::new(context, draft, locals, queries),
        }
    }

    pub async fn finish(self) -> BindingCache {
        self.evaluator.finish().await;
        self.cache.close()
    }

    /// Such a binding is not even evaluated, so neither its value nor its failure can give anything away.
    pub fn is_hidden(&self, binding: usize) -> bool {
        !self.view_state.is_page() && !self.program.reads(binding).private.is_empty()
    }

    pub fn hides(&self, component: &Component, prop: &str) -> bool {
        component.prop(prop).into_iter().flat_map(PropValue::bindings).any(|binding| self.is_hidden(binding))
    }

    async fn ask(&mut self, binding: usize, mode: Mode) -> Evaluated {
        let rows: Vec<_> = self.rows.iter().map(|row| (row.binding, row.iterate.variable(), row.index)).collect();
        let mut answer = Box::pin(self.evaluator.evaluate(binding, mode, &rows)).await;
        if let Err(error) = &mut answer.result {
            let at = self.program.source.position(self.program.panel.bindings[binding].routine.code.span().start);
            error.failure_mut().location.get_or_insert(Location { line: at.line, column: at.column });
        }
        answer
    }

    /// For the arguments of a call, where an empty value would do harm.
    pub async fn exact(&mut self, binding: usize) -> Result<Value, CallError> {
        self.ask(binding, Mode::Exact).await.result
    }

    /// A binding that fails or is hidden gives `null`.
    pub async fn value(&mut self, binding: usize, mode: Mode) -> Value {
        if self.is_hidden(binding) {
            return if mode == Mode::Text { HIDDEN.into() } else { Value::Null };
        }
        let known = match self.cache.get(binding) {
            Some(known) => known.clone(),
            None => {
                let known = CachedValue::from(self.ask(binding, mode).await);
                self.cache.insert(binding, known.clone());
                known
            }
        };
        self.take(known)
    }

    fn take(&mut self, known: CachedValue) -> Value {
        self.expires = self.expires.into_iter().chain(known.expires).min();
        known.result.unwrap_or_else(|problem| {
            self.report(&problem);
            Value::Null
        })
    }

    /// Loops in loops can have more rows than anyone could wait for.
    pub fn is_spent(&self) -> bool {
        self.entered > MAX_ROWS
    }

    pub fn report(&mut self, problem: &str) {
        if self.problems.len() < MAX_PROBLEMS && self.problems.iter().all(|known| known != problem) {
            self.problems.push(problem.into());
        }
    }

    pub async fn text(&mut self, parts: &[TextPart]) -> String {
        let mut text = String::new();
        for part in parts {
            match part {
                TextPart::Literal(literal) => text += literal,
                TextPart::Hole(binding) => text += &self.value(*binding, Mode::Text).await.to_text(),
            }
            if text.len() > self.limits.value_bytes {
                return crate::shorten(&text, self.limits.value_bytes);
            }
        }
        text
    }

    /// Which branch of an `<If>` is shown: neither, if its condition fails or would tell of a private key.
    pub async fn condition(&mut self, component: &Component) -> Option<bool> {
        match component.binding("condition") {
            Some(binding) if self.is_hidden(binding) => None,
            Some(binding) => match self.value(binding, Mode::Truth).await {
                Value::Bool(holds) => Some(holds),
                _ => None,
            },
            None => Some(false),
        }
    }

    /// `None` if the list is hidden. What is not a list has no rows.
    pub async fn items(&mut self, iterate: &'a Component) -> Option<Loop<'a>> {
        let binding = iterate.binding("items").filter(|binding| !self.is_hidden(*binding))?;
        let known = match self.cache.get(binding) {
            Some(known) => known.clone(),
            None => self.evaluate_items(iterate, binding).await,
        };
        Some(Loop { iterate, binding, names: known.names.clone()?, list: self.take(known) })
    }

    async fn evaluate_items(&mut self, iterate: &Component, binding: usize) -> CachedValue {
        let answer = self.ask(binding, Mode::List).await;
        if !answer.is_exact {
            self.cache.forget_rows(binding);
        }
        let mut known = CachedValue::from(answer);
        let is_private = self
            .rows
            .iter()
            .map(|row| row.binding)
            .chain([binding])
            .any(|list| !self.program.reads(list).private.is_empty());
        known.names = Some(rows::names(known.result.iter().flat_map(Value::items), iterate.literal("key"), is_private));
        // The guest evaluates a remembered list again to get at its rows, and must find the same ones.
        let routine = &self.program.panel.bindings[binding].routine;
        if known.expires.is_none() && !routine.unit(&self.program.panel.script).text().contains("random") {
            self.cache.insert(binding, known.clone());
        }
        known
    }

    pub fn enter(&mut self, items: &Loop<'a>, index: usize, item: &Value) {
        let name = items.names[index];
        self.entered += 1;
        self.cache.enter(items.binding, name, item, index);
        self.rows.push(Row { iterate: items.iterate, binding: items.binding, index, item: item.clone(), name });
    }

    pub fn leave(&mut self) {
        if let Some(row) = self.rows.pop() {
            self.cache.leave(row.binding, row.name);
        }
    }

    /// `$scope`, as the guest makes it for bindings.
    pub fn scope(&self) -> Value {
        let variables = self.rows.iter().flat_map(|Row { iterate, index, item, .. }| {
            let name = iterate.variable();
            [("index".into(), (*index).into()), (format!("{name}Index"), (*index).into()), (name.into(), item.clone())]
        });
        variables.collect()
    }
}

impl From<Evaluated> for CachedValue {
    fn from(answer: Evaluated) -> Self {
        let result = answer.result.map_err(|error| format!("a binding failed: {error}").into());
        Self { result, expires: answer.expires, rows: answer.rows, names: None }
    }
}
