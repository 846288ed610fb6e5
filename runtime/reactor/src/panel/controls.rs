//! A click or a key in a view, which calls a tool.
//!
//! The control is looked up once the call's turn has come, and what it read stays locked. So the row that is passed
//! to the tool is still that row when the tool runs.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use nexus_nxml::PropValue;
use serde_json::{Map, Value as Json};

use super::Panel;
use super::call::Call;
use super::turn::Turn;
use crate::locks::Claim;
use crate::view::controls::{self, ControlArguments, ControlPath};
use crate::view::fields::check_event_value;
use crate::view::traversal::Traversal;
use crate::view::{Address, BindingCache, ControlEvent, LocalChange, Operated, ViewState};
use crate::{CallError, CallOptions, Caller, Program, Value};

/// The way to a control, and for a move that to the list which the row comes from.
#[derive(Clone, Copy)]
struct ControlPaths<'r, 'a> {
    control: &'r ControlPath<'a>,
    source: Option<&'r ControlPath<'a>>,
}

impl<'r, 'a> ControlPaths<'r, 'a> {
    fn all(self) -> impl Iterator<Item = &'r ControlPath<'a>> {
        [self.control].into_iter().chain(self.source)
    }
}

impl Panel {
    /// Does what the control at `address` does on an event. `answers` are those to the form of an earlier attempt.
    pub async fn operate(
        &self,
        view_state: &ViewState,
        address: &Address,
        event: &ControlEvent,
        answers: Option<Map<String, Json>>,
        options: &CallOptions,
    ) -> Result<Operated, CallError> {
        let caller = &view_state.viewer;
        let (_queued, program, submitted) = (self.join_queue()?, self.program(), Instant::now());
        let control_path = ControlPath::to(&program, address)?;
        let listener = event.listener(control_path.control)?;
        let (name, handler) = match listener.value {
            PropValue::Tool(tool) => (&program.panel.tools[tool].name, program.panel.tools[tool].handler),
            PropValue::Handler(handler) => (&listener.name, handler),
            _ => return Ok(Operated::default()),
        };
        view_state.check_may_run(&program, handler)?;
        let source = event.r#move.as_ref().map(|moved| ControlPath::to(&program, &moved.from)).transpose()?;
        let control_paths = ControlPaths { control: &control_path, source: source.as_ref() };
        let claim =
            program.claim(handler).and_reading(program.read_by(control_paths.all().flat_map(ControlPath::bindings)));
        let turn = self.control_turn(&program, claim, name, caller).await?;
        let private =
            Vec::from_iter(control_paths.all().flat_map(|control_path| private_sources(&program, control_path)));
        let (control_arguments, scope) =
            match self.look_up(&program, &turn, view_state, control_paths, (address, event)).await {
                Ok(found) => found,
                Err(error) => return Err(turn.refuse(error).await),
            };

        let arguments;
        let mut call = if let PropValue::Tool(tool) = listener.value {
            arguments = match controls::arguments(&program, tool, &control_arguments, answers) {
                Ok(arguments) => arguments,
                Err(form) => return Ok(Operated { form: Some(form), ..Operated::default() }),
            };
            Call::of_tool(self, &program, tool, &arguments, caller, options)?
        } else {
            let (arguments, limits) = (event.as_argument(&control_arguments, answers), self.limits());
            if arguments.size() > limits.value_bytes || arguments.depth() > limits.value_depth {
                return Err(limits.too_large("the event"));
            }
            Call::new(self, &program, name, handler, arguments, caller, options)
        };
        (call.scope, call.private_sources) = (Some(scope), private);
        let has_private_source = !call.private_sources.is_empty();
        let result = call.complete(turn).await;
        self.count(name, &result, submitted, || true);
        let outcome = result.map_err(|error| match error {
            CallError::Execution(failure) if has_private_source => {
                let message = format!(
                    "`{name}` threw an error, which is not shown because its arguments come from a private key"
                );
                CallError::Execution(crate::Failure { message, ..failure })
            }
            other => other,
        })?;
        let download = outcome.value.filter(|_| control_path.control.name == "Download");
        Ok(Operated {
            locals: resets(&program, view_state, &control_path),
            download,
            prompts: outcome.prompts,
            ..Operated::default()
        })
    }

    /// What the control has for its tool, and the loop variables around it.
    async fn look_up(
        &self,
        program: &Program,
        turn: &Turn<'_>,
        view_state: &ViewState,
        control_paths: ControlPaths<'_, '_>,
        (address, event): (&Address, &ControlEvent),
    ) -> Result<(ControlArguments, Value), CallError> {
        let control_path = control_paths.control;
        let state = turn.baseline.draft();
        let mut traversal =
            Traversal::new(self.context(program, &view_state.viewer, true), state, view_state, BindingCache::default());
        if control_paths.all().flat_map(ControlPath::sources).any(|binding| traversal.is_hidden(binding)) {
            return Err(CallError::PermissionDenied(
                "this control passes on a private key; use it on the panel's own page".into(),
            ));
        }
        let moved = match event.r#move.as_ref().zip(control_paths.source) {
            Some((moved, source)) => {
                Some(Box::pin(traversal.describe_move(moved, source, (control_path, address))).await?)
            }
            None => None,
        };
        check_event_value(control_path.control, traversal.reach(control_path, address).await?, event.value.as_ref())?;
        let members = moved.or_else(|| traversal.row_offered_by(control_path.control));
        let found = (
            event.control_arguments(control_path.control, traversal.given(control_path.control).await?, members),
            traversal.scope(),
        );
        traversal.finish().await;
        Ok(found)
    }

    /// A control belongs to one program, so unlike a call it cannot go on with the next.
    pub(super) async fn control_turn(
        &self,
        program: &Arc<Program>,
        claim: Claim,
        name: &str,
        caller: &Caller,
    ) -> Result<Turn<'_>, CallError> {
        let (submitted, ordering) =
            (Instant::now(), tokio::task::coop::unconstrained(self.0.ordering_lock.lock()).await);
        let ticket = self.0.locks.enqueue(Arc::new(claim), caller.order());
        drop(ordering);
        self.turn(program, ticket, name, false, submitted).await?.ok_or_else(controls::edited)
    }
}

pub fn private_sources(program: &Program, control_path: &ControlPath<'_>) -> Vec<Arc<str>> {
    let keys: BTreeSet<usize> =
        control_path.sources().flat_map(|binding| &program.reads(binding).private).copied().collect();
    keys.into_iter().map(|key| program.keys[key].name.clone()).collect()
}

fn resets(program: &Program, view_state: &ViewState, control_path: &ControlPath<'_>) -> Vec<LocalChange> {
    let Some(PropValue::Locals(locals)) = control_path.control.prop("reset") else { return Vec::new() };
    let reset = |key: &crate::program::Key| {
        let expected = Some(view_state.locals().get(&*key.name)?.clone());
        Some(LocalChange { name: key.name.to_string(), value: key.default.clone(), expected })
    };
    locals.iter().filter_map(|index| reset(&program.locals[*index])).collect()
}
