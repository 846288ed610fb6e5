//! The requests that have been read and not yet answered.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use nexus_reactor::Reservation;
use tokio::sync::{Notify, Semaphore, SemaphorePermit};

use super::output::Output;

/// No more is read while this many are open. The large ones among them also count against the host's budget.
const MAX_OPEN: usize = 16_384;
/// A read's answer can be the whole state, so only a few are worked on at once.
const MAX_READS: usize = 16;

pub struct OpenRequests {
    open: AtomicUsize,
    answered: Notify,
    reads: Semaphore,
    output: Output,
}

/// Travels with a request, and is dropped with it.
pub struct OpenRequest {
    open_requests: Arc<OpenRequests>,
    _reservation: Reservation,
}

impl OpenRequests {
    pub fn new(output: Output) -> Arc<Self> {
        Arc::new(Self { open: 0.into(), answered: Notify::new(), reads: Semaphore::new(MAX_READS), output })
    }

    pub fn admit(self: &Arc<Self>, reservation: Reservation) -> Arc<OpenRequest> {
        self.open.fetch_add(1, Ordering::AcqRel);
        Arc::new(OpenRequest { open_requests: self.clone(), _reservation: reservation })
    }

    pub async fn room(&self) {
        self.until_open(MAX_OPEN).await;
    }

    pub async fn all_answered(&self) {
        self.until_open(0).await;
    }

    async fn until_open(&self, most: usize) {
        while self.open.load(Ordering::Acquire) > most {
            self.answered.notified().await;
        }
    }
}

impl OpenRequest {
    /// Waits until there is room for the answer to a read. Input goes on being read meanwhile.
    pub async fn turn_to_read(&self) -> Option<SemaphorePermit<'_>> {
        let turn = self.open_requests.reads.acquire().await.ok();
        self.open_requests.output.room().await;
        turn
    }
}

impl Drop for OpenRequest {
    fn drop(&mut self) {
        self.open_requests.open.fetch_sub(1, Ordering::AcqRel);
        self.open_requests.answered.notify_one();
    }
}
