//! The methods of `$db`, for one caller on one draft. Every way to a row leads through here.

use std::collections::BTreeMap;
use std::sync::Arc;

use nexus_nxml::DbMethod;

use super::aggregate::{self, Aggregate};
use super::encoding::encode;
use super::filter::Filter;
use super::layout::{IndexKind, MAX_ID_BYTES};
use super::owners::{Readership, owner_of};
use super::plan::best_fields;
use super::query::{Options, Query, invalid};
use super::reader::{Reader, Rewind};
use super::scan::{self, Best};
use super::search::Search;
use super::table::Table;
use super::watch::RowReads;
use crate::program::Collection;
use crate::run::{Context, Draft};
use crate::{CallError, Value};

/// A query that reads this many rows in vain is worth an index.
const MANY_ROWS: usize = 500;

/// What the uses of `$db` in one run leave behind, apart from their writes.
#[derive(Default)]
pub struct Trace {
    pub reads: RowReads,
    pub readership: Readership,
    pub warnings: Vec<String>,
    /// Whether anyone keeps the result, and so needs `reads`.
    pub is_cached: bool,
    rewinds: BTreeMap<Arc<str>, Rewind>,
}

pub struct Db<'a> {
    pub context: Context<'a>,
    pub collection: &'a Collection,
    pub draft: &'a mut Draft,
    pub trace: &'a mut Trace,
}

