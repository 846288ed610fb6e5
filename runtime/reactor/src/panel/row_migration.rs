//! Where stored rows differ from their declaration, and how rows from any source are made to fit one.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};

use super::Panel;
use super::migration::{check_convertible, way_to_take_over};
use super::transaction::Transaction;
use crate::collections::{Builder, Keyspace, RowChange, RowStream, Table, id_of, stored_rows, sweep};
use crate::program::Collection;
use crate::run::Unit;
use crate::{CallError, KeyVersion, Program, Snapshot, Value, shorten};

const MAX_SAMPLES: usize = 3;

/// The first rows that `migrate` converted, before and after, by their collection.
pub type Samples = BTreeMap<Arc<str>, Vec<RowChange>>;

impl Program {
    /// The name under which a collection's rows are stored, as a collection or as a key's list.
    pub(crate) fn origin_of<'s>(&self, name: &str, snapshot: &'s Snapshot) -> Option<&'s Arc<str>> {
        let was = self.panel.collections.iter().find(|rows| rows.name == name).and_then(|rows| rows.was.as_deref());
        // Taking back an edit that renamed a collection renames it back.
        let heir = snapshot.renamed.get(name).map(|heir| &**heir).filter(|heir| !self.knows(heir));
        let table = [name].into_iter().chain(was).chain(heir).find_map(|name| snapshot.tables.get_key_value(name));
        let list = || snapshot.values.get_key_value(name).filter(|(_, value)| matches!(value, Value::List(_)));
        table.map(|(name, _)| name).or_else(|| Some(list().or_else(|| snapshot.values.get_key_value(was.or(heir)?))?.0))
    }
}

/// The collections that are stored otherwise than they are declared, and the names that they are stored under.
pub fn due<'a>(program: &'a Program, snapshot: &'a Snapshot) -> impl Iterator<Item = (&'a Collection, &'a Arc<str>)> {
    let is_met = |rows: &Collection| snapshot.tables.get(&rows.name).is_some_and(|table| rows.is_met_by(&table.layout));
    let unmet = program.collections.iter().filter(move |collection| !is_met(collection));
    unmet.filter_map(|collection| Some((collection, program.origin_of(&collection.name, snapshot)?)))
}

pub fn is_behind(program: &Program, snapshot: &Snapshot) -> bool {
    let stored = |rows: &Collection| snapshot.tables.get(&rows.name).map(|table| table.layout.version.number);
    program.collections.iter().any(|rows| stored(rows).is_some_and(|stored| stored < rows.version.number))
}

/// Whether more than indexes is due, so that queries would be refused or wrong until it is done.
pub fn has_rows_to_convert(program: &Program, snapshot: &Snapshot) -> bool {
    due(program, snapshot).any(|(collection, origin)| {
        *origin != collection.name || snapshot.tables.get(origin).is_none_or(|table| converts(collection, table))
    })
}

/// Whether the rows may have to be written anew.
fn converts(collection: &Collection, table: &Table) -> bool {
    let KeyVersion { number, migrate } = &collection.version;
    let may_not_fit = collection.schema_hash.is_some() && collection.schema_hash != table.layout.schema;
    table.layout.version.number != *number || (*number == 1 && migrate.is_some() && may_not_fit)
}

/// The keys whose lists have become collections. They must not start anew as if they were empty.
pub fn displaced_keys<'a>(program: &'a Program, snapshot: &'a Snapshot) -> impl Iterator<Item = (&'a str, CallError)> {
    program.keys.iter().filter(|_| !snapshot.tables.is_empty()).filter_map(|key| {
        let name = &key.name;
        let heir = snapshot.renamed.get(name).filter(|heir| !program.knows(heir)).unwrap_or(name);
        (snapshot.tables.contains_key(heir) && !snapshot.values.contains_key(name)).then(|| {
            let message = format!(
                "the data of `{name}` is stored as the collection `{heir}`; declare <Collection name=\"{heir}\"/> again, or export the state and reset it"
            );
            (&**name, CallError::State(message.into()))
        })
    })
}

