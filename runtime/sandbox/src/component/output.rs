//! What a WASI guest prints, as log lines.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use parking_lot::Mutex;
use tokio::io::AsyncWrite;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};

use super::{GuestHost, GuestRequest};

/// More than a call's logs can hold. The rest is dropped.
const MAX_BYTES: usize = 2 << 20;
const MAX_LINES: usize = 10_000;

#[derive(Default)]
pub struct Output {
    pub stdout: Stream,
    pub stderr: Stream,
}

#[derive(Clone, Default)]
pub struct Stream(Arc<Mutex<Vec<u8>>>);

impl Output {
    /// Logs the lines that are complete, or at the end all of them.
    pub async fn forward(&self, is_end: bool, host: &mut impl GuestHost) {
        for (stream, level) in [(&self.stdout, "info"), (&self.stderr, "error")] {
            let printed: Vec<u8> = {
                let mut buffer = stream.0.lock();
                let has_room = !is_end && buffer.len() < MAX_BYTES;
                let length = if has_room {
                    buffer.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1)
                } else {
                    buffer.len()
                };
                buffer.drain(..length).collect()
            };
            for line in String::from_utf8_lossy(&printed).lines().take(MAX_LINES) {
                host.answer(GuestRequest::Log { level, message: line.into() }).await;
            }
        }
    }
}

impl IsTerminal for Stream {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Stream {
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(self.clone())
    }
}

impl AsyncWrite for Stream {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let mut buffer = self.0.lock();
        let room = MAX_BYTES - buffer.len();
        buffer.extend_from_slice(&bytes[..bytes.len().min(room)]);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
