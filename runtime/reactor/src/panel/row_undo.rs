//! The part of an undo that takes back changes to rows. A row has an id, so unlike an item of a list it never moves.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, LazyLock};

use super::row_migration::Rebuild;
use super::transaction::Transaction;
use super::undo::{Later, conflict};
use crate::collections::{Db, RowChange, TableChange, Trace, encode, id_of};
use crate::program::Collection;
use crate::run::Draft;
use crate::{CallError, Caller, Commit, Value, pointer};

/// A whole collection, a row or a field. History can hold millions, so it is kept as hashes of their names.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RowPlace {
    collection: u64,
    row: Option<u64>,
    field: Option<u64>,
}

static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);

/// The fields in which two versions of a row differ.
fn changed_fields<'r>(before: &'r Value, after: &'r Value) -> impl Iterator<Item = &'r str> {
    let members =
        |row: &'r Value| (if let Value::Object(row) = row { Some(row.iter()) } else { None }).into_iter().flatten();
    let (old, new) = (HashMap::<_, _>::from_iter(members(before)), HashMap::<_, _>::from_iter(members(after)));
    let added = Vec::from_iter(members(after).filter(|(name, _)| !old.contains_key(name)));
    members(before).filter(move |(name, value)| new.get(name) != Some(value)).chain(added).map(|(name, _)| name)
}

/// The places that a commit changed, each with its collection and its row.
fn changed(commit: &Commit) -> impl Iterator<Item = (RowPlace, &Arc<str>, Option<&Value>)> {
    commit.tables.iter().flat_map(|(name, change)| {
        let whole = RowPlace { collection: HASHER.hash_one(name), row: None, field: None };
        let of_rows = change.rows.iter().flat_map(move |(before, after)| {
            let row = before.as_ref().or(after.as_ref());
            let place = RowPlace { row: row.map(|row| id_of(row).digest()), ..whole };
            let fields = match (before, after) {
                (Some(before), Some(after)) => {
                    Vec::from_iter(changed_fields(before, after).map(|name| Some(HASHER.hash_one(name))))
                }
                _ => vec![None],
            };
            fields.into_iter().map(move |field| (RowPlace { field, ..place }, name, row))
        });
        change.replaces_rows().then_some((whole, name, None)).into_iter().chain(of_rows)
    })
}

pub fn places(commit: &Commit) -> Vec<RowPlace> {
    changed(commit).map(|(place, ..)| place).collect()
}

impl RowPlace {
    /// Itself, and those that it is a part of.
    fn outwards(self) -> [Self; 3] {
        [self, Self { field: None, ..self }, Self { field: None, row: None, ..self }]
    }
}

/// Fails if a later commit that still stands has changed one of the target's places, a part of one, or more than one.
fn check_undisturbed(target: &Commit, later: &[Later]) -> Result<(), CallError> {
    let own = HashMap::<_, _>::from_iter(changed(target).map(|(place, name, row)| (place, (name, row))));
    let around =
        HashMap::<_, _>::from_iter(own.iter().flat_map(|(place, what)| place.outwards().map(|outer| (outer, what))));
    for commit in later.iter().filter(|commit| commit.version > target.version) {
        let overlap = |place: &RowPlace| {
            around.get(place).copied().or_else(|| place.outwards().iter().find_map(|outer| own.get(outer)))
        };
        if let Some((name, row)) = commit.row_places.iter().find_map(overlap) {
            let collection = pointer::join("", name);
            let path = row.map_or(collection.clone(), |row| pointer::join(&collection, &id_of(row).to_text()));
            return Err(conflict(
                target,
                &format!("version {} ({}) has since changed {path}", commit.version, commit.description),
            ));
        }
    }
    Ok(())
}

/// A row as it is now, without one earlier change.
fn without((before, after): &RowChange, current: Option<&Value>) -> Option<Value> {
    let (Some(before), Some(after), Some(Value::Object(row))) =
        (before, after, current.filter(|row| Some(*row) != after.as_ref()))
    else {
        return before.clone();
    };
    Some(Value::Object(
        changed_fields(before, after).fold(row.clone(), |row, name| row.with(name, before.child(name).cloned())),
    ))
}

impl Rebuild<'_> {
    pub async fn undo(
        &mut self,
        target: &Commit,
        later: &[Later],
        caller: &Caller,
        transaction: &mut Transaction<'_>,
    ) -> Result<(), CallError> {
        check_undisturbed(target, later)?;
        let (mut draft, mut past) = (Draft::of(self.base.clone()), None);
        for (name, change) in &target.tables {
            if change.replaces_rows() {
                let past = match &mut past {
                    Some(past) => past,
                    None => past.insert(self.panel.past(self.base, target.version - 1).await?),
                };
                self.put_back_by_name(name, past, &mut draft, transaction).await?;
            } else {
                self.undo_rows(target, name, change, caller, &mut draft).await?;
            }
        }
        transaction.absorb_rows(draft.rows.own);
        Ok(())
    }

    async fn undo_rows(
        &self,
        target: &Commit,
        name: &Arc<str>,
        change: &TableChange,
        caller: &Caller,
        draft: &mut Draft,
    ) -> Result<(), CallError> {
        let hidden = Collection::undeclared(
            name,
            self.base.tables.get(name).map(|table| table.layout.version.clone()).unwrap_or_default(),
        );
        let collection = self.program.collection(name).unwrap_or(&hidden);
        collection.check_usable(self.program, self.base)?;
        let context = self.panel.context(self.program, caller, false);
        let (mut db, mut written) = (Db { context, collection, draft, trace: &mut Trace::default() }, Vec::new());
        for change @ (before, after) in change.rows.iter() {
            let Some(id) = before.as_ref().or(after.as_ref()).map(id_of) else { continue };
            let current = db.stored(&encode(id)).await?;
            if current.as_ref().is_some_and(|row| !collection.shows(row, caller)) {
                let message =
                    format!("version {} changed a row of `{name}` that is now another caller's", target.version);
                return Err(CallError::PermissionDenied(message.into()));
            } else if current.is_some() != after.is_some() {
                return Err(conflict(target, &format!("a later commit has changed /{name}/{}", id.to_text())));
            }
            let undone = without(change, current.as_ref());
            written.extend(undone.clone());
            db.record(current, undone)?;
        }
        for row in &written {
            db.check(row, None).await.map_err(|error| match error {
                CallError::Conflict(failure) => {
                    conflict(target, failure.message.split("; ").next().unwrap_or_default())
                }
                other => other,
            })?;
        }
        Ok(())
    }
}
