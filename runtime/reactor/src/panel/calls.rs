//! A call of a tool, from its ticket to its answer.

use std::sync::Arc;
use std::time::Instant;

use serde_json::Value as Json;

use super::Panel;
use super::transaction::Transaction;
use super::turn::{Turn, check_basis};
use crate::journal::Signals;
use crate::locks::Claim;
use crate::run::{Context, Draft, Finished, Unit, run};
use crate::{CallError, CallOptions, Caller, Cause, Outcome, Program, Receipt, Value, not_found};

const RECEIPT_LIFE_MS: u64 = 24 * 3_600_000;
const MAX_KEY_BYTES: usize = 256;

impl Panel {
    /// Runs a tool as one transaction. It takes its place in line when it is first polled.
    pub async fn call(
        &self,
        tool: &str,
        arguments: &Json,
        caller: &Caller,
        options: &CallOptions,
    ) -> Result<Outcome, CallError> {
        self.enter(CallOrigin::Public, tool, arguments, caller, options).await
    }

    /// Runs the handler of the resource that has this URI in the panel's text.
    pub async fn run_resource(
        &self,
        uri: &str,
        arguments: &Json,
        caller: &Caller,
        options: &CallOptions,
    ) -> Result<Outcome, CallError> {
        self.enter(CallOrigin::Resource, uri, arguments, caller, options).await
    }

    /// Runs the handler of a prompt.
    pub async fn run_prompt(
        &self,
        name: &str,
        arguments: &Json,
        caller: &Caller,
        options: &CallOptions,
    ) -> Result<Outcome, CallError> {
        self.enter(CallOrigin::Prompt, name, arguments, caller, options).await
    }

    pub(super) async fn enter(
        &self,
        origin: CallOrigin,
        tool: &str,
        arguments: &Json,
        caller: &Caller,
        options: &CallOptions,
    ) -> Result<Outcome, CallError> {
        let submitted = Instant::now();
        let result = self.queue_and_run(origin, tool, arguments, caller, options, submitted).await;
        self.count(tool, &result, submitted, || origin.find(&self.program(), tool).is_ok());
        result
    }

    pub(super) fn count(
        &self,
        tool: &str,
        result: &Result<Outcome, CallError>,
        submitted: Instant,
        exists: impl Fn() -> bool,
    ) {
        let outcome = match result {
            Ok(_) => "success",
            Err(error) if !error.failure().questions.is_empty() => "question",
            Err(error) => error.code(),
        };
        if self.0.simulation.is_none() {
            self.0.runtime.metrics.count(self.id(), tool, outcome, submitted.elapsed(), exists);
        }
    }

    async fn queue_and_run(
        &self,
        origin: CallOrigin,
        tool: &str,
        arguments: &Json,
        caller: &Caller,
        options: &CallOptions,
        submitted: Instant,
    ) -> Result<Outcome, CallError> {
        let _queued = self.join_queue()?;
        if options.key.as_ref().is_some_and(|key| key.is_empty() || key.len() > MAX_KEY_BYTES) {
            return Err(CallError::InvalidArgument(format!("`key` must have from 1 to {MAX_KEY_BYTES} bytes").into()));
        }
        loop {
            let door = match self.0.door.try_lock() {
                Ok(door) => Some(door),
                Err(_) if caller.order().is_none() && self.only_reads(tool, options) => None,
                Err(_) => Some(tokio::task::coop::unconstrained(self.0.door.lock()).await),
            };
            let program = self.program();
            let index = origin.find(&program, tool)?;
            let call = Call::of_tool(self, &program, index, arguments, caller, options)?;
            let ticket = self.0.locks.enqueue(call.claim(), caller.order());
            drop(door);
            if let Some(turn) = self.turn(&program, ticket, call.name, options.dry_run, submitted).await? {
                return call.complete(turn).await;
            }
        }
    }

    fn only_reads(&self, tool: &str, options: &CallOptions) -> bool {
        let program = self.program();
        let claim = program.tool(tool).map(|tool| program.claim(program.panel.tools[tool].handler));
        options.key.is_none() && claim.is_some_and(|claim| claim.writes().is_empty())
    }
}

