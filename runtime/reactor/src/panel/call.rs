//! A call whose turn has come: the run of its handler, its commit, and its receipt.

use std::sync::Arc;

use serde_json::Value as Json;

use super::Panel;
use super::calls::{CallOrigin, key_in_use};
use super::transaction::{Prepared, Transaction};
use super::turn::{Turn, check_basis};
use crate::jobs::{Job, JobChange};
use crate::journal::Signals;
use crate::locks::Claim;
use crate::run::{Context, Draft, Finished, Unit, run};
use crate::{CallError, CallOptions, Caller, Cause, Outcome, Program, Receipt, Value};

const RECEIPT_LIFE_MS: u64 = 24 * 3_600_000;
/// GitHub signs no time, so only this keeps an old delivery from counting again.
const DELIVERY_LIFE_MS: u64 = 366 * RECEIPT_LIFE_MS;
const MAX_LISTED_JOBS: usize = 100;

/// One run of a handler, and its commit.
pub struct Call<'a> {
    pub panel: &'a Panel,
    pub program: &'a Arc<Program>,
    pub name: &'a str,
    pub origin: CallOrigin<'a>,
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
    /// A call of a handler with arguments that need no check, as of a function in the view.
    pub fn new(
        panel: &'a Panel,
        program: &'a Arc<Program>,
        name: &'a str,
        handler: usize,
        arguments: Value,
        caller: &'a Caller,
        options: &'a CallOptions,
    ) -> Self {
        Self {
            panel,
            program,
            name,
            origin: CallOrigin::Public,
            tool: None,
            handler,
            given: &Json::Null,
            arguments,
            warnings: Vec::new(),
            scope: None,
            private_sources: Vec::new(),
            caller,
            options,
        }
    }

    pub fn of_tool(
        panel: &'a Panel,
        program: &'a Arc<Program>,
        index: usize,
        given: &'a Json,
        caller: &'a Caller,
        options: &'a CallOptions,
    ) -> Result<Self, CallError> {
        let tool = &program.panel.tools[index];
        program.check_roles(tool, caller)?;
        let (arguments, warnings) = program.signatures[index].bind(given, &panel.0.runtime.limits)?;
        let call = Self::new(panel, program, &tool.name, tool.handler, arguments, caller, options);
        Ok(Self { tool: Some(index), given, warnings, ..call })
    }

    pub fn claim(&self) -> Arc<Claim> {
        let of_handler = self.program.claim(self.handler);
        match &self.options.key {
            _ if self.options.dry_run => Arc::new(of_handler.without_writing()),
            // Calls with one retry key take turns, whatever their tools. No state key has a space in it.
            Some(key) => Arc::new(of_handler.and_write(&format!("{} {key}", self.caller.name()))),
            None => of_handler.clone(),
        }
    }

    pub async fn complete(mut self, mut turn: Turn<'_>) -> Result<Outcome, CallError> {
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
        check_basis(program, program.claim(self.handler).keys(), self.options.if_version, &turn.baseline.snapshot)?;

        // It outlasts the commit, or a view would show the state from before the call once more.
        let preview = panel.0.activity.preview(program, name);
        let job = if let CallOrigin::Job(job) = self.origin { Some(job.identity()) } else { None };
        let (mut draft, running) = (turn.baseline.draft(), &panel.0.running[usize::from(turn.ticket.is_some())]);
        if let Err(error) = self.take_files(&mut draft).await {
            return Err(turn.refuse(error).await);
        }
        let work = async {
            let _running = running.acquire().await;
            let show = |draft: &Draft| preview.show(draft);
            let context = Context {
                watchers: (!is_dry && job.is_none()).then_some(&show),
                options: Some(self.options),
                job: job.as_ref(),
                request: if let CallOrigin::Route(request) = self.origin { Some(request) } else { None },
                ..panel.context(program, self.caller, is_dry)
            };
            run(context, Unit::Handler(self.handler), name, draft, &self.arguments, self.scope.take()).await
        };
        let finished = panel.parking(&mut turn, name, std::pin::pin!(work)).await;
        let caller = self.caller;
        let is_logged = !is_dry && self.private_sources.is_empty();
        let result = match finished {
            Ok(mut finished) => {
                finished.inputs.job = job;
                self.commit(finished, receipt, turn).await
            }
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

    fn all_that_was_sent(&self) -> String {
        let sent = format!("{} {}", self.arguments, serde_json::json!(self.options.answers));
        match self.origin {
            CallOrigin::Route(request) => format!("{sent} {} {}", request.head, String::from_utf8_lossy(&request.body)),
            _ => sent,
        }
    }

    async fn take_files(&mut self, draft: &mut Draft) -> Result<(), CallError> {
        // Those of a job were checked, or chosen by the panel, when it was queued.
        if !matches!(self.origin, CallOrigin::Job(_)) {
            self.panel
                .check_mentions(|| self.all_that_was_sent(), self.caller, !self.private_sources.is_empty())
                .await?;
        }
        if let Some(tool) =
            self.tool.filter(|tool| self.program.panel.tools[*tool].args.iter().any(|arg| arg.holds_files))
        {
            let context = self.panel.context(self.program, self.caller, true);
            self.arguments = Box::pin(draft.take_arguments(context, tool, self.arguments.clone())).await?;
        }
        Ok(())
    }

    async fn commit(
        self,
        finished: Finished,
        receipt: Option<Receipt>,
        mut turn: Turn<'_>,
    ) -> Result<Outcome, CallError> {
        let (panel, name, is_dry) = (self.panel, self.name, self.options.dry_run);
        let mut prepared = self.prepare(finished, &turn)?;
        // A sender that is refused tries again, and must then be heard.
        let is_refusal = prepared.outcome.response.as_ref().is_some_and(|response| response.status >= 400);
        let receipt = receipt.filter(|_| !is_refusal || prepared.entry.makes_commit() || prepared.jobs.is_some());
        prepared.entry.receipt = receipt.map(|blank| Receipt { outcome: Some(prepared.outcome.clone()), ..blank });
        let mut share = turn.share.take();
        if share.is_none() && !is_dry && (prepared.jobs.is_some() || !prepared.entry.is_void(&turn.baseline.snapshot)) {
            // Whoever holds the lease may be waiting for that lock.
            drop(prepared.jobs.as_mut().map(|change| change.take_lock()));
            share = Some(Box::pin(panel.resume(&turn, name)).await?);
        }
        let staged = panel.submit_with_jobs(prepared, &turn.baseline, share).await?;
        turn.end().await;
        staged.durable().await
    }

    fn prepare(self, mut finished: Finished, turn: &Turn<'_>) -> Result<Prepared, CallError> {
        let (panel, base) = (self.panel, &turn.baseline.snapshot);
        let mut transaction = Transaction::new(self.program, base, Cause::Call, self.name, self.caller, self.arguments);
        transaction.outcome.warnings = self.warnings;
        let commit = &mut transaction.entry.commit;
        (commit.key, commit.private) = (self.options.key.clone(), self.private_sources);
        commit.is_of_control = self.tool.is_none() || matches!(self.origin, CallOrigin::Route(_));
        if let CallOrigin::Job(job) = self.origin {
            commit.is_of_job = job.task.is_none();
            finished.jobs.get_or_insert_default().completes = Some(job.clone());
        }
        if let Some(jobs) = finished.jobs.as_mut().filter(|_| turn.ticket.is_none()) {
            jobs.snapshot_version = Some(base.version);
        }
        let deadline = panel.limits().deadline(self.program.panel.handlers[self.handler].timeout_ms);
        let (value, files) = (finished.value.clone(), std::mem::take(&mut finished.files));
        transaction.deadline = Some(deadline);
        transaction.absorb(finished)?;
        self.tool.iter().try_for_each(|tool| self.program.signatures[*tool].check_output(value.as_ref(), deadline))?;
        let mut prepared = transaction.finish();
        panel.settle_files(&mut prepared, &files, self.caller)?;
        if self.options.dry_run {
            prepared.entry.applied_to(base, base, panel.limits())?;
            prepared.entry.signals = Signals::default();
            if let Some(JobChange::Call(draft)) = prepared.jobs.take().as_deref() {
                let listed = |job: &Job| serde_json::json!({ "tool": job.tool, "due": job.due });
                prepared.outcome.jobs = draft.queued.values().take(MAX_LISTED_JOBS).map(listed).collect();
            }
        }
        Ok(prepared)
    }

    /// The answer to a call whose retry key has been used before.
    fn repeat(&self, first: Receipt, blank: &Receipt) -> Result<Outcome, CallError> {
        let Some(mut outcome) = first.outcome else {
            if let CallOrigin::Route(_) = self.origin {
                return Ok(Outcome::default());
            }
            let message = format!(
                "a call with the key `{}` has succeeded already, and is not made again; its result is no longer kept, so read the state",
                first.key
            );
            return Err(CallError::Conflict(message.into()));
        };
        if first.fingerprint != blank.fingerprint {
            return Err(key_in_use(&first.key));
        }
        // A key may have become private since.
        let key =
            |operation: &Json| operation["path"].as_str().and_then(|path| path.split('/').nth(1)).map(String::from);
        outcome.patch.retain(|operation| {
            key(operation).is_some_and(|key| self.program.shows(&key) || self.program.collection(&key).is_some())
        });
        Ok(outcome)
    }

    fn blank_receipt(&self) -> Option<Receipt> {
        let key = self.options.key.clone()?;
        // As they were sent, since an edit may change the defaults between a call and its retry.
        let mut call = serde_json::json!([self.name, self.given.as_object().filter(|given| !given.is_empty())]);
        call.sort_all_objects();
        let life = if let CallOrigin::Route(_) = self.origin { DELIVERY_LIFE_MS } else { RECEIPT_LIFE_MS };
        let (fingerprint, expires) = (crate::sha256([call.to_string().as_bytes()]), crate::now_ms() + life);
        Some(Receipt { caller: self.caller.name().into(), key, fingerprint, expires, outcome: None })
    }
}
