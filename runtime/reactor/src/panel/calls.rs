//! A call of a tool, from its ticket to its answer.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use serde_json::Value as Json;

use super::Panel;
use super::prepare::misfits;
use super::transaction::Transaction;
use crate::ledger::{Basis, Share, Signals};
use crate::locks::{Claim, Ticket};
use crate::run::{Unit, run};
use crate::{CallError, CallOptions, Caller, Cause, Outcome, Program, Receipt, Snapshot, Value};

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
        self.enter(Entrance::Public, tool, arguments, caller, options).await
    }

    pub(super) async fn enter(
        &self,
        entrance: Entrance,
        tool: &str,
        arguments: &Json,
        caller: &Caller,
        options: &CallOptions,
    ) -> Result<Outcome, CallError> {
        let _queued = self.join_queue()?;
        if options.key.as_ref().is_some_and(|key| key.is_empty() || key.len() > MAX_KEY_BYTES) {
            return Err(CallError::InvalidArgument(format!("`key` must have from 1 to {MAX_KEY_BYTES} bytes").into()));
        }
        let submitted = Instant::now();
        loop {
            let door = match self.0.door.try_lock() {
                Ok(door) => Some(door),
                Err(_) if caller.order().is_none() && self.only_reads(tool, options) => None,
                Err(_) => Some(tokio::task::coop::unconstrained(self.0.door.lock()).await),
            };
            let program = self.program();
            let index = program
                .tool(tool)
                .filter(|_| entrance == Entrance::Timer)
                .map_or_else(|| program.public_tool(tool), Ok)?;
            let call = Call::new(self, &program, index, arguments, caller, options)?;
            let ticket = self.0.locks.enqueue(call.claim(), caller.order());
            drop(door);
            if let Some(outcome) = call.attempt(ticket, submitted).await? {
                return Ok(outcome);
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
pub enum Entrance {
    Public,
    Timer,
}

struct Call<'a> {
    panel: &'a Panel,
    program: &'a Arc<Program>,
    tool: &'a nexus_nxml::Tool,
    given: &'a Json,
    arguments: Value,
    warnings: Vec<String>,
    caller: &'a Caller,
    options: &'a CallOptions,
}

impl<'a> Call<'a> {
    fn new(
        panel: &'a Panel,
        program: &'a Arc<Program>,
        index: usize,
        given: &'a Json,
        caller: &'a Caller,
        options: &'a CallOptions,
    ) -> Result<Self, CallError> {
        let (arguments, warnings) = program.signatures[index].bind(given, &panel.0.runtime.limits)?;
        Ok(Self { panel, program, tool: &program.panel.tools[index], given, arguments, warnings, caller, options })
    }

    fn claim(&self) -> Arc<Claim> {
        let own = self.program.claim(self.tool.handler);
        match &self.options.key {
            _ if self.options.dry_run => Arc::new(own.without_writing()),
            // Calls with one retry key take turns, whatever their tools. No state key has a space in it.
            Some(key) => Arc::new(own.and_write(&format!("{} {key}", self.caller.name()))),
            None => own.clone(),
        }
    }

    /// Gives `None` if the program was superseded before the call could start.
    async fn attempt(self, ticket: Ticket<'_>, submitted: Instant) -> Result<Option<Outcome>, CallError> {
        let (panel, program, writes) = (self.panel, self.program, ticket.may_write());
        ticket.turn().await;
        let Some((basis, share)) = self.begin(writes, submitted).await? else { return Ok(None) };
        // A reader has its snapshot now, and holds nobody up.
        let ticket = writes.then_some(ticket);

        let receipt = self.blank_receipt();
        if let Some(blank) = &receipt
            && let Some((mut first, fate)) = panel.0.ledger.receipt(&blank.caller, &blank.key).await?
        {
            drop((ticket, share));
            if first.fingerprint != blank.fingerprint {
                let message =
                    format!("the key `{}` was used for a different call; use a new key for each call", first.key);
                return Err(CallError::Conflict(message.into()));
            }
            // A key may have become private since.
            let key =
                |operation: &Json| operation["path"].as_str().and_then(|path| path.split('/').nth(1)).map(String::from);
            first.outcome.patch.retain(|operation| key(operation).is_some_and(|key| program.shows(&key)));
            return panel.answer(first.outcome, fate, Signals::default()).durable().await.map(Some);
        }
        self.check_basis(&basis.snapshot)?;

        let finished = {
            let _running = panel.0.running[usize::from(writes)].acquire().await;
            let context = panel.context(program, self.caller, self.options.dry_run);
            run(context, Unit::Handler(self.tool.handler), &self.tool.name, basis.snapshot.clone(), &self.arguments)
                .await
        };
        let finished = match finished {
            Ok(finished) => finished,
            Err(mut error) => {
                drop((ticket, share));
                // A refusal can reveal the state that it was based on, so it too waits until that is durable.
                basis.fate.wait().await?;
                error.failure_mut().warnings.extend(self.warnings);
                return Err(error);
            }
        };

        let mut transaction =
            Transaction::new(program, &basis.snapshot, Cause::Call, &self.tool.name, self.caller, self.arguments);
        transaction.outcome.warnings = self.warnings;
        transaction.entry.commit.key = self.options.key.clone();
        transaction.absorb(finished)?;
        let mut prepared = transaction.finish();
        if self.options.dry_run {
            prepared.entry.applied_to(&basis.snapshot, &basis.snapshot, &panel.0.runtime.limits)?;
            prepared.entry.signals = Signals::default();
        }
        prepared.entry.receipt = receipt.map(|blank| Receipt { outcome: prepared.outcome.clone(), ..blank });
        let staged = panel.stage(prepared, &basis, share)?;
        drop(ticket);
        staged.durable().await.map(Some)
    }

    /// Gets the latest state, mounted and migrated, and the lease if the call may write.
    async fn begin(&self, writes: bool, submitted: Instant) -> Result<Option<(Basis, Option<Share>)>, CallError> {
        let (panel, program) = (self.panel, self.program);
        loop {
            let share = if writes { Some(panel.lease(&self.tool.name, submitted).await?) } else { None };
            panel.0.ledger.refresh().await?;
            let basis = panel.0.ledger.basis();
            if program.is_superseded.load(Ordering::Acquire) {
                return Ok(None);
            }
            if !panel.needs_preparing(program, &basis.snapshot) {
                return Ok(Some((basis, share)));
            }
            drop(share);
            if self.options.dry_run {
                return Ok(Some((Box::pin(panel.rehearse(program)).await?, None)));
            }
            panel.prepare(program).await?;
        }
    }

    fn check_basis(&self, snapshot: &Snapshot) -> Result<(), CallError> {
        let keys = self.program.claim(self.tool.handler).keys().filter_map(|name| self.program.key(name));
        // Another process, running another version of the panel, may have stored what this version cannot use.
        if let Some((_, error)) =
            misfits(self.program, snapshot).find(|(name, _)| keys.clone().any(|key| *key.name == **name))
        {
            return Err(error);
        }
        let Some(seen) = self.options.if_version else { return Ok(()) };
        let conflict = match keys.map(|key| &key.name).find(|name| snapshot.version_of(name) > seen) {
            Some(key) => format!("`{key}` has changed since version {seen}"),
            None if seen > snapshot.version => format!("there is no version {seen} yet"),
            None => return Ok(()),
        };
        Err(CallError::Conflict(
            format!("{conflict}; the panel is at version {}, so read it again", snapshot.version).into(),
        ))
    }

    fn blank_receipt(&self) -> Option<Receipt> {
        let key = self.options.key.clone()?;
        // As they were sent, since an edit may change the defaults between a call and its retry.
        let mut call = serde_json::json!([self.tool.name, self.given.as_object().filter(|given| !given.is_empty())]);
        call.sort_all_objects();
        let (fingerprint, expires) = (crate::sha256([call.to_string().as_bytes()]), crate::now_ms() + RECEIPT_LIFE_MS);
        Some(Receipt { caller: self.caller.name().into(), key, fingerprint, expires, outcome: Outcome::default() })
    }
}
