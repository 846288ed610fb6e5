//! Runs the timers and the jobs of every panel that a host has.

use std::collections::HashMap;
use std::pin::pin;

use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::{Host, Panel};

impl Host {
    /// Whether anything here would run a job that is queued now.
    pub fn runs_jobs(&self) -> bool {
        self.0.schedulers.receiver_count() > 0
    }

    /// Fires the `<Every>` timers of the panels and runs their jobs, as they come and go, until `stop` ends. It then waits
    /// for the calls under way. Of the processes that share a store, only one fires each timer, or runs each job.
    pub async fn run_timers(&self, stop: impl Future<Output = ()>) {
        let _running = self.0.schedulers.subscribe();
        let (mut stop, mut list_changes, mut tasks) = (pin!(stop), self.0.list_changes.subscribe(), JoinSet::new());
        // Dropping a sender stops that panel's timers.
        let mut running: HashMap<String, (nexus_reactor::Panel, watch::Sender<()>)> = HashMap::new();
        loop {
            running.retain(|id, (timed, _)| self.panel(id).is_some_and(|panel| panel.reactor() == timed));
            for panel in self.panels().iter().map(Panel::reactor) {
                running.entry(panel.id().into()).or_insert_with(|| {
                    let (timed, (sender, stopped)) = (panel.clone(), watch::channel(()));
                    tasks.spawn(async move { timed.run_timers(stopped).await });
                    (panel.clone(), sender)
                });
            }
            tokio::select! {
                _ = list_changes.changed() => {}
                Some(_) = tasks.join_next() => {}
                () = &mut stop => break,
            }
        }
        drop(running);
        while tasks.join_next().await.is_some() {}
    }
}
