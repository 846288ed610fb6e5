//! All that belongs to one open view and not to the panel.

use std::collections::{BTreeMap, HashMap};

use nexus_nxml::Component;
use serde_json::Value as Json;

use super::Rendering;
use super::table_state::{Queries, ShownPage, Sort, TableState, list_of, page_size};
use crate::{CallError, Caller, Limits, Program, Value, ViewCommand};

/// The props and filters that `$view` may have set at one time.
const MAX_OVERRIDES: usize = 1_000;
/// Of the text that a table is searched for, and of the key of a column.
const MAX_TEXT: usize = 1_024;
const MAX_PAGES: usize = 10_000;

/// Who reads a view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    /// A person at the panel's own page, and the only one to be shown private keys.
    Page,
    /// A person inside an MCP host.
    App,
    /// An agent, who is also told the tool or the pointer behind each control.
    Agent,
}

/// A new value for a local key.
pub struct LocalChange {
    pub(crate) name: String,
    pub(crate) value: Value,
    /// The change is dropped unless the key still holds this, so that a reset never takes what was typed since.
    pub(crate) expected: Option<Value>,
}

/// One open view's local keys, what `$view` has set in it, and how its lists are sorted and cut.
#[derive(Clone, Debug)]
pub struct ViewState {
    pub(super) audience: Audience,
    /// Who is looking.
    pub viewer: Caller,
    /// Whether they may only look: search, filter, and call what changes nothing.
    pub is_read_only: bool,
    locals: BTreeMap<String, Value>,
    /// By the component's id, and then by the prop. A filter is kept as the prop `$filter`.
    overrides: BTreeMap<String, BTreeMap<String, Value>>,
    /// By component.
    tables: HashMap<usize, TableState>,
    /// How often more rows were asked for, by component.
    more_rows: HashMap<usize, usize>,
}

impl ViewState {
    /// A view that has just been opened.
    pub fn new(audience: Audience, viewer: Caller) -> Self {
        Self {
            audience,
            viewer,
            is_read_only: false,
            locals: BTreeMap::new(),
            overrides: BTreeMap::new(),
            tables: HashMap::new(),
            more_rows: HashMap::new(),
        }
    }

    /// Whether its audience is [`Audience::Page`].
    pub fn is_page(&self) -> bool {
        self.audience == Audience::Page
    }

    /// Refuses a handler that would change something, if the viewer may only look.
    pub fn check_may_run(&self, program: &Program, handler: usize) -> Result<(), CallError> {
        if self.is_read_only && !program.has_no_effects(handler) { Err(super::read_only()) } else { Ok(()) }
    }

    /// The local keys that were set.
    pub fn locals(&self) -> &BTreeMap<String, Value> {
        &self.locals
    }

    /// Takes over the local keys of a view that was open before, as far as the program still has them.
    pub fn restore_locals(&mut self, program: &Program, locals: &Json, limits: &Limits) {
        let given =
            program.locals.iter().filter_map(|key| Some((key.name.to_string(), Value::from(locals.get(&*key.name)?))));
        self.locals = given
            .filter(|(_, value)| value.depth() <= limits.value_depth && value.size() <= limits.value_bytes)
            .collect();
    }

    /// Takes over what a control did. Gives whether anything changed.
    pub fn change_locals(&mut self, changes: Vec<LocalChange>) -> bool {
        let before = self.locals.clone();
        for LocalChange { name, value, expected } in changes {
            if expected.is_none_or(|expected| self.locals.get(&name) == Some(&expected)) {
                self.locals.insert(name, value);
            }
        }
        before != self.locals
    }

    /// One for each of the program's local keys. A value that does not fit, as after an edit, gives way to the default.
    pub(crate) fn local_values(&self, program: &Program) -> Vec<Value> {
        let set = |key: &crate::program::Key| self.locals.get(&*key.name).filter(|value| key.check(value).is_ok());
        program.locals.iter().map(|key| set(key).unwrap_or(&key.default).clone()).collect()
    }

    /// Carries out a `setProp` or a `setFilter`. Gives `false` for a command that only a browser can carry out.
    pub fn obey(&mut self, program: &Program, command: &ViewCommand, limits: &Limits) -> bool {
        let is_input = || {
            let mut components = program.panel.view.walk();
            components.any(|input| input.name == "Input" && input.literal("id") == Some(&command.component))
        };
        let (prop, value) = match (command.command.as_str(), command.arguments[0].as_str()) {
            // Kept here, it would undo all that is typed afterwards.
            ("setProp", Some("value")) if is_input() => return false,
            ("setProp", Some(prop)) => (prop, Value::from(&command.arguments[1])),
            ("setFilter", _) => ("$filter", Value::from(&command.arguments[0])),
            _ => return false,
        };
        let props = self.overrides.entry(command.component.clone()).or_default();
        props.insert(prop.into(), value);
        let sizes = self
            .overrides
            .iter()
            .flat_map(|(id, props)| props.iter().map(|(prop, value)| id.len() + prop.len() + value.size()));
        if sizes.clone().count() > MAX_OVERRIDES || sizes.sum::<usize>() > limits.value_bytes {
            self.overrides
                .retain(|id, props| *id != command.component || (props.remove(prop).is_some() && !props.is_empty()));
        }
        true
    }

