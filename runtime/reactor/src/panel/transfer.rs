//! The whole state at once: export, import and reset.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Panel;
use super::prepare::no_arguments;
use super::transaction::Transaction;
use crate::run::{Unit, run};
use crate::{CallError, Caller, Cause, Outcome, Program, Snapshot, Value};

impl Panel {
    /// The version and every key, private and hidden ones too, as they are stored. Nothing is mounted or migrated.
    pub async fn export(&self) -> Result<(u64, Value), CallError> {
        self.0.ledger.refresh().await?;
        let (program, snapshot) = (self.program(), self.0.ledger.durable());
        // A default must not stand in for a value that is still stored under the key's former name.
        let awaits_rename = |was: &Option<String>| was.as_deref().is_some_and(|was| snapshot.values.contains_key(was));
        let declared = program.keys.iter().zip(&program.panel.state).filter(|(_, state)| !awaits_rename(&state.was));
        let keys = declared.map(|(key, _)| (&key.name, &key.default)).chain(&snapshot.values);
        Ok((snapshot.version, keys.map(|(name, value)| (name, value.clone())).collect()))
    }

    /// Makes the state these keys, renamed and converted as the program says. If any does not fit, nothing changes.
    pub async fn import(&self, values: BTreeMap<Arc<str>, Value>, caller: &Caller) -> Result<Outcome, CallError> {
        let limits = &self.0.runtime.limits;
        if let Some((name, _)) = values.iter().find(|(_, value)| value.depth() > limits.value_depth) {
            return Err(limits.too_deep(&format!("`{name}`")));
        }
        let exclusive = self.exclusive("import", caller).await?;
        let program = self.program();
        let imported = self.fitted(&program, Snapshot { values, ..Snapshot::default() }).await?;
        let mut transaction =
            Transaction::new(&program, &exclusive.basis.snapshot, Cause::Import, "import", caller, no_arguments());
        transaction.entry.mounted = Some(true);
        transaction.set_all(&imported)?;
        self.stage(transaction.finish(), &exclusive.basis, Some(exclusive.share))?.durable().await
    }

    /// Runs `unmount`, and gives every key its default. The next use of the panel mounts it again.
    pub async fn reset(&self, caller: &Caller) -> Result<Outcome, CallError> {
        let exclusive = self.exclusive("reset", caller).await?;
        let (program, now, arguments) = (self.program(), &exclusive.basis.snapshot, no_arguments());
        let mut transaction = Transaction::new(&program, now, Cause::Reset, "reset", caller, arguments.clone());
        if let Some(handler) = program.panel.unmount {
            match Box::pin(run(
                self.context(&program, caller, false),
                Unit::Handler(handler),
                "unmount",
                now.clone(),
                &arguments,
            ))
            .await
            {
                Ok(mut finished) => {
                    finished.writes.clear();
                    transaction.absorb(finished)?;
                }
                // A reset is the way out of a broken state, so nothing may stand in its way.
                Err(error) => transaction.outcome.warnings.push(format!("unmount failed: {error}")),
            }
        }
        transaction.entry.mounted = Some(false);
        transaction.set_all(&Snapshot::default())?;
        let outcome = self.stage(transaction.finish(), &exclusive.basis, Some(exclusive.share))?.durable().await?;
        self.update_problems(|problems| problems.mount = None);
        Ok(outcome)
    }

    /// State from another time or place, migrated to fit the program.
    pub(super) async fn fitted(&self, program: &Program, snapshot: Snapshot) -> Result<Snapshot, CallError> {
        let migration = self.migration(program, &Arc::new(snapshot.clone())).await?;
        Ok(migration.entry.changes.into_iter().fold(snapshot, |mut snapshot, (key, value)| {
            snapshot.set(&key, value);
            snapshot
        }))
    }
}
