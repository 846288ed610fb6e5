//! Work on a collection as a whole, in bounded memory.
//!
//! The new rows and indexes go into keyspaces that no snapshot names yet, a part at a time. One small commit then puts
//! them in place. Until then nobody sees them, and after a crash they are only left to be swept away.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::stream::{BoxStream, try_unfold};
use sha2::{Digest, Sha256};

use super::encoding::{append, encode, keys_from};
use super::layout::{Keyspace, Layout, id_of};
use super::reader::{MAX_PAGE, Reader, Rewind};
use super::table::{Size, Table};
use crate::files::{Mentions, note_record};
use crate::journal::Journal;
use crate::program::Collection;
use crate::{CallError, Limits, Value, Writes, shorten};

const PART_BYTES: usize = 4 << 20;

/// Rows, some at a time.
pub type RowStream<'a> = BoxStream<'a, Result<Vec<Value>, CallError>>;

/// All rows of a table, by id. `version` is durable. Without it, the rows are ones that cannot change meanwhile.
pub fn stored_rows<'a>(
    journal: &'a Journal,
    limits: &'a Limits,
    name: Arc<str>,
    table: &Table,
    version: Option<u64>,
) -> RowStream<'a> {
    let layout = Layout { indexes: Vec::new(), ..(*table.layout).clone() };
    let start = (keys_from(&layout.rows.prefix()), Rewind::default(), name, layout);
    Box::pin(try_unfold(start, move |(mut range, mut rewind, name, layout)| async move {
        if range.is_empty() {
            return Ok(None);
        }
        let version = version.unwrap_or(u64::MAX);
        let mut reader = Reader {
            journal,
            limits,
            name: &name,
            layout: &layout,
            version,
            unsynced: &[],
            own: None,
            rewind: &mut rewind,
        };
        let page = reader.next(&mut range, false, MAX_PAGE).await?;
        let rows = page.iter().map(|(_, row)| reader.parse(row)).collect::<Result<_, _>>()?;
        Ok(Some((rows, (range, rewind, name, layout))))
    }))
}

/// Makes a table that meets a declaration, from rows that it is given one by one.
pub struct Builder<'a> {
    journal: &'a Journal,
    limits: &'a Limits,
    collection: &'a Collection,
    /// That of the state, which must not change meanwhile. Without it, the rows are only checked.
    version: Option<u64>,
    layout: Layout,
    /// The table whose rows stay where they are, with those of its indexes that are still wanted.
    kept: Option<&'a Table>,
    size: Size,
    /// Hashes of the ids and unique values so far.
    taken: HashSet<[u8; 16]>,
    part: Writes,
    part_bytes: usize,
}

impl<'a> Builder<'a> {
    pub fn new(
        journal: &'a Journal,
        limits: &'a Limits,
        collection: &'a Collection,
        version: Option<u64>,
        kept: Option<&'a Table>,
    ) -> Self {
        let layout = collection.layout(version.unwrap_or_default(), kept.map(|table| &*table.layout));
        let (size, taken, part, part_bytes) = Default::default();
        Self { journal, limits, collection, version, layout, kept, size, taken, part, part_bytes }
    }

    pub fn keyspaces(&self) -> impl Iterator<Item = Keyspace> {
        self.layout.keyspaces()
    }

    /// Rows without an id get higher ones than this.
    pub fn note_id(&mut self, id: &Value) {
        self.size.note_id(id);
    }

    /// Whether it has to be given the rows at all, as it does not if indexes are only dropped.
    pub fn needs_rows(&self) -> bool {
        self.kept.is_none_or(|kept| {
            let has_new_schema = self.layout.schema.is_some() && self.layout.schema != kept.layout.schema;
            has_new_schema || self.layout.indexes.iter().any(|index| !kept.layout.indexes.contains(index))
        })
    }

    /// Gives the row as it is stored.
    pub async fn push(&mut self, row: &Value) -> Result<Value, CallError> {
        let (collection, name) = (self.collection, &self.collection.name);
        let row = collection.with_id(row, self.size)?;
        let (id, shown) = (encode(id_of(&row)), || shorten(&id_of(&row).to_string(), 100));
        collection.check(&row, self.limits).map_err(|error| unfit(format!("row {}: {error}", shown())))?;
        if self.kept.is_none() && !take(&mut self.taken, 0, [id_of(&row)]) {
            return Err(unfit(format!("two rows of `{name}` have the id {}; give each its own", shown())));
        }
        let earlier = self.size;
        self.size.record(None, Some(&row));
        let mut entries = Vec::new();
        if self.kept.is_none() {
            collection.check_size(self.size, earlier, self.limits)?;
            if self.version.is_some() {
                let key = self.layout.rows.key(&id);
                self.part.extend(note_record(&key, &Mentions::of([&row]), true));
                entries.push((key, row.to_string().into_bytes()));
            }
        }
        for (number, stored @ (index, keyspace)) in self.layout.indexes.iter().enumerate() {
            if self.kept.is_some_and(|kept| kept.layout.indexes.contains(stored)) {
                continue;
            }
            if index.unique_values(&row).is_some_and(|values| !take(&mut self.taken, number + 1, values)) {
                return Err(unfit(format!(
                    "`{}` is not unique in `{name}`: row {} has the value of an earlier row; change or delete one of them first",
                    index.fields.join(", "),
                    shown()
                )));
            }
            entries.extend(self.version.iter().flat_map(|_| index.entries(*keyspace, &row, &id)));
        }
        self.part_bytes += entries.iter().map(|(key, value)| key.len() + value.len()).sum::<usize>();
        self.part.extend(entries.into_iter().map(|(key, value)| (key, Some(value))));
        if self.part_bytes > PART_BYTES {
            self.flush().await?;
        }
        Ok(row)
    }

    async fn flush(&mut self) -> Result<(), CallError> {
        let (part, journal) = (std::mem::take(&mut self.part), self.journal);
        self.part_bytes = 0;
        match self.version.filter(|_| !part.is_empty()) {
            Some(version) => Ok(journal.store.rows().put(&journal.id, version, Arc::new(part)).await?),
            None => Ok(()),
        }
    }

    pub async fn finish(mut self) -> Result<Table, CallError> {
        self.flush().await?;
        Ok(Table::new(self.layout, self.kept.map_or(self.size, |kept| kept.size)))
    }
}

/// Gives whether these values were still free in one of the indexes.
fn take<'v>(taken: &mut HashSet<[u8; 16]>, index: usize, values: impl IntoIterator<Item = &'v Value>) -> bool {
    let mut key = index.to_le_bytes().to_vec();
    values.into_iter().for_each(|value| append(&mut key, value));
    let digest = Sha256::digest(key);
    taken.insert(std::array::from_fn(|at| digest[at]))
}

fn unfit(message: String) -> CallError {
    CallError::State(message.into())
}
