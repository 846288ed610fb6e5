//! What an app can ask for. Each request does what the method of its name does in the `nexus` crate.

use std::collections::BTreeMap;
use std::path::PathBuf;

use nexus_core::{Caller, Limits};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use crate::error::RequestError;

/// The caller of the first handle.
const APP: &str = "app";

#[derive(Deserialize)]
#[serde(tag = "method", content = "params", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Request {
    Open(Box<Options>),
    Load {
        base64: String,
    },
    LoadFile {
        path: PathBuf,
    },
    Unload {
        id: String,
    },
    /// Waits for the next change of the feed that the request with this id has opened. Gives `null` once that has ended.
    Next {
        feed: u64,
    },
    Unfollow {
        feed: u64,
    },
    /// Is answered once all other requests are, and the timers have stopped.
    Close,
    Panel(Box<Handle>, PanelRequest),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum PanelRequest {
    Call {
        tool: String,
        arguments: Json,
        #[serde(default)]
        dry_run: bool,
        if_version: Option<u64>,
        key: Option<String>,
        answers: Option<Map<String, Json>>,
    },
    Tools,
    Read(String),
    Rows {
        collection: String,
        method: String,
        arguments: (Json, Json),
    },
    Upload {
        name: String,
        r#type: String,
        base64: String,
    },
    ReadFile(String),
    Reload {
        base64: String,
    },
    Follow,
    McpServer,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Options {
    pub sqlite: Option<PathBuf>,
    pub postgres: Option<String>,
    pub strict: bool,
    pub allow_net: Vec<String>,
    pub allow_read: Vec<PathBuf>,
    pub allow_write: Vec<PathBuf>,
    pub limits: Limits,
    /// The names of each one's methods.
    pub extensions: BTreeMap<String, Vec<String>>,
    pub timers: bool,
}

/// A panel, for one caller. The host keeps nothing for it, so an app may have any number.
#[derive(Clone, Deserialize, Serialize)]
pub struct Handle {
    pub id: String,
    pub instance: Option<String>,
    pub caller: Option<NamedCaller>,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct NamedCaller {
    name: String,
    roles: Vec<String>,
}

impl Handle {
    /// Refuses a handle that would lead to somebody else's state.
    pub fn check(&self, is_per_caller: bool, is_for_mcp: bool) -> Result<(), RequestError> {
        let (key, name) = (self.instance.as_deref(), self.caller.as_ref().map(|caller| caller.name.as_str()));
        let reason = match (key, name) {
            (Some(""), _) => "the empty key is that of the panel's own state; give the instance another",
            (_, Some(APP)) => "`app` is the caller of the first handle; give this caller another name",
            (Some(_), _) if is_per_caller => {
                "this panel has a state for each caller, and no other instances; use with_caller"
            }
            (Some(_), _) if is_for_mcp => "an MCP client cannot work on an instance; use a handle without one",
            (_, None) if is_per_caller && is_for_mcp => {
                "this panel has a state for each caller; name the client by with_caller"
            }
            _ => return Ok(()),
        };
        Err(RequestError::Handle(reason))
    }

    /// The app vouches for the callers that it names, so they are kept apart.
    pub fn caller(&self) -> Caller {
        let named = |NamedCaller { name, roles }: &NamedCaller| Caller::new(name).with_roles(roles).authenticated();
        self.caller.as_ref().map_or_else(|| Caller::new(APP).operator(), named)
    }
}
