//! Running time: how it is counted, and how a guest is made to yield.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::Poll;
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use wasmtime::{Engine, UpdateDeadline};

use crate::SandboxError;

/// How long a guest runs before it yields.
const SLICE: Duration = Duration::from_millis(2);
/// The ticker outlasts the last run by this many slices, so that a stream of short calls does not keep waking it.
const LINGER: usize = 100;

/// Fails `work` once it has been polled for longer than `limit`. Waiting is free, since nothing is polled then.
pub async fn limit<T>(
    limit: Duration,
    mut work: Pin<&mut impl Future<Output = Result<T, SandboxError>>>,
) -> Result<T, SandboxError> {
    let mut spent = Duration::ZERO;
    poll_fn(|context| {
        let start = Instant::now();
        let progress = work.as_mut().poll(context);
        spent += start.elapsed();
        if progress.is_pending() && spent > limit { Poll::Ready(Err(SandboxError::Time)) } else { progress }
    })
    .await
}

/// Runs in one lane get one slice between them each time round, so a hundred of them delay others no more than one.
#[derive(Clone, Default)]
pub struct Lane(Arc<tokio::sync::Mutex<()>>);

impl Lane {
    /// What a guest does at the end of a slice.
    pub(crate) fn yield_slice(&self) -> UpdateDeadline {
        let lane = self.0.clone();
        let next_turn = async move {
            let _turn = lane.lock().await;
            tokio::task::yield_now().await;
        };
        UpdateDeadline::YieldCustom(1, Box::pin(next_turn))
    }
}

/// A thread that ends the slices while any guest runs, and sleeps otherwise.
pub struct Ticker {
    running: Arc<AtomicUsize>,
    thread: Thread,
}

pub struct Ticking<'a>(&'a AtomicUsize);

impl Ticker {
    pub fn start(engine: Engine) -> std::io::Result<Self> {
        let running = Arc::new(AtomicUsize::new(0));
        let watched = Arc::downgrade(&running);
        let tick = move || {
            let mut quiet = 0;
            while let Some(running) = watched.upgrade().map(|running| running.load(Ordering::SeqCst)) {
                quiet = if running > 0 { 0 } else { quiet + 1 };
                if quiet > LINGER {
                    thread::park();
                    quiet = 0;
                }
                thread::sleep(SLICE);
                engine.increment_epoch();
            }
        };
        Ok(Self { running, thread: thread::Builder::new().name("nexus-ticker".into()).spawn(tick)?.thread().clone() })
    }

    pub fn keep_ticking(&self) -> Ticking<'_> {
        self.running.fetch_add(1, Ordering::SeqCst);
        self.thread.unpark();
        Ticking(&self.running)
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.thread.unpark();
    }
}

impl Drop for Ticking<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
    }
}
