//! The progress and the log lines that a client gets before an answer, if it has asked for them.
#![expect(deprecated, reason = "logging is deprecated in the modern era, and clients of both still ask for it")]

use std::pin::pin;

use nexus_core::catalog::Client;
use nexus_core::relay::Notice;
use rmcp::ErrorData;
use rmcp::model::{LoggingLevel, LoggingMessageNotificationParam};
use serde_json::json;
use tokio::sync::mpsc;

use crate::request::{Context, is_modern};

/// A client that falls further behind misses some.
const BACKLOG: usize = 256;

pub struct Notices {
    heard: Option<mpsc::Receiver<Notice>>,
    level: Option<LoggingLevel>,
}

impl Notices {
    /// `level` is the one that a legacy client has set.
    pub fn for_client(client: &mut Client, context: &Context, level: Option<LoggingLevel>) -> Self {
        let level = if is_modern(context) { context.meta.log_level() } else { level };
        let heard;
        (client.notices, heard) =
            (level.is_some() || context.meta.get_progress_token().is_some()).then(|| mpsc::channel(BACKLOG)).unzip();
        Self { heard, level }
    }

    /// Does some work, and passes on all its notices first. A cancellation drops the work, which rolls a call back.
    pub async fn during<T>(&mut self, context: &Context, work: impl Future<Output = T>) -> Result<T, ErrorData> {
        let both = async {
            let Some(heard) = &mut self.heard else { return work.await };
            let mut work = pin!(work);
            // The work goes on while a slow client is written to, so that it holds no lock for that.
            let (done, mut ended) = tokio::sync::oneshot::channel::<()>();
            let forward = async {
                while let Some(notice) =
                    tokio::select! { biased; notice = heard.recv() => notice, _ = &mut ended => None }
                {
                    send(context, notice, self.level).await;
                }
            };
            tokio::join!(biased; async { (work.as_mut().await, drop(done)).0 }, forward).0
        };
        context
            .ct
            .run_until_cancelled(both)
            .await
            .ok_or_else(|| ErrorData::internal_error("the request was cancelled", None))
    }
}

async fn send(context: &Context, Notice { method, mut params }: Notice, level: Option<LoggingLevel>) {
    if method == Notice::LOG {
        let line = serde_json::from_value::<LoggingMessageNotificationParam>(params).ok();
        if let Some(line) = line.filter(|line| level.is_some_and(|level| line.level as u8 >= level as u8)) {
            drop(context.peer.notify_logging_message(line).await);
        }
    } else if let Some(token) = context.meta.get_progress_token() {
        params["progressToken"] = json!(token);
        if let Ok(progress) = serde_json::from_value(params) {
            drop(context.peer.notify_progress(progress).await);
        }
    }
}
