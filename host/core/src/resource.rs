//! A panel's resources: their URIs and their contents.

use nexus_reactor::{self as reactor, CallError, Caller, HistoryEntry, Value, not_found, shorten};

use crate::text_view;
use crate::tool_names::Naming;

const LATEST_COMMITS: usize = 100;

/// A resource, as MCP lists it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ResourceInfo {
    /// Its URI.
    pub uri: String,
    /// A short name.
    pub name: String,
    /// What it holds.
    pub description: String,
    /// The type of its text.
    pub mime_type: &'static str,
}

/// One of the resources that every panel has.
#[derive(Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is the last part of its URI")]
pub enum Resource {
    State,
    Computed,
    Meta,
    History,
    View,
}

impl Resource {
    pub(crate) const ALL: [Self; 5] = [Self::State, Self::Computed, Self::Meta, Self::History, Self::View];

    /// The last part of its URI.
    pub fn name(self) -> &'static str {
        match self {
            Self::State => "state",
            Self::Computed => "computed",
            Self::Meta => "meta",
            Self::History => "history",
            Self::View => "view",
        }
    }

    /// The type of its text.
    pub fn mime_type(self) -> &'static str {
        if self == Self::View { "text/markdown" } else { "application/json" }
    }

    pub(crate) fn info(self, panel: &nexus_nxml::Meta) -> ResourceInfo {
        let holds = match self {
            Self::State => "The state",
            Self::Computed => "The computed values",
            Self::Meta => "The keys, tools, capabilities and problems",
            Self::History => "The latest commits",
            Self::View => "The view, with the tool or pointer behind each control,",
        };
        ResourceInfo {
            uri: format!("nexus://{}/{}", panel.id, self.name()),
            name: format!("{} {}", panel.id, self.name()),
            description: format!("{holds} of {}.", panel.title),
            mime_type: self.mime_type(),
        }
    }

    /// The panel's version, and the content as it is for this viewer.
    pub async fn read(
        self,
        panel: &reactor::Panel,
        viewer: &Caller,
        naming: Naming,
    ) -> Result<(u64, Value), CallError> {
        match self {
            Self::State => panel.state().await,
            Self::Computed => panel.computed(viewer).await,
            Self::Meta => panel.meta(viewer).await,
            Self::View => Box::pin(text_view::read(panel, viewer, naming)).await,
            Self::History => latest_commits(panel, viewer).await,
        }
    }
}

/// A commit for which there is no room is listed without its arguments and its patch.
async fn latest_commits(panel: &reactor::Panel, viewer: &Caller) -> Result<(u64, Value), CallError> {
    let (mut commits, mut room) = (Vec::new(), panel.limits().value_bytes);
    let collect = |HistoryEntry { shown, .. }| {
        commits.push(match room.checked_sub(shown.size()) {
            Some(left) => (shown, room = left).0,
            None => {
                let small = ["version", "time", "tool", "caller", "undoes"].into_iter();
                small
                    .filter_map(|name| Some((name, shown.child(name)?.clone())))
                    .chain([("isCut", true.into())])
                    .collect()
            }
        });
        commits.len() < LATEST_COMMITS
    };
    let (version, _) = panel.history(viewer, 0, collect).await?;
    Ok((version, commits.into_iter().collect()))
}

/// What a URI names.
pub struct Address {
    /// The panel's id.
    pub panel: String,
    /// Which of its resources.
    pub resource: Resource,
}

impl Address {
    /// Reads `nexus://ID/NAME`.
    pub fn parse(uri: &str) -> Result<Self, CallError> {
        let Some((panel, name)) = uri.strip_prefix("nexus://").and_then(|rest| rest.split_once('/')) else {
            return Err(CallError::NotFound(
                format!("there is no resource `{}`; a URI looks like nexus://PANEL/state", shorten(uri, 200)).into(),
            ));
        };
        let resource = Resource::ALL.into_iter().find(|resource| resource.name() == name);
        Ok(Self {
            panel: panel.into(),
            resource: resource.ok_or_else(|| not_found("resource", name, Resource::ALL.map(Resource::name)))?,
        })
    }
}
