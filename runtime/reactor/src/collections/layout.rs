//! Which keys and values in the store make up a collection's rows and indexes.
//!
//! A key starts with its keyspace. A row's key goes on with its id, and its value is the row as JSON. An index's key
//! goes on with `WHOLE` or `ITEMS`, the owner if it is by owner, the fields and the id; its value is the id's length in
//! two bytes. For `search`, the key has a word, the owner and the id, and the value adds the word's count and the row's
//! number of words.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::encoding::{Key, append, append_text, appended, encode};
use super::filter::field_of;
use super::words;
use crate::{KeyVersion, Value};

/// What comes before the id in an index's key is cut to this. PostgreSQL cannot index much more than twice as much.
pub const MAX_PREFIX_BYTES: usize = 1024;
pub const MAX_ID_BYTES: usize = 1000;
const MAX_OWNER_BYTES: usize = 256;

/// The keys of one collection's rows, or of one index, which all start with the same bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Keyspace {
    /// The version of the state that it was begun on.
    pub version: u64,
    random: u64,
}

impl Keyspace {
    /// Five for each of its numbers.
    pub const BYTES: usize = 10;

    pub fn new(version: u64) -> Self {
        Self { version, random: RandomState::new().hash_one(version) >> 24 }
    }

    pub fn of_key(key: &[u8]) -> Self {
        let number = |start| key.iter().skip(start).take(5).fold(0, |number, byte| number << 8 | u64::from(*byte));
        Self { version: number(0), random: number(5) }
    }

    pub fn prefix(self) -> Key {
        [&self.version.to_be_bytes()[3..], &self.random.to_be_bytes()[3..]].concat()
    }

    /// The key of the row with this encoded id.
    pub fn key(self, id: &[u8]) -> Key {
        [&self.version.to_be_bytes()[3..], &self.random.to_be_bytes()[3..], id].concat()
    }
}

/// Where a collection's rows and indexes are, and the declaration that they are known to meet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    pub rows: Keyspace,
    pub indexes: Vec<(Index, Keyspace)>,
    pub version: KeyVersion,
    /// A hash of the schema.
    pub schema: Option<Arc<str>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Index {
    pub kind: IndexKind,
    /// The owner's field, if it keeps each owner's rows together.
    pub owner: Option<Arc<str>>,
    pub fields: Vec<Arc<str>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum IndexKind {
    Plain,
    Unique,
    /// For `search`. A change to how words are split needs a new kind, so that stored indexes are built again.
    Words,
}

/// The part of an index that has each row once.
pub const WHOLE: u8 = 0;
/// The part that has a row once for each item of the list in its first field.
pub const ITEMS: u8 = 1;

/// What a key in an index leads to.
#[derive(Clone, Copy)]
pub struct Posting {
    /// The key ends in an id of this length.
    pub id_bytes: usize,
    /// How often the row has the key's word, and how many words it has.
    pub frequency: u16,
    pub length: u16,
}

impl Posting {
    pub fn read(value: &[u8]) -> Self {
        let number = |at: usize| value.get(at..at + 2).map_or(0, |pair| u16::from_be_bytes([pair[0], pair[1]]));
        Self { id_bytes: number(0).into(), frequency: number(2), length: number(4) }
    }

    pub fn id(self, key: &[u8]) -> &[u8] {
        &key[key.len().saturating_sub(self.id_bytes)..]
    }
}

pub fn id_of(row: &Value) -> &Value {
    field_of(row, "id")
}

impl Layout {
    pub fn keyspaces(&self) -> impl Iterator<Item = Keyspace> {
        [self.rows].into_iter().chain(self.indexes.iter().map(|(_, keyspace)| *keyspace))
    }

    /// Gives `write` each key whose value differs when a row changes, and its new value.
    pub fn difference(
        &self,
        before: Option<&Value>,
        after: Option<&Value>,
        write: &mut impl FnMut(Key, Option<Vec<u8>>),
    ) {
        let Some(id) = before.or(after).map(|row| encode(id_of(row))) else { return };
        write(self.rows.key(&id), after.map(|row| row.to_string().into_bytes()));
        for (index, keyspace) in &self.indexes {
            let is_same = |(before, after)| index.columns().all(|name| field_of(before, name) == field_of(after, name));
            if before.zip(after).is_some_and(is_same) {
                continue;
            }
            let entries = |row: Option<&Value>| row.map_or_else(Vec::new, |row| index.entries(*keyspace, row, &id));
            let mut old = BTreeMap::from_iter(entries(before));
            for (key, value) in entries(after) {
                if old.remove(&key).as_ref() != Some(&value) {
                    write(key, Some(value));
                }
            }
            old.into_keys().for_each(|key| write(key, None));
        }
    }
}

impl Index {
    /// The fields that its keys are made of.
    pub fn columns(&self) -> impl Iterator<Item = &Arc<str>> + Clone {
        self.owner.iter().chain(&self.fields)
    }

    /// The values that no other row may have. A row that lacks one of them never clashes.
    pub fn unique_values<'r>(&self, row: &'r Value) -> Option<Vec<&'r Value>> {
        let applies =
            self.kind == IndexKind::Unique && self.fields.iter().all(|name| *field_of(row, name) != Value::Null);
        applies.then(|| self.columns().map(|name| field_of(row, name)).collect())
    }

    pub fn entries(&self, keyspace: Keyspace, row: &Value, id: &[u8]) -> Vec<(Key, Vec<u8>)> {
        let entry = |mut key: Key, counts: &[usize]| {
            key.truncate(MAX_PREFIX_BYTES);
            key.extend_from_slice(id);
            let numbers = [id.len()].into_iter().chain(counts.iter().copied());
            (key, numbers.flat_map(|number| u16::try_from(number).unwrap_or(u16::MAX).to_be_bytes()).collect())
        };
        let owner = self.owner.as_ref().map(|name| field_of(row, name));
        if self.kind == IndexKind::Words {
            let counted = words::of_row(row, &self.fields);
            let length = counted.values().sum();
            return counted
                .iter()
                .map(|(word, count)| entry(word_prefix(keyspace, word, owner), &[*count, length]))
                .collect();
        }
        let mut fields = self.fields.iter().map(|name| field_of(row, name));
        let first = fields.next();
        let key = |part: u8, first: Option<&Value>| {
            let mut key = keyspace.key(&[part]);
            owner.into_iter().chain(first).for_each(|value| append(&mut key, value));
            fields.clone().for_each(|value| append(&mut key, value));
            entry(key, &[])
        };
        let items = first.into_iter().flat_map(Value::items).map(|item| key(ITEMS, Some(item)));
        [key(WHOLE, first)].into_iter().chain(items).collect()
    }
}

/// What the keys for a word start with: those of one owner, or else all of them.
pub fn word_prefix(keyspace: Keyspace, word: &str, owner: Option<&Value>) -> Key {
    let mut key = keyspace.prefix();
    append_text(&mut key, word);
    let Some(owner) = owner else { return key };
    let mut owned = appended(&key, owner);
    owned.truncate(key.len() + MAX_OWNER_BYTES);
    owned
}
