//! Finds the patch between two values, in time proportional to what they do not share.
//!
//! Lists are walked upwards, so no operation moves the place of an earlier one: every path in a patch also holds for
//! the state after it. Undo relies on that.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::Operation;
use crate::value::{List, Object};
use crate::{Value, pointer};

/// Past this many operations in one container, replacing it is cheaper to apply.
const MAX_OPERATIONS: usize = 1024;

/// A patch and its inverse, being collected.
#[derive(Default)]
pub struct Diff {
    forward: Vec<Operation>,
    backward: Vec<Operation>,
}

impl Diff {
    /// Adds the change of one state key.
    pub fn key(&mut self, key: &str, before: Option<&Value>, after: Option<&Value>) {
        self.at(pointer::join("", key), before, after);
    }

    /// Adds the change of what is at a path.
    pub fn at(&mut self, path: String, before: Option<&Value>, after: Option<&Value>) {
        match (before, after) {
            (Some(before), Some(after)) => self.compare(path, before, after),
            _ => self.record(path, before, after),
        }
    }

    /// Says that a key was stored anew, with the value that it had.
    pub fn rewrite(&mut self, key: &str, value: &Value) {
        self.record(pointer::join("", key), Some(value), Some(value));
    }

    pub fn len(&self) -> usize {
        self.forward.len()
    }

    /// The patch and its inverse.
    pub fn finish(mut self) -> (Vec<Operation>, Vec<Operation>) {
        self.backward.reverse();
        (self.forward, self.backward)
    }

    fn record(&mut self, path: String, before: Option<&Value>, after: Option<&Value>) {
        let operation = |path, from: Option<&Value>, to: Option<&Value>| match (from, to.cloned()) {
            (Some(_), Some(value)) => Some(Operation::Replace { path, value }),
            (None, Some(value)) => Some(Operation::Add { path, value }),
            (Some(_), None) => Some(Operation::Remove { path }),
            (None, None) => None,
        };
        self.backward.extend(operation(path.clone(), after, before));
        self.forward.extend(operation(path, before, after));
    }

    fn compare(&mut self, path: String, before: &Value, after: &Value) {
        let start = self.len();
        let limit = start + MAX_OPERATIONS;
        let is_described = match (before, after) {
            (Value::List(before), Value::List(after)) => self.lists(&path, before, after, limit),
            (Value::Object(before), Value::Object(after)) => self.objects(&path, before, after),
            _ => before == after,
        };
        if !is_described || self.len() > limit {
            self.forward.truncate(start);
            self.backward.truncate(start);
            self.record(path, Some(before), Some(after));
        }
    }

    /// Gives `false` if the keys were reordered, which no operation on members can say.
    fn objects(&mut self, path: &str, before: &Object, after: &Object) -> bool {
        let (before, after) = (before.apart_from(after), after.apart_from(before));
        let places: HashMap<&str, (usize, &Value)> =
            before.iter().enumerate().map(|(at, (key, value))| (*key, (at, *value))).collect();
        let kept: HashSet<&str> = after.iter().map(|(key, _)| *key).collect();
        let named = after.iter().filter(|(key, _)| Object::rank(key) == u32::MAX);
        if !named.map(|(key, _)| places.get(key).map_or(usize::MAX, |(at, _)| *at)).is_sorted() {
            return false;
        }
        for (key, value) in before.into_iter().filter(|(key, _)| !kept.contains(key)) {
            self.record(pointer::join(path, key), Some(value), None);
        }
        for (key, value) in after {
            match places.get(key) {
                Some((_, old)) if *old == value => {}
                Some((_, old)) => self.compare(pointer::join(path, key), old, value),
                None => self.record(pointer::join(path, key), None, Some(value)),
            }
        }
        true
    }

    /// Chunks that both lists hold are anchors, and only the gaps between them are compared.
    fn lists(&mut self, path: &str, before: &List, after: &List, limit: usize) -> bool {
        let (mut old, mut new) = (0, 0);
        let alike = before.runs().zip(after.runs()).take_while(|(ours, theirs)| ours == theirs).count();
        if let Some((_, range)) = alike.checked_sub(1).and_then(|last| before.runs().nth(last)) {
            (old, new) = (range.end, range.end);
        }
        let anchors: HashMap<usize, Range<usize>> = before.runs().skip(alike).collect();
        for (address, range) in after.runs().skip(alike) {
            if let Some(anchor) = anchors.get(&address).filter(|anchor| anchor.start >= old) {
                self.gap(path, &items(before, old..anchor.start), &items(after, new..range.start), new, limit);
                (old, new) = (anchor.end, range.end);
            }
        }
        self.gap(path, &items(before, old..before.len()), &items(after, new..after.len()), new, limit);
        true
    }

