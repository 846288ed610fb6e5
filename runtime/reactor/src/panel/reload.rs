//! Gives a running panel a new program.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::{Panel, Problems, runtime_caller};
use crate::locks::Claim;
use crate::{CallError, Program};

impl Panel {
    /// New calls run `program`, and those under way finish on the old one. On an error, the old one stays.
    ///
    /// Each instance is migrated when it is next used.
    pub async fn replace(&self, program: Program) -> Result<(), CallError> {
        let (old, program, instances) = (self.program(), Arc::new(program), self.open_instances());
        if old.hash == program.hash {
            self.report_edit(None);
            return Ok(());
        }
        let has_state = instances.iter().chain([self]).any(|panel| !panel.0.journal.durable().is_empty());
        let hides_scope = match old.panel.is_per_caller == program.panel.is_per_caller {
            true => old.hides_other_scope.load(Ordering::Relaxed),
            false => has_state,
        };
        program.hides_other_scope.store(hides_scope, Ordering::Relaxed);
        if reinterprets_keys(&old, &program) || reinterprets_rows(&old, &program) {
            // What the old code writes might not fit any more, so it must have finished. Later calls wait for the
            // ordering lock, in their order, to learn which program is theirs.
            let _ordering = self.0.ordering_lock.lock().await;
            let (caller, mut held) = (runtime_caller(), Vec::new());
            for instance in &instances {
                held.push(instance.0.locks.enqueue(Arc::new(Claim::everything()), None));
            }
            for ticket in &held {
                ticket.turn().await;
            }
            let exclusive = self.exclusive("migrate", &caller).await?;
            let migration = self.migration(&program, &exclusive.baseline.snapshot).await?;
            // A reader that meets the migrated state with the old program must not convert it back.
            self.note_migrated(&old);
            self.submit(migration, &exclusive.baseline, Some(exclusive.share))?.durable().await?;
            self.0.program.send_replace(program);
            old.is_superseded.store(true, Ordering::Release);
        } else {
            self.0.journal.refresh().await?;
            self.check_migration(&program, &self.0.journal.durable()).await?;
            self.0.program.send_replace(program);
        }
        instances
            .iter()
            .chain([self])
            .for_each(|panel| panel.update_problems(|problems| *problems = Problems::default()));
        Ok(())
    }

    /// Says in the panel's problems why its file was not taken over, or that it was.
    pub fn report_edit(&self, problem: Option<String>) {
        self.update_problems(|problems| problems.edit = problem);
    }
}

/// Whether a key of the old program is renamed, constrained differently or given another version in the new one.
fn reinterprets_keys(old: &Program, new: &Program) -> bool {
    let schema = |state: &nexus_nxml::State| state.schema.as_ref().map(|schema| schema.value.clone());
    new.panel.state.iter().any(|now| {
        old.panel.state.iter().any(|then| {
            let is_renamed = now.was.as_ref() == Some(&then.name) || then.was.as_ref() == Some(&now.name);
            let differs = now.r#type != then.r#type || now.version != then.version || schema(now) != schema(then);
            is_renamed || (now.name == then.name && differs)
        })
    })
}

/// Whether a collection of the new program is stored otherwise than the old one has it, or takes something over.
fn reinterprets_rows(old: &Program, new: &Program) -> bool {
    new.collections.iter().zip(&new.panel.collections).any(|(now, declared)| match old.collection(&now.name) {
        Some(then) => !now.is_met_by(&then.layout(0, None)),
        None => old.knows(&now.name) || declared.was.as_ref().is_some_and(|was| old.knows(was)),
    })
}
