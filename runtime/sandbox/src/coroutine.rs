//! Drives a guest as a coroutine.
//!
//! An import leaves its request in a mailbox and suspends. The driver, outside the store, gets the reply and resumes
//! it. So a host is ordinary async code that borrows what it likes.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;

use parking_lot::Mutex;

pub struct Mailbox<Request, Reply>(Arc<Mutex<(Option<Request>, Option<Reply>)>>);

pub enum Step<Request, Output> {
    Asked(Request),
    Ended(Output),
}

impl<Request, Reply> Mailbox<Request, Reply> {
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new((None, None))))
    }

    /// The guest's side. No waker is needed: the driver polls again as soon as it has replied.
    pub async fn ask(&self, request: Request) -> Reply {
        *self.0.lock() = (Some(request), None);
        poll_fn(|_| self.0.lock().1.take().map_or(Poll::Pending, Poll::Ready)).await
    }

    /// Runs the guest until it asks or ends.
    pub async fn step<F: Future>(&self, mut guest: Pin<&mut F>) -> Step<Request, F::Output> {
        poll_fn(|context| match guest.as_mut().poll(context) {
            Poll::Ready(output) => Poll::Ready(Step::Ended(output)),
            Poll::Pending => self.0.lock().0.take().map_or(Poll::Pending, |request| Poll::Ready(Step::Asked(request))),
        })
        .await
    }

    pub fn reply(&self, reply: Reply) {
        self.0.lock().1 = Some(reply);
    }
}

impl<Request, Reply> Clone for Mailbox<Request, Reply> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
