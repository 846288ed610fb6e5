//! An object whose keys stand in the order that JavaScript gives them: indices ascending, then the rest as added.

use std::cell::RefCell;
use std::sync::Arc;

use indexmap::IndexMap;

use super::Value;
use super::long_object::LongObject;
use super::sorted::CHUNK;

pub(super) type Member = (Arc<str>, Value);

/// A JSON object.
#[derive(Clone, Debug)]
pub struct Object(Arc<Members>);

#[derive(Debug)]
struct Members {
    /// These are all, unless it is long, and then there are none.
    members: Box<[Member]>,
    long: Option<Box<LongObject>>,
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
        if members.len() > CHUNK {
            return Self::of_long(LongObject::new(members));
        }
        let size = members.iter().map(Self::size_of).sum::<usize>().max(1) + 1;
        let depth = members.iter().map(|(_, value)| value.depth()).max().unwrap_or(0) + 1;
        Self(Arc::new(Members { members: members.into(), long: None, size, depth }))
    }

    fn of_long(long: LongObject) -> Self {
        let (size, depth) = (long.size.max(1) + 1, long.depth() + 1);
        Self(Arc::new(Members { members: Box::default(), long: Some(long.into()), size, depth }))
    }

    /// With its quotes, its colon, and a comma or a bracket.
    pub(super) fn size_of((key, value): &Member) -> usize {
        key.len() + value.size() + 4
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
        match &self.0.long {
            Some(long) => long.get(key),
            None => self.0.members.iter().find(|(name, _)| **name == *key).map(|(_, value)| value),
        }
    }

    /// The number of members.
    pub fn len(&self) -> usize {
        self.0.long.as_ref().map_or(self.0.members.len(), |long| long.len())
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The members.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        let of_long = self.0.long.iter().flat_map(|long| long.members.iter().map(|(_, member)| member));
        self.0.members.iter().chain(of_long).map(|(key, value)| (&**key, value))
    }

    /// The members, where one may stand for a run of them that `other` shares. That is enough to tell how the two differ.
    pub(crate) fn apart_from(&self, other: &Self) -> Vec<(&str, &Value)> {
        let Some((ours, theirs)) = self.0.long.as_ref().zip(other.0.long.as_ref()) else {
            return self.iter().collect();
        };
        ours.members.iter_apart_from(&theirs.members).map(|(_, (key, value))| (&**key, value)).collect()
    }

    /// This object with one member set, or removed.
    pub(crate) fn with(&self, key: &str, value: Option<Value>) -> Self {
        self.with_all([(key, value)])
    }

    /// The same for several, in turn.
    pub(crate) fn with_all<'a>(&self, changes: impl IntoIterator<Item = (&'a str, Option<Value>)>) -> Self {
        if let Some(long) = &self.0.long {
            return Self::of_long(long.with(changes));
        }
        let mut members = self.0.members.to_vec();
        for (key, value) in changes {
            match (members.iter().position(|(name, _)| **name == *key), value) {
                (Some(at), Some(value)) => members[at].1 = value,
                (Some(at), None) => drop(members.remove(at)),
                (None, value) => members.extend(value.map(|value| (Self::key(key), value))),
            }
        }
        Self::of_distinct(members)
    }

    /// Whether [`Object::with_all`] takes time for the changes alone.
    pub(crate) fn is_long(&self) -> bool {
        self.0.long.is_some()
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
        let has_same_members = || match self.is_long() || other.is_long() {
            true => self.apart_from(other) == other.apart_from(self),
            false => self.0.members == other.0.members,
        };
        self.address() == other.address() || (self.size() == other.size() && has_same_members())
    }
}