pub fn misfits<'a>(program: &'a Program, snapshot: &'a Snapshot) -> impl Iterator<Item = (&'a str, CallError)> {
    let unusable =
        program.collections.iter().filter_map(|rows| Some((&*rows.name, rows.check_usable(program, snapshot).err()?)));
    displaced_keys(program, snapshot).chain(unusable)
}

/// Stored rows that the program hides, and a `migrate` that does not run.
pub fn notices(program: &Program, snapshot: &Snapshot, taken_over: &[&str]) -> Vec<String> {
    let notice = |(name, table): (&Arc<str>, &Table)| match program.collection(name) {
        Some(collection) => idle_migrate(collection, table),
        None if taken_over.contains(&&**name) => None,
        None => Some(format!(
            "the stored rows of `{}` are hidden, since no <Collection> has them; {}, and to drop them, import an export without them",
            shorten(name, 100),
            way_to_take_over(program, name, "it")
        )),
    };
    snapshot.tables.iter().filter(|(_, table)| table.size.rows > 0).filter_map(notice).collect()
}

fn idle_migrate(collection: &Collection, table: &Table) -> Option<String> {
    let Collection { name, version, .. } = collection;
    let is_new = version.migrate.is_some() && version.migrate != table.layout.version.migrate;
    (is_new && !converts(collection, table)).then(|| {
        format!(
            "the `migrate` of `{name}` will not run, since the stored rows fit and have its version; if they have been converted already, remove `migrate`, and only if they have not, give the collection version=\"{}\"",
            version.number + 1
        )
    })
}

/// Rows on their way into a collection.
pub struct Source<'a> {
    pub rows: RowStream<'a>,
    pub version: KeyVersion,
    pub last_id: u64,
}

impl<'a> Source<'a> {
    /// The list that a snapshot has under a key.
    pub fn of_list(snapshot: &Snapshot, key: &str, collection: &Collection) -> Result<Self, CallError> {
        let list = snapshot.values.get(key).cloned().unwrap_or_default();
        if !matches!(list, Value::List(_) | Value::Null) {
            let (name, kind) = (&collection.name, list.kind());
            let message = format!(
                "`{name}` cannot take over `{key}`, which holds {kind}; first make that key a list, with `migrate`"
            );
            return Err(CallError::State(message.into()));
        }
        let ids =
            list.items().filter_map(|item| if let Value::Number(id) = id_of(item) { Some(*id as u64) } else { None });
        let (last_id, rows) = (ids.max().unwrap_or(0), Vec::from_iter(list.items().cloned()));
        Ok(Self { rows: stream::iter([Ok(rows)]).boxed(), version: snapshot.key_version(key), last_id })
    }
}

/// The building of the tables that one commit puts in place.
pub struct Rebuild<'a> {
    pub panel: &'a Panel,
    pub program: &'a Program,
    /// The state that the commit will follow, which is durable.
    pub base: &'a Arc<Snapshot>,
    is_dry: bool,
    begun: Vec<Keyspace>,
    pub samples: Samples,
}

impl<'a> Rebuild<'a> {
    pub fn new(panel: &'a Panel, program: &'a Program, base: &'a Arc<Snapshot>) -> Self {
        Self { panel, program, base, is_dry: false, begun: Vec::new(), samples: Samples::new() }
    }

    /// One that checks and converts every row, and writes none.
    pub fn dry(panel: &'a Panel, program: &'a Program, base: &'a Arc<Snapshot>) -> Self {
        Self { is_dry: true, ..Self::new(panel, program, base) }
    }

    /// Clears what was written, if the work has failed.
    pub async fn finish<T>(self, result: Result<T, CallError>) -> Result<T, CallError> {
        if result.is_err() && !self.begun.is_empty() {
            Box::pin(sweep(self.panel.0.journal.clone(), self.begun)).await;
        }
        result
    }