/// Where a call comes from, which decides the tools that it can see.
#[derive(Clone, Copy, PartialEq)]
pub enum CallOrigin {
    Public,
    /// A timer or a test.
    Inside,
    /// The name is a resource's URI, as the panel has it.
    Resource,
    Prompt,
}

impl CallOrigin {
    fn find(self, program: &Program, name: &str) -> Result<usize, CallError> {
        let panel = &program.panel;
        match self {
            Self::Public => program.public_tool(name),
            Self::Inside => program.tool(name).map_or_else(|| program.public_tool(name), Ok),
            Self::Resource => panel
                .resources
                .iter()
                .find(|resource| resource.uri.text() == name)
                .map(|resource| resource.tool)
                .ok_or_else(|| not_found("resource", name, [])),
            Self::Prompt => panel
                .prompts
                .iter()
                .map(|prompt| prompt.tool)
                .find(|tool| panel.tools[*tool].name == name)
                .ok_or_else(|| not_found("prompt", name, [])),
        }
    }
}

/// One run of a handler, and its commit.
pub struct Call<'a> {
    pub panel: &'a Panel,
    pub program: &'a Arc<Program>,
    pub name: &'a str,
    /// Its index, unless it is a function in the view.
    pub tool: Option<usize>,
    pub handler: usize,
    pub given: &'a Json,
    pub arguments: Value,
    pub warnings: Vec<String>,
    /// The loop variables around the control that made the call.
    pub scope: Option<Value>,
    /// The private keys from which a control may have taken the arguments.
    pub private_sources: Vec<Arc<str>>,
    pub caller: &'a Caller,
    pub options: &'a CallOptions,
}

impl<'a> Call<'a> {
    pub fn of_tool(
        panel: &'a Panel,
        program: &'a Arc<Program>,
        index: usize,
        given: &'a Json,
        caller: &'a Caller,
        options: &'a CallOptions,
    ) -> Result<Self, CallError> {
        let (arguments, warnings) = program.signatures[index].bind(given, &panel.0.runtime.limits)?;
        let nexus_nxml::Tool { name, handler, .. } = &program.panel.tools[index];
        let (scope, private_sources) = (None, Vec::new());
        Ok(Self {
            panel,
            program,
            name,
            tool: Some(index),
            handler: *handler,
            given,
            arguments,
            warnings,
            scope,
            private_sources,
            caller,
            options,
        })
    }

    fn claim(&self) -> Arc<Claim> {
        let of_handler = self.program.claim(self.handler);
        match &self.options.key {
            _ if self.options.dry_run => Arc::new(of_handler.without_writing()),
            // Calls with one retry key take turns, whatever their tools. No state key has a space in it.
            Some(key) => Arc::new(of_handler.and_write(&format!("{} {key}", self.caller.name()))),
            None => of_handler.clone(),
        }
    }

