//! What passes between a handler and its caller before the result: questions, their answers, progress and logs.
//!
//! No call waits for a person. At a question without an answer it fails, and its caller runs it again with the answer.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

/// The most rounds of questions in one call. A question that changes each time it is asked would otherwise go on for ever.
pub const MAX_ROUNDS: u32 = 40;

/// The shapes of what a handler sends to a client and gets back. They are the protocol's, so the host supplies them.
pub trait ClientProtocol: Send + Sync + 'static {
    /// Checks what a handler gave to `$reply`.
    fn check_content(&self, content: &Json) -> Result<(), Misuse>;

    /// The method and the parameters of the request that `$ask.KIND(key, request)` stands for.
    fn request(&self, kind: &str, request: Json) -> Result<(&'static str, Json), Misuse>;

    /// The answer as the handler gets it, unless it is not one to this question.
    fn accept(&self, question: &Question, answer: &Json, deadline: Instant) -> Option<Json>;
}

/// Tells a handler's author what `$reply` or `$ask` needs.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Misuse(pub std::borrow::Cow<'static, str>);

impl From<&'static str> for Misuse {
    fn from(advice: &'static str) -> Self {
        Self(advice.into())
    }
}

/// Something that a handler wants to know from its caller.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Question {
    /// What the answer goes under, in [`CallOptions::answers`](crate::CallOptions::answers).
    pub key: String,
    /// `elicitation/create`, `sampling/createMessage` or `roots/list`. The answer is that method's result in MCP.
    pub method: &'static str,
    /// That method's parameters.
    pub params: Json,
    /// Differs whenever the question does.
    #[doc(hidden)]
    pub fingerprint: String,
}

/// What the host knows of the client behind a call.
#[derive(Clone, Default)]
pub struct ClientSide {
    /// By key, the fingerprints of the questions that the answers were given to. An answer to another does not count.
    pub asked: BTreeMap<String, String>,
    /// The kinds of question that it can answer.
    pub kinds: Vec<&'static str>,
    /// Hears of the call while it runs.
    pub listener: Option<Arc<Listener>>,
}

type Listener = dyn Fn(Report<'_>) + Send + Sync;

/// News of a call that is still running.
pub enum Report<'a> {
    /// From `$progress`: how much is done, of how much, and in words.
    Progress(f64, Option<f64>, Option<&'a str>),
    /// From `$log` or `console`.
    Log(&'a LogLine),
}

impl fmt::Debug for ClientSide {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientSide").finish_non_exhaustive()
    }
}

impl Question {
    pub(crate) fn new(protocol: &dyn ClientProtocol, kind: &str, key: &str, request: Json) -> Result<Self, Misuse> {
        if !(1..=100).contains(&key.len()) {
            return Err("its first argument is the question's key, of up to 100 bytes".into());
        }
        let (method, params) = protocol.request(kind, request)?;
        let fingerprint = crate::sha256([method.as_bytes(), params.to_string().as_bytes()])[..32].into();
        Ok(Self { key: key.into(), method, params, fingerprint })
    }
}

/// From `$log` or `console`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LogLine {
    /// `debug`, `info`, `warn` or `error`.
    pub level: String,
    /// The text.
    pub message: String,
}
