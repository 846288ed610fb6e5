//! The whole state at once: export, import and reset.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::FutureExt;

use super::Panel;
use super::prepare::no_arguments;
use super::row_migration::{Rebuild, Source};
use super::transaction::{Exclusive, Transaction};
use crate::collections::{RowStream, clear, stored_rows};
use crate::files::FileChange;
use crate::jobs::{Job, JobChange};
use crate::journal::{Baseline, Share, end_of_log};
use crate::program::Collection;
use crate::run::{Unit, run};
use crate::{CallError, Caller, Cause, KeyVersion, Outcome, Program, Snapshot, Value};

/// The `version` of each key that has one above 1.
pub type KeyVersions = BTreeMap<Arc<str>, u32>;

/// All that a state holds, private and hidden parts too.
pub struct Contents<'a> {
    /// The keys, as one object.
    pub state: Value,
    /// Their versions.
    pub versions: KeyVersions,
    /// The collections. Their rows are read in this order.
    pub collections: Vec<CollectionRows<'a>>,
    /// The jobs that have not succeeded yet.
    pub jobs: Vec<Job>,
}

/// One collection of an export.
pub struct CollectionRows<'a> {
    /// Its name.
    pub name: Arc<str>,
    /// The version of its rows' meaning.
    pub version: u32,
    /// The highest integer that has been an id.
    pub last_id: u64,
    /// Its rows.
    pub rows: RowStream<'a>,
}

impl Panel {
    /// The panel's version, and what is stored at that version. Nothing is mounted or migrated.
    pub async fn export(&self) -> Result<(u64, Contents<'_>), CallError> {
        let ((snapshot, jobs), program) = (self.with_all_jobs().await?, self.program());
        // A default must not stand in for a value that is stored under another name.
        let elsewhere: Vec<&str> = super::migration::misfits(&program, &snapshot).map(|(name, _)| name).collect();
        let declared = program.keys.iter().filter(|key| !elsewhere.contains(&&*key.name));
        let keys = declared.clone().map(|key| (&key.name, &key.default)).chain(&snapshot.values);
        let stored = snapshot.values.keys().map(|name| (name.clone(), snapshot.key_version(name).number));
        let mut versions: KeyVersions =
            declared.map(|key| (key.name.clone(), key.version.number)).chain(stored).collect();
        versions.retain(|_, version| *version > 1);
        let collections = snapshot.tables.iter().map(|(name, table)| CollectionRows {
            name: name.clone(),
            version: table.layout.version.number,
            last_id: table.size.last_id,
            rows: stored_rows(&self.0.journal, self.limits(), name.clone(), table, Some(snapshot.version)),
        });
        let state = keys.map(|(name, value)| (name, value.clone())).collect();
        Ok((snapshot.version, Contents { state, versions, collections: collections.collect(), jobs }))
    }