    /// `at` is the position of the gap in the new list.
    fn gap<'a>(
        &mut self,
        path: &str,
        mut before: &'a [&'a Value],
        mut after: &'a [&'a Value],
        mut at: usize,
        limit: usize,
    ) {
        while before.first().is_some_and(|first| after.first() == Some(first)) {
            (before, after, at) = (&before[1..], &after[1..], at + 1);
        }
        while before.last().is_some_and(|last| after.last() == Some(last)) {
            (before, after) = (&before[..before.len() - 1], &after[..after.len() - 1]);
        }
        // How many of each item are still to come, on either side.
        let (mut old_ahead, mut new_ahead) = (counts(before), counts(after));
        while self.len() <= limit && !(before.is_empty() && after.is_empty()) {
            let (old, new) = (before.first().copied(), after.first().copied());
            let survives = old.is_some_and(|old| new_ahead.get(&Identity::of(old)).is_some_and(|count| *count > 0));
            let existed = new.is_some_and(|new| old_ahead.get(&Identity::of(new)).is_some_and(|count| *count > 0));
            let (old, new) = match (old, new) {
                (Some(_), Some(_)) if old == new => (old, new),
                // A flag or a count that changed in place is not a move, however often its values recur.
                (Some(item), Some(_))
                    if item.depth() == 0
                        && before.len() == after.len()
                        && before.len() > 1
                        && before[1] == after[1] =>
                {
                    (old, new)
                }
                (Some(_), Some(_)) if survives && !existed => (None, new),
                // If the old item comes up next, the new one was moved in front of it.
                (Some(_), Some(_)) if survives && after.get(1).copied() == old => (None, new),
                (Some(_), Some(_)) if existed => (old, None),
                // Copies have no identity, so look one step ahead before calling this a change in place.
                (Some(_), Some(_)) if before.len() > after.len() && before.get(1).copied() == new => (old, None),
                (Some(_), Some(_)) if before.len() < after.len() && after.get(1).copied() == old => (None, new),
                _ => (old, new),
            };
            match (old, new) {
                (Some(old), Some(new)) if old == new => {}
                (Some(old), Some(new)) if may_be_one_row(old, new, before.len() == after.len()) => {
                    self.compare(format!("{path}/{at}"), old, new);
                }
                _ => self.record(format!("{path}/{at}"), old, new),
            }
            for (item, rest, ahead) in [(old, &mut before, &mut old_ahead), (new, &mut after, &mut new_ahead)] {
                if let Some(item) = item {
                    ahead.entry(Identity::of(item)).and_modify(|count| *count -= 1);
                    *rest = &rest[1..];
                }
            }
            at += usize::from(new.is_some());
        }
    }
}

/// Two rows that merely meet at one position are not described as one that changed, or undo would take them for it.
/// They are told apart by `id`; and where rows also came or went, by their first member.
fn may_be_one_row(old: &Value, new: &Value, are_aligned: bool) -> bool {
    let (Value::Object(old), Value::Object(new)) = (old, new) else { return true };
    match (old.get("id"), new.get("id")) {
        (None, None) => are_aligned || old.iter().next() == new.iter().next(),
        (old, new) => old == new,
    }
}

fn items(list: &List, range: Range<usize>) -> Vec<&Value> {
    list.iter_from(range.start).take(range.len()).collect()
}

/// What makes an item the same item in both lists.
#[derive(PartialEq, Eq, Hash)]
enum Identity<'a> {
    Address(usize),
    Text(&'a str),
    Number(u64),
    Constant(Option<bool>),
}

impl<'a> Identity<'a> {
    fn of(value: &'a Value) -> Self {
        match value {
            Value::List(list) => Self::Address(list.address()),
            Value::Object(object) => Self::Address(object.address()),
            Value::Text(text) => Self::Text(text),
            Value::Number(number) => Self::Number(number.to_bits()),
            Value::Bool(boolean) => Self::Constant(Some(*boolean)),
            Value::Null => Self::Constant(None),
        }
    }
}

fn counts<'a>(items: &[&'a Value]) -> HashMap<Identity<'a>, usize> {
    let mut counts = HashMap::with_capacity(items.len());
    items.iter().for_each(|item| *counts.entry(Identity::of(item)).or_default() += 1);
    counts
}
