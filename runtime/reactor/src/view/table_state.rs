//! What a viewer has asked of a table: its order, a search, and a page.

use std::collections::HashMap;

use nexus_nxml::{Component, PropValue};

use crate::Value;

/// Of a collection's rows, so many are shown at once unless the table says otherwise.
const PAGE_SIZE: usize = 25;
const MAX_PAGE_SIZE: usize = 1_000;
/// A search of a collection gives its best matches, and no more than these.
pub const MAX_MATCHES: usize = 1_000;

/// By binding, the `$args` of those that read a page of a collection.
pub type Queries = HashMap<usize, Value>;

/// The order of a table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sort {
    /// The key of the column.
    pub column: String,
    /// Whether the largest comes first.
    pub descending: bool,
}

#[derive(Clone, Debug, Default)]
pub struct TableState {
    pub sort: Option<Sort>,
    pub search: String,
    /// For each page before the present one, the row after which the next starts.
    pub cursors: Vec<Value>,
    /// The keys that decide which rows the table has, as they were when it was paged. Other values make another list.
    pub basis: Vec<Value>,
}

/// A table's page as it was rendered.
pub struct ShownPage {
    pub state: TableState,
    /// The cursor of the next page, if there is one.
    pub end: Option<Value>,
}

/// `None` for a table that is not cut into pages.
pub fn page_size(table: &Component) -> Option<usize> {
    let given = table.literal("pageSize").and_then(|size| size.trim().parse::<usize>().ok());
    given.map(|size| size.clamp(1, MAX_PAGE_SIZE)).or(table.prop("collection").map(|_| PAGE_SIZE))
}

/// The binding that gives the rows of a table, a loop or a log.
pub fn list_of(table: &Component) -> Option<usize> {
    table.prop("items").or(table.prop("data")).into_iter().flat_map(PropValue::bindings).next()
}

impl TableState {
    /// It asks for one row more than it needs, to learn whether there are more.
    pub fn query(&self, page_size: usize) -> Value {
        if !self.search.is_empty() {
            return Value::from_iter([("search", self.search.as_str().into()), ("limit", (MAX_MATCHES + 1).into())]);
        }
        let order =
            self.sort.as_ref().map(|sort| format!("{}{}", if sort.descending { '-' } else { '+' }, sort.column));
        Value::from_iter([
            ("orderBy", order.as_deref().map(Value::from).unwrap_or_default()),
            ("after", self.cursors.last().cloned().unwrap_or_default()),
            ("limit", (page_size + 1).into()),
        ])
    }
}