    /// The rows of a table as they are in the store. With `version`, others may change them meanwhile.
    pub fn stored(&self, name: &Arc<str>, table: &Table, version: Option<u64>) -> Source<'a> {
        let rows = stored_rows(&self.panel.0.journal, self.panel.limits(), name.clone(), table, version);
        Source { rows, version: table.layout.version.clone(), last_id: table.size.last_id }
    }

    pub async fn migrate(&mut self, transaction: &mut Transaction<'_>) -> Result<(), CallError> {
        let base = self.base;
        for (collection, origin) in Vec::from_iter(due(self.program, base)) {
            let table = match base.tables.get(origin) {
                Some(table) => {
                    let kept = Some(table).filter(|table| !converts(collection, table));
                    transaction.set_table(origin, None);
                    self.build(collection, self.stored(origin, table, Some(base.version)), kept).await?
                }
                None => {
                    transaction.put(origin, None)?;
                    self.build(collection, Source::of_list(base, origin, collection)?, None).await?
                }
            };
            transaction.set_table(&collection.name, Some(&table));
            if *origin != collection.name {
                transaction.entry.commit.renames.insert(origin.clone(), collection.name.clone());
            }
        }
        Ok(())
    }

    /// `kept` is the table that the rows come from, if they can stay where they are.
    pub async fn build(
        &mut self,
        collection: &Collection,
        mut source: Source<'_>,
        kept: Option<&Table>,
    ) -> Result<Table, CallError> {
        let (name, declared, stored) = (&collection.name, &collection.version, source.version.number);
        if stored != declared.number {
            let reason =
                format!("`{name}` is declared with version {}, and stored with version {stored}", declared.number);
            check_convertible(declared, stored, &reason, "Collection")?;
        }
        let (journal, limits) = (&self.panel.0.journal, self.panel.limits());
        let mut builder = Builder::new(journal, limits, collection, (!self.is_dry).then_some(self.base.version), kept);
        self.begun.extend(builder.keyspaces());
        builder.note_id(&Value::Number(source.last_id as f64));
        let converts_misfits = declared.number == 1 && declared.migrate.is_some() && kept.is_none();
        let fits = |row: &Value| matches!(row, Value::Object(_)) && collection.check(row, limits).is_ok();
        let (mut converted, mut unconverted) = (0, 0);
        while builder.needs_rows()
            && let Some(rows) = source.rows.try_next().await?
        {
            for row in rows {
                if stored == declared.number && (!converts_misfits || fits(&row)) {
                    builder.push(&row).await?;
                    unconverted += 1;
                    continue;
                }
                let after = builder.push(&self.convert(collection, &row, stored).await?).await?;
                if converted < MAX_SAMPLES {
                    self.samples.entry(name.clone()).or_default().push((Some(row), Some(after)));
                }
                converted += 1;
            }
        }
        let mut table = builder.finish().await?;
        if converted == 0 && unconverted > 0 {
            // That is how a `migrate` that never ran comes to be noticed.
            Arc::make_mut(&mut table.layout).version = source.version;
        }
        Ok(table)
    }

    /// A row keeps its id and its owner, unless `migrate` gives it others.
    async fn convert(&self, collection: &Collection, row: &Value, version: u32) -> Result<Value, CallError> {
        let (program, name) = (self.program, &collection.name);
        let index = program.collections.iter().position(|declared| declared.name == *name).unwrap_or(usize::MAX);
        let reason = match self
            .panel
            .run_migrate(program, Unit::RowMigration(index), name, (row, version), self.base)
            .await
        {
            Ok(Some(Value::Object(converted))) => {
                let kept = |field: &str| Some((field.to_owned(), converted.get(field).or(row.child(field))?.clone()));
                let members = converted.iter().map(|(field, value)| (field.to_owned(), value.clone()));
                return Ok(kept("id")
                    .into_iter()
                    .chain(members)
                    .chain(collection.owner.as_deref().and_then(kept))
                    .collect());
            }
            Ok(other) => format!("it gave {}, and a row is an object", other.as_ref().map_or("undefined", Value::kind)),
            Err(error) if collection.owner.is_some() => error.code().into(),
            Err(error) => error.to_string(),
        };
        let which = row.child("id").map_or("a row".into(), |id| format!("row {}", shorten(&id.to_string(), 100)));
        Err(CallError::State(
            format!("`migrate` failed on {which} of `{name}`, and no row was changed: {reason}").into(),
        ))
    }
}
