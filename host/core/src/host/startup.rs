//! Lets a server answer calls while its workspace is still loading a large folder.

use crate::{Host, Panel};

/// A load that is under way.
#[derive(Default)]
pub(crate) struct Startup {
    /// The id of a panel that a call waits for.
    pub wanted: Option<String>,
}

impl Host {
    /// Whether there are files that its workspace has found, and has not looked at yet.
    pub fn is_starting(&self) -> bool {
        self.0.startup.borrow().is_some()
    }

    /// Waits until it has looked at them all.
    pub async fn started(&self) {
        drop(self.0.startup.subscribe().wait_for(Option::is_none).await);
    }

    /// Has this panel loaded next, and waits until its calls go as they would after the start.
    pub async fn started_for(&self, id: &str) {
        // An extension must not reach a file before every panel's imports are guarded, and jobs run only after the start.
        let stands_alone = |panel: Panel| {
            let program = panel.reactor().program();
            program.panel.extensions.is_empty() && !program.uses_jobs()
        };
        let is_ready = || self.panel(id).is_some_and(stands_alone);
        if !is_ready() {
            self.0
                .startup
                .send_modify(|startup| startup.iter_mut().for_each(|startup| startup.wanted = Some(id.into())));
            drop(self.0.startup.subscribe().wait_for(|startup| startup.is_none() || is_ready()).await);
        }
    }
}
