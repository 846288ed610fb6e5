//! Who may see a row, and who may hear from a run that has seen it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::program::Collection;
use crate::{Caller, Value};

/// The name in a row's owner's field. A row without one is nobody's.
pub fn owner_of<'r>(row: &'r Value, field: &str) -> Option<&'r Arc<str>> {
    if let Some(Value::Text(name)) = row.child(field) { Some(name) } else { None }
}

impl Collection {
    /// The owner's field, if this caller sees only the rows that have their name there.
    pub fn owner_field_for(&self, caller: &Caller) -> Option<&Arc<str>> {
        self.owner.as_ref().filter(|_| !caller.has_any_role(&self.roles))
    }

    pub fn shows(&self, row: &Value, caller: &Caller) -> bool {
        self.owner_field_for(caller)
            .is_none_or(|field| owner_of(row, field).is_some_and(|name| **name == *caller.name()))
    }
}

/// Those who may see all of the owned rows that a run has used. What it emits can hold any of them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Readership(BTreeMap<Arc<str>, Readers>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Readers {
    roles: Arc<[Arc<str>]>,
    /// The owner, if the rows all have the same one.
    owner: Option<Arc<str>>,
}

impl Readership {
    /// Notes rows of one owner; or, without a name, of any.
    pub fn narrow(&mut self, collection: &Collection, owner: Option<&Arc<str>>) {
        if collection.owner.is_some() {
            self.add(&collection.name, Readers { roles: collection.roles.clone(), owner: owner.cloned() });
        }
    }

    pub fn include(&mut self, other: &Self) {
        other.0.iter().for_each(|(collection, readers)| self.add(collection, readers.clone()));
    }

    fn add(&mut self, collection: &Arc<str>, readers: Readers) {
        match self.0.get_mut(collection) {
            Some(known) => drop(known.owner.take_if(|owner| Some(&*owner) != readers.owner.as_ref())),
            None => drop(self.0.insert(collection.clone(), readers)),
        }
    }

    pub fn includes(&self, viewer: &Caller) -> bool {
        self.0
            .values()
            .all(|Readers { roles, owner }| viewer.has_any_role(roles) || owner.as_deref() == Some(viewer.name()))
    }
}
