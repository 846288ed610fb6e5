//! An object whose keys stand in the order that JavaScript gives them: indices ascending, then the rest as added.

use std::cell::RefCell;
use std::sync::Arc;

use indexmap::IndexMap;

use super::Value;

type Member = (Arc<str>, Value);

/// A JSON object.
#[derive(Clone, Debug)]
pub struct Object(Arc<Members>);

#[derive(Debug)]
struct Members {
    members: Box<[Member]>,
    size: usize,
    depth: usize,
}

impl Object {
    /// Of a repeated key, the last value counts.
    pub(crate) fn new(mut members: Vec<Member>) -> Self {
        let repeats = |at: usize| members[..at].iter().any(|(key, _)| *key == members[at].0);
        if members.len() > 16 || (1..members.len()).any(repeats) {
            members = members.into_iter().collect::<IndexMap<_, _>>().into_iter().collect();
        }
        Self::of_distinct(members)
    }

    fn of_distinct(mut members: Vec<Member>) -> Self {
        if !members.is_sorted_by_key(|(key, _)| Self::rank(key)) {
            members.sort_by_key(|(key, _)| Self::rank(key));
        }
        let size = members.iter().map(|(key, value)| key.len() + value.size() + 4).sum::<usize>().max(1) + 1;
        let depth = members.iter().map(|(_, value)| value.depth()).max().unwrap_or(0) + 1;
        Self(Arc::new(Members { members: members.into(), size, depth }))
    }

    /// Keys of equal rank keep the order in which they were added.
    pub(crate) fn rank(key: &str) -> u32 {
        crate::pointer::index(key).and_then(|index| u32::try_from(index).ok()).unwrap_or(u32::MAX)
    }

    /// Rows repeat their keys, so the keys made lately are shared.
    pub(crate) fn key(text: &str) -> Arc<str> {
        thread_local!(static RECENT: RefCell<[Option<Arc<str>>; 256]> = const { RefCell::new([const { None }; 256]) });
        if text.len() > 32 {
            return text.into();
        }
        let slot = text.bytes().fold(0u8, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte));
        RECENT.with_borrow_mut(|recent| match &mut recent[usize::from(slot)] {
            Some(known) if **known == *text => known.clone(),
            other => other.insert(text.into()).clone(),
        })
    }

    /// One member's value.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.iter().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    /// The members.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> {
        self.0.members.iter().map(|(key, value)| (&**key, value))
    }

    /// This object with one member set, or removed.
    pub(crate) fn with(&self, key: &str, value: Option<Value>) -> Self {
        let mut members = self.0.members.to_vec();
        match (members.iter().position(|(name, _)| **name == *key), value) {
            (Some(at), Some(value)) => members[at].1 = value,
            (Some(at), None) => drop(members.remove(at)),
            (None, value) => members.extend(value.map(|value| (Self::key(key), value))),
        }
        Self::of_distinct(members)
    }

    pub(crate) fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub(super) fn size(&self) -> usize {
        self.0.size
    }

    pub(super) fn depth(&self) -> usize {
        self.0.depth
    }
}

/// Order counts, because it is kept.
impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        self.address() == other.address() || (self.size() == other.size() && self.0.members == other.0.members)
    }
}
