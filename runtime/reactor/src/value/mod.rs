//! JSON that is cheap to copy, change and compare.
//!
//! A value is immutable and shares its parts with the values it was made from. So a snapshot of the state costs
//! nothing, a change costs only its own size, and comparing two versions skips all that they share.

mod json;
mod list;
mod long_object;
mod object;
mod sorted;
mod structure;

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, LazyLock};

pub use json::{nests_deeper, rounded_integer};
pub use list::{List, ListBuilder};
pub use object::Object;
pub use structure::Structure;

/// A JSON value. Numbers are finite doubles, and objects keep JavaScript's key order.
#[derive(Clone, Debug, Default, PartialEq)]
#[expect(missing_docs, reason = "the variants are JSON's types")]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(f64),
    Text(Arc<str>),
    List(List),
    Object(Object),
}

impl Value {
    /// About its length as JSON, known without writing it. Escapes are not counted.
    pub fn size(&self) -> usize {
        match self {
            Self::Null | Self::Bool(true) => 4,
            Self::Bool(false) => 5,
            Self::Number(number) => match json::as_integer(*number) {
                Some(integer) => {
                    integer.unsigned_abs().checked_ilog10().unwrap_or(0) as usize + 1 + usize::from(integer < 0)
                }
                None => 12,
            },
            Self::Text(text) => text.len() + 2,
            Self::List(list) => list.size(),
            Self::Object(object) => object.size(),
        }
    }

    /// How many lists and objects nest in it, itself included.
    pub fn depth(&self) -> usize {
        match self {
            Self::List(list) => list.depth(),
            Self::Object(object) => object.depth(),
            _ => 0,
        }
    }

    /// Its type, with an article, for messages.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Number(_) => "a number",
            Self::Text(_) => "a string",
            Self::List(_) => "a list",
            Self::Object(_) => "an object",
        }
    }

    /// Equality as JSON has it, in which the order of keys does not count.
    pub fn is_equivalent(&self, other: &Value) -> bool {
        self == other || (self.size() == other.size() && self.to_json() == other.to_json())
    }

    /// A hash that [equivalent](Self::is_equivalent) values share, within one process.
    pub(crate) fn digest(&self) -> u64 {
        static KEYS: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        match self {
            Self::Null => 0,
            Self::Bool(boolean) => KEYS.hash_one(boolean),
            Self::Number(number) => KEYS.hash_one((number + 0.0).to_bits()),
            Self::Text(text) => KEYS.hash_one(text),
            Self::List(list) => list.iter().fold(1, |before, item| KEYS.hash_one((before, item.digest()))),
            Self::Object(object) => {
                object.iter().fold(2, |sum: u64, (key, member)| sum.wrapping_add(KEYS.hash_one((key, member.digest()))))
            }
        }
    }

    /// Whether two lists or objects are one and the same, or two other values equal.
    pub(crate) fn is_identical(&self, other: &Value) -> bool {
        match (self, other) {
            (Self::List(ours), Self::List(theirs)) => ours.address() == theirs.address(),
            (Self::Object(ours), Self::Object(theirs)) => ours.address() == theirs.address(),
            _ => self == other,
        }
    }

    /// As a person reads it: text without quotes, nothing for `null`, and JSON for the rest.
    pub fn to_text(&self) -> std::borrow::Cow<'_, str> {
        match self {
            Self::Null => "".into(),
            Self::Text(text) => (&**text).into(),
            _ => self.to_string().into(),
        }
    }

    /// The items of a list. Other values have none.
    pub fn items(&self) -> impl Iterator<Item = &Value> {
        (if let Self::List(list) = self { Some(list.iter()) } else { None }).into_iter().flatten()
    }

    /// The member or item that one step of a JSON Pointer names.
    pub fn child(&self, step: &str) -> Option<&Value> {
        match self {
            Self::List(list) => list.get(crate::pointer::index(step)?),
            Self::Object(object) => object.get(step),
            _ => None,
        }
    }

    /// The part at a JSON Pointer.
    pub fn at(&self, pointer: &str) -> Option<&Value> {
        crate::pointer::steps(pointer)?.try_fold(self, |value, step| value.child(&step))
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<bool> for Value {
    fn from(boolean: bool) -> Self {
        Self::Bool(boolean)
    }
}

impl From<usize> for Value {
    fn from(number: usize) -> Self {
        Self::Number(number as f64)
    }
}

impl FromIterator<Value> for Value {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> Self {
        let mut list = ListBuilder::default();
        items.into_iter().for_each(|item| list.push(item));
        Self::List(list.finish())
    }
}

impl<K: AsRef<str>> FromIterator<(K, Value)> for Value {
    fn from_iter<I: IntoIterator<Item = (K, Value)>>(members: I) -> Self {
        Self::Object(Object::new(members.into_iter().map(|(key, value)| (Object::key(key.as_ref()), value)).collect()))
    }
}
