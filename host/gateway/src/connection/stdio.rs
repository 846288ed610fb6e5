//! Messages as lines on a child's standard input and output.

use std::sync::Arc;
use std::time::Duration;

use nexus_net::lines::{Line, Lines};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tokio_util::task::TaskTracker;

use super::inbox::Inbox;
use super::process::Process;
use super::{ConnectionError, MAX_MESSAGE_BYTES, Throttle};

/// How much of what a server last wrote to standard error is kept, to say why it ended.
const TAIL_BYTES: usize = 600;
/// How long a server has to end by itself once its input has.
const GRACE: Duration = Duration::from_millis(300);

/// Gives the way in. The process lives until the inbox is closed.
pub fn attach(mut process: Process, inbox: Arc<Inbox>, tasks: &TaskTracker) -> mpsc::Sender<Vec<u8>> {
    let (lines, unsent) = mpsc::channel(64);
    let child = &mut process.child;
    let (Some(input), Some(output), Some(errors)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return lines;
    };
    tasks.spawn(async move {
        let mut tail = Vec::new();
        let status = {
            let mut reading = std::pin::pin!(async { tokio::join!(read(output, &inbox), listen(errors, &mut tail)) });
            let is_drained = tokio::select! {
                () = write(input, unsent) => false,
                () = inbox.closing.cancelled() => false,
                // Its own children may keep its output open.
                _ = process.child.wait() => false,
                _ = &mut reading => true,
            };
            let draining = async {
                if !is_drained {
                    reading.await;
                }
            };
            tokio::join!(timeout(GRACE, process.child.wait()), timeout(GRACE, draining)).0
        };
        let hint = process.sandbox.as_ref().map(|sandbox| sandbox.hint.clone()).unwrap_or_default();
        drop(process);
        let ending = if let Ok(Ok(status)) = status {
            format!("it ended ({status})")
        } else {
            "it closed its connection".into()
        };
        let tail = String::from_utf8_lossy(&tail)
            .split(|letter: char| letter.is_whitespace() || letter.is_control())
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
            .join(" ");
        inbox.close(if tail.is_empty() { ending + &hint } else { format!("{ending}{hint}, having written: {tail}") });
    });
    lines
}

async fn write(mut input: impl AsyncWrite + Unpin, mut unsent: mpsc::Receiver<Vec<u8>>) {
    while let Some(mut lines) = unsent.recv().await {
        while lines.len() < 64 << 10
            && let Ok(line) = unsent.try_recv()
        {
            lines.extend(line);
        }
        if input.write_all(&lines).await.is_err() {
            return;
        }
    }
}

async fn read(output: impl AsyncRead + Unpin, inbox: &Arc<Inbox>) {
    let (mut lines, mut throttle) = (Lines::new(output, MAX_MESSAGE_BYTES), Throttle::default());
    while let Some(line) = lines.next().await {
        let is_answer = match &line {
            Line::Whole(bytes) => inbox.receive(bytes),
            Line::TooLong { .. } => line.id().is_some_and(|id| inbox.settle(id, Err(ConnectionError::too_large()))),
        };
        throttle.after(is_answer, line.size()).await;
    }
}

async fn listen(mut errors: impl AsyncRead + Unpin, tail: &mut Vec<u8>) {
    let mut chunk = vec![0; 64 << 10];
    while let Ok(length @ 1..) = errors.read(&mut chunk).await {
        tail.extend(&chunk[..length]);
        // It is cut between words, as half a secret would not be recognised.
        if let Some(excess @ 1..) = tail.len().checked_sub(TAIL_BYTES) {
            tail.drain(
                ..tail[excess..].iter().position(u8::is_ascii_whitespace).map_or(tail.len(), |gap| excess + gap),
            );
        }
        sleep(Duration::from_millis(1)).await;
    }
}
