//! The members of an object that has many. Finding or changing one takes about as long at any size.

use std::sync::{Arc, OnceLock};

use super::object::Member;
use super::sorted::SortedMap;
use super::{Object, Value};

/// A key that is an index has that as its position. The others count up from here as they are added.
const FIRST_NAMED: u64 = u32::MAX as u64;

#[derive(Clone, Debug)]
pub struct LongObject {
    pub members: SortedMap<u64, Member>,
    /// It is made when a key is first looked up, and later versions keep it up.
    positions: OnceLock<SortedMap<Arc<str>, u64>>,
    /// How many members have each depth.
    depths: Vec<usize>,
    /// That of the members alone.
    pub size: usize,
}

impl LongObject {
    /// They are distinct, and in order.
    pub fn new(members: Vec<Member>) -> Self {
        let mut long = Self {
            members: SortedMap::from_sorted([].into_iter()),
            positions: OnceLock::new(),
            depths: Vec::new(),
            size: 0,
        };
        members.iter().for_each(|member| long.count(member));
        let placed =
            members.into_iter().zip(FIRST_NAMED..).map(|(member, next)| (position_of(&member.0, next), member));
        Self { members: SortedMap::from_sorted(placed), ..long }
    }

    fn count(&mut self, member: &Member) {
        let depth = member.1.depth();
        self.depths.resize(self.depths.len().max(depth + 1), 0);
        self.depths[depth] += 1;
        self.size += Object::size_of(member);
    }

    pub fn len(&self) -> usize {
        self.depths.iter().sum()
    }

    /// That of the deepest member.
    pub fn depth(&self) -> usize {
        self.depths.iter().rposition(|count| *count > 0).unwrap_or(0)
    }

    fn position(&self, key: &str) -> Option<u64> {
        let sorted = || {
            let mut positions =
                Vec::from_iter(self.members.iter().map(|(position, (key, _))| (key.clone(), *position)));
            positions.sort_unstable();
            SortedMap::from_sorted(positions.into_iter())
        };
        self.positions.get_or_init(sorted).get(key).copied()
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.members.get(&self.position(key)?).map(|(_, value)| value)
    }

    /// This one with members set, or removed, in turn.
    pub fn with<'a>(&self, changes: impl IntoIterator<Item = (&'a str, Option<Value>)>) -> Self {
        // The copy should not have to make them for itself.
        self.position("");
        let mut changed = self.clone();
        changes.into_iter().for_each(|(key, value)| changed.set(key, value));
        changed
    }

    fn set(&mut self, key: &str, value: Option<Value>) {
        let known = self.position(key);
        let next = self.members.iter().next_back().map_or(FIRST_NAMED, |(last, _)| FIRST_NAMED.max(last + 1));
        let position = known.unwrap_or_else(|| position_of(key, next));
        let member =
            value.map(|value| (self.members.get(&position).map_or_else(|| key.into(), |(key, _)| key.clone()), value));
        match (self.positions.get_mut(), &member, known) {
            (Some(positions), Some((key, _)), None) => drop(positions.insert(key.clone(), position)),
            (Some(positions), None, Some(_)) => drop(positions.remove(key)),
            _ => {}
        }
        member.iter().for_each(|member| self.count(member));
        let old = match member {
            Some(member) => self.members.insert(position, member),
            None => self.members.remove(&position),
        };
        if let Some(old) = old {
            self.depths[old.1.depth()] -= 1;
            self.size -= Object::size_of(&old);
        }
    }
}

fn position_of(key: &str, next_named: u64) -> u64 {
    Some(Object::rank(key).into()).filter(|rank| *rank < FIRST_NAMED).unwrap_or(next_named)
}
