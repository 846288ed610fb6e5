//! The way back to an earlier version.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use serde_json::json;

use super::row_migration::{Rebuild, Source};
use super::transaction::Transaction;
use super::{Panel, runtime_caller};
use crate::collections::{Db, Key, Keyspace, Table, Trace, encode, id_of};
use crate::jobs::JobChange;
use crate::program::Collection;
use crate::run::Draft;
use crate::{CallError, Caller, Cause, Commit, Outcome, Replay, Snapshot, Value};

/// Beyond this many changed rows, a collection is built anew, which takes no more memory however many they are.
const MAX_LISTED_ROWS: usize = 10_000;

/// By id, the rows as they were then. One that did not exist yet has none.
type EarlierRows = BTreeMap<Key, Option<Value>>;

/// The state at an earlier version.
pub struct Past {
    pub snapshot: Snapshot,
    /// Those that have changed since, by where they are kept.
    rows: HashMap<Keyspace, EarlierRows>,
    /// The collections that have since been replaced as a whole.
    replaced: BTreeSet<Arc<str>>,
    /// The commits since that queued or cancelled jobs, newest first.
    with_jobs: Vec<Arc<Commit>>,
}

impl Panel {
    /// Makes the state what it was at `version`, as a new commit.
    pub async fn restore(&self, version: u64, caller: &Caller) -> Result<Outcome, CallError> {
        let exclusive = self.exclusive("restore", caller).await?;
        let (program, now) = (self.program(), &exclusive.baseline.snapshot);
        if version > now.version {
            return Err(CallError::NotFound(
                format!("there is no version {version}; the panel is at version {}", now.version).into(),
            ));
        }
        let arguments = Value::from(&json!({ "version": version }));
        let mut transaction = Transaction::new(&program, now, Cause::Restore, "restore", caller, arguments);
        let (mut past, mut rebuild) = (self.past(now, version).await?, Rebuild::new(self, &program, now));
        transaction.jobs =
            (!past.with_jobs.is_empty()).then(|| JobChange::Undo(std::mem::take(&mut past.with_jobs)).into());
        let restored = rebuild.restore(past, &mut transaction).boxed().await;
        rebuild.finish(restored).await?;
        self.submit_with_jobs(transaction.finish(), &exclusive.baseline, Some(exclusive.share)).await?.durable().await
    }

    pub(super) async fn past(&self, now: &Snapshot, version: u64) -> Result<Past, CallError> {
        let (mut then, mut history) = (Replay::from(now.clone()), self.history_from(now.version));
        let (mut rows, mut replaced, mut with_jobs) = (HashMap::<_, EarlierRows>::new(), BTreeSet::new(), Vec::new());
        // By a name of today, what it was then.
        let mut renamed = BTreeMap::<Arc<str>, Arc<str>>::new();
        while then.version() > version {
            let Some(commit) = history.next().await? else {
                let message = format!(
                    "history no longer reaches version {version}; the oldest that can be restored is {}",
                    then.version()
                );
                return Err(CallError::NotFound(message.into()));
            };
            for (name, change) in &commit.tables {
                replaced.extend(change.replaces_rows().then(|| name.clone()));
                let earlier = change.rows.iter().filter_map(|(before, after)| {
                    Some((encode(id_of(before.as_ref().or(after.as_ref())?)), before.clone()))
                });
                if let Some(table) = then.table(name) {
                    rows.entry(table.layout.rows).or_default().extend(earlier);
                }
            }
            with_jobs.extend((!commit.jobs.is_empty()).then(|| commit.clone()));
            for (old, new) in &commit.renames {
                renamed.values_mut().filter(|former| *former == new).for_each(|former| *former = old.clone());
                renamed.entry(new.clone()).or_insert_with(|| old.clone());
            }
            then.retreat(&commit).ok_or_else(|| {
                CallError::Store(format!("the record of version {} is damaged", commit.version).into())
            })?;
        }
        Ok(Past { snapshot: Snapshot { renamed, ..then.finish() }, rows, replaced, with_jobs })
    }
}

impl<'a> Rebuild<'a> {
    async fn restore(&mut self, mut past: Past, transaction: &mut Transaction<'_>) -> Result<(), CallError> {
        let (program, mut draft) = (self.program, Draft::of(self.base.clone()));
        let mut left = BTreeSet::from_iter(past.snapshot.tables.keys().chain(self.base.tables.keys()).cloned());
        for collection in &program.collections {
            let origin = program.origin_of(&collection.name, &past.snapshot).cloned();
            self.put_back(collection, origin.as_ref(), &mut past, &mut draft, transaction).await?;
            left.remove(&collection.name);
            if let Some(origin) = origin.filter(|origin| *origin != collection.name) {
                past.snapshot.tables.remove(&origin);
                past.replaced.insert(origin);
            }
        }
        for name in left {
            self.put_back_by_name(&name, &mut past, &mut draft, transaction).await?;
        }
        transaction.absorb_rows(draft.rows.own);
        transaction.set_all(&self.panel.fitted(program, past.snapshot).await?)
    }

