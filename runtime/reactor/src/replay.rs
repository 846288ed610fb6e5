//! Applies many patches to a snapshot.
//!
//! Changing one member of an object copies the object. So the objects that patches go into are kept open, as maps,
//! until the end: a long log then costs each object's size once, and not once for each operation.

use std::borrow::Cow;
use std::sync::Arc;

use indexmap::IndexMap;

use crate::collections::Table;
use crate::patch::Operation;
use crate::{Commit, Object, Snapshot, Value, pointer};

/// A snapshot on its way through history. After a step that gives `None`, it is of no use.
pub struct Replay {
    /// All but its values.
    snapshot: Snapshot,
    values: Members,
}

type Members = IndexMap<Arc<str>, Node>;

enum Node {
    Closed(Value),
    Open(Members),
}

impl Replay {
    /// Starts from a snapshot.
    pub fn from(mut snapshot: Snapshot) -> Self {
        let values =
            std::mem::take(&mut snapshot.values).into_iter().map(|(key, value)| (key, Node::Closed(value))).collect();
        Self { snapshot, values }
    }

    /// The version that it has reached.
    pub fn version(&self) -> u64 {
        self.snapshot.version
    }

    pub(crate) fn table(&self, name: &str) -> Option<&Table> {
        self.snapshot.tables.get(name)
    }

    /// Moves on by one commit. Gives `None` if the commit does not follow from this state.
    pub fn advance(&mut self, commit: &Commit) -> Option<()> {
        (commit.version == self.version() + 1).then_some(())?;
        self.values.extend(commit.defaults.iter().map(|(key, value)| (key.clone(), Node::Closed(value.clone()))));
        self.apply(&commit.patch)?;
        self.snapshot.record(commit);
        Some(())
    }

    /// Goes back by one commit. Only the versions, the values and the tables do.
    pub(crate) fn retreat(&mut self, commit: &Commit) -> Option<()> {
        self.apply(&commit.inverse)?;
        self.snapshot.version -= 1;
        for (key, (before, _)) in &commit.key_versions {
            self.snapshot.set_key_version(key, before);
        }
        for (name, change) in &commit.tables {
            let table = change.taken_from(self.snapshot.tables.remove(name));
            self.snapshot.tables.extend(table.map(|table| (name.clone(), table)));
        }
        // Before its first write, a key was not stored.
        self.values.retain(|key, _| !commit.defaults.contains_key(key));
        Some(())
    }

    pub(crate) fn apply(&mut self, patch: &[Operation]) -> Option<()> {
        patch.iter().try_for_each(|operation| {
            apply(&mut self.values, operation, &Vec::from_iter(pointer::steps(operation.path())?))
        })
    }

    /// The snapshot that it has reached.
    pub fn finish(self) -> Snapshot {
        Snapshot { values: self.values.into_iter().map(|(key, node)| (key, node.close())).collect(), ..self.snapshot }
    }
}

fn apply(members: &mut Members, operation: &Operation, steps: &[Cow<'_, str>]) -> Option<()> {
    let (step, deeper) = steps.split_first()?;
    if deeper.is_empty() {
        match operation {
            Operation::Add { value, .. } => drop(members.insert(Object::key(step), Node::Closed(value.clone()))),
            Operation::Replace { value, .. } => *members.get_mut(&**step)? = Node::Closed(value.clone()),
            Operation::Remove { .. } => drop(members.shift_remove(&**step)?),
        }
        return Some(());
    }
    let node = members.get_mut(&**step)?;
    if let Node::Closed(Value::Object(object)) = node {
        *node = Node::Open(object.iter().map(|(key, value)| (Object::key(key), Node::Closed(value.clone()))).collect());
    }
    match node {
        Node::Open(members) => apply(members, operation, deeper),
        Node::Closed(value) => operation.apply(value, deeper).map(|changed| *value = changed),
    }
}

impl Node {
    fn close(self) -> Value {
        match self {
            Self::Closed(value) => value,
            Self::Open(members) => {
                Value::Object(Object::new(members.into_iter().map(|(key, node)| (key, node.close())).collect()))
            }
        }
    }
}
