//! A panel's resources: their URIs, their contents, and when they change.

use nexus_reactor::{self as reactor, CallError, Caller, Changes, HistoryEntry, Value, not_found, shorten};
use tokio::sync::watch;

use crate::catalog::Naming;
use crate::{Host, text_view};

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

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Resource {
    State,
    Computed,
    Meta,
    History,
    View,
}

impl Resource {
    pub const ALL: [Self; 5] = [Self::State, Self::Computed, Self::Meta, Self::History, Self::View];

    pub fn name(self) -> &'static str {
        match self {
            Self::State => "state",
            Self::Computed => "computed",
            Self::Meta => "meta",
            Self::History => "history",
            Self::View => "view",
        }
    }

    pub fn mime_type(self) -> &'static str {
        if self == Self::View { "text/markdown" } else { "application/json" }
    }

    pub fn info(self, panel: &nexus_nxml::Meta) -> ResourceInfo {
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
    pub panel: String,
    pub resource: Resource,
}

impl Address {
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

/// Tells when one resource may have changed.
pub enum Updates {
    /// A panel's.
    Own(Box<PanelUpdates>),
    /// Another server's.
    Relayed(watch::Receiver<()>),
}

impl Updates {
    /// Waits for the next update. Those that came meanwhile count as one.
    pub async fn next(&mut self) {
        match self {
            Self::Own(updates) => updates.next().await,
            Self::Relayed(updates) => {
                if updates.changed().await.is_err() {
                    std::future::pending().await
                }
            }
        }
    }
}

pub enum Watched {
    Fixed(Resource),
    /// The URI of a `<Resource>`.
    Written(String),
}

/// It outlasts the panel's file being removed and put back.
pub struct PanelUpdates {
    host: Host,
    id: String,
    watched: Watched,
    caller: Caller,
    listing: watch::Receiver<()>,
    followed: Option<(reactor::Panel, Changes)>,
}

impl PanelUpdates {
    pub(crate) fn new(host: &Host, id: &str, watched: Watched, caller: &Caller) -> Self {
        let mut updates = Self {
            host: host.clone(),
            id: id.into(),
            watched,
            caller: caller.clone(),
            listing: host.0.listing.subscribe(),
            followed: None,
        };
        updates.follow_current();
        updates
    }

    /// Gives whether that is another panel than before.
    fn follow_current(&mut self) -> bool {
        let current =
            self.host.panel(&self.id).map(|panel| crate::reactor(&panel.with_caller(self.caller.clone())).clone());
        let is_other = current.as_ref() != self.followed.as_ref().map(|(panel, _)| panel);
        if is_other {
            self.followed = current.map(|panel| (panel.clone(), panel.changes()));
        }
        is_other
    }

    async fn next(&mut self) {
        loop {
            let change = async {
                match &mut self.followed {
                    Some((_, changes)) => changes.next().await,
                    None => std::future::pending().await,
                }
            };
            let is_updated = tokio::select! {
                change = change => match &self.watched {
                    Watched::Fixed(resource) => change.touches(resource.name()),
                    Watched::Written(uri) => change.touches_own(uri),
                },
                _ = self.listing.changed() => self.follow_current(),
            };
            if is_updated {
                return;
            }
        }
    }
}
