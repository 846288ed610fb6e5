//! Exactly what a request would put into force. It is kept in the store until the request is decided.

use nexus_core::upstream::Item;
use nexus_discovery::introspect::{Place, Resolve};
use nexus_discovery::{PipelineError, Target};
use nexus_gateway::Settings;
use nexus_store::Record;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::approval::{Confinement, Kind};
use crate::approved_servers::{Approved, SecretGrant};
use crate::panel_sources::SourceDraft;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::large_enum_variant, reason = "they are handled one at a time")]
pub enum Proposal {
    Introspection(Target),
    Server { server: Approved, tools: Vec<Item> },
    Tools { launch: Settings, tools: Vec<Item> },
    Secret { secret_grant: SecretGrant, command: Option<String>, urls: Vec<String> },
    Panel { draft: SourceDraft, tools: Vec<Json>, reasons: Vec<String> },
}

impl Record for Proposal {
    const KIND: &str = "proposal";
}

impl Proposal {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Introspection(_) => Kind::Introspection,
            Self::Server { .. } => Kind::Server,
            Self::Tools { .. } => Kind::Tools,
            Self::Secret { .. } => Kind::Secret,
            Self::Panel { .. } => Kind::Panel,
        }
    }

    pub fn fingerprint(&self) -> String {
        match self {
            Self::Secret { secret_grant, .. } => secret_grant.key(),
            _ => nexus_reactor::sha256([json!(self).to_string().as_bytes()]),
        }
    }

    pub fn launch(&self) -> Option<&Settings> {
        match self {
            Self::Introspection(target) => target.launch(),
            Self::Server { server, .. } => Some(&server.settings),
            Self::Tools { launch, .. } => Some(launch),
            Self::Secret { .. } | Self::Panel { .. } => None,
        }
    }

    /// Changes how its program is confined.
    pub fn amend(&mut self, confinement: &Confinement) -> Result<(), PipelineError> {
        let launch = match self {
            Self::Introspection(target) => match target.place_mut() {
                Some(Place::Launch(launch)) => Some(&mut **launch),
                _ => None,
            },
            Self::Server { server, .. } => Some(&mut server.settings),
            _ => None,
        };
        let change = confinement.settings()?;
        match launch.filter(|launch| launch.command.is_some()) {
            Some(launch) => *launch = launch.clone().granted(&change),
            None if change.grants().is_empty() => {}
            None => {
                return Err(PipelineError::Invalid(
                    "this request starts no program, so it takes no grants; approve it without them".into(),
                ));
            }
        }
        Ok(())
    }

    /// The addresses that would get requests.
    pub fn urls(&self) -> Vec<String> {
        match self {
            Self::Server { server: Approved { api: Some(api), .. }, .. } => {
                api.base_urls().into_iter().map(String::from).collect()
            }
            Self::Secret { urls, .. } => urls.clone(),
            _ => self.launch().into_iter().flat_map(Settings::addresses).cloned().collect(),
        }
    }

    pub fn secret_grants(&self) -> Vec<SecretGrant> {
        match self {
            Self::Server { server, .. } => server.secret_grants(),
            Self::Secret { secret_grant, .. } => vec![secret_grant.clone()],
            _ => self.launch().map(SecretGrant::all_of).unwrap_or_default(),
        }
    }

    /// The definitions of its tools.
    pub fn tools(&self) -> Vec<Json> {
        match self {
            Self::Server { server: Approved { api: Some(api), .. }, .. } => api.tools(),
            Self::Server { tools, .. } | Self::Tools { tools, .. } => {
                tools.iter().map(|tool| tool.named(&tool.name)).collect()
            }
            Self::Panel { tools, .. } => tools.clone(),
            _ => Vec::new(),
        }
    }
}