    /// Makes the state these contents, renamed and converted as the program says. If any does not fit, nothing changes.
    pub async fn import(&self, contents: Contents<'_>, caller: &Caller) -> Result<Outcome, CallError> {
        let Contents { state, versions, collections, jobs } = contents;
        let members = if let Value::Object(state) = &state { Some(state.iter()) } else { None };
        let values =
            BTreeMap::from_iter(members.into_iter().flatten().map(|(name, value)| (Arc::from(name), value.clone())));
        let limits = &self.0.runtime.limits;
        if let Some((name, _)) = values.iter().find(|(_, value)| value.depth() > limits.value_depth) {
            return Err(limits.too_deep(&format!("`{name}`")));
        }
        let exclusive = self.exclusive("import", caller).await?;
        let program = self.program();
        let warn = |name: &Arc<str>| {
            let hint = nexus_nxml::did_you_mean(name, program.keys.iter().map(|key| &*key.name));
            format!(
                "`{}` is not declared{}, so it is kept but hidden{}",
                crate::shorten(name, 100),
                if program.knows(name) { " in this form" } else { "" },
                hint.filter(|_| !program.knows(name)).map_or(String::new(), |hint| format!("; {hint}"))
            )
        };
        let is_unused_list =
            |name: &Arc<str>| program.key(name).is_none() && collections.iter().any(|rows| rows.name == *name);
        let keys = values.keys().filter(|name| !program.knows(name) || is_unused_list(name));
        let names = collections.iter().map(|rows| &rows.name);
        let hidden_rows = names.filter(|name| !program.knows(name) || program.key(name).is_some());
        let warnings = keys.chain(hidden_rows).take(20).map(warn).collect();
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
            values
                .get(&key.name)
                .map_or(Ok(()), |value| key.check(value))
                .map_err(|violation| refuse(violation.reason))?;
        }
        let mut imported = Snapshot { values, ..Snapshot::default() };
        for name in Vec::from_iter(imported.values.keys().cloned()) {
            let migrate = program.key(&name).and_then(|key| key.version.migrate.clone());
            imported.set_key_version(&name, &KeyVersion { number: versions.get(&name).copied().unwrap_or(1), migrate });
        }
        let now = &exclusive.baseline.snapshot;
        let mut transaction = Transaction::new(&program, now, Cause::Import, "import", caller, no_arguments());
        transaction.outcome.warnings = warnings;
        (transaction.entry.mounted, transaction.jobs) = (Some(true), Some(JobChange::Replace(jobs).into()));
        let mut rebuild = Rebuild::new(self, &program, now);
        let built = rebuild.import(imported, collections, &mut transaction).boxed().await;
        rebuild.finish(built).await?;
        self.submit_with_jobs(transaction.finish(), &exclusive.baseline, Some(exclusive.share)).await?.durable().await
    }

    /// Runs `unmount`, drops all jobs, and gives every key its default and every collection no rows. The next use of the panel mounts it again.
    pub async fn reset(&self, caller: &Caller) -> Result<Outcome, CallError> {
        let Exclusive { _ticket, share, baseline } = self.exclusive("reset", caller).await?;
        self.commit_reset(caller, &baseline, share).await
    }

    /// Resets the state, and has the store forget its history and the results of its retry keys. The values are still
    /// in the store's files until those are [compacted](crate::Store::compact).
    pub async fn erase(&self, caller: &Caller) -> Result<Outcome, CallError> {
        let Exclusive { _ticket, share, baseline } = self.exclusive("erase", caller).await?;
        let (journal, kept) = (&self.0.journal, share.held.clone().admit("erase"));
        let outcome = self.commit_reset(caller, &baseline, share).await?;
        let lock = self.0.files_lock.lock().await;
        journal.store.forget(&journal.id, journal.durable()).await?;
        clear(journal, Vec::new()..end_of_log()).await?;
        let growth = -(journal.head().header.files.bytes as i64);
        if growth < 0 {
            self.save_files(FileChange { growth, ..FileChange::default() }, kept, lock).await?;
        }
        Ok(outcome)
    }

    async fn commit_reset(&self, caller: &Caller, baseline: &Baseline, share: Share) -> Result<Outcome, CallError> {
        let (program, now, arguments) = (self.program(), &baseline.snapshot, no_arguments());
        let mut transaction = Transaction::new(&program, now, Cause::Reset, "reset", caller, arguments.clone());
        if let Some(handler) = program.panel.unmount {
            match Box::pin(run(
                self.context(&program, caller, false),
                Unit::Handler(handler),
                "unmount",
                baseline.draft(),
                &arguments,
                None,
            ))
            .await
            {
                Ok(mut finished) => {
                    (finished.writes, finished.rows, finished.jobs, finished.files) = Default::default();
                    transaction.absorb(finished)?;
                }
                // A reset is the way out of a broken state, so nothing may stand in its way.
                Err(error) => transaction.outcome.warnings.push(format!("unmount failed: {error}")),
            }
        }
        (transaction.entry.mounted, transaction.jobs) = (Some(false), Some(JobChange::Replace(Vec::new()).into()));
        transaction.set_all(&Snapshot::default())?;
        now.tables.keys().for_each(|name| transaction.set_table(name, None));
        let outcome = self.submit_with_jobs(transaction.finish(), baseline, Some(share)).await?.durable().await?;
        self.update_problems(|problems| problems.mount = None);
        Ok(outcome)
    }

    /// State from another time or place, with its keys migrated to fit the program.
    pub(super) async fn fitted(&self, program: &Program, mut snapshot: Snapshot) -> Result<Snapshot, CallError> {
        self.key_migration(program, &Arc::new(snapshot.clone())).await?.finish().entry.rehearse(&mut snapshot);
        Ok(snapshot)
    }
}

impl Rebuild<'_> {
    async fn import(
        &mut self,
        mut keys: Snapshot,
        collections: Vec<CollectionRows<'_>>,
        transaction: &mut Transaction<'_>,
    ) -> Result<(), CallError> {
        let (program, names) = (self.program, Vec::from_iter(collections.iter().map(|rows| rows.name.clone())));
        self.base.tables.keys().for_each(|name| transaction.set_table(name, None));
        let mut filled = Vec::new();
        for CollectionRows { name, version, last_id, rows } in collections {
            let mut declared = program.collections.iter().zip(&program.panel.collections);
            let heir = declared
                .find(|(heir, declaration)| declaration.was.as_deref() == Some(&*name) && !names.contains(&heir.name));
            let hidden = Collection::undeclared(&name, KeyVersion { number: version, migrate: None });
            let collection = program.collection(&name).or(heir.map(|(heir, _)| heir)).unwrap_or(&hidden);
            let version = KeyVersion { number: version, migrate: collection.version.migrate.clone() };
            // An id that has been given out since the export must not be given to another row.
            let last_id = last_id.max(self.base.tables.get(&collection.name).map_or(0, |table| table.size.last_id));
            transaction.set_table(
                &collection.name,
                Some(&self.build(collection, Source { rows, version, last_id }, None).await?),
            );
            filled.push(collection.name.clone());
        }
        for collection in program.collections.iter().filter(|collection| !filled.contains(&collection.name)) {
            let Some(key) = program.origin_of(&collection.name, &keys).cloned() else { continue };
            let table = self.build(collection, Source::of_list(&keys, &key, collection)?, None).await?;
            transaction.set_table(&collection.name, Some(&table));
            keys.values.remove(&key);
        }
        transaction.set_all(&self.panel.fitted(program, keys).await?)
    }
}
