//! A handler holds a copy of a computed value. A change to that copy would be lost, so it fails the call.

use std::collections::{HashMap, HashSet};

use super::codec::Request;
use super::{Reply, Run, nothing, required};
use crate::{CallError, List, Value};

/// The prelude puts this in place of a changed part that the handler has also put into the state.
const STORED: &str = "\0stored";

impl Run<'_> {
    pub(super) fn changed_computed(&mut self, request: &mut Request<'_>) -> Reply {
        let (index, sent) = required(request.index().and_then(|position| self.sent_computed.get(position)))?;
        let name = &self.context.program.panel.computed[*index].name;
        if let Ok(Some(now)) = self.state_value(request, name, true) {
            let mut affected = HashSet::new();
            // The order of a list in a row is part of that row. That of a list which was computed is nobody's.
            if is_intact(sent, &now, &mut affected) && {
                affected.retain(|address| !matches!(sent, Value::List(list) if list.address() == *address));
                let mut values = self.reads.keys().map(|key| self.draft.get(self.context.program, *key));
                affected.is_empty() || !values.any(|value| holds_any(value, &affected))
            } {
                return Ok(nothing());
            }
        }
        let message = format!(
            "the handler changed the computed value `{name}`, which is a copy, so the change would be lost; find the row in the state key behind it and change that, or make a copy of your own with structuredClone"
        );
        Err(CallError::State(message.into()))
    }
}

/// Whether nothing changed but parts that were stored, and the order of lists. The addresses of their originals are
/// collected, since the state must not hold those any more.
fn is_intact(sent: &Value, now: &Value, affected: &mut HashSet<usize>) -> bool {
    match (sent, now) {
        (_, Value::Text(text)) if **text == *STORED => {
            affected.extend(address(sent));
            true
        }
        (Value::Object(sent), Value::Object(now)) if sent.address() != now.address() => {
            sent.len() == now.len()
                && sent.iter().zip(now.iter()).all(|(sent, now)| sent.0 == now.0 && is_intact(sent.1, now.1, affected))
        }
        (Value::List(sent), Value::List(now)) if sent.address() != now.address() => {
            sent.len() == now.len() && has_same_items(sent, now, affected)
        }
        _ => sent.is_identical(now),
    }
}

fn has_same_items(sent: &List, now: &List, affected: &mut HashSet<usize>) -> bool {
    let identity = |item: &Value| address(item).map_or_else(|| item.digest(), |address| address as u64);
    let mut unclaimed: HashMap<u64, Vec<usize>> = HashMap::new();
    let items = Vec::from_iter(sent.iter());
    items.iter().enumerate().rev().for_each(|(at, item)| unclaimed.entry(identity(item)).or_default().push(at));
    let mut changed = Vec::new();
    for (at, item) in now.iter().enumerate() {
        match unclaimed.get_mut(&identity(item)).and_then(Vec::pop) {
            Some(before) => affected.extend((before != at).then(|| sent.address())),
            None => changed.push(item),
        }
    }
    let mut rest = Vec::from_iter(unclaimed.into_values().flatten());
    rest.sort_unstable();
    rest.into_iter().zip(changed).all(|(before, item)| is_intact(items[before], item, affected))
}

fn address(value: &Value) -> Option<usize> {
    match value {
        Value::List(list) => Some(list.address()),
        Value::Object(object) => Some(object.address()),
        _ => None,
    }
}

fn holds_any(value: &Value, addresses: &HashSet<usize>) -> bool {
    address(value).is_some_and(|address| addresses.contains(&address))
        || match value {
            Value::List(list) => list.iter().any(|item| holds_any(item, addresses)),
            Value::Object(object) => object.iter().any(|(_, member)| holds_any(member, addresses)),
            _ => false,
        }
}
