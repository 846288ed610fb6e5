//! The nodes of a table: its columns, and the rows of one page in the order that its viewer has asked for.

use nexus_nxml::Component;

use super::data::{self, COLUMN_DETAILS, Column, MAX_COLUMNS};
use super::props::Props;
use super::render::Renderer;
use super::rows::{self, RowName};
use super::table_state::{MAX_MATCHES, ShownPage, TableState, page_size};
use super::traversal::Loop;
use super::{Node, sorting};
use crate::Value;

/// A row, and its position in the list that it came from.
pub type Record<'v> = (usize, &'v Value);

impl<'a> Renderer<'_, 'a> {
    pub(super) async fn table(
        &mut self,
        table: &'a Component,
        filter: Option<&Value>,
        props: &mut Props<'a>,
    ) -> Vec<Node> {
        let (items, row) = (self.traversal.items(table).await, table.inner().next().map(|(row, _)| row));
        let list = items.as_ref().map_or_else(|| props.take("data").unwrap_or_default(), |items| items.list.clone());
        let columns = match row.filter(|row| !row.children.is_empty()) {
            Some(row) => row.inner().map(|(column, _)| declared(column)).collect(),
            None => {
                let mut columns = data::columns(props.get("columns"), &list);
                if columns.len() > MAX_COLUMNS {
                    columns.truncate(MAX_COLUMNS);
                    self.traversal.report(&format!(
                        "a <Table> has over {MAX_COLUMNS} columns, and leaves out the rest; name fewer in `columns`"
                    ));
                }
                columns
            }
        };
        props.set("columns", Value::from_iter(columns.iter().map(Column::described)));
        let is_collection = table.prop("collection").is_some();
        if is_collection && filter.is_some() {
            self.traversal.report("`$view.setFilter` does nothing to a table over a collection; give that a `where`");
        }
        let records = list.items().enumerate().filter(|(_, record)| is_collection || data::passes(record, filter));
        let mut records = self.arranged(table, records.collect(), &columns, props);
        records.truncate(self.window(table, records.iter().map(|(_, record)| record.size()), props));

        let (names, mut nodes) = (rows::names(records.iter().map(|(_, record)| *record), None, false), Vec::new());
        for ((index, record), name) in records.into_iter().zip(names.iter()) {
            if self.is_full() {
                break;
            }
            let cells = ("cells", columns.iter().map(|column| column.cell(record)).collect());
            nodes.push(match items.as_ref().zip(row) {
                Some((items, row)) => self.row_with_controls(items, row, (index, record), cells).await,
                None => self.node("cells", *name, Value::from_iter([cells]), Vec::new()),
            });
        }
        nodes
    }

    /// Searches, sorts and pages a list, as far as the query behind it has not, and says so in the props.
    fn arranged<'v>(
        &mut self,
        table: &Component,
        mut records: Vec<Record<'v>>,
        columns: &[Column],
        props: &mut Props<'a>,
    ) -> Vec<Record<'v>> {
        let state = self.traversal.view_state.table(self.traversal.program, table, &self.traversal.state);
        let (TableState { sort, search, cursors, .. }, count) = (&state, props.take("count"));
        let is_collection = table.prop("collection").is_some();
        let (is_one_page, is_cut) = (is_collection && search.is_empty(), is_collection && records.len() > MAX_MATCHES);
        if !search.is_empty() {
            let words = Vec::from_iter(search.to_lowercase().split_whitespace().map(String::from));
            let has = |row: &Value, word: &String| {
                columns.iter().any(|column| column.cell(row).to_text().to_lowercase().contains(word))
            };
            records.retain(
                |(index, row)| {
                    if is_collection { *index < MAX_MATCHES } else { words.iter().all(|word| has(row, word)) }
                },
            );
            props.set("search", search.as_str());
        }
        // To sort only the best matches would pass them off as all.
        let sort = sort.as_ref().filter(|_| !props.is("sortable", false) && (is_one_page || !is_cut));
        if let Some((sort, column)) =
            sort.and_then(|sort| Some((sort, columns.iter().find(|column| column.key == sort.column)?)))
        {
            if !is_one_page {
                records = sorting::sort(records, column, sort, self.traversal.region);
            }
            props.set(
                "sort",
                Value::from_iter([("column", sort.column.as_str().into()), ("descending", sort.descending.into())]),
            );
        }
        let Some(size) = page_size(table) else { return records };

        let total = if is_one_page { count } else { (!is_cut).then(|| records.len().into()) };
        let number =
            if is_one_page { cursors.len() } else { cursors.len().min(records.len().saturating_sub(1) / size) };
        let mut page = records.split_off(if is_one_page { 0 } else { number * size });
        let has_next = page.len() > size;
        page.truncate(size);
        let end =
            page.last().filter(|_| has_next).map(|(_, last)| if is_one_page { (*last).clone() } else { Value::Null });
        // The tables of a loop's rows turn together, for as long as any of them has more.
        if end.is_some()
            || self
                .pages
                .get(&table.number)
                .is_none_or(|other| other.end.is_none() && other.state.cursors.len() < number)
        {
            let state = TableState { cursors: cursors[..number].into(), ..state.clone() };
            self.pages.insert(table.number, ShownPage { state, end });
        }
        let known = [("number", number.into()), ("size", size.into()), ("hasNext", has_next.into())];
        props.set("page", Value::from_iter(known.into_iter().chain(total.map(|total| ("total", total)))));
        page
    }

    async fn row_with_controls(
        &mut self,
        items: &Loop<'a>,
        row: &'a Component,
        (index, record): Record<'_>,
        cells: (&'a str, Value),
    ) -> Node {
        self.traversal.enter(items, index, record);
        let (mut props, name, mut children) = (self.traversal.props(row).await, items.names[index], Vec::new());
        props.0.extend([cells, ("row", name.text().as_str().into())]);
        if let Some(chosen) = props.take("value") {
            let key = rows::key_of(record, items.iterate.literal("key")).unwrap_or(record).clone();
            props.0.extend([("value", (chosen == key).into()), ("choice", key)]);
        }
        Box::pin(self.control(row, &mut props)).await;
        for (position, (column, _)) in Vec::from_iter(row.inner().enumerate()) {
            if !column.children.is_empty() {
                let (content, name) =
                    (self.children(&column.children, false).await, RowName { hash: position as u64, is_loose: false });
                children.push(self.node("cell", name, Value::from_iter([("column", position.into())]), content));
            }
        }
        self.traversal.leave();
        self.node("cells", name, props.0.into_iter().collect(), children)
    }
}

/// A `<Column>`. Its head is the same for all rows, so its props are plain text.
fn declared(column: &Component) -> Column {
    let key = column.literal("key").unwrap_or_default().trim();
    let is_sortable = !key.is_empty() && column.literal("sortable").and_then(nexus_nxml::boolean_word) != Some(false);
    let written = COLUMN_DETAILS
        .into_iter()
        .filter(|name| *name != "sortable")
        .filter_map(|name| Some((name, column.literal(name)?.into())));
    let details = written.chain((!is_sortable).then(|| ("sortable", false.into()))).collect();
    Column { key: key.into(), label: column.literal("label").unwrap_or(key).into(), details }
}
