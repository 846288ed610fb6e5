//! The requests that have been read and not yet answered.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Poll, Waker};

use parking_lot::Mutex;
use tokio::sync::Notify;

/// No more is read while the open requests hold this much.
const MAX_OPEN_BYTES: usize = 128 << 20;
/// What a request holds beyond its text.
const OVERHEAD_BYTES: usize = 4 << 10;

#[derive(Default)]
pub struct Arrivals {
    book: Mutex<Book>,
    answered: Notify,
}

#[derive(Default)]
struct Book {
    count: u64,
    open_bytes: usize,
    /// The calls that have not yet taken their place in a panel's line.
    waiting: BTreeMap<u64, Option<Waker>>,
}

/// Travels with a request, and is dropped with it.
pub struct Arrival {
    arrivals: Arc<Arrivals>,
    number: u64,
    bytes: usize,
}

impl Arrivals {
    pub fn admit(self: &Arc<Self>, length: usize, is_call: bool) -> Arc<Arrival> {
        let (mut book, bytes) = (self.book.lock(), length + OVERHEAD_BYTES);
        book.count += 1;
        book.open_bytes += bytes;
        let number = book.count;
        book.waiting.extend(is_call.then_some((number, None)));
        Arc::new(Arrival { arrivals: self.clone(), number, bytes })
    }

    pub fn has_waiting_call(&self) -> bool {
        !self.book.lock().waiting.is_empty()
    }

    pub async fn room(&self) {
        self.until_open_bytes(MAX_OPEN_BYTES).await;
    }

    pub async fn all_answered(&self) {
        self.until_open_bytes(0).await;
    }

    async fn until_open_bytes(&self, most: usize) {
        while self.book.lock().open_bytes > most {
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

    pub fn pass(&self) {
        let waiting = &mut self.arrivals.book.lock().waiting;
        waiting.remove(&self.number);
        waiting.values_mut().next().and_then(Option::take).into_iter().for_each(Waker::wake);
    }
}

impl Drop for Arrival {
    fn drop(&mut self) {
        self.pass();
        self.arrivals.book.lock().open_bytes -= self.bytes;
        self.arrivals.answered.notify_one();
    }
}
