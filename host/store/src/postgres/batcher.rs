//! Lets one statement carry the work of many states. A statement costs both sides far more than a row does.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, oneshot};

const MAX_BATCH: usize = 256;
/// One slow statement should not hold up all others.
const UNDER_WAY: usize = 2;

/// Nothing waits for company: requests travel together only if they came up while others were under way.
pub struct Batcher<I, O> {
    waiting: Mutex<Vec<(I, oneshot::Sender<O>)>>,
    permits: Arc<Semaphore>,
}

impl<I, O> Default for Batcher<I, O> {
    fn default() -> Self {
        Self { waiting: Mutex::default(), permits: Semaphore::new(UNDER_WAY).into() }
    }
}

impl<I: Send + 'static, O: Send + 'static> Batcher<I, O> {
    /// `work` gives an output for each input, in order, and every caller gives the same. It runs as a task, since others depend on
    /// it when this caller is cancelled. Gives `None` if the host shuts down first.
    pub async fn run<F>(&self, input: I, work: impl Fn(Vec<I>) -> F) -> Option<O>
    where
        F: Future<Output = Vec<O>> + Send + 'static,
    {
        let (sender, mut output) = oneshot::channel();
        self.waiting.lock().push((input, sender));
        loop {
            let permit = tokio::select! {
                biased;
                output = &mut output => return output.ok(),
                permit = self.permits.clone().acquire_owned() => permit.ok()?,
            };
            let (inputs, senders): (Vec<_>, Vec<_>) = {
                let mut waiting = self.waiting.lock();
                let count = waiting.len().min(MAX_BATCH);
                waiting.drain(..count).unzip()
            };
            if inputs.is_empty() {
                drop(permit);
                return output.await.ok();
            }
            let outputs = work(inputs);
            tokio::spawn(async move {
                senders.into_iter().zip(outputs.await).for_each(|(sender, output)| drop(sender.send(output)));
                drop(permit);
            });
        }
    }
}

/// The outputs of a statement that gave one for each of `count` inputs, or failed for all.
pub fn for_each_input<T, E: Clone>(count: usize, outcome: Result<Vec<T>, E>) -> Vec<Result<T, E>> {
    match outcome {
        Ok(outputs) => outputs.into_iter().map(Ok).collect(),
        Err(error) => (0..count).map(|_| Err(error.clone())).collect(),
    }
}

#[tokio::test]
async fn each_caller_gets_its_own_output_even_if_others_are_cancelled() {
    let (batcher, sizes) = (Batcher::default(), Arc::new(Mutex::new(Vec::new())));
    let double = |inputs: Vec<usize>| {
        sizes.lock().push(inputs.len());
        async move { Vec::from_iter(inputs.iter().map(|input| input * 2)) }
    };
    for input in 0..3 {
        assert_eq!(futures_util::FutureExt::now_or_never(batcher.run(input, double)), None);
    }
    let outputs = futures_util::future::join_all((0..600).map(|input| batcher.run(input, double))).await;
    assert_eq!(outputs, Vec::from_iter((0..600).map(|input| Some(input * 2))));
    assert!(sizes.lock().len() < 20 && sizes.lock().iter().all(|size| *size <= MAX_BATCH), "{sizes:?}");
}
