//! Changes to rows: what they are checked against, and how a draft holds them until its commit.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::db::{Db, kind_of};
use super::encoding::{Key, encode};
use super::filter::{Filter, field_of};
use super::layout::{Index, IndexKind, id_of};
use super::query::{Query, invalid};
use super::scan;
use super::table::{RowChange, Size, Table, TableChange};
use crate::run::Draft;
use crate::{CallError, Snapshot, Value, Writes, shorten};

/// Half of the integers, so that no owner can leave the others without a next id.
const MAX_OWNERS_ID: u64 = 1 << 52;

/// What a run sees of rows, beyond what the store has.
#[derive(Clone, Default)]
pub struct RowDraft {
    /// The writes of the commits up to its version that may not be in the store yet, oldest first.
    pub unsynced: Vec<Arc<Writes>>,
    pub own: Option<Arc<RowWrites>>,
}

/// A run's changes to rows.
#[derive(Clone, Default)]
pub struct RowWrites {
    pub(super) writes: Writes,
    bytes: usize,
    tables: BTreeMap<Arc<str>, Written>,
}

#[derive(Clone)]
struct Written {
    table: Table,
    owner: Option<Arc<str>>,
    /// By id.
    rows: IndexMap<Key, RowChange>,
}

impl Draft {
    pub fn table(&self, name: &str) -> Option<&Table> {
        let written = self.rows.own.as_ref().and_then(|changes| changes.tables.get(name));
        written.map(|written| &written.table).or_else(|| self.base.tables.get(name))
    }

    pub fn has_written(&self, collection: &str) -> bool {
        self.rows.own.as_ref().is_some_and(|changes| changes.tables.contains_key(collection))
    }
}

impl RowWrites {
    /// The changes for the commit, and the writes for the store.
    pub fn finish(self, base: &Snapshot) -> (Vec<(Arc<str>, TableChange)>, Writes) {
        let change = |(name, Written { table, owner, rows }): (Arc<str>, Written)| {
            let before = base.tables.get(&name);
            let rows: Arc<[RowChange]> = rows.into_values().filter(|(before, after)| before != after).collect();
            let (size, layout) =
                (before.map(|table| table.size).unwrap_or_default(), before.map(|table| table.layout.clone()));
            let layout = (layout.as_ref() != Some(&table.layout)).then_some((layout, Some(table.layout)));
            let is_change = !rows.is_empty() || size != table.size;
            is_change.then_some((name, TableChange { size: (size, table.size), layout, is_bulk: false, rows, owner }))
        };
        (self.tables.into_iter().filter_map(change).collect(), self.writes)
    }
}

