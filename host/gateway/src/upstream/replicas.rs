//! The processes or URLs that share a server's requests, and the choice among them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use nexus_core::upstream::Refusal;
use tokio::sync::{Notify, watch};
use tokio::time::Instant;

use super::{Health, Server};
use crate::Settings;
use crate::connection::Connection;

const AVOIDED_FOR: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Replica {
    pub index: usize,
    /// `None` for a process.
    pub url: Option<String>,
    pub status: watch::Sender<Status>,
    /// Asks the supervisor to connect, and to tell the server of newly followed resources.
    pub wanted: Notify,
    pub resubscribe: Notify,
    /// Requests take it in order, so that they are sent in order.
    pub ordering_lock: tokio::sync::Mutex<()>,
    is_supervised: AtomicBool,
    load: AtomicUsize,
}

#[derive(Clone, Default)]
pub struct Status {
    pub link: Link,
    /// The attempts to connect so far.
    attempts: u64,
    pub error: Option<String>,
    /// Until when it is passed over, since a request to it has failed.
    avoided_until: Option<Instant>,
}

#[derive(Clone, Default)]
pub enum Link {
    #[default]
    Idle,
    Starting,
    Up {
        connection: Arc<Connection>,
        is_fallback: bool,
    },
    /// Without a time, it is not tried again.
    Down {
        retry_at: Option<Instant>,
    },
}

/// A request's share of a replica's load.
pub struct Assignment<'a>(pub &'a Replica);

impl Drop for Assignment<'_> {
    fn drop(&mut self) {
        self.0.load.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Replica {
    pub fn all_of(settings: &Settings) -> Vec<Self> {
        let urls = match settings.is_remote() {
            true => settings.url.iter().chain(&settings.urls).cloned().map(Some).collect(),
            false => vec![None; settings.replicas.unwrap_or(1)],
        };
        urls.into_iter().enumerate().map(|(index, url)| Self { index, url, ..Self::default() }).collect()
    }

    pub fn connection(&self) -> Option<Arc<Connection>> {
        if let Link::Up { connection, .. } = &self.status.borrow().link { Some(connection.clone()) } else { None }
    }

    pub fn is_active(&self) -> bool {
        matches!(self.status.borrow().link, Link::Up { .. } | Link::Starting)
    }

    pub fn note_attempt(&self, link: Link, error: Option<String>) {
        self.status.send_modify(|status| *status = Status { link, error, attempts: status.attempts + 1, ..*status });
    }

    pub fn note_failure(&self, error: String) {
        self.status.send_modify(|status| {
            (status.error, status.avoided_until) = (Some(error), Some(Instant::now() + AVOIDED_FOR))
        });
    }

    fn health(&self) -> Health {
        match &*self.status.borrow() {
            Status { link: Link::Up { is_fallback: false, .. }, error: None, .. } => Health::Healthy,
            Status { link: Link::Up { .. }, .. } => Health::Degraded,
            Status { error: Some(_), .. } => Health::Unhealthy,
            _ => Health::Idle,
        }
    }

    /// The least is chosen: one that has not failed, then the least busy, then one that need not be waited for.
    fn rank(&self) -> impl Ord + use<> {
        let is_up = self.connection().is_some_and(|connection| !connection.is_closed());
        let is_avoided = self.status.borrow().avoided_until.is_some_and(|end| end > Instant::now());
        (!is_up && self.health() != Health::Idle, is_avoided, self.load.load(Ordering::Relaxed), !is_up)
    }
}

impl Server {
    /// That of all replicas together, and the first of their errors.
    pub(super) fn health(&self) -> (Health, Option<String>) {
        let is_any = |health| self.replicas.iter().any(|replica| replica.health() == health);
        let health = match [Health::Healthy, Health::Degraded, Health::Unhealthy].map(is_any) {
            [true, false, false] => Health::Healthy,
            [false, false, false] => Health::Idle,
            [false, false, true] => Health::Unhealthy,
            _ => Health::Degraded,
        };
        (health, self.replicas.iter().find_map(|replica| replica.status.borrow().error.clone()))
    }

    /// Picks one of these. The others are started meanwhile, so that they are ready when it is busy, and so that one that was down comes back.
    pub(super) fn assign<'a>(self: &Arc<Self>, candidates: &[&'a Replica]) -> Option<Assignment<'a>> {
        let chosen = *candidates.iter().min_by_key(|replica| replica.rank())?;
        chosen.load.fetch_add(1, Ordering::Relaxed);
        let others = candidates.iter().filter(|replica| replica.index != chosen.index && !replica.is_active());
        others.for_each(|replica| self.wake_replica(replica));
        Some(Assignment(chosen))
    }

    pub(super) fn wake_replica(self: &Arc<Self>, replica: &Replica) {
        if !replica.is_supervised.swap(true, Ordering::AcqRel) {
            tokio::spawn(self.stopping.clone().run_until_cancelled_owned(self.clone().supervise(replica.index)));
        }
        replica.wanted.notify_one();
    }

    /// Starts a replica if it does not run, and waits for that one attempt.
    pub(super) async fn connection(self: &Arc<Self>, replica: &Replica) -> Result<Arc<Connection>, Refusal> {
        let (mut statuses, mut awaited) = (replica.status.subscribe(), None);
        loop {
            let Status { link, attempts, error, .. } = statuses.borrow_and_update().clone();
            match link {
                Link::Up { connection, .. } if !connection.is_closed() => return Ok(connection),
                // The supervisor is about to notice.
                Link::Up { .. } => {}
                Link::Down { retry_at }
                    if retry_at.is_none_or(|at| at > Instant::now())
                        || awaited.is_some_and(|earlier| attempts > earlier) =>
                {
                    let pause = retry_at.and_then(|at| at.checked_duration_since(Instant::now()));
                    let pause = pause.map(|pause| format!("; try again in {} s", pause.as_secs() + 1));
                    return Err(self.failure(format!(
                        "is down: {}{}",
                        error.unwrap_or_default(),
                        pause.unwrap_or_default()
                    )));
                }
                Link::Starting => drop(awaited.get_or_insert(attempts)),
                Link::Idle | Link::Down { .. } => {
                    awaited.get_or_insert(attempts);
                    self.wake_replica(replica);
                }
            }
            if self.stopping.run_until_cancelled(statuses.changed()).await.is_none() {
                return Err(self.failure("was stopped".into()));
            }
        }
    }
}
