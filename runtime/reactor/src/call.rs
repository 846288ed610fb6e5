//! What goes into a call, and what comes out of one that succeeds.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::{LogLine, Operation};

/// A patch that is longer than this as JSON is left out of a result.
const MAX_PATCH_BYTES: usize = 2048;

/// Who is calling. Handlers see the name as `$caller.name`, and history records it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    name: Arc<str>,
    is_ordered: bool,
    role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    /// Nothing proves the name, so all such callers count as one person and their agents.
    Unproven,
    Authenticated,
    Admin,
    /// A timer, a mount or a migration.
    Runtime,
}

impl Caller {
    /// A caller whose calls see the effects of those it started earlier, even if they have not been answered yet.
    pub fn new(name: impl AsRef<str>) -> Self {
        // Two names must stay two, as each may have a state of its own.
        let name = match name.as_ref() {
            "" => "anonymous".into(),
            long if long.chars().count() > 200 => {
                format!("{}{}", crate::shorten(long, 160), &crate::sha256([long.as_bytes()])[..32]).into()
            }
            name => name.into(),
        };
        Self { name, is_ordered: true, role: Role::Unproven }
    }

    /// The same caller, whose name has been proven and who is therefore kept apart from others. History does not give
    /// it their arguments, it cannot undo their commits, and its views do not get their toasts.
    #[must_use]
    pub fn authenticated(self) -> Self {
        Self { role: if self.role == Role::Unproven { Role::Authenticated } else { self.role }, ..self }
    }

    /// The same, except that it may look into and undo everyone's calls.
    #[must_use]
    #[doc(hidden)]
    pub fn admin(self) -> Self {
        Self { role: Role::Admin, ..self }
    }

    pub(crate) fn of_runtime(name: &str) -> Self {
        Self { role: Role::Runtime, ..Self::new(name) }
    }

    /// Whether its name has been proven.
    pub fn is_authenticated(&self) -> bool {
        matches!(self.role, Role::Authenticated | Role::Admin)
    }

    /// Whether it may look into, and undo, what the caller of this name did.
    pub(crate) fn oversees(&self, name: &str) -> bool {
        self.role != Role::Authenticated || *self.name == *name
    }

    /// Whose views are meant by its events and view commands. `None` stands for everyone's.
    pub(crate) fn audience(&self) -> Option<Arc<str>> {
        (self.role != Role::Runtime).then(|| self.name.clone())
    }

    pub(crate) fn is_among(&self, audience: Option<&str>) -> bool {
        !self.is_authenticated() || audience.is_none_or(|name| *self.name == *name)
    }

    /// The same caller with no order among its calls, as over HTTP: a read-only call never waits for a writer.
    pub fn unordered(self) -> Self {
        Self { is_ordered: false, ..self }
    }

    /// The name.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn order(&self) -> Option<Arc<str>> {
        self.is_ordered.then(|| self.name.clone())
    }
}

/// The rare options of a call.
#[derive(Clone, Debug, Default)]
pub struct CallOptions {
    /// Report what would happen, but commit nothing and reach no extension.
    pub dry_run: bool,
    /// Fail with a conflict if a key that the call may touch has changed since this version.
    pub if_version: Option<u64>,
    /// For a day, a call with the same caller and key gets this one's result and does not run.
    pub key: Option<String>,
    /// By key, the answers to the questions in an earlier attempt's [`Failure`](crate::Failure).
    pub answers: serde_json::Map<String, Json>,
    /// What is known of the client behind the call.
    pub client: crate::ClientSide,
}

/// A call that succeeded. Whatever it changed is stored.
///
/// It serialises as the result object that MCP clients see.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outcome {
    success: Success,
    /// What the handler returned, if anything.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub value: Option<Json>,
    /// The panel's version after the call.
    pub version: u64,
    /// The keys whose values differ, sorted.
    pub changed: Vec<String>,
    /// The change as a JSON Patch, without private keys. Empty if it is over 2 KiB.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub patch: Vec<Json>,
    /// The images, links and other blocks from `$reply`, as MCP has them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub content: Vec<Json>,
    /// What the handler emitted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<Event>,
    /// What it logged.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub logs: Vec<LogLine>,
    /// What else the caller should know.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl Outcome {
    pub(crate) fn show_patch<'a>(&mut self, patch: impl Iterator<Item = &'a Operation> + Clone) {
        // The size leaves out escapes, which make a text at most six times longer.
        let size = patch.clone().map(Operation::size).sum::<usize>();
        let fits =
            || serde_json::to_vec(&Vec::from_iter(patch.clone())).is_ok_and(|json| json.len() <= MAX_PATCH_BYTES);
        let is_small = size <= MAX_PATCH_BYTES / 8 || (size <= 4 * MAX_PATCH_BYTES && fits());
        if is_small {
            self.patch = patch.filter_map(|operation| serde_json::to_value(operation).ok()).collect();
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Success(bool);

impl Default for Success {
    fn default() -> Self {
        Self(true)
    }
}

/// Tells `null` from nothing.
fn present<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Json>, D::Error> {
    Json::deserialize(deserializer).map(Some)
}

/// From `$emit`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Event {
    /// Its name.
    pub name: String,
    /// Its payload, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub payload: Option<Json>,
    /// The caller whose views it is for, unless it is for all.
    #[serde(skip)]
    pub(crate) audience: Option<Arc<str>>,
}

/// From `$view`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ViewCommand {
    /// The id of the component.
    pub component: String,
    /// What to do, such as `focus` or `setProp`.
    pub command: String,
    /// With what.
    pub arguments: Json,
    pub(crate) audience: Option<Arc<str>>,
}
