//! The progress and the log lines that a client gets before an answer, if it has asked for them.
#![expect(deprecated, reason = "logging is deprecated in the modern era, and clients of both still ask for it")]

use std::pin::Pin;

use nexus_catalog::Client;
use nexus_core::upstream::Notice;
use rmcp::model::{LoggingLevel, LoggingMessageNotificationParam, Notification, ProgressToken, ServerNotification};
use serde_json::json;
use tokio::sync::{broadcast, mpsc};

/// A client that falls further behind misses some.
const BACKLOG: usize = 256;

#[derive(Default)]
pub struct Notices {
    heard: Option<mpsc::Receiver<Notice>>,
    token: Option<ProgressToken>,
    level: Option<LoggingLevel>,
}

impl Notices {
    pub fn for_client(client: &mut Client, token: Option<ProgressToken>, level: Option<LoggingLevel>) -> Self {
        let heard;
        (client.notices, heard) = (level.is_some() || token.is_some()).then(|| mpsc::channel(BACKLOG)).unzip();
        client.log_level = level.and_then(|level| json!(level).as_str().map(String::from));
        Self { heard, token, level }
    }

    /// Does some work, and passes on all its notices first.
    pub async fn during<T, Sent: Future>(
        &mut self,
        send: impl Fn(ServerNotification) -> Sent,
        mut work: Pin<&mut impl Future<Output = T>>,
    ) -> T {
        let Self { heard, token, level } = self;
        let Some(heard) = heard else { return work.await };
        // The work goes on while a slow client is written to, so that it holds no lock for that.
        let (done, mut ended) = tokio::sync::oneshot::channel::<()>();
        let forward = async {
            while let Some(notice) = tokio::select! { biased; notice = heard.recv() => notice, _ = &mut ended => None }
            {
                if let Some(notification) = wanted(notice, token.as_ref(), *level) {
                    send(notification).await;
                }
            }
        };
        tokio::join!(biased; async { (work.as_mut().await, drop(done)).0 }, forward).0
    }
}

/// The next of other servers' notices. One who has fallen behind goes on with the oldest that is left.
pub async fn next(notices: &mut broadcast::Receiver<Notice>) -> Option<Notice> {
    loop {
        match notices.recv().await {
            Err(broadcast::error::RecvError::Lagged(_)) => {}
            other => return other.ok(),
        }
    }
}

pub fn wanted(
    Notice { method, mut params }: Notice,
    token: Option<&ProgressToken>,
    level: Option<LoggingLevel>,
) -> Option<ServerNotification> {
    if method == Notice::LOG {
        let line: LoggingMessageNotificationParam = serde_json::from_value(params).ok()?;
        return (line.level as u8 >= level? as u8)
            .then(|| ServerNotification::LoggingMessageNotification(Notification::new(line)));
    }
    params["progressToken"] = json!(token?);
    Some(ServerNotification::ProgressNotification(Notification::new(serde_json::from_value(params).ok()?)))
}
