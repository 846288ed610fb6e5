//! The ways to call a panel, and the queue in which a call waits for its turn.

use std::sync::atomic::Ordering;
use std::time::Instant;

use serde_json::Value as Json;

use super::Panel;
use super::call::Call;
use crate::jobs::Job;
use crate::{CallError, CallOptions, Caller, Outcome, Program, RouteRequest, not_found};

const MAX_KEY_BYTES: usize = 256;

/// What has a handler, and is no tool.
#[derive(Clone, Copy)]
pub enum HandlerOf<'a> {
    /// The resource that has this URI in the panel's text.
    Resource(&'a str),
    /// The prompt of this name.
    Prompt(&'a str),
}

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

    /// Runs the handler of a resource or a prompt.
    pub async fn run_handler(
        &self,
        target: HandlerOf<'_>,
        arguments: &Json,
        caller: &Caller,
        options: &CallOptions,
    ) -> Result<Outcome, CallError> {
        let (origin, name) = match target {
            HandlerOf::Resource(uri) => (CallOrigin::Resource, uri),
            HandlerOf::Prompt(name) => (CallOrigin::Prompt, name),
        };
        self.enter(origin, name, arguments, caller, options).await
    }

    /// Runs the handler of the route whose tool has this name. A signed request is the `webhook`'s, whoever passed it on.
    pub async fn run_route(
        &self,
        name: &str,
        arguments: &Json,
        request: &RouteRequest,
        caller: &Caller,
    ) -> Result<Outcome, CallError> {
        let key = request.delivery.as_ref().map(|id| crate::sha256([name.as_bytes(), id.as_bytes()]));
        let caller = if key.is_some() { Caller::of_runtime("webhook") } else { caller.clone() };
        let options = CallOptions { key, ..CallOptions::default() };
        self.enter(CallOrigin::Route(request), name, arguments, &caller.unordered(), &options).await
    }

    pub(super) async fn enter(
        &self,
        origin: CallOrigin<'_>,
        tool: &str,
        arguments: &Json,
        caller: &Caller,
        options: &CallOptions,
    ) -> Result<Outcome, CallError> {
        let submitted = Instant::now();
        if !matches!(origin, CallOrigin::Job(_) | CallOrigin::Inside) {
            self.0.runtime.live_calls.fetch_add(1, Ordering::Relaxed);
        }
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
        origin: CallOrigin<'_>,
        tool: &str,
        arguments: &Json,
        caller: &Caller,
        options: &CallOptions,
        submitted: Instant,
    ) -> Result<Outcome, CallError> {
        let _queued = self.join_queue()?;
        check_key(options)?;
        loop {
            let ordering = match self.0.ordering_lock.try_lock() {
                Ok(guard) => Some(guard),
                Err(_) if caller.order().is_none() && self.needs_no_write_lock(tool, options) => None,
                Err(_) => Some(tokio::task::coop::unconstrained(self.0.ordering_lock.lock()).await),
            };
            let program = self.program();
            let index = origin.find(&program, tool)?;
            let call = Call { origin, ..Call::of_tool(self, &program, index, arguments, caller, options)? };
            let ticket = self.0.locks.enqueue(call.claim(), caller.order());
            drop(ordering);
            if let Some(turn) = self.turn(&program, ticket, call.name, options.dry_run, submitted).await? {
                return call.complete(turn).await;
            }
        }
    }

    fn needs_no_write_lock(&self, tool: &str, options: &CallOptions) -> bool {
        let program = self.program();
        let claim = program.tool(tool).map(|tool| program.claim(program.panel.tools[tool].handler));
        options.key.is_none() && claim.is_some_and(|claim| !claim.is_writer())
    }
}

pub fn check_key(options: &CallOptions) -> Result<(), CallError> {
    if options.key.as_ref().is_some_and(|key| key.is_empty() || key.len() > MAX_KEY_BYTES) {
        return Err(CallError::InvalidArgument(format!("`key` must have from 1 to {MAX_KEY_BYTES} bytes").into()));
    }
    Ok(())
}

pub fn key_in_use(key: &str) -> CallError {
    CallError::Conflict(format!("the key `{key}` was used for a different call; use a new key for each call").into())
}

/// Where a call comes from, which decides the tools that it can see.
#[derive(Clone, Copy)]
pub enum CallOrigin<'a> {
    Public,
    /// A timer or a test.
    Inside,
    /// The name is a resource's URI, as the panel has it.
    Resource,
    Prompt,
    /// An attempt of this job.
    Job(&'a Job),
    Route(&'a RouteRequest),
}

impl CallOrigin<'_> {
    fn find(self, program: &Program, name: &str) -> Result<usize, CallError> {
        let panel = &program.panel;
        match self {
            Self::Public => program.public_tool(name),
            Self::Inside => program.tool(name).map_or_else(|| program.public_tool(name), Ok),
            Self::Job(_) => program.tool(name).ok_or_else(|| {
                CallError::NotFound(
                    format!("the panel no longer has the tool `{name}`; add it and retry the job, or cancel that")
                        .into(),
                )
            }),
            Self::Route(_) => {
                let mut tools = panel.routes.iter().map(|route| route.tool);
                tools.find(|tool| panel.tools[*tool].name == name).ok_or_else(|| not_found("route", name, []))
            }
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
