//! What a snapshot and a commit say of a collection. The serde forms of these types are part of the stored format.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::layout::{Keyspace, Layout, id_of};
use super::watch::Recent;
use crate::Value;

/// A collection at one version. The rows themselves are in the store.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Table {
    pub layout: Arc<Layout>,
    pub size: Size,
    #[serde(skip)]
    pub recent: Recent,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Size {
    pub rows: u64,
    /// About their length as JSON.
    pub bytes: u64,
    /// The highest integer that has ever been an id.
    pub last_id: u64,
}

/// A row before and after. One that is absent before was inserted, and one that is absent after was deleted.
pub type RowChange = (Option<Value>, Option<Value>);

/// The same for a layout.
type LayoutChange = (Option<Arc<Layout>>, Option<Arc<Layout>>);

/// What one commit did to one collection.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TableChange {
    /// Before and after.
    pub size: (Size, Size),
    /// The same, if it differs. A collection without one has no rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layout: Option<LayoutChange>,
    /// Whether the collection was dealt with as a whole, so that `rows` lists nothing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_bulk: bool,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub rows: Arc<[RowChange]>,
    /// The owner's field then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<Arc<str>>,
}

impl PartialEq for Table {
    fn eq(&self, other: &Self) -> bool {
        self.layout == other.layout && self.size == other.size
    }
}

impl Table {
    pub fn new(layout: Layout, size: Size) -> Self {
        Self { layout: layout.into(), size, recent: Recent::default() }
    }
}

impl Size {
    pub fn record(&mut self, before: Option<&Value>, after: Option<&Value>) {
        let bytes = |row: Option<&Value>| row.map_or(0, Value::size) as u64;
        self.rows = (self.rows + u64::from(after.is_some())).saturating_sub(before.is_some().into());
        self.bytes = (self.bytes + bytes(after)).saturating_sub(bytes(before));
        after.into_iter().for_each(|row| self.note_id(id_of(row)));
    }

    pub fn note_id(&mut self, id: &Value) {
        if let Value::Number(id) = id {
            self.last_id = self.last_id.max(*id as u64);
        }
    }
}

impl TableChange {
    /// The change from one whole collection to another.
    pub fn bulk(before: Option<&Table>, after: Option<&Table>) -> Self {
        let size = |table: Option<&Table>| table.map(|table| table.size).unwrap_or_default();
        let layout = |table: Option<&Table>| table.map(|table| table.layout.clone());
        let (size, layout) = ((size(before), size(after)), Some((layout(before), layout(after))));
        Self { size, layout, is_bulk: true, ..Self::default() }
    }

    /// Where the rows were before.
    pub fn former_rows(&self) -> Option<Keyspace> {
        Some(self.layout.as_ref()?.0.as_ref()?.rows)
    }

    /// Whether it put other rows in place of all that there were, as a new index does not.
    pub fn replaces_rows(&self) -> bool {
        let rows = self.layout.as_ref().and_then(|(_, after)| Some(after.as_ref()?.rows));
        self.is_bulk && rows != self.former_rows()
    }

    pub fn changes_rows(&self) -> bool {
        !self.rows.is_empty() || self.replaces_rows()
    }

    pub fn applied_to(&self, table: Option<Table>) -> Option<Table> {
        let (layout, recent) = table.map(|table| (table.layout, table.recent)).unzip();
        let recent = recent.filter(|_| !self.is_bulk).map(|recent| recent.then(&self.rows)).unwrap_or_default();
        Some(Table {
            layout: self.layout.as_ref().map_or(layout, |(_, after)| after.clone())?,
            size: self.size.1,
            recent,
        })
    }

    pub fn taken_from(&self, table: Option<Table>) -> Option<Table> {
        let layout = self.layout.as_ref().map_or(table.map(|table| table.layout), |(before, _)| before.clone())?;
        Some(Table { layout, size: self.size.0, recent: Recent::default() })
    }

    /// About its length as JSON.
    pub fn bytes(&self) -> usize {
        bytes_of(&self.rows) + 128
    }
}

pub fn bytes_of(rows: &[RowChange]) -> usize {
    rows.iter().flat_map(|(before, after)| before.iter().chain(after)).map(Value::size).sum()
}
