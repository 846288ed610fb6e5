//! All that belongs to one open view and not to the panel.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value as Json;

use crate::{CallError, Caller, Limits, Program, Value, ViewCommand};

/// The props and filters that `$view` may have set at one time.
const MAX_OVERRIDES: usize = 1_000;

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

/// The order of a table.
#[derive(Clone, Debug)]
pub struct Sort {
    /// The key of the column.
    pub column: String,
    /// Whether the largest comes first.
    pub descending: bool,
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
    pub(super) sorts: HashMap<usize, Sort>,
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
            sorts: HashMap::new(),
            more_rows: HashMap::new(),
        }
    }

    /// Whether its audience is [`Audience::Page`].
    pub fn is_page(&self) -> bool {
        self.audience == Audience::Page
    }

    /// Refuses a handler that would change something, if the viewer may only look.
    pub fn check_may_run(&self, program: &Program, handler: usize) -> Result<(), CallError> {
        if self.is_read_only && !program.only_looks(handler) { Err(super::read_only()) } else { Ok(()) }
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
        match sort.filter(|sort| has_component(program, component) && sort.column.len() <= 1024) {
            Some(sort) => self.sorts.insert(component, sort),
            None => self.sorts.remove(&component),
        };
    }

    /// Forgets what was set for the components of a program that has been edited.
    pub fn forget_components(&mut self) {
        (self.overrides, self.sorts, self.more_rows) = Default::default();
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
