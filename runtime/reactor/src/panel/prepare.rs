//! Makes stored state fit to be used: migrates what no longer fits its declaration, and mounts new state.
//!
//! This takes no ticket. Every call and read that meets unprepared state waits here, so there is nobody to exclude.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use super::migration::{is_behind, is_due};
use super::transaction::{Prepared, Transaction};
use super::{Panel, runtime_caller};
use crate::journal::{Baseline, Share};
use crate::locks::Claim;
use crate::run::{Unit, run};
use crate::{CallError, Cause, Program, Snapshot, Value};

impl Panel {
    /// Reads the stored state, and checks that the program can use it or convert it. Nothing is committed.
    pub async fn verify(&self) -> Result<(), CallError> {
        self.0.journal.refresh().await?;
        let (program, stored) = (self.program(), self.0.journal.durable());
        if program.panel.is_per_caller && !stored.is_empty() {
            program.hides_other_scope.store(true, Ordering::Relaxed);
        }
        self.check_migration(&program, &stored).await.map(drop)
    }

    /// Commits the migration and the mount, if they are due, and gives the latest durable state.
    pub async fn ready(&self) -> Result<(Arc<Program>, Arc<Snapshot>), CallError> {
        loop {
            self.0.journal.refresh().await?;
            let (program, snapshot) = (self.program(), self.0.journal.durable());
            if !self.needs_preparing(&program, &snapshot) {
                return Ok((program, snapshot));
            }
            self.prepare(&program).await?;
        }
    }

    pub(super) fn needs_preparing(&self, program: &Program, snapshot: &Snapshot) -> bool {
        self.needs_migration(program, snapshot) || self.needs_mount(program, snapshot)
    }

    fn needs_mount(&self, program: &Program, snapshot: &Snapshot) -> bool {
        !snapshot.mounted && program.panel.mount.is_some() && self.0.problems.lock().mount.is_none()
    }

    fn needs_migration(&self, program: &Program, snapshot: &Snapshot) -> bool {
        let is_due = self.0.migrated.load(Ordering::Acquire) < program.serial && is_due(program, snapshot);
        if !is_due {
            self.note_migrated(program);
        }
        // Versions only rise, so what an older process stores later can be converted without any back and forth.
        is_due || (is_behind(program, snapshot) && self.0.problems.lock().migration.is_none())
    }

    pub(super) fn note_migrated(&self, program: &Program) {
        self.0.migrated.fetch_max(program.serial, Ordering::AcqRel);
    }

    /// Runs as a task of its own, so that a caller who gives up does not make the mount run twice.
    pub(super) async fn prepare(&self, program: &Arc<Program>) -> Result<(), CallError> {
        let (panel, program) = (self.clone(), program.clone());
        let task = tokio::spawn(async move { panel.commit_preparations(&program).await });
        task.await
            .map_err(|error| CallError::Execution(format!("preparing the panel was interrupted: {error}").into()))?
    }

    async fn commit_preparations(&self, program: &Program) -> Result<(), CallError> {
        let _alone = self.0.preparing.lock().await;
        if program.is_superseded.load(Ordering::Acquire) {
            return Ok(());
        }
        // Others may have done it meanwhile, so each step looks before it takes the lease, and again after.
        if self.needs_migration(program, &self.0.journal.durable()) {
            let share = self.lease_keys(&Claim::everything(), "migrate", Instant::now()).await?;
            let baseline = self.0.journal.baseline();
            baseline.durability.wait().await?;
            let migration = self.migration(program, &baseline.snapshot).await;
            if let Err(error) = self.commit_step(migration, &baseline, share).await? {
                self.update_problems(|problems| problems.migration = Some(error.to_string()));
            }
            self.note_migrated(program);
        }
        if self.needs_mount(program, &self.0.journal.baseline().snapshot) {
            let (share, baseline) = (self.lease("mount", Instant::now()).await?, self.0.journal.baseline());
            if self.needs_mount(program, &baseline.snapshot)
                && let Err(error) =
                    self.commit_step(self.mount(program, &baseline, false).await, &baseline, share).await?
            {
                let problem = format!("mount failed, and is tried again at the next start: {error}");
                if self.0.simulation.is_none() {
                    tracing::warn!("{}: {problem}", self.id());
                }
                self.update_problems(|problems| problems.mount = Some(problem));
            }
        }
        // A reader may be here only because the head, which needs nothing, is not durable yet.
        Ok(self.0.journal.baseline().durability.wait().await?)
    }

    /// The inner error is the panel's own. The outer one is the store's, and the step is tried again after it.
    async fn commit_step(
        &self,
        step: Result<Prepared, CallError>,
        baseline: &Baseline,
        share: Share,
    ) -> Result<Result<(), CallError>, CallError> {
        let is_bulk = step.as_ref().is_ok_and(|step| step.entry.is_bulk());
        match async { self.submit_with_jobs(step?, baseline, Some(share)).await }.await {
            Ok(staged) => staged.durable().await.map(|_| Ok(())),
            Err(error @ (CallError::Store(_) | CallError::Busy(_))) => Err(error),
            Err(error @ CallError::Conflict(_)) if is_bulk => Err(error),
            Err(error) => Ok(Err(error)),
        }
    }

    /// The state that preparing would give, for a dry run.
    pub(super) async fn rehearse(&self, program: &Program) -> Result<Baseline, CallError> {
        drop(self.0.preparing.lock().await);
        let mut baseline = self.0.journal.baseline();
        // State that is not mounted stores nothing, so it needs no migration. Queries are right without new indexes.
        let prepared = match self.needs_mount(program, &baseline.snapshot) {
            // A real call also goes on after a mount that fails.
            true => self.mount(program, &baseline, true).await.ok(),
            false => Some(self.key_migration(program, &baseline.snapshot).await?.finish()),
        };
        if let Some(Prepared { entry, .. }) = prepared {
            baseline.unsynced.extend(entry.writes.clone());
            entry.rehearse(Arc::make_mut(&mut baseline.snapshot));
        }
        Ok(baseline)
    }

    async fn mount(&self, program: &Program, baseline: &Baseline, is_dry: bool) -> Result<Prepared, CallError> {
        let (caller, arguments) = (runtime_caller(), no_arguments());
        let mut transaction =
            Transaction::new(program, &baseline.snapshot, Cause::Mount, "mount", &caller, arguments.clone());
        transaction.entry.mounted = Some(true);
        if let Some(handler) = program.panel.mount {
            let context = self.context(program, &caller, is_dry);
            transaction
                .absorb(run(context, Unit::Handler(handler), "mount", baseline.draft(), &arguments, None).await?)?;
        }
        Ok(transaction.finish())
    }
}

pub fn no_arguments() -> Value {
    Value::Object(crate::Object::new(Vec::new()))
}
