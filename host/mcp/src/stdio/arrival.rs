//! The requests that have been read and not yet answered.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Poll, Waker};

use nexus_reactor::Reservation;
use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore, SemaphorePermit};

use super::output::Output;

/// No more is read while this many are open. The large ones among them also count against the host's budget.
const MAX_OPEN: usize = 16_384;
/// A read's answer can be the whole state, so only a few are worked on at once.
const MAX_READS: usize = 16;

pub struct Arrivals {
    book: Mutex<Book>,
    answered: Notify,
    reads: Semaphore,
    output: Output,
}

#[derive(Default)]
struct Book {
    count: u64,
    open: usize,
    /// The calls that have not yet taken their place in a panel's line.
    waiting: BTreeMap<u64, Option<Waker>>,
}

/// Travels with a request, and is dropped with it.
pub struct Arrival {
    arrivals: Arc<Arrivals>,
    number: u64,
    _reservation: Reservation,
}

impl Arrivals {
    pub fn new(output: Output) -> Arc<Self> {
        Arc::new(Self { book: Mutex::default(), answered: Notify::new(), reads: Semaphore::new(MAX_READS), output })
    }

    pub fn admit(self: &Arc<Self>, reservation: Reservation, is_call: bool) -> Arc<Arrival> {
        let mut book = self.book.lock();
        book.count += 1;
        book.open += 1;
        let number = book.count;
        book.waiting.extend(is_call.then_some((number, None)));
        Arc::new(Arrival { arrivals: self.clone(), number, _reservation: reservation })
    }

    pub fn has_waiting_call(&self) -> bool {
        !self.book.lock().waiting.is_empty()
    }

    pub async fn room(&self) {
        self.until_open(MAX_OPEN).await;
    }

    pub async fn all_answered(&self) {
        self.until_open(0).await;
    }

    async fn until_open(&self, most: usize) {
        while self.book.lock().open > most {
            self.answered.notified().await;
        }
    }
}

impl Arrival {
    /// Waits until every earlier call has passed.
    pub async fn turn(&self) {
        poll_fn(|task| {
            let waiting = &mut self.arrivals.book.lock().waiting;
            if waiting.keys().next().is_none_or(|first| *first >= self.number) {
                return Poll::Ready(());
            }
            waiting.insert(self.number, Some(task.waker().clone()));
            Poll::Pending
        })
        .await;
    }

    /// Waits until there is room for the answer to a read. Input goes on being read meanwhile.
    pub async fn turn_to_read(&self) -> Option<SemaphorePermit<'_>> {
        let turn = self.arrivals.reads.acquire().await.ok();
        self.arrivals.output.room().await;
        turn
    }

    pub fn pass(&self) {
        let waiting = &mut self.arrivals.book.lock().waiting;
        waiting.remove(&self.number);
        waiting.values_mut().next().and_then(Option::take).into_iter().for_each(Waker::wake);
    }
}

impl Drop for Arrival {
    fn drop(&mut self) {
        self.pass();
        self.arrivals.book.lock().open -= 1;
        self.arrivals.answered.notify_one();
    }
}
