//! Where stored values differ from their declarations, and the commit that converts them.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures_util::FutureExt;

use super::prepare::no_arguments;
use super::row_migration::{self, Rebuild, Samples};
use super::transaction::{Prepared, Transaction};
use super::{Panel, runtime_caller};
use crate::journal::Entry;
use crate::program::Key;
use crate::run::{Draft, Unit, run};
use crate::{CallError, Cause, KeyVersion, Program, Snapshot, Value};

const MAX_NOTICES: usize = 20;

/// How one key's stored value differs from its declaration.
pub struct Mismatch<'a> {
    key: usize,
    /// The other name under which the value is stored, if any.
    from: Option<&'a str>,
    value: &'a Value,
    version: u32,
    /// Why the value cannot be used as it is.
    misfit: Option<String>,
}

/// A declared key's stored value, and its other name if it is stored under one.
fn stored<'a>(program: &'a Program, key: usize, snapshot: &'a Snapshot) -> Option<(Option<&'a str>, &'a Value)> {
    let name = &program.keys[key].name;
    if let Some(value) = snapshot.values.get(name) {
        return Some((None, value));
    }
    // Taking back an edit that renamed a key renames it back.
    let heir = snapshot.renamed.get(name).map(|heir| &**heir).filter(|heir| program.name(heir).is_none());
    let mut others = program.panel.state[key].was.as_deref().into_iter().chain(heir);
    others.find_map(|from| Some((Some(from), snapshot.values.get(from)?)))
}

pub fn mismatches<'a>(program: &'a Program, snapshot: &'a Snapshot) -> impl Iterator<Item = Mismatch<'a>> {
    program.keys.iter().enumerate().filter_map(|(index, key)| {
        let (from, value) = stored(program, index, snapshot)?;
        let version = snapshot.key_version(from.unwrap_or(&key.name)).number;
        let misfit = if version == key.version.number {
            key.check(value).err().map(|violation| violation.reason)
        } else {
            Some(other_version(key, version))
        };
        (from.is_some() || misfit.is_some()).then_some(Mismatch { key: index, from, value, version, misfit })
    })
}

/// Whether an earlier version of any key is stored.
pub fn is_behind(program: &Program, snapshot: &Snapshot) -> bool {
    let mut versioned = program.keys.iter().enumerate().filter(|(_, key)| key.version.number > 1);
    versioned.any(|(index, key)| {
        stored(program, index, snapshot)
            .is_some_and(|(from, _)| snapshot.key_version(from.unwrap_or(&key.name)).number < key.version.number)
    }) || row_migration::is_behind(program, snapshot)
}

/// Whether anything is stored otherwise than the program declares it.
pub fn is_due(program: &Program, snapshot: &Snapshot) -> bool {
    mismatches(program, snapshot).next().is_some() || row_migration::due(program, snapshot).next().is_some()
}

pub fn other_version(key: &Key, stored: u32) -> String {
    format!("`{}` is declared with version {}, and stored with version {stored}", key.name, key.version.number)
}

pub fn changed_elsewhere(reason: &str) -> CallError {
    let message = format!(
        "{reason}, since another version of the panel wrote it; try again once this one is reloaded, or convert it with `migrate` on its <State>"
    );
    CallError::State(message.into())
}

/// The keys and collections whose stored values a program that is running cannot use, and why.
pub fn misfits<'a>(program: &'a Program, snapshot: &'a Snapshot) -> impl Iterator<Item = (&'a str, CallError)> {
    mismatches(program, snapshot)
        .map(|Mismatch { key, from, misfit, .. }| {
            let name = &*program.keys[key].name;
            let reason = misfit.unwrap_or_else(|| format!("`{name}` is now stored as `{}`", from.unwrap_or_default()));
            (name, changed_elsewhere(&reason))
        })
        .chain(row_migration::misfits(program, snapshot))
}

/// How data that is stored under a name which is not declared gets to a declaration.
pub fn way_to_take_over(program: &Program, name: &str, what: &str) -> String {
    match program.stored_names().find(|(_, was)| *was == Some(name)) {
        Some((heir, _)) => format!("`{heir}` was written before it got its `was`, so merge the two in an export"),
        None => format!("if {what} was renamed, give the new one was=\"{}\"", crate::shorten(name, 100)),
    }
}

/// What an author may not have meant: stored data that the program hides, and a `migrate` that does not run.
pub fn notices(program: &Program, snapshot: &Snapshot) -> Vec<String> {
    let origins = program.collections.iter().filter_map(|collection| program.origin_of(&collection.name, snapshot));
    let taken_over = Vec::from_iter(
        mismatches(program, snapshot).filter_map(|mismatch| mismatch.from).chain(origins.map(|name| &**name)),
    );
    let hidden = snapshot.values.iter().filter(|(name, value)| {
        let is_empty = **value == Value::Null || (value.size() <= 2 && !matches!(value, Value::Number(_)));
        program.key(name).is_none() && !taken_over.contains(&&***name) && !is_empty
    });
    let hidden = hidden.map(|(name, _)| {
        format!(
            "the stored data of `{}` is hidden, since no <State> has it; {}, and to drop the data, import an export without it",
            crate::shorten(name, 100),
            way_to_take_over(program, name, "the key")
        )
    });
    let idle = program.keys.iter().enumerate().filter_map(|(index, key)| {
        let ((from, value), declared) = (stored(program, index, snapshot)?, &key.version);
        let stored = snapshot.key_version(from.unwrap_or(&key.name));
        let is_new = declared.migrate.is_some() && declared.migrate != stored.migrate && declared.number == stored.number;
        // A `migrate` that ran with a renaming left no trace in the first format.
        let may_have_run = stored.migrate.is_none() && snapshot.renamed.values().any(|heir| *heir == key.name);
        (is_new && !may_have_run && key.check(value).is_ok()).then(|| {
            format!(
                "the `migrate` of `{}` will not run, since the stored value fits and has its version; if that value has been converted already, remove `migrate`, and only if it has not, give the key version=\"{}\"",
                key.name,
                declared.number + 1
            )
        })
    });
    let of_scope = program.hides_other_scope.load(Ordering::Relaxed).then(|| {
        "the data that was stored under the other `scope` is hidden; to move it, export it with that scope and import it with this one".into()
    });
    hidden
        .chain(idle)
        .chain(row_migration::notices(program, snapshot, &taken_over))
        .take(MAX_NOTICES)
        .chain(of_scope)
        .collect()
}

