//! Typing into a control that has a `bind`, by a person or by an agent. No handler runs, but it is a transaction.

use std::sync::Arc;

use nexus_nxml::{PropValue, Root};
use serde_json::Value as Json;

use super::Panel;
use super::controls::private_sources;
use super::transaction::Transaction;
use super::turn::{Turn, check_basis};
use crate::files::NewFile;
use crate::locks::Claim;
use crate::program::{Key, Name, Violation};
use crate::view::controls::ControlPath;
use crate::view::fields::{Field, may_bind, refusal};
use crate::view::traversal::Traversal;
use crate::view::{Address, Audience, BindingCache, LocalChange, Operated, ViewState, bind_targets};
use crate::{CallError, Caller, Cause, Limits, Outcome, Program, Value, pointer, shorten};

/// What history calls it, whoever typed.
const TOOL: &str = "nexus_input";

/// A value for one place.
struct Entered<'p> {
    pointer: String,
    value: Value,
    name: Name,
    key: &'p Key,
    /// The whole key afterwards.
    whole: Value,
    /// Those that an agent sent.
    files: Vec<Arc<NewFile>>,
}

impl<'p> Entered<'p> {
    fn new(
        program: &'p Program,
        state: &Value,
        field: Field<'_>,
        given: &Json,
        limits: &Limits,
    ) -> Result<Self, CallError> {
        let steps: Vec<_> = pointer::steps(&field.pointer).into_iter().flatten().collect();
        let nowhere = || {
            CallError::State(
                "the `bind` leads through something that is not there; give the key a value of that shape".into(),
            )
        };
        let (name, key) = match steps.first().and_then(|name| program.name(name)) {
            Some(name @ Name::Key(index)) => (name, &program.keys[index]),
            Some(name @ Name::Local(index)) => (name, &program.locals[index]),
            _ => return Err(nowhere()),
        };
        let value = field.accept(given, (steps.len() == 1).then_some(key.r#type))?;
        if steps.len() - 1 + value.depth() > limits.value_depth {
            return Err(limits.too_deep("the value"));
        }
        let whole = bind_targets::with(state.child(&key.name).ok_or_else(nowhere)?, &steps[1..], value.clone())
            .ok_or_else(nowhere)?;
        if value.size() > limits.value_bytes || (matches!(name, Name::Local(_)) && whole.size() > limits.value_bytes) {
            return Err(limits.too_large("the value"));
        }
        key.check_by(&whole, limits.deadline(None)).map_err(|Violation { reason, rule, .. }| {
            CallError::State(refusal(format!("{reason}; enter a value that fits"), rule))
        })?;
        Ok(Self { pointer: field.pointer.clone(), value, name, key, whole, files: Vec::new() })
    }
}

impl Panel {
    /// Sets a place in state that a control is bound to, if an agent could see and operate that control.
    pub async fn input(
        &self,
        pointer: &str,
        value: &Json,
        if_version: Option<u64>,
        caller: &Caller,
    ) -> Result<Outcome, CallError> {
        let (_queued, program) = (self.join_queue()?, self.program());
        let view_state = ViewState::new(Audience::Agent, caller.clone());
        let refusal = || {
            let (pointer, id) = (shorten(pointer, 200), program.id());
            CallError::PermissionDenied(format!(
                "no control that is shown and enabled is bound to `{pointer}`; nexus://{id}/view gives the pointers that are, and tools change the rest"
            ).into())
        };
        let name = pointer::steps(pointer).and_then(|mut steps| steps.next());
        if let Some(name) = name.as_ref().filter(|name| matches!(program.name(name), Some(Name::Local(_)))) {
            let message = format!(
                "`{name}` is local, so each open page has its own and none can be set from here; call the control's tool, or in a <Test> use $view.text({{ {name}: value }})"
            );
            return Err(CallError::PermissionDenied(message.into()));
        }
        let key = name.and_then(|name| program.key(&name)).filter(|key| !key.is_private).ok_or_else(refusal)?;
        let view = &program.panel.view;
        let deciding = view.walk().filter(|component| may_bind(component, pointer)).flat_map(|component| {
            ["condition", "items", "bind", "value", "disabled", "options", "min", "max"]
                .into_iter()
                .filter_map(|name| component.prop(name))
        });
        let claim =
            Claim::new(Vec::from_iter(program.read_by(deciding.flat_map(PropValue::bindings))), vec![key.name.clone()]);
        let turn = self.control_turn(&program, claim, TOOL, caller).await?;
        check_basis(&program, [&key.name].into_iter(), if_version, &turn.baseline.snapshot)?;

        let state = turn.baseline.draft();
        let mut traversal =
            Traversal::new(self.context(&program, caller, true), state, &view_state, BindingCache::default());
        let entered = match traversal.field_for(view, pointer).await {
            Some(field) => self.take_entry(&program, &traversal.state, field, value, &view_state).await,
            None => Err(refusal()),
        };
        traversal.finish().await;
        match entered {
            Ok(entered) => self.store(&program, entered, Vec::new(), None, turn, caller).await,
            Err(error) => Err(turn.refuse(error).await),
        }
    }

    /// Gives the control at `address` the value that a person entered. `continues` is the first version that the same
    /// run of typing made.
    pub async fn enter_value(
        &self,
        view_state: &ViewState,
        address: &Address,
        value: &Json,
        continues: Option<u64>,
    ) -> Result<Operated, CallError> {
        let (_queued, program, caller) = (self.join_queue()?, self.program(), &view_state.viewer);
        let control_path = ControlPath::to(&program, address)?;
        let writes = match control_path.control.place("bind").map(|place| &place.root) {
            Some(Root::Key(name)) => Vec::from_iter(program.key(name).map(|key| key.name.clone())),
            _ => Vec::from_iter(
                program.read_by(control_path.around.iter().filter_map(|(component, _)| component.binding("items"))),
            ),
        };
        if view_state.is_read_only && !writes.is_empty() {
            return Err(crate::view::read_only());
        }
        // What is typed into a local key waits for nobody.
        let (claim, typist) = if writes.is_empty() {
            (Claim::new(Vec::new(), writes), caller.clone().unordered())
        } else {
            (Claim::new(Vec::from_iter(program.read_by(control_path.bindings())), writes), caller.clone())
        };
        let turn = self.control_turn(&program, claim, TOOL, &typist).await?;
        match self.rehearse_entry(&program, &turn, view_state, &control_path, address, value).await {
            Ok((Entered { name: Name::Local(_), key, whole, .. }, renamed)) => {
                let locals = vec![LocalChange { name: key.name.to_string(), value: whole, expected: None }];
                Ok(Operated { locals, renamed, ..Operated::default() })
            }
            Ok((entered, renamed)) => {
                let (private, before) = (private_sources(&program, &control_path), turn.baseline.snapshot.version);
                let Outcome { version, .. } = self.store(&program, entered, private, continues, turn, caller).await?;
                Ok(Operated { renamed, committed: (version > before).then_some(version), ..Operated::default() })
            }
            Err(error) => Err(turn.refuse(error).await),
        }
    }

    async fn take_entry<'p>(
        &self,
        program: &'p Program,
        state: &Value,
        field: Field<'_>,
        value: &Json,
        view_state: &ViewState,
    ) -> Result<Entered<'p>, CallError> {
        if crate::nests_deeper(value, self.limits().value_depth) {
            return Err(self.limits().too_deep("the value"));
        }
        self.check_mentions(|| value.to_string(), &view_state.viewer, view_state.is_page()).await?;
        if !field.takes_files() || value.is_null() {
            return Entered::new(program, state, field, value, self.limits());
        }
        let (context, mut draft) = (self.context(program, &view_state.viewer, true), self.0.journal.baseline().draft());
        let files = Box::pin(draft.take_files(context, &value.into())).await?;
        Ok(Entered { files: draft.files, ..Entered::new(program, state, field, &files.to_json(), self.limits())? })
    }

