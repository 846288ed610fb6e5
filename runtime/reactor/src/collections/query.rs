//! The options of a query, and the order of its rows.

use std::sync::Arc;

use super::encoding::{Key, append};
use super::filter::{Filter, field_of};
use crate::{CallError, Value, shorten};

const MAX_FIELDS: usize = 16;

/// The object that a method takes. An option that is `null` counts as left out.
pub struct Options<'v>(Option<&'v Value>);

impl<'v> Options<'v> {
    pub fn new(given: Option<&'v Value>, known: &[&str]) -> Result<Self, CallError> {
        match given {
            None | Some(Value::Null) => Ok(Self(None)),
            Some(Value::Object(options)) => match options.iter().find(|(name, _)| !known.contains(name)) {
                Some((name, _)) => Err(unknown("option", name, known)),
                None => Ok(Self(given)),
            },
            Some(other) => Err(invalid(format!("the options are {}; write {{{}}}", other.kind(), known.join(", ")))),
        }
    }

    fn get(&self, name: &str) -> Option<&'v Value> {
        self.0?.child(name).filter(|value| **value != Value::Null)
    }

    pub fn filter(&self) -> Result<Filter, CallError> {
        Filter::parse(self.get("where"))
    }

    pub fn limit(&self) -> Result<usize, CallError> {
        match self.get("limit") {
            None => Ok(usize::MAX),
            Some(Value::Number(limit)) if *limit >= 0.0 && limit.fract() == 0.0 => Ok(*limit as usize),
            Some(_) => Err(invalid("`limit` must be a whole number, from 0".into())),
        }
    }

    /// A text with commas between the names, or a list of them.
    pub fn fields(&self, option: &str) -> Result<Vec<&'v str>, CallError> {
        let name = |item: &'v Value| if let Value::Text(name) = item { Some(&**name) } else { None };
        let fields = match self.get(option) {
            None => Some(Vec::new()),
            Some(Value::Text(text)) => Some(text.split(',').map(str::trim).filter(|name| !name.is_empty()).collect()),
            Some(Value::List(list)) => list.iter().map(name).collect(),
            Some(_) => None,
        };
        fields.filter(|fields| fields.len() <= MAX_FIELDS).ok_or_else(|| {
            invalid(format!("`{option}` must name at most {MAX_FIELDS} fields, with commas between, such as \"a, b\""))
        })
    }
}

/// Thrown in the code that asked.
pub fn invalid(message: String) -> CallError {
    CallError::InvalidArgument(message.into())
}

pub fn unknown(what: &str, name: &str, known: &[&str]) -> CallError {
    let hint = nexus_nxml::did_you_mean(name, known.iter().copied());
    let hint = hint.unwrap_or_else(|| format!("the choices are: {}", known.join(", ")));
    invalid(format!("there is no {what} `{}`; {hint}", shorten(name, 100)))
}

#[derive(Clone)]
pub struct Sort {
    pub field: Arc<str>,
    pub is_descending: bool,
}

/// What `find` is asked.
#[derive(Clone)]
pub struct Query {
    pub filter: Filter,
    /// It ends in `id`, so no two rows tie.
    pub order: Vec<Sort>,
    pub limit: usize,
    /// The row before the first that is wanted.
    pub after: Option<Value>,
}

impl Query {
    pub fn all(filter: Filter) -> Self {
        Self { filter, order: vec![Sort { field: "id".into(), is_descending: false }], limit: usize::MAX, after: None }
    }

    pub fn parse(given: Option<&Value>) -> Result<Self, CallError> {
        let options = Options::new(given, &["where", "orderBy", "limit", "after"])?;
        let after = options.get("after").cloned();
        if after.as_ref().is_some_and(|row| row.child("id").is_none()) {
            return Err(invalid("`after` must be the last row of the page before, with its `id`".into()));
        }
        Ok(Self {
            filter: options.filter()?,
            order: order(&options.fields("orderBy")?)?,
            limit: options.limit()?,
            after,
        })
    }

    /// Bytes that sort as the rows are to.
    pub fn position(&self, row: &Value) -> Key {
        let mut key = Key::new();
        for Sort { field, is_descending } in &self.order {
            let start = key.len();
            append(&mut key, field_of(row, field));
            if *is_descending {
                key[start..].iter_mut().for_each(|byte| *byte = !*byte);
            }
        }
        key
    }
}

fn order(written: &[&str]) -> Result<Vec<Sort>, CallError> {
    let mut order: Vec<Sort> = Vec::new();
    for name in written {
        // As the name of a field it would match nothing, and the rows would come in the wrong order.
        if let Some((field, word)) = name.rsplit_once([' ', ':'])
            && ["asc", "desc"].contains(&&*word.to_ascii_lowercase())
        {
            let field = shorten(field.trim(), 100);
            return Err(invalid(format!(
                "`orderBy` has no `{word}`; write \"{field}\", or \"-{field}\" for the largest first"
            )));
        }
        if name.contains(" -") {
            return Err(invalid("`orderBy` needs commas between its fields, as in \"status, -opened\"".into()));
        }
        let field = name.strip_prefix(['-', '+']).unwrap_or(name).trim_start();
        if order.iter().all(|sort| *sort.field != *field && &*sort.field != "id") {
            order.push(Sort { field: field.into(), is_descending: name.starts_with('-') });
        }
    }
    if order.last().is_none_or(|last| &*last.field != "id") {
        order.push(Sort { field: "id".into(), is_descending: order.last().is_some_and(|last| last.is_descending) });
    }
    Ok(order)
}
