//! A lease is an advisory lock, so it ends with its node's connection, however that ends.
//!
//! A second lock is the gate. A node holds it while it waits, which keeps the holder from taking the lease straight back.
//!
//! Each state that is being written, each slow call and each panel whose jobs run takes one or two entries of
//! PostgreSQL's lock table, which holds about 6,400 by default.

use std::sync::Arc;
use std::time::{Duration, Instant};

use nexus_reactor::{Lease, StoreError};
use tokio::runtime::Handle;
use tokio::sync::{OwnedMutexGuard, oneshot};

use super::database::{DatabaseError, shutting_down};
use super::lock_connection::{FREED, LockChange, Session, Topic, WANTED};

const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);
/// A node that still waits says so more often than this.
const WAITER_TTL: Duration = Duration::from_millis(400);

type Taken = Result<Box<dyn Lease>, StoreError>;

/// Whatever a node has of a lease so far. Dropping it gives that back.
struct AdvisoryLease {
    topic: Arc<Topic>,
    turn: Option<OwnedMutexGuard<()>>,
    session: Option<Arc<Session>>,
    step: Step,
    runtime: Handle,
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Outside,
    AtGate,
    Holding,
}

/// The work is a task, since a statement that takes a lock must be heard out even if the call is cancelled.
pub async fn take(topic: Arc<Topic>, deadline: Instant) -> Taken {
    topic.locks.database.ready().await?;
    let turn = tokio::time::timeout_at(deadline.into(), topic.turn.clone().lock_owned()).await;
    let turn = turn.map_err(|_| StoreError::Busy { tool: topic.heard.lock().ours.clone().map(|(_, tool)| tool) })?;
    let lease =
        AdvisoryLease { topic, turn: Some(turn), session: None, step: Step::Outside, runtime: Handle::current() };
    let (sender, taken) = oneshot::channel();
    tokio::spawn(async move {
        let taken = lease.pursue(deadline, || sender.is_closed()).await;
        drop(sender.send(taken));
    });
    taken.await.unwrap_or_else(|_| Err(shutting_down()))
}

impl AdvisoryLease {
    async fn pursue(mut self, deadline: Instant, is_abandoned: impl Fn() -> bool) -> Taken {
        let (topic, since) = (self.topic.clone(), Instant::now());
        let mut freed = topic.freed.subscribe();
        loop {
            let had_gate = self.step == Step::AtGate;
            let tried = self.advance().await;
            if self.step == Step::Holding {
                *topic.heard.lock() =
                    super::lock_connection::Heard { ours: Some((Instant::now(), String::new())), ..Default::default() };
                if had_gate {
                    topic.tell(FREED).await;
                }
                return Ok(Box::new(self));
            }
            let is_over = Instant::now() >= deadline || is_abandoned();
            let pause = match tried {
                Err(fault) if is_over || matches!(fault, DatabaseError::Refused(_)) => {
                    return Err(topic.locks.database.failure(&fault));
                }
                Err(_) => LONGEST_PAUSE,
                Ok(()) if is_over => return Err(StoreError::Busy { tool: topic.heard.lock().theirs.clone() }),
                Ok(()) => (since.elapsed() / 10).clamp(FIRST_PAUSE, LONGEST_PAUSE),
            };
            if self.step == Step::AtGate {
                topic.tell(WANTED).await;
            }
            drop(tokio::time::timeout(pause, freed.changed()).await);
        }
    }

    async fn advance(&mut self) -> Result<(), DatabaseError> {
        let (step, before) = (std::mem::replace(&mut self.step, Step::Outside), self.session.take());
        let session = self.topic.locks.session().await?;
        let has_gate = step == Step::AtGate && before.is_some_and(|before| Arc::ptr_eq(&before, &session));
        self.step = match session.change_lock(self.topic.number, LockChange::Take { has_gate }).await? {
            2 => Step::Holding,
            1 => Step::AtGate,
            _ => Step::Outside,
        };
        self.session = Some(session);
        Ok(())
    }
}

impl Lease for AdvisoryLease {
    fn is_wanted(&self) -> bool {
        self.topic.heard.lock().wanted.is_some_and(|when| when.elapsed() < WAITER_TTL)
    }

    fn is_lost(&self) -> bool {
        self.session.as_ref().is_none_or(|session| session.has_ended())
    }

    fn announce(&self, tool: &str) {
        self.topic.heard.lock().ours.iter_mut().for_each(|(_, announced)| tool.clone_into(announced));
    }
}

impl Drop for AdvisoryLease {
    fn drop(&mut self) {
        let Some(session) = self.session.take().filter(|_| self.step != Step::Outside) else { return };
        let (topic, turn) = (self.topic.clone(), self.turn.take());
        let lock = topic.number + i64::from(self.step == Step::AtGate);
        self.runtime.spawn(async move {
            drop(session.change_lock(lock, LockChange::Release).await);
            let heard = std::mem::take(&mut *topic.heard.lock());
            drop(turn);
            if heard.wanted.is_some() {
                topic.tell(FREED).await;
            }
        });
    }
}
