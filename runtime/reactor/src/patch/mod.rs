//! Changes to state, as JSON Patch (RFC 6902) with `add`, `remove` and `replace`.

mod diff;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

pub use diff::Diff;

use crate::{Value, pointer};

/// One step of a patch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "lowercase")]
#[expect(missing_docs, reason = "RFC 6902 defines these")]
pub enum Operation {
    Add { path: String, value: Value },
    Remove { path: String },
    Replace { path: String, value: Value },
}

impl Operation {
    /// Where it applies.
    pub fn path(&self) -> &str {
        match self {
            Self::Add { path, .. } | Self::Remove { path } | Self::Replace { path, .. } => path,
        }
    }

    /// What it puts there.
    pub fn value(&self) -> Option<&Value> {
        match self {
            Self::Add { value, .. } | Self::Replace { value, .. } => Some(value),
            Self::Remove { .. } => None,
        }
    }

    /// The state key that it changes.
    pub fn key(&self) -> Cow<'_, str> {
        pointer::steps(self.path()).and_then(|mut steps| steps.next()).unwrap_or_default()
    }

    /// About its length as JSON.
    pub fn size(&self) -> usize {
        self.path().len() + self.value().map_or(0, Value::size) + 24
    }

    /// Its JSON form, sharing the value that it holds.
    pub(crate) fn to_value(&self) -> Value {
        let name = match self {
            Self::Add { .. } => "add",
            Self::Remove { .. } => "remove",
            Self::Replace { .. } => "replace",
        };
        let value = self.value().map(|value| ("value", value.clone()));
        [("op", name.into()), ("path", self.path().into())].into_iter().chain(value).collect()
    }

    /// `container` after the operation, which `steps` lead to the place of. `None` if it does not fit.
    pub(crate) fn apply(&self, container: &Value, steps: &[Cow<'_, str>]) -> Option<Value> {
        let (step, deeper) = steps.split_first()?;
        let inserts = deeper.is_empty() && matches!(self, Self::Add { .. });
        let value =
            if deeper.is_empty() { self.value().cloned() } else { Some(self.apply(container.child(step)?, deeper)?) };
        match container {
            Value::List(list) => {
                let start = pointer::index(step)?;
                let end = start.checked_add(usize::from(!inserts))?;
                (end <= list.len()).then(|| Value::List(list.splice(start..end, value)))
            }
            Value::Object(object) => {
                (inserts || object.get(step).is_some()).then(|| Value::Object(object.with(step, value)))
            }
            _ => None,
        }
    }
}
