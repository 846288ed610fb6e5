//! Other MCP servers, as the catalog and the extension `nexus.mcp` see them. The gateway implements this.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use nexus_reactor::CallError;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};
use tokio::sync::{broadcast, mpsc, oneshot, watch};

/// The servers behind a host.
pub trait Upstreams: Send + Sync + 'static {
    /// What each enabled server offers, as far as that is known. It never waits for one.
    fn listings(&self) -> BTreeMap<String, Arc<Listing>>;

    /// The same for one.
    fn listing(&self, server: &str) -> Option<Arc<Listing>>;

    /// Whether there is an enabled server of this name.
    fn has(&self, server: &str) -> bool;

    /// Pulses when the offers change.
    fn list_changes(&self) -> watch::Sender<()>;

    /// Sends a request, and gives its result as the server gave it, with [exact numbers](nexus_net::exact_numbers) unless it
    /// is for a guest. Dropping the future cancels the request.
    fn request(&self, server: &str, request: Request) -> BoxFuture<'static, Result<Json, Refusal>>;

    /// Pulses when a server says that one of its resources has changed.
    fn follow(&self, server: &str, uri: &str) -> Result<watch::Receiver<()>, CallError>;

    /// The notices that belong to no request under way.
    fn notices(&self) -> broadcast::Receiver<Notice>;

    /// Keeps confined servers from this address, at which the host itself listens.
    fn protect_address(&self, address: std::net::SocketAddr);

    /// What to put into the `_meta` of a list of tools, so that gateways can tell when they form a loop.
    fn marks(&self) -> Map<String, Json>;
}

/// A request for another server.
#[derive(Default)]
pub struct Request {
    /// Its method.
    pub method: &'static str,
    /// Its parameters. A tool or a prompt may be named by its listed name or its own.
    pub params: Map<String, Json>,
    /// Where notices of its progress and its log lines go.
    pub notices: Option<mpsc::Sender<Notice>>,
    /// The least level of the log lines that are wanted, if any are.
    pub log_level: Option<String>,
    /// Whether they may hear log lines that could be about the requests of others.
    pub sees_all_logs: bool,
    /// Whether the result goes to a panel, which must not learn the server's secrets from it.
    pub is_for_guest: bool,
    /// Who it is for.
    pub caller: String,
    /// How they can be asked, if at all.
    pub dialogue: Option<Dialogue>,
    /// Whether they can follow a task.
    pub has_tasks: bool,
    /// What they answered in the last round, by key.
    pub answers: Map<String, Json>,
}

/// How a client can be asked, and how far that has come.
#[derive(Clone, Debug, Default)]
pub struct Dialogue {
    /// The kinds of question that it has declared, as [`kinds_of`](crate::mcp::kinds_of) names them.
    pub kinds: Vec<&'static str>,
    /// That of the last [`Round`]. The client cannot have changed it.
    pub memo: Option<Json>,
}

/// Questions that must be answered before a request is made again.
#[derive(Debug)]
pub struct Round {
    /// By key, each as `{method, params}`.
    pub requests: Map<String, Json>,
    /// What must come back with the answers.
    pub memo: Json,
    /// Where a server's request stays open for the answers, dropping this cancels that request.
    pub open_request: Option<oneshot::Sender<()>>,
}

impl Round {
    /// Questions for which nothing stays open.
    pub fn new(requests: Map<String, Json>, memo: Json) -> Self {
        Self { requests, memo, open_request: None }
    }

    /// Lets the server's request outlast this value, since the answers will come with another request.
    pub fn keep_open(&mut self) {
        if let Some(open_request) = self.open_request.take() {
            _ = open_request.send(());
        }
    }
}

impl Notice {
    /// The method of a report of progress.
    pub const PROGRESS: &str = "notifications/progress";
    /// The method of a log line.
    pub const LOG: &str = "notifications/message";
    /// The method that says that a person is done with the page of a URL elicitation.
    pub const ELICITED: &str = "notifications/elicitation/complete";
}

/// A notification, which is mostly about a request that is under way.
#[derive(Clone, Debug)]
pub struct Notice {
    /// Its method.
    pub method: String,
    /// Its parameters.
    pub params: Json,
}

/// Why a request has no result.
#[derive(Debug)]
pub enum Refusal {
    /// We could not get one.
    Own(CallError),
    /// The server's own JSON-RPC error.
    Upstream(Json),
    /// There is none yet.
    Questions(Box<Round>),
    /// The client would have to declare these capabilities.
    MissingCapability(Json),
}

impl From<CallError> for Refusal {
    fn from(error: CallError) -> Self {
        Self::Own(error)
    }
}

impl From<Refusal> for CallError {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Own(error) => error,
            Refusal::Questions(_) => Self::Rejected("it asks a question, which cannot be put to this caller".into()),
            Refusal::MissingCapability(needed) => {
                Self::Rejected(format!("it needs a client that declares {needed}").into())
            }
            Refusal::Upstream(error) => {
                let message = nexus_reactor::shorten(error["message"].as_str().unwrap_or_default(), 4096);
                Self::Upstream(format!("the server refused with the error {}: {message}", error["code"]).into())
            }
        }
    }
}

/// What one server offers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Listing {
    /// Its tools.
    pub tools: Vec<Item>,
    /// Its prompts.
    pub prompts: Vec<Item>,
    /// Its resources, as it lists them.
    pub resources: Vec<Json>,
    /// Its resource templates, as it lists them.
    pub templates: Vec<Json>,
    /// Whether it reads resources at all. It need not list those that its results link to.
    pub has_resources: bool,
    /// What it tells agents of how to use it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
}

/// A tool or a prompt of another server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Item {
    /// `SERVER__NAME`, in a form that clients accept.
    pub listed: String,
    /// The server's own name for it.
    pub name: String,
    /// Its definition, without the name.
    pub definition: Map<String, Json>,
    /// The same as text, if it has numbers whose digits a parsed value does not keep.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exact_definition: Option<String>,
    /// The server's own names of the arguments that are listed under others.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub renamed: BTreeMap<String, String>,
    /// What the config says of when to use it.
    #[serde(skip)]
    pub context: BTreeMap<String, String>,
}

impl Item {
    /// The definition under a name.
    pub fn named(&self, name: &str) -> Json {
        [("name".to_owned(), name.into())].into_iter().chain(self.definition.clone()).collect()
    }
}