    /// What entering a value would write, and the old and new names of the rows that are named after their content.
    async fn rehearse_entry<'p>(
        &self,
        program: &'p Program,
        turn: &Turn<'_>,
        view_state: &ViewState,
        control_path: &ControlPath<'_>,
        address: &Address,
        value: &Json,
    ) -> Result<(Entered<'p>, Vec<(String, String)>), CallError> {
        let (context, mut state) = (self.context(program, &view_state.viewer, true), turn.baseline.draft());
        let mut traversal = Traversal::new(context, state.clone(), view_state, BindingCache::default());
        let field = traversal.field_at(control_path, address).await?;
        let entered = self.take_entry(program, &traversal.state, field, value, view_state).await?;
        if entered.key.is_private && !view_state.is_page() {
            return Err(CallError::PermissionDenied(
                "a private key can be changed only on the panel's own page".into(),
            ));
        }
        let mut rows = traversal.rows.clone();
        let has_loose_rows = rows.iter().any(|row| row.name.is_loose);
        for (depth, row) in rows.iter_mut().enumerate().filter(|_| has_loose_rows) {
            let row_pointer = traversal.row_pointer(depth, Some(&entered.pointer)).await;
            let steps = row_pointer
                .and_then(|prefix| pointer::steps(entered.pointer.strip_prefix(&prefix)?))
                .map(Vec::from_iter);
            row.item = steps
                .and_then(|steps| bind_targets::with(&row.item, &steps, entered.value.clone()))
                .unwrap_or(row.item.clone());
        }
        traversal.finish().await;
        if !has_loose_rows {
            return Ok((entered, Vec::new()));
        }

        let mut afterwards = view_state.clone();
        match entered.name {
            Name::Key(index) => drop(state.writes.insert(index, entered.whole.clone())),
            _ => drop(afterwards.change_locals(vec![LocalChange {
                name: entered.key.name.to_string(),
                value: entered.whole.clone(),
                expected: None,
            }])),
        }
        let mut traversal = Traversal::new(context, state, &afterwards, BindingCache::default());
        // The row may have moved or left its list. Then the rows that were reached are all that have a new name.
        drop(traversal.follow(control_path, |depth, items| items.position_of(&rows[depth])).await);
        let names = rows.iter().zip(&traversal.rows).filter(|(old, new)| old.name != new.name);
        let renamed = names.map(|(old, new)| (old.name.text(), new.name.text())).collect();
        traversal.finish().await;
        Ok((entered, renamed))
    }

    async fn store(
        &self,
        program: &Program,
        entered: Entered<'_>,
        private: Vec<Arc<str>>,
        continues: Option<u64>,
        turn: Turn<'_>,
        caller: &Caller,
    ) -> Result<Outcome, CallError> {
        let Turn { ticket, baseline, share, .. } = turn;
        let arguments = Value::from_iter([("pointer", entered.pointer.as_str().into()), ("value", entered.value)]);
        let mut transaction = Transaction::new(program, &baseline.snapshot, Cause::Call, TOOL, caller, arguments);
        (transaction.entry.commit.private, transaction.entry.commit.is_of_control) = (private, true);
        (transaction.entry.commit.continues, transaction.files) = (continues, entered.files);
        transaction.set(&entered.key.name, Some(entered.whole))?;
        let staged = self.submit(transaction.finish(), &baseline, share)?;
        drop(ticket);
        staged.durable().await
    }
}