impl Panel {
    /// The change that makes `snapshot`, which is durable, fit `program`. It is empty if that fits already. It must be
    /// committed, since the rows and indexes that it needs have been written.
    pub(super) async fn migration(&self, program: &Program, snapshot: &Arc<Snapshot>) -> Result<Prepared, CallError> {
        let mut transaction = self.key_migration(program, snapshot).await?;
        let mut rebuild = Rebuild::new(self, program, snapshot);
        let migrated = rebuild.migrate(&mut transaction).boxed().await;
        rebuild.finish(migrated).await.map(|()| transaction.finish())
    }

    /// Fails as that would, and writes nothing. Gives what it would do.
    pub(super) async fn check_migration(
        &self,
        program: &Program,
        snapshot: &Arc<Snapshot>,
    ) -> Result<(Entry, Samples), CallError> {
        let mut transaction = self.key_migration(program, snapshot).await?;
        let mut rebuild = Rebuild::dry(self, program, snapshot);
        rebuild.migrate(&mut transaction).boxed().await?;
        Ok((transaction.finish().entry, rebuild.samples))
    }

    pub(super) async fn key_migration<'a>(
        &self,
        program: &'a Program,
        snapshot: &'a Arc<Snapshot>,
    ) -> Result<Transaction<'a>, CallError> {
        if let Some((_, error)) = row_migration::displaced_keys(program, snapshot).next() {
            return Err(error);
        }
        let mut transaction =
            Transaction::new(program, snapshot, Cause::Migration, "migrate", &runtime_caller(), no_arguments());
        for mismatch in mismatches(program, snapshot).collect::<Vec<_>>() {
            let key = &program.keys[mismatch.key];
            let versioned = match &mismatch.misfit {
                None => (mismatch.value.clone(), snapshot.key_version(mismatch.from.unwrap_or(&key.name))),
                Some(reason) => {
                    check_convertible(&key.version, mismatch.version, reason, "State")?;
                    (self.convert(program, &mismatch, snapshot).await?, key.version.clone())
                }
            };
            if let Some(former) = mismatch.from {
                transaction.put(former, None)?;
                transaction.entry.commit.renames.insert(former.into(), key.name.clone());
            }
            transaction
                .put(&key.name, Some(versioned))
                .map_err(|error| CallError::State(format!("the result of `migrate` does not fit: {error}").into()))?;
        }
        Ok(transaction)
    }

    async fn convert(
        &self,
        program: &Program,
        Mismatch { key, value, version, .. }: &Mismatch<'_>,
        snapshot: &Arc<Snapshot>,
    ) -> Result<Value, CallError> {
        let Key { name, is_private, .. } = &program.keys[*key];
        let reason = match self.run_migrate(program, Unit::Migration(*key), name, (value, *version), snapshot).await {
            Ok(Some(value)) => return Ok(value),
            // Taking this for null would lose the stored value to a typo.
            Ok(None) => "it gave undefined".into(),
            Err(error) if *is_private => error.code().into(),
            Err(error) => error.to_string(),
        };
        Err(CallError::State(
            format!("`migrate` failed on the stored value of `{name}`, which is unchanged: {reason}").into(),
        ))
    }

    /// Gives what a `migrate` makes of a value of some version.
    pub(super) async fn run_migrate(
        &self,
        program: &Program,
        unit: Unit,
        name: &str,
        (old, version): (&Value, u32),
        snapshot: &Arc<Snapshot>,
    ) -> Result<Option<Value>, CallError> {
        let (caller, draft) = (runtime_caller(), Draft::of(snapshot.clone()));
        let arguments = Value::from_iter([("$old", old.clone()), ("$oldVersion", Value::Number(version.into()))]);
        Ok(run(self.context(program, &caller, true), unit, name, draft, &arguments, None).boxed().await?.value)
    }
}

/// A `migrate` that has a version is for earlier ones only, or it would convert a value twice.
pub fn check_convertible(version: &KeyVersion, stored: u32, reason: &str, element: &str) -> Result<(), CallError> {
    let declared = version.number;
    let way_out = match version.migrate {
        _ if stored > declared => {
            format!("declare it with version=\"{stored}\" again, or with a higher one whose `migrate` converts it back")
        }
        Some(_) if stored < declared || declared == 1 => return Ok(()),
        None if stored < declared => {
            format!("give its <{element}> a `migrate`, which is \"$old\" if nothing needs converting")
        }
        _ if declared > 1 => {
            format!("restore its declaration, or give it version=\"{}\" and a `migrate`", declared + 1)
        }
        _ => {
            format!(
                "restore its declaration, convert it with migrate=\"...\" on its <{element}>, or export the state and reset it"
            )
        }
    };
    Err(CallError::State(format!("a stored value no longer fits: {reason}; {way_out}").into()))
}