    /// Gives the collection of this name the rows that it had under that name, whether it is declared or not.
    pub async fn put_back_by_name(
        &mut self,
        name: &Arc<str>,
        past: &mut Past,
        draft: &mut Draft,
        transaction: &mut Transaction<'_>,
    ) -> Result<(), CallError> {
        let stored = past.snapshot.tables.get(name).map(|table| table.layout.version.clone());
        let origin = stored.is_some().then_some(name);
        let hidden = Collection::undeclared(name, stored.unwrap_or_default());
        self.put_back(self.program.collection(name).unwrap_or(&hidden), origin, past, draft, transaction).await
    }

    async fn put_back(
        &mut self,
        collection: &Collection,
        origin: Option<&Arc<str>>,
        past: &mut Past,
        draft: &mut Draft,
        transaction: &mut Transaction<'_>,
    ) -> Result<(), CallError> {
        let (name, now) = (&collection.name, self.base.tables.get(&collection.name));
        if let Some(table) = now.filter(|_| !past.replaced.contains(name))
            && let Some(changed) = self.change_back(collection, table, past, draft).await?
        {
            *draft = changed;
            return Ok(());
        }
        let mut source = match origin.map(|origin| (origin, past.snapshot.tables.get(origin))) {
            Some((origin, Some(table))) => {
                let earlier = past.rows.remove(&table.layout.rows).unwrap_or_default();
                self.earlier_rows(origin, table, earlier, past.snapshot.version)?
            }
            Some((key, None)) => {
                let source = Source::of_list(&past.snapshot, key, collection)?;
                past.snapshot.values.remove(key);
                source
            }
            None if now.is_some() && self.program.collection(name).is_some() => {
                Source { rows: stream::empty().boxed(), version: collection.version.clone(), last_id: 0 }
            }
            None => {
                transaction.set_table(name, None);
                return Ok(());
            }
        };
        // An id that has been given out since must not be given to another row.
        source.last_id = source.last_id.max(now.map_or(0, |table| table.size.last_id));
        transaction.set_table(name, Some(&self.build(collection, source, None).await?));
        Ok(())
    }

    /// The draft with the rows changed back one by one, if they are few enough and need no converting.
    async fn change_back(
        &self,
        collection: &Collection,
        table: &Table,
        past: &Past,
        draft: &Draft,
    ) -> Result<Option<Draft>, CallError> {
        let (caller, mut draft) = (runtime_caller(), draft.clone());
        let earlier = Vec::from_iter(past.rows.get(&table.layout.rows).into_iter().flatten());
        if earlier.len() > MAX_LISTED_ROWS || table.layout.version.number != collection.version.number {
            return Ok(None);
        }
        let context = self.panel.context(self.program, &caller, false);
        let mut db = Db { context, collection, draft: &mut draft, trace: &mut Trace::default() };
        let change = async {
            for (id, row) in &earlier {
                let current = db.stored(id).await?;
                db.record(current, (*row).clone())?;
            }
            // Two rows may have swapped a unique value, so each is checked only once all are in place.
            for row in earlier.iter().filter_map(|(_, row)| row.as_ref()) {
                db.check(row, None).await?;
            }
            Ok(())
        };
        match change.await {
            Ok(()) => Ok(Some(draft)),
            Err(CallError::ResourceLimit(_) | CallError::State(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn earlier_rows(
        &self,
        name: &Arc<str>,
        table: &Table,
        earlier: EarlierRows,
        version: u64,
    ) -> Result<Source<'a>, CallError> {
        let kept = self.base.tables.values().map(|table| table.layout.rows);
        if !kept.chain(self.base.retired.iter().map(|(_, rows)| *rows)).any(|rows| rows == table.layout.rows) {
            let message = format!(
                "the rows that `{name}` had at version {version} are no longer kept; restore a later version, or import an export"
            );
            return Err(CallError::NotFound(message.into()));
        }
        let (source, changed) = (self.stored(name, table, None), Vec::from_iter(earlier.values().flatten().cloned()));
        let unchanged = source
            .rows
            .map_ok(move |rows| rows.into_iter().filter(|row| !earlier.contains_key(&encode(id_of(row)))).collect());
        Ok(Source { rows: unchanged.chain(stream::iter([Ok(changed)])).boxed(), ..source })
    }
}
