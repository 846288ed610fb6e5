//! What sets a server that a person has approved apart from one that the operator wrote into the config.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use nexus_core::upstream::Item;
use nexus_oauth::{Authorizer, Declared};
use serde_json::{Value as Json, json};

/// The terms on which a server was approved.
#[derive(Clone)]
pub enum ApprovalTerms {
    /// Only the tools whose definitions have these [`pin`]s are relayed, by their own names, and only these instructions.
    Pins(BTreeMap<String, String>, Option<String>),
    /// It is no MCP server, and is reached through this.
    Adapter(Arc<dyn Adapter>),
    /// It must not be started, since this secret of its is not approved.
    Lacks(String),
}

/// Gives tools to something that has none of its own, such as a web API.
pub trait Adapter: Send + Sync {
    /// Differs whenever its tools or their behaviour do.
    fn fingerprint(&self) -> &str;

    /// Why its last request got no answer, if it did not.
    fn trouble(&self) -> Option<String>;

    /// The tools' definitions.
    fn tools(&self) -> Vec<Json>;

    /// How to sign in to it, if it says.
    fn sign_in(&self) -> Option<Declared>;

    /// The result of `tools/call`.
    fn call<'a>(
        &'a self,
        tool: &'a str,
        arguments: &'a Json,
        authorizer: Option<&'a Arc<Authorizer>>,
    ) -> BoxFuture<'a, Json>;
}

/// A hash of all that a server says of a tool, in whatever order it says it.
pub fn pin(tool: &Item) -> String {
    let mut whole = json!([tool.name, tool.definition, tool.renamed]);
    whole.sort_all_objects();
    nexus_reactor::sha256([whole.to_string().as_bytes()])
}

impl ApprovalTerms {
    pub(crate) fn allows_instructions(&self, text: &str) -> bool {
        matches!(self, Self::Pins(_, Some(approved)) if approved == text)
    }

    pub(crate) fn allows(&self, tool: &Item) -> bool {
        match self {
            Self::Pins(pins, _) => pins.get(&tool.name) == Some(&pin(tool)),
            Self::Adapter(_) | Self::Lacks(_) => true,
        }
    }
}

impl PartialEq for ApprovalTerms {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Pins(our_pins, ours), Self::Pins(their_pins, theirs)) => (our_pins, ours) == (their_pins, theirs),
            (Self::Adapter(ours), Self::Adapter(theirs)) => ours.fingerprint() == theirs.fingerprint(),
            (Self::Lacks(ours), Self::Lacks(theirs)) => ours == theirs,
            _ => false,
        }
    }
}

impl fmt::Debug for ApprovalTerms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ApprovalTerms")
    }
}
