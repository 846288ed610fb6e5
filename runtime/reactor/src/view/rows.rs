//! Names for the rows of a list, by which a control is found again after the list has changed.
//!
//! A row is named after its `key` or its `id`, if no other row has the same, and else after its content. It is never
//! named after its position, so a name that is out of date finds nothing instead of a neighbour.

use std::collections::HashMap;
use std::hash::{BuildHasher, DefaultHasher, Hash, Hasher, RandomState};
use std::sync::{Arc, LazyLock};

use crate::Value;

/// From the name of a row, a short private value could otherwise be guessed.
static SECRET: LazyLock<RandomState> = LazyLock::new(RandomState::new);

#[derive(Clone, Copy, PartialEq)]
pub struct RowName {
    pub hash: u64,
    /// Whether it changes with the row's content.
    pub is_loose: bool,
}

impl RowName {
    pub fn text(self) -> String {
        format!("{:x}", self.hash)
    }
}

/// The field that a list's `key` names, or else the `id`.
pub fn key_of<'v>(item: &'v Value, key: Option<&str>) -> Option<&'v Value> {
    let id = key.and_then(|key| key.split('.').try_fold(item, Value::child)).or_else(|| item.child("id"));
    id.filter(|id| **id != Value::Null)
}

pub fn names<'v>(items: impl Iterator<Item = &'v Value>, key: Option<&str>, is_private: bool) -> Arc<[RowName]> {
    let hash = |write: &dyn Fn(&mut DefaultHasher)| {
        let mut hasher = if is_private { SECRET.build_hasher() } else { DefaultHasher::new() };
        write(&mut hasher);
        hasher.finish()
    };
    let items: Vec<&Value> = items.collect();
    let keyed = |item: &&Value| key_of(item, key).map(|id| hash(&|hasher| feed(id, hasher)));
    let keys: Vec<Option<u64>> = items.iter().map(keyed).collect();
    let key_counts = counts(keys.iter().flatten().copied());
    let name = |(item, key): (&&Value, Option<u64>)| match key.filter(|key| key_counts[key] == 1) {
        Some(hash) => RowName { hash, is_loose: false },
        None => RowName { hash: !hash(&|hasher| feed(item, hasher)), is_loose: true },
    };
    let mut names: Vec<RowName> = items.iter().zip(keys).map(name).collect();

    // Equal rows are numbered, and renamed when there are more or fewer of them: nobody can tell which one went.
    let (totals, mut seen) = (counts(names.iter().filter(|name| name.is_loose).map(|name| name.hash)), HashMap::new());
    for name in names.iter_mut().filter(|name| name.is_loose && totals[&name.hash] > 1) {
        let ordinal: usize = *seen.entry(name.hash).and_modify(|count| *count += 1).or_default();
        let numbered = (name.hash, ordinal, totals[&name.hash]);
        name.hash = hash(&|hasher| numbered.hash(hasher));
    }
    names.into()
}

fn counts(hashes: impl Iterator<Item = u64>) -> HashMap<u64, usize> {
    let mut counts = HashMap::new();
    hashes.for_each(|hash| *counts.entry(hash).or_default() += 1);
    counts
}

fn feed(value: &Value, hasher: &mut DefaultHasher) {
    std::mem::discriminant(value).hash(hasher);
    match value {
        Value::Null => {}
        Value::Bool(boolean) => boolean.hash(hasher),
        Value::Number(number) => number.to_bits().hash(hasher),
        Value::Text(text) => text.hash(hasher),
        Value::List(list) => {
            list.len().hash(hasher);
            list.iter().for_each(|item| feed(item, hasher));
        }
        Value::Object(object) => {
            object.len().hash(hasher);
            for (key, member) in object.iter() {
                key.hash(hasher);
                feed(member, hasher);
            }
        }
    }
}