    pub async fn complete(mut self, turn: Turn<'_>) -> Result<Outcome, CallError> {
        let (panel, program, name, is_dry) = (self.panel, self.program, self.name, self.options.dry_run);
        let receipt = self.blank_receipt();
        if let Some(blank) = &receipt
            && let Some((first, durability)) = panel.0.journal.receipt(&blank.caller, &blank.key).await?
        {
            drop(turn);
            return panel.answer(self.repeat(first, blank)?, durability, Signals::default()).durable().await;
        }
        if let Some(tool) = self
            .tool
            .map(|index| &program.panel.tools[index])
            .filter(|tool| !program.enables(tool, &turn.baseline.snapshot))
        {
            let switch = tool.enabled_by.as_deref().unwrap_or_default();
            return Err(turn
                .refuse(CallError::NotFound(format!("`{name}` is not offered until `{switch}` is true").into()))
                .await);
        }
        let keys = program.claim(self.handler).keys().filter_map(|name| program.key(name));
        check_basis(program, keys, self.options.if_version, &turn.baseline.snapshot)?;

        // It outlasts the commit, or a view would show the state from before the call once more.
        let preview = panel.0.activity.preview(program, name);
        let finished = {
            let _running = panel.0.running[usize::from(turn.ticket.is_some())].acquire().await;
            let show = |draft: &Draft| preview.show(draft);
            let context = Context {
                watchers: (!is_dry).then_some(&show),
                options: Some(self.options),
                ..panel.context(program, self.caller, is_dry)
            };
            run(
                context,
                Unit::Handler(self.handler),
                name,
                turn.baseline.snapshot.clone(),
                &self.arguments,
                self.scope.take(),
            )
            .await
        };
        let caller = self.caller;
        let is_logged = !is_dry && self.private_sources.is_empty();
        let result = match finished {
            Ok(finished) => self.commit(finished, receipt, turn).await,
            Err(mut error) => {
                error.failure_mut().warnings.extend(self.warnings);
                Err(turn.refuse(error).await)
            }
        };
        match &result {
            Ok(outcome) if is_logged => panel.0.activity.log(name, caller, &outcome.logs, &outcome.warnings, None),
            Err(error) if is_logged && error.failure().questions.is_empty() => {
                panel.0.activity.log(name, caller, &error.failure().logs, &error.failure().warnings, Some(error))
            }
            _ => {}
        }
        result
    }

    async fn commit(self, finished: Finished, receipt: Option<Receipt>, turn: Turn<'_>) -> Result<Outcome, CallError> {
        let (panel, Turn { ticket, baseline, share }) = (self.panel, turn);
        let mut transaction =
            Transaction::new(self.program, &baseline.snapshot, Cause::Call, self.name, self.caller, self.arguments);
        transaction.outcome.warnings = self.warnings;
        transaction.entry.commit.key = self.options.key.clone();
        transaction.entry.commit.private = self.private_sources;
        transaction.entry.commit.is_of_control = self.tool.is_none();
        let deadline = panel.limits().deadline(self.program.panel.handlers[self.handler].timeout_ms);
        let value = finished.value.clone();
        transaction.deadline = Some(deadline);
        transaction.absorb(finished)?;
        self.tool.iter().try_for_each(|tool| self.program.signatures[*tool].check_output(value.as_ref(), deadline))?;
        let mut prepared = transaction.finish();
        if self.options.dry_run {
            prepared.entry.applied_to(&baseline.snapshot, &baseline.snapshot, &panel.0.runtime.limits)?;
            prepared.entry.signals = Signals::default();
        }
        prepared.entry.receipt = receipt.map(|blank| Receipt { outcome: Some(prepared.outcome.clone()), ..blank });
        let staged = panel.simulation(prepared, &baseline, share)?;
        drop(ticket);
        staged.durable().await
    }

    /// The answer to a call whose retry key has been used before.
    fn repeat(&self, first: Receipt, blank: &Receipt) -> Result<Outcome, CallError> {
        let Some(mut outcome) = first.outcome else {
            let message = format!(
                "a call with the key `{}` has succeeded already, and is not made again; its result is no longer kept, so read the state",
                first.key
            );
            return Err(CallError::Conflict(message.into()));
        };
        if first.fingerprint != blank.fingerprint {
            let message = format!("the key `{}` was used for a different call; use a new key for each call", first.key);
            return Err(CallError::Conflict(message.into()));
        }
        // A key may have become private since.
        let key =
            |operation: &Json| operation["path"].as_str().and_then(|path| path.split('/').nth(1)).map(String::from);
        outcome.patch.retain(|operation| key(operation).is_some_and(|key| self.program.shows(&key)));
        Ok(outcome)
    }

    fn blank_receipt(&self) -> Option<Receipt> {
        let key = self.options.key.clone()?;
        // As they were sent, since an edit may change the defaults between a call and its retry.
        let mut call = serde_json::json!([self.name, self.given.as_object().filter(|given| !given.is_empty())]);
        call.sort_all_objects();
        let (fingerprint, expires) = (crate::sha256([call.to_string().as_bytes()]), crate::now_ms() + RECEIPT_LIFE_MS);
        Some(Receipt { caller: self.caller.name().into(), key, fingerprint, expires, outcome: None })
    }
}
