//! The components that show a list as data: tables, logs, charts and the options of a select.

use std::cmp::Ordering;

use super::Sort;
use crate::Value;

/// More than a chart has pixels for.
const MAX_POINTS: usize = 2_000;
const MAX_OPTIONS: usize = 10_000;
const MAX_COLUMNS: usize = 100;
/// The rows whose keys become the columns, if none are named.
const SAMPLE: usize = 20;

/// A list, or a text such as `a, b`.
fn entries(value: &Value) -> Vec<Value> {
    match value {
        Value::Text(text) => match serde_json::from_str(text) {
            Ok(list @ Value::List(_)) => entries(&list),
            _ => text.split(',').map(str::trim).filter(|entry| !entry.is_empty()).map(Value::from).collect(),
        },
        _ => value.items().take(MAX_OPTIONS).cloned().collect(),
    }
}

fn text(value: &Value) -> Value {
    if let Value::Text(_) = value { value.clone() } else { (*value.to_text()).into() }
}

/// Each as `{value, label}`.
pub fn options(options: &Value) -> Value {
    let option = |entry: Value| {
        let first = |names: &[&str]| names.iter().find_map(|name| entry.child(name));
        let value = first(&["value", "id"]).unwrap_or(&entry);
        Value::from_iter([
            ("value", value.clone()),
            ("label", text(first(&["label", "name", "title"]).unwrap_or(value))),
        ])
    };
    entries(options).into_iter().map(option).collect()
}

/// Each as `[x, y]`. Of too many, an even sample is taken that ends with the last.
pub fn points(data: &Value, x_key: &str, y_key: &str) -> Value {
    let count = data.items().count();
    let stride = count.div_ceil(MAX_POINTS).max(1);
    let point = |(index, item): (usize, &Value)| {
        let x = item.child(x_key).map_or_else(|| (index + 1).to_string().as_str().into(), text);
        let y = if let Value::Number(y) = item.child(y_key).unwrap_or(item) { *y } else { 0.0 };
        Value::from_iter([x, Value::Number(y)])
    };
    data.items().enumerate().filter(|(index, _)| (count - 1 - index).is_multiple_of(stride)).map(point).collect()
}

/// `{message, level?, timestamp?}`.
pub fn line(entry: &Value) -> Value {
    let details = ["level", "timestamp"].into_iter().filter_map(|name| Some((name, entry.child(name)?.clone())));
    let details = details.filter(|(_, detail)| matches!(detail, Value::Text(_) | Value::Number(_)));
    [("message", text(entry.child("message").unwrap_or(entry)))].into_iter().chain(details).collect()
}

/// Whether a row passes what `$view.setFilter` gave: a text to look for, or an object of fields that must be equal.
pub fn passes(item: &Value, filter: Option<&Value>) -> bool {
    fn mentions(value: &Value, wanted: &str) -> bool {
        match value {
            Value::List(list) => list.iter().any(|item| mentions(item, wanted)),
            Value::Object(object) => object.iter().any(|(_, member)| mentions(member, wanted)),
            _ => value.to_text().to_lowercase().contains(wanted),
        }
    }
    match filter {
        Some(Value::Object(fields)) => fields.iter().all(|(name, wanted)| item.child(name) == Some(wanted)),
        Some(filter) => matches!(&*filter.to_text(), "" | "all") || mentions(item, &filter.to_text().to_lowercase()),
        None => true,
    }
}

pub struct Column {
    pub key: String,
    pub label: String,
}

impl Column {
    /// A key with dots is a path. A row that is neither a list nor an object is its own only cell.
    fn of<'v>(&self, row: &'v Value) -> &'v Value {
        let nested = || self.key.split('.').try_fold(row, Value::child);
        if row.depth() == 0 { row } else { row.child(&self.key).or_else(nested).unwrap_or(&Value::Null) }
    }

    pub fn cell(&self, row: &Value) -> Value {
        if let number @ Value::Number(_) = self.of(row) { number.clone() } else { text(self.of(row)) }
    }
}

/// Each is `key`, `key:Label` or `{key, label}`.
pub fn columns(named: Option<&Value>, data: &Value) -> Vec<Column> {
    let column = |entry: &Value| {
        let own = entry.child("key").unwrap_or(entry).to_text();
        let (key, label) = own.split_once(':').filter(|_| entry.depth() == 0).unwrap_or((&own, &own));
        Column {
            key: key.trim().into(),
            label: entry.child("label").map_or(label.trim().into(), |label| label.to_text().into()),
        }
    };
    if let Some(named) = named.filter(|named| **named != Value::Null) {
        return entries(named).iter().take(MAX_COLUMNS).map(column).collect();
    }
    let mut keys = indexmap::IndexSet::<String>::new();
    for row in data.items().take(SAMPLE) {
        match row {
            Value::Object(object) => keys.extend(object.iter().take(MAX_COLUMNS).map(|(key, _)| key.into())),
            Value::List(list) => keys.extend((0..list.len().min(MAX_COLUMNS)).map(|index| index.to_string())),
            _ => keys.extend(["value".into()]),
        }
    }
    keys.into_iter().take(MAX_COLUMNS).map(|key| Column { label: key.clone(), key }).collect()
}

/// Numbers come before text, whose case does not count. Empty cells are last either way.
pub fn sort<'v>(rows: Vec<&'v Value>, column: &Column, Sort { descending, .. }: &Sort) -> Vec<&'v Value> {
    let rank = |row: &Value| match column.of(row) {
        Value::Number(number) => (*number, None),
        other => (0.0, Some(other.to_text().to_lowercase())),
    };
    let mut ranked: Vec<_> = rows.into_iter().map(|row| (rank(row), row)).collect();
    ranked.sort_by(|((ours, our_text), _), ((theirs, their_text), _)| {
        let order: Ordering = our_text.cmp(their_text).then(ours.total_cmp(theirs));
        let is_empty = |text: &Option<String>| text.as_deref() == Some("");
        is_empty(our_text).cmp(&is_empty(their_text)).then(if *descending { order.reverse() } else { order })
    });
    ranked.into_iter().map(|(_, row)| row).collect()
}
