//! A loaded panel, and the options of a call.

use std::fmt;
use std::io::Read;

use serde_json::{Map, Value as Json};

use crate::{CallError, Caller, Changes, Collection, LoadError, Outcome, ResourceInfo};

/// A tool, as MCP lists it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ToolInfo {
    /// The name to call it by.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub input_schema: serde_json::Map<String, Json>,
    /// The JSON Schema of what it returns, if it declares one.
    pub output_schema: Option<Json>,
    /// Whether all that it may do is read state.
    pub read_only: bool,
    /// Whether it may call an extension.
    pub open_world: bool,
}

/// A handle on a loaded panel, for one caller. Clones share the panel.
///
/// Dropping the future of any method is safe: a call is either rolled back, or committed in full.
#[derive(Clone)]
pub struct Panel(pub(crate) nexus_core::Panel);

/// The rare options of a call.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CallOptions {
    /// Report what would happen, but commit nothing and reach no extension.
    pub dry_run: bool,
    /// Fail with a conflict if a key that the call may touch has changed since this version.
    pub if_version: Option<u64>,
    /// For a day, a call with the same caller and key gets this one's result and does not run.
    pub key: Option<String>,
    /// By key, the answers to the questions in an earlier attempt's [`Failure`](crate::Failure).
    pub answers: Map<String, Json>,
}

impl Panel {
    /// The panel's id.
    pub fn id(&self) -> &str {
        self.0.id()
    }

    /// The same panel for another caller. The first handle's caller is named `app`, and sees every row.
    ///
    /// With `scope="caller"`, it works on the state under that caller's name, unless [`Panel::instance`] chose one.
    #[must_use]
    pub fn with_caller(&self, caller: Caller) -> Self {
        Self(self.0.with_caller(caller))
    }

    /// The same panel with a separate state, such as one tenant's. It is stored under this key, and leaves memory when
    /// no handle has used it for a while. The empty key is the state that the first handle has.
    #[must_use]
    pub fn instance(&self, key: &str) -> Self {
        Self(self.0.instance(key))
    }

    /// Runs a tool as one transaction. `arguments` is an object, or `null` for none.
    ///
    /// On success the change is stored. On an error the state is untouched, and no follower has heard of the call.
    /// Calls that conflict run in the order in which they were first polled.
    pub async fn call(&self, tool: &str, arguments: Json) -> Result<Outcome, CallError> {
        self.0.call(tool, arguments).await
    }

    /// [`Panel::call`] as a dry run, with a version guard, or with a retry key.
    pub async fn call_with(&self, tool: &str, arguments: Json, options: &CallOptions) -> Result<Outcome, CallError> {
        let CallOptions { dry_run, if_version, key, answers } = options.clone();
        let options = nexus_core::CallOptions { dry_run, if_version, key, answers, ..Default::default() };
        self.0.call_with(tool, arguments, &options).await
    }

    /// The state as one object, without private keys.
    pub async fn state(&self) -> Result<Json, CallError> {
        self.0.state().await
    }

    /// One of its collections. If the panel declares none of this name, each use fails.
    pub fn collection(&self, name: &str) -> Collection {
        Collection { panel: self.clone(), name: name.into() }
    }

    /// Follows the panel from now on, whichever process changes it.
    pub fn changes(&self) -> Changes {
        self.0.changes()
    }

    /// The tools that this caller can see.
    pub fn tools(&self) -> Vec<ToolInfo> {
        let public =
            |nexus_core::ToolInfo { name, description, input_schema, output_schema, read_only, open_world, .. }| {
                ToolInfo { name, description, input_schema, output_schema, read_only, open_world }
            };
        self.0.tools().into_iter().map(public).collect()
    }

    /// The resources that [`Panel::read`] gives.
    pub fn resources(&self) -> Vec<ResourceInfo> {
        self.0.resources()
    }

    /// Reads one of the panel's resources, such as `nexus://ID/computed`. The view is a string of Markdown.
    pub async fn read(&self, uri: &str) -> Result<Json, CallError> {
        self.0.read(uri).await
    }

    /// Stores `size` bytes as a file, and gives the reference to pass for an `<Arg type="file">`. With an empty type, it
    /// has the one that its name suggests. It goes after an hour unless a commit has mentioned it by then.
    pub async fn upload(&self, name: &str, media_type: &str, size: u64, content: impl Read) -> Result<Json, CallError> {
        Ok(serde_json::json!(self.0.upload(name, media_type, size, content).await?))
    }

    /// The content of a stored file, if this caller can see a reference to it.
    pub async fn read_file(&self, uri: &str) -> Result<Vec<u8>, CallError> {
        self.0.open_file(uri).await?.bytes().await
    }

    /// Gives the panel new NXML, and keeps its state. Calls under way finish on the old code. On an error the old
    /// code stays.
    pub async fn reload(&self, nxml: impl AsRef<[u8]>) -> Result<(), LoadError> {
        self.0.reload(nxml).await
    }
}

impl fmt::Debug for Panel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