    pub(super) fn overrides(&self, id: &str) -> Option<&BTreeMap<String, Value>> {
        self.overrides.get(id)
    }

    /// Shows the next rows of a loop or a table.
    pub fn show_more(&mut self, program: &Program, component: usize) {
        if has_component(program, component) {
            *self.more_rows.entry(component).or_default() += 1;
        }
    }

    /// Sorts a table, or gives it the order of its data.
    pub fn sort(&mut self, program: &Program, component: usize, sort: Option<Sort>) {
        self.change_table(program, component, |table| {
            (table.sort, table.cursors) = (sort.filter(|sort| sort.column.len() <= MAX_TEXT), Vec::new());
        });
    }

    /// Shows only the rows of a table that match a text, or with an empty one all.
    pub fn search(&mut self, program: &Program, component: usize, text: &str) {
        self.change_table(program, component, |table| {
            (table.search, table.cursors) = (text.trim().chars().take(MAX_TEXT).collect(), Vec::new());
        });
    }

    /// Turns a table from the page that a rendering shows to the next, or back.
    pub fn turn_page(&mut self, shown: &Rendering, component: usize, is_forward: bool) {
        let Some(ShownPage { state, end }) = shown.pages.get(&component) else { return };
        let table = self.tables.entry(component).or_default();
        if (&table.sort, &table.search) == (&state.sort, &state.search) {
            table.clone_from(state);
            match is_forward {
                true => table.cursors.extend(end.clone().filter(|_| state.cursors.len() < MAX_PAGES)),
                false => drop(table.cursors.pop()),
            }
        }
    }

    fn change_table(&mut self, program: &Program, component: usize, change: impl FnOnce(&mut TableState)) {
        if has_component(program, component) {
            change(self.tables.entry(component).or_default());
        }
    }

    /// `keys` has all of them, local or not. A list that is itself in a key keeps its page when that changes.
    pub(super) fn table(&self, program: &Program, component: &Component, keys: &Value) -> TableState {
        let basis = list_of(component).into_iter().map(|binding| program.reads(binding)).flat_map(|reads| {
            let shared =
                reads.keys.iter().filter(|_| component.prop("collection").is_some()).map(|key| &program.keys[*key]);
            shared.chain(reads.locals.iter().map(|key| &program.locals[*key]))
        });
        let basis = Vec::from_iter(basis.filter_map(|key| keys.child(&key.name)).cloned());
        let table = self.tables.get(&component.number).cloned().unwrap_or_default();
        if table.basis == basis { table } else { TableState { cursors: Vec::new(), basis, ..table } }
    }

    pub(super) fn queries(&self, program: &Program, keys: &Value) -> Queries {
        if program.collections.is_empty() {
            return Queries::new();
        }
        let query =
            |table: &Component| Some((list_of(table)?, self.table(program, table, keys).query(page_size(table)?)));
        program.panel.view.walk().filter(|component| component.prop("collection").is_some()).filter_map(query).collect()
    }

    /// Gives the local key that is named like a tool with `show` the result of that tool, if it fits.
    pub fn show_result(&mut self, program: &Program, tool: &str, value: &Json, limits: &Limits) {
        let tool = program.tool(tool).map(|tool| &program.panel.tools[tool]).filter(|tool| tool.shows);
        let key = tool.and_then(|tool| program.locals.iter().find(|key| *key.name == tool.name));
        let fits = |value: &Value| value.depth() <= limits.value_depth && value.size() <= limits.value_bytes;
        self.locals.extend(key.map(|key| key.name.to_string()).zip(Some(Value::from(value)).filter(fits)));
    }

    /// The same view as an agent would read it.
    #[must_use]
    pub fn for_agent(&self) -> Self {
        Self { audience: Audience::Agent, more_rows: HashMap::new(), ..self.clone() }
    }

    /// Forgets what was set for the components of a program that has been edited.
    pub fn forget_components(&mut self) {
        (self.overrides, self.tables, self.more_rows) = Default::default();
    }

    /// How many rows of one list are shown.
    pub(super) fn window(&self, component: usize) -> usize {
        let step: usize = if self.audience == Audience::Agent { 50 } else { 1_000 };
        step.saturating_mul(self.more_rows.get(&component).unwrap_or(&0) + 1)
    }
}

fn has_component(program: &Program, number: usize) -> bool {
    program.panel.view.walk().any(|component| component.number == number)
}
