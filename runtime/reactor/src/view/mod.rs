//! Evaluates a panel's view into a tree of plain data. Pages, MCP Apps and the text for agents are all made from it.
//!
//! A `traversal` walks the components and asks the sandbox for the bindings that its `binding_cache` does not hold. `render` makes
//! nodes of the answers, and `controls` checks that what someone operated is really there.

pub(crate) mod bind_targets;
mod binding_cache;
mod chart;
pub(crate) mod controls;
mod data;
pub(crate) mod fields;
mod heatmap;
mod listeners;
pub(crate) mod moves;
mod props;
pub(crate) mod render;
mod rows;
mod sorting;
mod table;
mod table_state;
pub(crate) mod traversal;
mod view_state;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use serde::Deserialize;
use serde_json::{Map, Value as Json};

use crate::{CallError, Program, Value};
pub use binding_cache::BindingCache;
pub use render::kind_of;
pub(crate) use table_state::Queries;
pub use table_state::Sort;
pub use view_state::{Audience, LocalChange, ViewState};

/// A view, as it is at one moment.
pub struct Rendering {
    /// The program whose view it is.
    pub program: Arc<Program>,
    /// The panel's version.
    pub version: u64,
    /// What it shows.
    pub root: Node,
    /// By the number of each table that is cut into pages.
    pub(crate) pages: HashMap<usize, table_state::ShownPage>,
    /// The tools that are waiting, whose writes so far it shows.
    pub busy: Vec<String>,
    /// What is wrong with the panel, and why parts of the view are empty.
    pub problems: Vec<String>,
    /// When it should be made again even if nothing has changed, because it shows the time.
    pub expires: Option<Instant>,
}

/// A rendered component, or a `text`, a `row` of a loop, the `cells` of a table's row, a `cell` of those, or a `line` of a log.
#[derive(Clone, Debug)]
pub struct Node {
    /// Which of those it is.
    pub kind: Arc<str>,
    /// Tells it from its siblings, and stays the same from one rendering to the next.
    pub key: u64,
    /// Whether the key comes from its content, and so changes with it.
    pub is_loose: bool,
    /// An object.
    pub props: Value,
    /// What it holds.
    pub children: Vec<Node>,
}

/// A control, as someone saw it when they operated it.
#[derive(Clone, Debug, Deserialize)]
pub struct Address {
    /// The hash of the program.
    pub source: String,
    /// The component's number.
    pub component: usize,
    /// The names of the rows around it, outermost first.
    pub rows: Vec<String>,
}

/// What was done to a control.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ControlEvent {
    r#type: String,
    key: Option<String>,
    shift_key: bool,
    ctrl_key: bool,
    alt_key: bool,
    meta_key: bool,
    pub(crate) value: Option<Json>,
    pub(crate) r#move: Option<moves::Move>,
}

/// What came of operating a control.
#[derive(Default)]
pub struct Operated {
    /// For the [`ViewState`] to take over.
    pub locals: Vec<LocalChange>,
    /// The old and the new name of each row that was renamed by the change of its content.
    pub renamed: Vec<(String, String)>,
    /// The version that typing made, if it made one.
    pub committed: Option<u64>,
    /// What to ask the person, if the tool was not called because it lacks arguments.
    pub form: Option<Form>,
    /// What the tool of a `<Download>` returned.
    pub download: Option<Json>,
    /// From `$view.prompt`.
    pub prompts: Vec<String>,
}

/// The refusal for a viewer who may only look.
pub fn read_only() -> CallError {
    CallError::PermissionDenied("this token is read-only; sign in with another".into())
}

/// The arguments that a control does not give its tool.
#[derive(serde::Serialize)]
pub struct Form {
    tool: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    schema: Map<String, Json>,
}