impl Db<'_> {
    /// Whatever the error, nothing has been written.
    pub async fn call(
        &mut self,
        method: DbMethod,
        first: Option<&Value>,
        second: Option<&Value>,
    ) -> Result<Value, CallError> {
        self.collection.check_usable(self.context.program, &self.draft.base)?;
        if matches!(second, Some(Value::Object(_))) && !matches!(method, DbMethod::Update | DbMethod::Search) {
            return Err(invalid("it takes one argument, and got two objects".into()));
        }
        Ok(match method {
            DbMethod::Insert | DbMethod::Put => self.put(first, method == DbMethod::Put).await?,
            DbMethod::Update => self.update(id(first)?, second).await?,
            DbMethod::Delete => self.delete(id(first)?).await?.into(),
            DbMethod::Get if first == Some(&Value::Null) => Value::Null,
            DbMethod::Get => self.get(id(first)?).await?.unwrap_or_default(),
            DbMethod::Find => {
                let query = self.with_whole_after(Query::parse(first)?).await?;
                self.find(query, |row| row).await?.into_iter().collect()
            }
            DbMethod::Count => self.count(Options::new(first, &["where"])?.filter()?).await?.into(),
            DbMethod::Aggregate => self.aggregate(Options::new(first, &aggregate::OPTIONS)?).await?,
            DbMethod::Search => self.search(first, Options::new(second, &["where", "limit"])?).await?,
        })
    }

    pub(super) fn table(&self) -> Option<&Table> {
        self.draft.table(&self.collection.name)
    }

    /// `None` if the collection was never written.
    pub(super) fn reader(&mut self) -> Option<Reader<'_>> {
        let name = &self.collection.name;
        Some(Reader {
            journal: self.context.journal,
            limits: &self.context.runtime.limits,
            name,
            layout: &self.draft.table(name)?.layout,
            version: self.draft.base.version,
            unsynced: &self.draft.rows.unsynced,
            own: self.draft.rows.own.as_ref().map(|changes| &changes.writes),
            rewind: self.trace.rewinds.entry(name.clone()).or_default(),
        })
    }

    /// Leaves out the rows that the caller may not see.
    fn restrict(&self, filter: &mut Filter) {
        if let Some(field) = self.collection.owner_field_for(self.context.caller) {
            filter.require(field.clone(), &self.context.caller.name().into());
        }
    }

    /// Notes that the run has used these rows; or, without them, any that the caller may see.
    pub(super) fn note_use(&mut self, rows: Option<&[Value]>) {
        let (collection, readership) = (self.collection, &mut self.trace.readership);
        match (&collection.owner, rows) {
            (Some(field), Some(rows)) => {
                rows.iter().for_each(|row| readership.narrow(collection, owner_of(row, field)))
            }
            (Some(_), None) => {
                let own = collection.owner_field_for(self.context.caller).map(|_| self.context.caller.name().into());
                readership.narrow(collection, own.as_ref());
            }
            (None, _) => {}
        }
    }

    fn note_read(&mut self, query: &Query, last: Option<&Value>) {
        if self.trace.is_cached {
            self.trace.reads.note(&self.draft.base, &self.collection.name, Some(query), last);
        }
    }

    /// Says which index would help, if a query has read far more rows than it used.
    fn advise(&mut self, query: &Query, examined: usize, used: usize) {
        if examined < used + MANY_ROWS.max(used / 2) {
            return;
        }
        let fields = best_fields(query, self.collection.owner_field_for(self.context.caller).map(|field| &**field));
        let mut indexes = self.collection.indexes.iter().filter(|index| index.kind != IndexKind::Words);
        if !fields.is_empty() && !indexes.any(|index| index.fields == fields) {
            let (name, fields) = (&self.collection.name, crate::shorten(&fields.join(", "), 200));
            let warning = format!(
                "a query on `{name}` scanned many rows; <Index fields=\"{fields}\"/> in its <Collection> would help"
            );
            if self.trace.warnings.len() < 10 && !self.trace.warnings.contains(&warning) {
                self.trace.warnings.push(warning);
            }
        }
    }

    /// The row with this encoded id, whoever owns it.
    pub async fn stored(&mut self, id: &[u8]) -> Result<Option<Value>, CallError> {
        let Some(mut reader) = self.reader().filter(|_| id.len() <= MAX_ID_BYTES + 2) else { return Ok(None) };
        reader.row(id).await
    }

    pub(super) async fn get(&mut self, id: &Value) -> Result<Option<Value>, CallError> {
        let row = self.stored(&encode(id)).await?.filter(|row| self.collection.shows(row, self.context.caller));
        if self.trace.is_cached {
            let mut query = Query::all(Filter::default());
            query.filter.require("id".into(), id);
            self.note_read(&query, None);
        }
        self.note_use(Some(row.as_slice()));
        Ok(row)
    }

    /// An `after` that has only an id says nothing of its place in another order, so that row is looked up.
    async fn with_whole_after(&mut self, mut query: Query) -> Result<Query, CallError> {
        if let Some(after @ Value::Object(members)) = query.after.as_ref().filter(|_| query.order.len() > 1)
            && members.len() == 1
        {
            let stored = self.get(id(after.child("id"))?).await?.ok_or_else(|| {
                let message = format!(
                    "`{}` no longer has the row that `after` names; pass its `orderBy` fields along with its `id`",
                    self.collection.name
                );
                CallError::NotFound(message.into())
            })?;
            query.after = Some(stored);
        }
        Ok(query)
    }

    /// `keep` gives the part of a row that is wanted, with at least the fields of the order.
    pub async fn find(
        &mut self,
        mut query: Query,
        keep: impl Fn(Value) -> Value + Sync,
    ) -> Result<Vec<Value>, CallError> {
        self.restrict(&mut query.filter);
        let (mut best, mut examined) = (Best::new(&query, &self.context.runtime.limits), 0);
        if let Some(mut reader) = self.reader().filter(|_| query.limit > 0) {
            examined = scan::scan(&mut reader, &query, &mut |row| best.offer(keep(row))).await?;
        }
        let rows = best.into_rows();
        self.advise(&query, examined, rows.len());
        self.note_read(&query, rows.last().filter(|_| rows.len() == query.limit));
        self.note_use(Some(&rows));
        Ok(rows)
    }

    pub async fn count(&mut self, mut filter: Filter) -> Result<usize, CallError> {
        self.restrict(&mut filter);
        let (query, all) = (Query::all(filter), self.table().map_or(0, |table| table.size.rows as usize));
        let (count, examined) = match self.reader().filter(|_| !query.filter.0.is_empty()) {
            Some(mut reader) => scan::count(&mut reader, &query, usize::MAX).await?,
            None => (all, 0),
        };
        self.advise(&query, examined, count);
        self.note_read(&query, None);
        self.note_use(None);
        Ok(count)
    }

    async fn aggregate(&mut self, options: Options<'_>) -> Result<Value, CallError> {
        let (mut query, mut examined) = (Query::all(options.filter()?), 0);
        let mut aggregate = Aggregate::new(&options, &self.context.runtime.limits)?;
        self.restrict(&mut query.filter);
        self.note_read(&query, None);
        self.note_use(None);
        if let Some(mut reader) = self.reader() {
            examined = scan::scan(&mut reader, &query, &mut |row| aggregate.add(&row).map(|()| true)).await?;
        }
        self.advise(&query, examined, aggregate.rows);
        aggregate.finish()
    }

    async fn search(&mut self, text: Option<&Value>, options: Options<'_>) -> Result<Value, CallError> {
        let (collection, caller) = (self.collection, self.context.caller);
        let index = collection.indexes.iter().find(|index| index.kind == IndexKind::Words).ok_or_else(|| {
            invalid("it has no fields to search; name them on its <Collection>, as in search=\"title, body\"".into())
        })?;
        let Some(text @ (Value::Text(_) | Value::Number(_))) = text else {
            return Err(invalid(format!("it takes a string to look for, and got {}", kind_of(text))));
        };
        let mut query = Query { limit: options.limit()?, ..Query::all(options.filter()?) };
        self.restrict(&mut query.filter);
        // Any row that the caller can see moves the ranking.
        let mut visible = Query::all(Filter::default());
        self.restrict(&mut visible.filter);
        self.note_read(&visible, None);

        let owner = collection.owner_field_for(caller).map(|field| (field, caller.name().into()));
        let rows = self.table().map_or(0, |table| table.size.rows as usize);
        let found = match self.reader() {
            Some(mut reader) => {
                Search { index, text: &text.to_text(), owner, rows, query: &query }.run(&mut reader).await?
            }
            None => Vec::new(),
        };
        self.note_use(Some(&found));
        Ok(found.into_iter().collect())
    }
}

pub fn kind_of(given: Option<&Value>) -> &'static str {
    given.map_or("undefined", Value::kind)
}

fn id(given: Option<&Value>) -> Result<&Value, CallError> {
    given
        .filter(|id| matches!(id, Value::Text(_) | Value::Number(_)))
        .ok_or_else(|| invalid(format!("it takes a row's id, a string or an integer, and got {}", kind_of(given))))
}
