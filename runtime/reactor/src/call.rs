//! What goes into a call, and what comes out of one that succeeds.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::caller::Recipients;
use crate::{LogLine, Operation, Value};

/// A patch that is longer than this as JSON is left out of a result.
const MAX_PATCH_BYTES: usize = 2048;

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
    /// The keys whose values differ and the collections whose rows do, sorted.
    pub changed: Vec<String>,
    /// The change as a JSON Patch, without private keys and others' rows. Empty if it is over 2 KiB.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub patch: Vec<Json>,
    /// The images, links and other blocks from `$reply`, as MCP has them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub content: Vec<Json>,
    /// What the handler emitted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<Event>,
    /// For a dry run, the jobs that it would queue, as `{tool, due}`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub jobs: Vec<Json>,
    /// The `Response` that a route's handler gave in place of a value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub response: Option<Box<RouteResponse>>,
    /// From `$view.prompt`. They are only for the view in which a person made the call.
    #[serde(skip)]
    pub(crate) prompts: Vec<String>,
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

/// What a route's handler has as `$request`.
pub struct RouteRequest {
    /// `{method, path, query, headers}`.
    pub head: Value,
    /// The body.
    pub body: Vec<u8>,
    /// Present if its signature was right: what tells this delivery from others, and is the same for a repeat.
    pub delivery: Option<String>,
}

/// A `Response`, as a handler made it. Nothing in it has been checked.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RouteResponse {
    /// Its status.
    pub status: u16,
    /// The names and values of its headers.
    pub headers: Vec<(String, String)>,
    /// Its body.
    pub base64: String,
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
    #[serde(skip)]
    pub(crate) recipients: Recipients,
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
    pub(crate) recipients: Recipients,
}