impl Db<'_> {
    pub(super) async fn put(&mut self, given: Option<&Value>, may_replace: bool) -> Result<Value, CallError> {
        let Some(row @ Value::Object(_)) = given else {
            return Err(invalid(format!("a row is an object, and this is {}", kind_of(given))));
        };
        let (has_id, size) = (*id_of(row) != Value::Null, self.table().map(|table| table.size).unwrap_or_default());
        let row = self.collection.with_id(row, size)?;
        if matches!(id_of(&row), Value::Number(id) if has_id && *id as u64 > MAX_OWNERS_ID.max(size.last_id))
            && self.collection.owner_field_for(self.context.caller).is_some()
        {
            let message = format!("an id over {MAX_OWNERS_ID} would use up those of other owners; give it as a string");
            return Err(CallError::State(message.into()));
        }
        let before = if has_id { self.stored(&encode(id_of(&row))).await? } else { None };
        if before.as_ref().is_some_and(|before| !may_replace || !self.collection.shows(before, self.context.caller)) {
            let message = format!(
                "`{}` has a row with the id {} already; use another id",
                self.collection.name,
                quoted(id_of(&row))
            );
            return Err(CallError::Conflict(message.into()));
        }
        self.write(before, row).await
    }

    pub(super) async fn update(&mut self, id: &Value, fields: Option<&Value>) -> Result<Value, CallError> {
        let Some(Value::Object(fields)) = fields else {
            return Err(invalid(format!("it takes an id and an object of fields, and got {}", kind_of(fields))));
        };
        if fields.get("id").is_some_and(|other| other != id) {
            return Err(invalid("a row keeps its id; insert a new row, and delete this one".into()));
        }
        let Some(Value::Object(before)) = self.get(id).await? else {
            return Err(CallError::NotFound(
                format!("`{}` has no row with the id {}", self.collection.name, quoted(id)).into(),
            ));
        };
        // A query reads a dot as a path, and whoever means that here would get a stray field.
        let mut added = fields.iter().map(|(name, _)| name).filter(|name| before.get(name).is_none());
        if let Some((outer, inner)) = added.find_map(|name| name.split_once('.')) {
            let example = format!("{{{outer}: {{...row.{outer}, {inner}: value}}}}");
            return Err(invalid(format!(
                "it replaces whole fields, and `{outer}.{inner}` is a path; pass `{example}`"
            )));
        }
        let row = before.iter().chain(fields.iter()).map(|(name, value)| (name, value.clone())).collect();
        self.write(Some(Value::Object(before)), row).await
    }

    pub(super) async fn delete(&mut self, id: &Value) -> Result<bool, CallError> {
        let Some(before) = self.get(id).await? else { return Ok(false) };
        self.record(Some(before), None).map(|()| true)
    }

    async fn write(&mut self, before: Option<Value>, row: Value) -> Result<Value, CallError> {
        let row = self.with_owner(row, before.as_ref())?;
        self.check(&row, before.as_ref()).await?;
        self.note_use(Some(std::slice::from_ref(&row)));
        self.record(before, Some(row.clone())).map(|()| row)
    }

    /// A row that names no owner keeps the one that it had, or is the caller's.
    fn with_owner(&self, row: Value, before: Option<&Value>) -> Result<Value, CallError> {
        let (collection, caller) = (self.collection, self.context.caller);
        let (Some(field), Value::Object(members)) = (&collection.owner, &row) else { return Ok(row) };
        match members.get(field).unwrap_or(&Value::Null) {
            Value::Null => {
                let owner = before.map_or(Some(caller.name().into()), |before| before.child(field).cloned());
                Ok(Value::Object(members.with(field, owner)))
            }
            _ if !collection.shows(&row, caller) => Err(CallError::PermissionDenied(
                format!(
                    "`{field}` names the owner of a row of `{}`, and `{}` cannot name another; leave it out",
                    collection.name,
                    caller.name()
                )
                .into(),
            )),
            Value::Text(_) => Ok(row),
            other => {
                Err(invalid(format!("`{field}` holds the name of the row's owner, and cannot be {}", other.kind())))
            }
        }
    }

    /// Checks a row against the schema, and against all other rows.
    pub async fn check(&mut self, row: &Value, before: Option<&Value>) -> Result<(), CallError> {
        let (collection, limits) = (self.collection, &self.context.runtime.limits);
        collection.check(row, limits)?;
        // Another version of the panel may have stored an index that this one lacks, or the other way round.
        let layout = self.table().map(|table| table.layout.clone());
        let stored = layout.iter().flat_map(|layout| &layout.indexes).map(|(index, _)| index);
        let stored = stored.filter(|index| index.kind == IndexKind::Unique && !collection.indexes.contains(index));
        for index in Vec::from_iter(collection.indexes.iter().chain(stored)) {
            let Some(values) = index.unique_values(row) else { continue };
            if before.and_then(|before| index.unique_values(before)).as_ref() != Some(&values)
                && self.is_taken(index, row).await?
            {
                let taken =
                    Vec::from_iter(index.fields.iter().map(|name| format!("`{name}` {}", quoted(field_of(row, name)))));
                let message = format!(
                    "`{}` has a row with the {} already; use another value",
                    collection.name,
                    taken.join(" and the ")
                );
                return Err(CallError::Conflict(message.into()));
            }
        }
        Ok(())
    }

    async fn is_taken(&mut self, index: &Index, row: &Value) -> Result<bool, CallError> {
        let (mut query, mut is_taken) = (Query::all(Filter::default()), false);
        index.columns().for_each(|name| query.filter.require(name.clone(), field_of(row, name)));
        if let Some(mut reader) = self.reader() {
            let mut compare = |other: Value| {
                is_taken |= id_of(&other) != id_of(row);
                Ok(true)
            };
            scan::scan(&mut reader, &query, &mut compare).await?;
        }
        Ok(is_taken)
    }

    /// Puts a change into the draft, unchecked. An error here ends the run.
    pub fn record(&mut self, before: Option<Value>, after: Option<Value>) -> Result<(), CallError> {
        let Some(id) = before.as_ref().or(after.as_ref()).filter(|_| before != after).map(|row| encode(id_of(row)))
        else {
            return Ok(());
        };
        let (collection, base, limits) = (self.collection, &self.draft.base, &self.context.runtime.limits);
        let RowWrites { writes, bytes, tables } = Arc::make_mut(self.draft.rows.own.get_or_insert_default());
        let Written { table, rows, .. } = tables.entry(collection.name.clone()).or_insert_with(|| {
            let empty = || Table::new(collection.layout(base.version, None), Size::default());
            let table = base.tables.get(&collection.name).cloned().unwrap_or_else(empty);
            Written { table, owner: collection.owner.clone(), rows: IndexMap::new() }
        });
        // The rows are no longer known to meet the schema of another version of the panel.
        if table.layout.schema.is_some() && table.layout.schema != collection.schema_hash && after.is_some() {
            Arc::make_mut(&mut table.layout).schema = None;
        }
        let earlier = table.size;
        table.size.record(before.as_ref(), after.as_ref());
        collection.check_size(table.size, earlier, limits)?;
        table.layout.difference(before.as_ref(), after.as_ref(), &mut |key, value| {
            let weight = |value: &Option<Vec<u8>>| value.as_ref().map_or(0, Vec::len);
            let (key_bytes, value_bytes) = (key.len() + 32, weight(&value));
            let replaced = writes.insert(key, value).map_or(0, |old| key_bytes + weight(&old));
            *bytes = *bytes + key_bytes + value_bytes - replaced;
        });
        let (_, latest) = rows.entry(id).or_insert_with(|| {
            *bytes += before.as_ref().map_or(0, Value::size);
            (before, None)
        });
        *latest = after;
        limits.admit_writes(*bytes)
    }
}

fn quoted(value: &Value) -> String {
    shorten(&value.to_string(), 200)
}
