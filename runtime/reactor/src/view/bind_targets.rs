//! Where in the state a `bind` writes.
//!
//! A row of a filtered or sorted list is still the very object that the state holds, and is found by that identity.

use futures_util::future::BoxFuture;
use nexus_nxml::{Component, Place, Root, TextPart};

use super::traversal::Traversal;
use crate::program::Name;
use crate::run::Mode;
use crate::{Object, Value, pointer};

impl<'a> Traversal<'a> {
    /// `None` if the place is not in the state, as in a row that is a copy. With `wanted`, a row that would have to be
    /// searched for is only looked for on the way to that pointer.
    pub fn pointer<'s>(&'s mut self, place: &'a Place, wanted: Option<&'s str>) -> BoxFuture<'s, Option<String>> {
        Box::pin(async move {
            let mut pointer = match &place.root {
                Root::Key(key) => pointer::join("", key),
                Root::Item(depth) => self.row_pointer(*depth, wanted).await?,
            };
            for step in &place.steps {
                pointer = match step {
                    TextPart::Literal(step) => pointer::join(&pointer, step),
                    TextPart::Hole(binding) => match self.value(*binding, Mode::Value).await {
                        step @ (Value::Text(_) | Value::Number(_)) => pointer::join(&pointer, &step.to_text()),
                        _ => return None,
                    },
                };
            }
            Some(pointer)
        })
    }

    pub async fn row_pointer(&mut self, depth: usize, wanted: Option<&str>) -> Option<String> {
        let row = self.rows.get(depth)?.clone();
        if let Some(list) = row.iterate.place("items") {
            return Some(pointer::join(&self.pointer(list, wanted).await?, &row.index.to_string()));
        }
        if row.item.depth() == 0 {
            return None;
        }
        if let Some(wanted) = wanted {
            let mut prefixes = wanted.match_indices('/').map(|(end, _)| &wanted[..end]).chain([wanted]);
            return prefixes
                .find(|way| self.state.at(way).is_some_and(|found| found.is_identical(&row.item)))
                .map(String::from);
        }
        // Copies in the state share their parts, so the row around this one is the surest place to look.
        let mut found = Vec::new();
        if let Some(outer) = depth.checked_sub(1)
            && let Some(mut way) = Box::pin(self.row_pointer(outer, None)).await
        {
            search(&self.rows[outer].item, &row.item, &mut way, &mut found);
        }
        if found.is_empty() {
            for name in self.keys_behind_rows(depth) {
                search(self.state.child(name)?, &row.item, &mut pointer::join("", name), &mut found);
            }
        }
        found.pop().filter(|_| found.is_empty())
    }

    fn keys_behind_rows(&self, depth: usize) -> std::collections::BTreeSet<&'a str> {
        let program = self.program;
        let reads = self.rows[..=depth].iter().map(|row| program.reads(row.binding));
        let keys = reads.flat_map(|reads| {
            reads.keys.iter().map(|key| &program.keys[*key]).chain(reads.locals.iter().map(|key| &program.locals[*key]))
        });
        keys.map(|key| &*key.name).collect()
    }

    /// Whether a place is certain to be in a local key.
    pub fn is_local(&self, place: &Place) -> bool {
        match &place.root {
            Root::Key(key) => matches!(self.program.name(key), Some(Name::Local(_))),
            Root::Item(depth) => self.program.read_by(self.rows[..=*depth].iter().map(|row| row.binding)).is_empty(),
        }
    }

    /// Where an agent can read what is behind a list: the name of a resource, and a pointer into it.
    pub(super) fn origin(&self, component: &Component) -> Option<Value> {
        let program = self.program;
        let mut lists =
            super::table_state::list_of(component).into_iter().chain(self.rows.iter().rev().map(|row| row.binding));
        let (resource, pointer) = lists.find_map(|binding| {
            let reads = program.reads(binding);
            let computed = reads.computed.first().map(|index| ("computed", &*program.panel.computed[*index].name));
            let keys = reads.keys.iter().map(|key| &*program.keys[*key].name);
            let part = |(resource, name): (&str, &str)| (resource.to_owned(), pointer::join("", name));
            let largest =
                || keys.max_by_key(|name| self.state.child(name).map(Value::size)).map(|name| ("state", name));
            let rows = || reads.collections.first().map(|name| (format!("db/{name}"), String::new()));
            computed.map(part).or_else(rows).or_else(|| largest().map(part))
        })?;
        Some(Value::from_iter([("resource", resource.as_str().into()), ("pointer", pointer.as_str().into())]))
    }
}

/// Adds the pointers at which `target` stands in `value`. It stops at two, since then neither is of use.
fn search(value: &Value, target: &Value, way: &mut String, found: &mut Vec<String>) {
    if value.is_identical(target) {
        return found.push(way.clone());
    }
    let mut descend = |step: &dyn Fn() -> String, part: &Value| {
        if found.len() < 2 && (part.is_identical(target) || part.depth() > target.depth()) {
            let length = way.len();
            *way += &pointer::join("", &step());
            search(part, target, way, found);
            way.truncate(length);
        }
    };
    match value {
        Value::List(list) => list.iter().enumerate().for_each(|(index, item)| descend(&|| index.to_string(), item)),
        Value::Object(object) => object.iter().for_each(|(key, member)| descend(&|| key.into(), member)),
        _ => {}
    }
}

/// `whole` with `value` at the end of `steps`. Missing objects are made on the way, but no items of a list.
pub fn with<S: AsRef<str>>(whole: &Value, steps: &[S], value: Value) -> Option<Value> {
    let Some((step, rest)) = steps.split_first() else { return Some(value) };
    let (step, inner) = (step.as_ref(), with(whole.child(step.as_ref()).unwrap_or(&Value::Null), rest, value)?);
    Some(match whole {
        Value::Null => Value::Object(Object::new(vec![(Object::key(step), inner)])),
        Value::Object(object) => Value::Object(object.with(step, Some(inner))),
        Value::List(list) => {
            let index = pointer::index(step).filter(|index| *index < list.len())?;
            Value::List(list.splice(index..index + 1, Some(inner)))
        }
        _ => return None,
    })
}
