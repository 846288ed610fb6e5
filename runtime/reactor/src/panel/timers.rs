//! `<Every>`: calls that the runtime makes by the clock.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};

use super::Panel;
use super::calls::Entrance;
use crate::{CallOptions, Caller, InstanceId, Lease, Program};

/// How soon a process takes a timer over from one that has gone.
const STANDBY: Duration = Duration::from_millis(250);

impl Panel {
    /// Fires the panel's timers, through edits too, until `stop` is closed. A call under way is finished.
    pub async fn run_timers(&self, stop: watch::Receiver<()>) {
        while stop.has_changed().is_ok() {
            let program = self.program();
            let timers = (0..program.panel.timers.len()).map(|timer| self.run_timer(&program, timer, stop.clone()));
            tokio::join!(join_all(timers), self.outdated(&program, stop.clone()));
        }
    }

    /// Ends when the timers of `program` should.
    async fn outdated(&self, program: &Arc<Program>, mut stop: watch::Receiver<()>) {
        let mut current = self.0.program.subscribe();
        tokio::select! {
            _ = current.wait_for(|current| !Arc::ptr_eq(current, program)) => {}
            _ = stop.changed() => {}
        }
    }

    async fn run_timer(&self, program: &Arc<Program>, index: usize, stop: watch::Receiver<()>) {
        let timer = &program.panel.timers[index];
        let (tool, caller) = (&program.panel.tools[timer.tool].name, Caller::new("timer").unordered());
        let mut outdated = std::pin::pin!(self.outdated(program, stop));
        let _turn = tokio::select! {
            lease = self.sole_right(format!("every {} {tool}", timer.interval.as_millis())) => lease,
            () = &mut outdated => return,
        };
        let mut beat = Instant::now();
        loop {
            // Beats that passed during the last call are skipped.
            let passed = beat.elapsed().as_nanos() / timer.interval.as_nanos();
            beat += timer.interval * u32::try_from(passed + 1).unwrap_or(u32::MAX);
            tokio::select! {
                biased;
                () = &mut outdated => return,
                () = sleep_until(beat) => {}
            }
            let called =
                self.enter(Entrance::Timer, tool, &serde_json::Value::Null, &caller, &CallOptions::default()).await;
            let problem = called.err().map(|error| format!("the timer's call of `{tool}` failed: {error}"));
            let is_current = Arc::ptr_eq(program, &self.program());
            if is_current && self.0.problems.lock().timers.get(&index) != problem.as_ref() {
                problem.iter().for_each(|problem| tracing::warn!("{}: {problem}", self.id()));
                self.update_problems(|problems| match problem {
                    Some(problem) => drop(problems.timers.insert(index, problem)),
                    None => drop(problems.timers.remove(&index)),
                });
            }
        }
    }

    /// Of the processes that share a store, the one that holds a timer's lease fires it.
    async fn sole_right(&self, name: String) -> Box<dyn Lease> {
        let id = InstanceId { panel: self.id().into(), instance: format!("#{name}").into() };
        loop {
            match self.0.ledger.store.lease(&id, std::time::Instant::now()).await {
                Ok(lease) => return lease,
                Err(_) => sleep(STANDBY).await,
            }
        }
    }
}
