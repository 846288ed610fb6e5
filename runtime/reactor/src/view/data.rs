//! The components that show a list as data: tables, logs and the options of a select.

use crate::Value;

pub const MAX_OPTIONS: usize = 10_000;
pub const MAX_COLUMNS: usize = 100;
/// The rows whose keys become the columns, if none are named.
const SAMPLE: usize = 20;

/// The start of a list, or of a text such as `a, b`.
fn entries(value: &Value, most: usize) -> Vec<Value> {
    match value {
        Value::Text(text) => match serde_json::from_str(text) {
            Ok(list @ Value::List(_)) => entries(&list, most),
            _ => text.split(',').map(str::trim).filter(|entry| !entry.is_empty()).take(most).map(Value::from).collect(),
        },
        _ => value.items().take(most).cloned().collect(),
    }
}

/// A key with dots is a path.
pub fn field<'v>(row: &'v Value, key: &str) -> Option<&'v Value> {
    row.child(key).or_else(|| key.split('.').try_fold(row, Value::child))
}

pub fn text(value: &Value) -> Value {
    if let Value::Text(_) = value { value.clone() } else { (*value.to_text()).into() }
}

/// Each as `{value, label}`, and whether some are left out.
pub fn options(options: &Value) -> (Value, bool) {
    let option = |entry: Value| {
        let first = |names: &[&str]| names.iter().find_map(|name| entry.child(name));
        let value = first(&["value", "id"]).unwrap_or(&entry);
        Value::from_iter([
            ("value", value.clone()),
            ("label", text(first(&["label", "name", "title"]).unwrap_or(value))),
        ])
    };
    let entries = entries(options, MAX_OPTIONS + 1);
    let is_cut = entries.len() > MAX_OPTIONS;
    (entries.into_iter().take(MAX_OPTIONS).map(option).collect(), is_cut)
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

#[derive(Default)]
pub struct Column {
    pub key: String,
    pub label: String,
    /// How a page writes its cells: `format` and the like.
    pub details: Vec<(&'static str, Value)>,
}

pub const COLUMN_DETAILS: [&str; 5] = ["format", "currency", "digits", "align", "sortable"];

impl Column {
    /// A row that is neither a list nor an object is its own only cell.
    pub fn of<'v>(&self, row: &'v Value) -> &'v Value {
        if row.depth() == 0 { row } else { field(row, &self.key).unwrap_or(&Value::Null) }
    }

    pub fn cell(&self, row: &Value) -> Value {
        match self.of(row) {
            _ if self.key.is_empty() => "".into(),
            number @ Value::Number(_) => number.clone(),
            other => text(other),
        }
    }

    pub fn described(&self) -> Value {
        let names = [("key", self.key.as_str().into()), ("label", self.label.as_str().into())];
        names.into_iter().chain(self.details.iter().cloned()).collect()
    }
}

/// Each is `key`, `key:Label` or `{key, label, format, …}`. Of too many, it gives one more than [`MAX_COLUMNS`].
pub fn columns(named: Option<&Value>, data: &Value) -> Vec<Column> {
    let column = |entry: &Value| {
        let field = entry.child("key").unwrap_or(entry).to_text();
        let (key, label) = field.split_once(':').filter(|_| entry.depth() == 0).unwrap_or((&field, &field));
        Column {
            key: key.trim().into(),
            label: entry.child("label").map_or(label.trim().into(), |label| label.to_text().into()),
            details: COLUMN_DETAILS.into_iter().filter_map(|name| Some((name, entry.child(name)?.clone()))).collect(),
        }
    };
    let most = MAX_COLUMNS + 1;
    if let Some(named) = named.filter(|named| **named != Value::Null) {
        return entries(named, most).iter().map(column).collect();
    }
    let mut keys = indexmap::IndexSet::<String>::new();
    for row in data.items().take(SAMPLE) {
        match row {
            Value::Object(object) => keys.extend(object.iter().take(most).map(|(key, _)| key.into())),
            Value::List(list) => keys.extend((0..list.len().min(most)).map(|index| index.to_string())),
            _ => keys.extend(["value".into()]),
        }
    }
    keys.into_iter().take(most).map(|key| Column { label: key.clone(), key, ..Column::default() }).collect()
}
