//! Tells a subscriber when a resource may have changed.

use nexus_core::Host;
use nexus_core::resource::Resource;
use nexus_reactor::{self as reactor, Caller, Changes};
use tokio::sync::watch;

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
            listing: host.follow_panels(),
            followed: None,
        };
        updates.follow_current();
        updates
    }

    /// Gives whether that is another panel than before.
    fn follow_current(&mut self) -> bool {
        let current = self.host.panel(&self.id).map(|panel| panel.with_caller(self.caller.clone()).reactor().clone());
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
                    Watched::Fixed(resource) => change.touches(&resource.name()),
                    Watched::Written(uri) => change.touches_uri(uri),
                },
                _ = self.listing.changed() => self.follow_current(),
            };
            if is_updated {
                return;
            }
        }
    }
}
