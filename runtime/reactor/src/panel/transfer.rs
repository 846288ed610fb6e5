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
        // A default must not stand in for a value that is stored under another name.
        let elsewhere: Vec<&str> = super::prepare::misfits(&program, &snapshot).map(|(name, _)| name).collect();
        let declared = program.keys.iter().filter(|key| !elsewhere.contains(&&*key.name));
        let keys = declared.map(|key| (&key.name, &key.default)).chain(&snapshot.values);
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
        let undeclared = |name: &&Arc<str>| {
            !program.panel.state.iter().any(|state| state.name == ***name || state.was.as_deref() == Some(name))
        };
        let warn = |name: &Arc<str>| {
            let hint = nexus_nxml::did_you_mean(name, program.keys.iter().map(|key| &*key.name));
            format!(
                "`{}` is not declared, so it is kept but hidden{}",
                crate::shorten(name, 100),
                hint.map_or(String::new(), |hint| format!("; {hint}"))
            )
        };
        let warnings = values.keys().filter(undeclared).take(20).map(warn).collect();
        for (key, state) in program.keys.iter().zip(&program.panel.state).filter(|(_, state)| state.migrate.is_none()) {
            let refuse = |reason| {
                CallError::State(
                    format!(
                        "nothing was imported: {reason}; correct the file, or give <State name=\"{}\"> a `migrate`",
                        state.name
                    )
                    .into(),
                )
            };
            values.get(&key.name).map_or(Ok(()), |value| key.check(value)).map_err(refuse)?;
        }
        let imported = self.fitted(&program, Snapshot { values, ..Snapshot::default() }).await?;
        let mut transaction =
            Transaction::new(&program, &exclusive.basis.snapshot, Cause::Import, "import", caller, no_arguments());
        transaction.outcome.warnings = warnings;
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
                None,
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
