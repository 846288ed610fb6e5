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
use super::calls::Call;
use super::turn::Turn;
use crate::locks::Claim;
use crate::run::Draft;
use crate::view::controls::{self, Route};
use crate::view::traversal::Traversal;
use crate::view::{Address, BindingCache, ControlEvent, LocalChange, Operated, ViewState};
use crate::{CallError, CallOptions, Caller, Program, Value};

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
        let route = Route::to(&program, address)?;
        let listener = event.listener(route.control)?;
        let (name, handler) = match listener.value {
            PropValue::Tool(tool) => (&program.panel.tools[tool].name, program.panel.tools[tool].handler),
            PropValue::Handler(handler) => (&listener.name, handler),
            _ => return Ok(Operated::default()),
        };
        view_state.check_may_run(&program, handler)?;
        let claim = program.claim(handler).and_reading(keys_behind(&program, route.bindings()));
        let turn = self.control_turn(&program, claim, name, caller).await?;
        let private = private_sources(&program, &route);
        let (given, scope) = match self.look_up(&program, &turn, view_state, &route, address).await {
            Ok(found) => found,
            Err(error) => return Err(turn.refuse(error).await),
        };

        let arguments;
        let mut call = if let PropValue::Tool(tool) = listener.value {
            arguments = match controls::arguments(&program, tool, &given, event.value_of(route.control), answers) {
                Ok(arguments) => arguments,
                Err(form) => return Ok(Operated { form: Some(form), ..Operated::default() }),
            };
            Call::of_tool(self, &program, tool, &arguments, caller, options)?
        } else {
            let (arguments, limits) = (event.as_argument(), self.limits());
            if arguments.size() > limits.value_bytes || arguments.depth() > limits.value_depth {
                return Err(limits.too_large("the event"));
            }
            let (given, warnings, scope, private_sources) = (&Json::Null, Vec::new(), None, Vec::new());
            Call {
                panel: self,
                program: &program,
                name,
                tool: None,
                handler,
                given,
                arguments,
                warnings,
                scope,
                private_sources,
                caller,
                options,
            }
        };
        (call.scope, call.private_sources) = (Some(scope), private);
        let has_private_source = !call.private_sources.is_empty();
        let result = call.complete(turn).await;
        self.count(name, &result, submitted, || true);
        result.map_err(|error| match error {
            CallError::Execution(failure) if has_private_source => {
                let message = format!(
                    "`{name}` threw an error, which is not shown because its arguments come from a private key"
                );
                CallError::Execution(crate::Failure { message, ..failure })
            }
            other => other,
        })?;
        Ok(Operated { locals: resets(&program, view_state, &route), ..Operated::default() })
    }

    /// The control's `args`, and the loop variables around it.
    async fn look_up(
        &self,
        program: &Program,
        turn: &Turn<'_>,
        view_state: &ViewState,
        route: &Route<'_>,
        address: &Address,
    ) -> Result<(Value, Value), CallError> {
        let state = Draft::of(turn.baseline.snapshot.clone());
        let mut traversal =
            Traversal::new(self.context(program, &view_state.viewer, true), state, view_state, BindingCache::default());
        traversal.reach(route, address).await?;
        if route.sources().any(|binding| traversal.is_hidden(binding)) {
            return Err(CallError::PermissionDenied(
                "this control passes on a private key; use it on the panel's own page".into(),
            ));
        }
        let found = (traversal.given(route.control).await?, traversal.scope());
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
        let (submitted, door) = (Instant::now(), tokio::task::coop::unconstrained(self.0.door.lock()).await);
        let ticket = self.0.locks.enqueue(Arc::new(claim), caller.order());
        drop(door);
        self.turn(program, ticket, name, false, submitted).await?.ok_or_else(controls::edited)
    }
}

pub fn keys_behind(program: &Program, bindings: impl Iterator<Item = usize>) -> Vec<Arc<str>> {
    let keys: BTreeSet<usize> = bindings.flat_map(|binding| &program.reads(binding).keys).copied().collect();
    keys.into_iter().map(|key| program.keys[key].name.clone()).collect()
}

pub fn private_sources(program: &Program, route: &Route<'_>) -> Vec<Arc<str>> {
    let keys: BTreeSet<usize> = route.sources().flat_map(|binding| &program.reads(binding).private).copied().collect();
    keys.into_iter().map(|key| program.keys[key].name.clone()).collect()
}

fn resets(program: &Program, view_state: &ViewState, route: &Route<'_>) -> Vec<LocalChange> {
    let Some(PropValue::Locals(locals)) = route.control.prop("reset") else { return Vec::new() };
    let reset = |key: &crate::program::Key| {
        let expected = Some(view_state.locals().get(&*key.name)?.clone());
        Some(LocalChange { name: key.name.to_string(), value: key.default.clone(), expected })
    };
    locals.iter().filter_map(|index| reset(&program.locals[*index])).collect()
}
