//! Accepts connections, so many and no more, and lets them finish at the end.

use std::pin::pin;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::settings::Http;

/// How long a connection may be idle, or take over a request's headers. Proxies commonly keep theirs for 60 s.
const TIMEOUT: Duration = Duration::from_secs(75);
const PAUSE: Duration = Duration::from_millis(50);
const FULL: &[u8] =
    b"HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";

#[derive(Clone)]
pub struct Connections {
    open: TaskTracker,
    refused: TaskTracker,
    most: usize,
    grace: Duration,
}

impl Connections {
    pub fn new(settings: &Http) -> Self {
        let (most, grace) = (settings.connections as usize, Duration::from_millis(settings.shutdown_ms));
        Self { open: TaskTracker::new(), refused: TaskTracker::new(), most, grace }
    }

    pub fn count(&self) -> usize {
        self.open.len()
    }

    pub async fn serve(&self, router: Router, listener: TcpListener, closed: impl Future<Output = ()>) {
        let (mut closed, closing) = (pin!(closed), CancellationToken::new());
        loop {
            let accepted = tokio::select! {
                accepted = listener.accept() => accepted,
                () = &mut closed => break,
            };
            match accepted {
                Ok((stream, _)) if self.count() < self.most => {
                    drop(self.open.spawn(serve_connection(stream, router.clone(), closing.clone())))
                }
                Ok((stream, _)) if self.refused.len() < self.most => drop(self.refused.spawn(refuse(stream))),
                Ok(_) => {}
                // Most likely the process is out of files, until a connection ends.
                Err(_) => sleep(PAUSE).await,
            }
        }
        drop(listener);
        closing.cancel();
        self.open.close();
        if timeout(self.grace, self.open.wait()).await.is_err() {
            tracing::warn!("{} connections did not finish within `shutdown_ms` under [http]", self.count());
        }
    }
}

async fn serve_connection(stream: TcpStream, router: Router, closing: CancellationToken) {
    drop(stream.set_nodelay(true));
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(TIMEOUT);
    let mut connection =
        pin!(builder.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router)).with_upgrades());
    if closing.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        drop(connection.await);
    }
}

/// Closing with the request unread would reset the connection, and the client might never see the answer.
async fn refuse(mut stream: TcpStream) {
    let answer = async {
        tokio::io::AsyncWriteExt::write_all(&mut stream, FULL).await?;
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
    };
    drop(timeout(Duration::from_secs(1), answer).await);
}
