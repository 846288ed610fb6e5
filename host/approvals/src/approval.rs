//! A request that waits for a person, and the verdict on it.

use std::path::PathBuf;

use nexus_core::Caller;
use nexus_discovery::PipelineError;
use nexus_discovery::options::RiskLevel;
use nexus_gateway::Settings;
use nexus_net::InvalidHost;
use nexus_store::Record;
use serde::{Deserialize, Serialize};

pub(crate) const AGENT: &str = "agent:";

/// Something that waits, or waited, for a person's word.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Approval {
    /// What to approve or reject it by.
    pub id: String,
    /// Where it stands.
    pub status: Status,
    /// What approving it does.
    pub kind: Kind,
    /// The server or panel that it is about.
    pub server_id: String,
    /// How much harm it could do.
    pub risk: RiskLevel,
    /// The reasons for that risk, as sentences.
    pub reasons: Vec<String>,
    /// The exact command that would run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// The URL that would be contacted, or the file that would be read or written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// The hosts that would be reached.
    pub hosts: Vec<String>,
    /// All that a confined command could reach of the user's, each in a few words. `None` unless the command is confined.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grants: Option<Vec<String>>,
    /// The names of the tools that would become callable.
    pub tools: Vec<String>,
    /// The environment variables that it wants.
    pub secrets: Vec<String>,
    /// Who asked.
    pub requested_by: String,
    /// Whether that name is more than what an agent calls itself.
    #[serde(default)]
    pub is_requester_proven: bool,
    /// When it was asked for. This and the other times are in RFC 3339.
    pub requested_at: String,
    /// When it can no longer be approved.
    pub expires_at: String,
    /// Who approved or rejected it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decided_by: Option<String>,
    /// When it was approved or rejected.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decided_at: Option<String>,
    /// Why it was rejected.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The same for two requests for the same thing.
    pub(crate) fingerprint: String,
}

#[doc(hidden)]
impl Record for Approval {
    const KIND: &str = "approval";
}

/// Where a request stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// It waits.
    Pending,
    /// It was carried out.
    Approved,
    /// It was turned down.
    Rejected,
    /// It waited too long.
    Expired,
    /// A later request took its place.
    Superseded,
}

/// What approving a request does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    /// Runs, contacts or reads a target, to learn its tools. Those are a request of their own.
    Introspection,
    /// Makes a server's tools callable.
    Server,
    /// Accepts the tools of an approved server that have changed or appeared.
    Tools,
    /// Lets a server have an environment variable.
    Secret,
    /// Puts a panel into the workspace, and grants it the hosts that it asks for.
    Panel,
}

/// The word on a request.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Verdict {
    /// Carry it out.
    Approve,
    /// Carry it out, with its program confined differently than it asks.
    ApproveWith(Confinement),
    /// Turn it down, for this reason, which may be empty.
    Reject(String),
}

/// What a person changes about the sandbox of a program that they approve.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Confinement {
    /// More folders that it may read, as absolute paths.
    pub allow_read: Vec<PathBuf>,
    /// More that it may change.
    pub allow_write: Vec<PathBuf>,
    /// More hosts that it may reach, each as `HOST[:PORT]`.
    pub allow_net: Vec<String>,
    /// Whether it runs with all of the user's rights instead.
    pub no_sandbox: bool,
}

impl Confinement {
    /// The same as settings of a server. With a grant, a program that was not confined is.
    pub(crate) fn settings(&self) -> Result<Settings, PipelineError> {
        let Self { allow_read, allow_write, allow_net, no_sandbox } = self.clone();
        if let Some(path) = allow_read.iter().chain(&allow_write).find(|path| !path.is_absolute() || !path.exists()) {
            return Err(PipelineError::Invalid(format!(
                "{} cannot be granted; give the whole path of a folder that exists",
                path.display()
            )));
        }
        let allow_net = allow_net.iter().map(|host| host.parse()).collect::<Result<_, InvalidHost>>();
        let allow_net = allow_net.map_err(|error| PipelineError::Invalid(error.to_string()))?;
        let settings = Settings { allow_read, allow_write, allow_net, ..Settings::default() };
        match (no_sandbox, settings.grants().is_empty()) {
            (true, false) => Err(PipelineError::Invalid(
                "a program outside the sandbox takes no grants; give one or the other".into(),
            )),
            (false, true) => Ok(settings),
            _ => Ok(Settings { sandbox: Some(!no_sandbox), ..settings }),
        }
    }
}

/// Who is behind a request. The two differ where approving one request makes the next.
pub(crate) struct Parties {
    /// Who takes this step, for the audit log.
    pub actor: String,
    pub requester: String,
    pub is_requester_proven: bool,
}

impl Parties {
    pub fn named(name: &str) -> Self {
        Self { actor: name.into(), requester: name.into(), is_requester_proven: !name.starts_with(AGENT) }
    }

    /// An agent may have chosen its own name, and must not pass for the operator.
    pub(crate) fn agent(caller: &Caller) -> Self {
        Self { is_requester_proven: caller.is_authenticated(), ..Self::named(&format!("{AGENT}{}", caller.name())) }
    }

    pub fn following(approval: &Approval, actor: &str) -> Self {
        Self {
            actor: actor.into(),
            requester: approval.requested_by.clone(),
            is_requester_proven: approval.is_requester_proven,
        }
    }
}

/// The name by which JSON knows a status, a kind or a level.
pub fn word(value: impl Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().into()
}
