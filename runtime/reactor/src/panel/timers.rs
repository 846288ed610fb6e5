//! `<Every interval>`: calls that the runtime makes by the clock.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::{FuturesUnordered, StreamExt};
use tokio::sync::watch;
use tokio::time::sleep;

use super::Panel;
use super::calls::CallOrigin;
use crate::{CallError, CallOptions, Caller, Lease, Program, now_ms};

/// How soon a process takes a timer over from one that has gone.
const STANDBY: Duration = Duration::from_millis(250);

impl Panel {
    /// Fires the panel's timers and runs its jobs, through edits too, until `stop` is closed. A timer's call that is under
    /// way is finished, and jobs get a moment for that.
    pub async fn run_timers(&self, stop: watch::Receiver<()>) {
        tokio::join!(self.run_intervals(stop.clone()), self.run_jobs(stop));
    }

    async fn run_intervals(&self, stop: watch::Receiver<()>) {
        // A slow call of an old program's timer must not hold up the new program's other timers.
        let mut running = FuturesUnordered::new();
        while stop.has_changed().is_ok() {
            let program = self.program();
            running.extend(
                (0..program.panel.timers.len()).map(|timer| self.run_timer(program.clone(), timer, stop.clone())),
            );
            let mut outdated = pin!(self.outdated(&program, stop.clone()));
            loop {
                tokio::select! {
                    () = &mut outdated => break,
                    Some(()) = running.next() => {}
                }
            }
        }
        running.collect::<()>().await;
    }

    /// Ends when the timers of `program` should.
    pub(super) async fn outdated(&self, program: &Arc<Program>, mut stop: watch::Receiver<()>) {
        let mut current = self.0.program.subscribe();
        tokio::select! {
            _ = current.wait_for(|current| !Arc::ptr_eq(current, program)) => {}
            _ = stop.changed() => {}
        }
    }

    async fn run_timer(&self, program: Arc<Program>, index: usize, stop: watch::Receiver<()>) {
        let timer = &program.panel.timers[index];
        let (tool, interval) = (&program.panel.tools[timer.tool].name, timer.interval.as_millis() as u64);
        let (caller, options) = (Caller::timer(), CallOptions::default());
        let (mut outdated, mut lease) = (pin!(self.outdated(&program, stop)), None);
        loop {
            let next_beat = async {
                loop {
                    if lease.is_none() {
                        lease = Some(self.acquire_timer_lease(format!("every {interval} {tool}")).await);
                    }
                    beat(interval).await;
                    if lease.take_if(|lease| lease.is_lost()).is_none() {
                        break;
                    }
                }
            };
            tokio::select! {
                biased;
                () = &mut outdated => return,
                () = next_beat => {}
            }
            let called = self.enter(CallOrigin::Inside, tool, &serde_json::Value::Null, &caller, &options).await;
            if Arc::ptr_eq(&program, &self.program()) {
                self.report_timer(
                    index,
                    called.as_ref().err().map(|error| format!("the timer's call of `{tool}` failed: {error}")),
                );
            }
            // Another process may have been started with the grant that this one lacks.
            if let Err(CallError::PermissionDenied(_)) = called {
                lease = None;
                sleep(2 * STANDBY).await;
            }
        }
    }

    /// Logs a problem once, however often it recurs.
    fn report_timer(&self, index: usize, problem: Option<String>) {
        if self.0.problems.lock().timers.get(&index) != problem.as_ref() {
            problem.iter().for_each(|problem| tracing::warn!("{}: {problem}", self.id()));
            self.update_problems(|problems| match problem {
                Some(problem) => drop(problems.timers.insert(index, problem)),
                None => drop(problems.timers.remove(&index)),
            });
        }
    }

    /// Of the processes that share a store, the one that holds a timer's lease fires it.
    async fn acquire_timer_lease(&self, name: String) -> Box<dyn Lease> {
        loop {
            match self.0.journal.named_lease(&name, std::time::Instant::now()).await {
                Ok(lease) => return lease,
                Err(_) => sleep(STANDBY).await,
            }
        }
    }
}

/// Waits for the next multiple of the interval on the wall clock. So beats that passed during a call are skipped, and
/// neither an edit, a restart nor a change of process moves the ones to come.
async fn beat(interval: u64) {
    let next = || (now_ms() / interval + 1) * interval;
    let mut due = next();
    // The clock may be set, or the machine may sleep, meanwhile.
    while let Some(left) = due.checked_sub(now_ms()).filter(|left| *left > 0) {
        due = if left > interval { next() } else { due };
        sleep(Duration::from_millis(left.min(interval).min(10_000))).await;
    }
}
