//! The store's lease, shared by the calls of this process.
//!
//! It is held while any call needs it. Once another process asks, new calls queue behind that process. The exception
//! is while a slow call from before the request keeps the lease anyway: making others wait would help nobody.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::{InstanceId, Lease, Store, StoreError};

/// A holder keeps the lease this long before it looks for waiters, so that its commits still come in batches.
const TURN: Duration = Duration::from_millis(10);
/// A call that outlasts a request by this much counts as slow.
const SLOW: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Leases {
    held: Mutex<Weak<Held>>,
    /// Admits one call at a time. It holds the time since which the lease has been out of reach.
    ordering_lock: tokio::sync::Mutex<Option<Instant>>,
}

pub struct Held {
    lease: Box<dyn Lease>,
    /// Whether the journal has caught up since the lease was taken.
    pub is_caught_up: AtomicBool,
    users: Mutex<Users>,
}

struct Users {
    admitted: u64,
    tools: BTreeMap<u64, Arc<str>>,
    announced: Option<Arc<str>>,
    looked: Instant,
    /// When a waiter was noticed, and how many calls had been admitted.
    asked: Option<(Instant, u64)>,
}

/// One call's part in the lease.
pub struct Share {
    pub held: Arc<Held>,
    number: u64,
}

impl Leases {
    pub fn held(&self) -> Option<Arc<Held>> {
        self.held.lock().upgrade().filter(|held| !held.lease.is_lost())
    }

    /// Time in this process's own queue does not count against `time_limit`; time behind another waiter does.
    pub async fn share(
        &self,
        store: &dyn Store,
        id: &InstanceId,
        tool: &str,
        submitted: Instant,
        time_limit: Duration,
    ) -> Result<Share, StoreError> {
        let mut waiting_since = self.ordering_lock.lock().await;
        let join = || self.held().filter(|held| held.admits());
        let held = match join() {
            Some(held) => held,
            None => {
                let deadline = submitted.max(*waiting_since.get_or_insert_with(Instant::now)) + time_limit;
                let rejoin = async {
                    loop {
                        tokio::time::sleep(SLOW).await;
                        if let Some(held) = join() {
                            return held;
                        }
                    }
                };
                tokio::select! {
                    biased;
                    lease = store.lease(id, deadline) => self.hold(lease?),
                    held = rejoin => held,
                }
            }
        };
        *waiting_since = None;
        Ok(held.admit(tool))
    }

    fn hold(&self, lease: Box<dyn Lease>) -> Arc<Held> {
        let users = Users { admitted: 0, tools: BTreeMap::new(), announced: None, looked: Instant::now(), asked: None };
        let held = Arc::new(Held { lease, is_caught_up: false.into(), users: users.into() });
        *self.held.lock() = Arc::downgrade(&held);
        held
    }
}

impl Held {
    pub fn is_wanted(&self) -> bool {
        self.lease.is_wanted()
    }

    fn admits(&self) -> bool {
        let mut users = self.users.lock();
        if users.looked.elapsed() > TURN {
            users.looked = Instant::now();
            users.asked = self.lease.is_wanted().then(|| users.asked.unwrap_or((users.looked, users.admitted)));
        }
        users.asked.is_none_or(|(when, admitted)| {
            when.elapsed() >= SLOW && users.tools.keys().next().is_some_and(|oldest| *oldest <= admitted)
        })
    }

    pub fn admit(self: Arc<Self>, tool: &str) -> Share {
        let mut users = self.users.lock();
        users.admitted += 1;
        let number = users.admitted;
        users.tools.insert(number, tool.into());
        self.announce_oldest(&mut users);
        drop(users);
        Share { held: self, number }
    }

    fn announce_oldest(&self, users: &mut Users) {
        if let Some(oldest) = users.tools.values().next().filter(|oldest| users.announced.as_ref() != Some(oldest)) {
            self.lease.announce(oldest);
            users.announced = Some(oldest.clone());
        }
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let mut users = self.held.users.lock();
        users.tools.remove(&self.number);
        self.held.announce_oldest(&mut users);
    }
}
