//! Delivers events to each webhook in their order, at least once, from one process at a time.

use std::collections::HashSet;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use nexus_discovery::{PipelineError, fetch};
use nexus_net::address::AddressPolicy;
use nexus_net::urls;
use nexus_reactor::{StoreError, now_ms};
use nexus_store::Records;
use serde_json::json;

use crate::entry::Event;
use crate::webhooks::Webhook;

const POLL: Duration = Duration::from_millis(200);
const TIMEOUT: Duration = Duration::from_secs(15);
/// A process that dies in a delivery holds its webhook up for this long.
const CLAIM_MS: u64 = 20_000;
/// The pauses after each failure in a row. After the last, the webhook is disabled.
const PAUSES_S: [u64; 12] = [1, 5, 15, 60, 300, 1800, 7200, 18_000, 36_000, 50_400, 72_000, 86_400];

enum Outcome {
    Done,
    Failed { reason: String, retry_after_s: u64 },
    Gone,
}

/// Runs until `stop` ends. What is pending at its start is tried at once.
pub async fn deliver(records: Records, stop: impl Future<Output = ()>) {
    let mut busy = HashSet::new();
    tokio::select! {
        () = keep_delivering(&records, &mut busy) => {}
        () = stop => {}
    }
    // The next process need not wait for the deliveries that were cut off.
    for id in busy {
        drop(update(&records, &id, |webhook| std::mem::take(&mut webhook.claimed_until) > 0).await);
    }
}

async fn keep_delivering(records: &Records, busy: &mut HashSet<String>) {
    let (mut under_way, mut seen) = (FuturesUnordered::new(), HashSet::new());
    loop {
        let newest = records.count::<Event>().await.unwrap_or(0);
        for webhook in records.all::<Webhook>().await.unwrap_or_default() {
            let is_free = !webhook.is_disabled && webhook.claimed_until <= now_ms() && !busy.contains(&webhook.id);
            if is_free && (seen.insert(webhook.id.clone()) || webhook.due <= now_ms()) && webhook.cursor < newest {
                busy.insert(webhook.id.clone());
                under_way.push(async move { (advance(records, &webhook).await, webhook.id) });
            }
        }
        if let Ok((result, id)) = tokio::time::timeout(POLL, next(&mut under_way)).await {
            busy.remove(&id);
            if let Err(error) = result {
                tracing::warn!("a webhook's delivery was not recorded: {error}");
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }
}

async fn next<F: Future>(futures: &mut FuturesUnordered<F>) -> F::Output {
    match futures.next().await {
        Some(output) => output,
        None => std::future::pending().await,
    }
}

/// Changes a webhook, unless it was deleted or `change` gives `false`. Gives whether it did.
async fn update(records: &Records, id: &str, change: impl Fn(&mut Webhook) -> bool) -> Result<bool, StoreError> {
    loop {
        let mut transaction = records.begin().await?;
        let Some(webhook) = transaction.get(id).await?.and_then(|mut webhook| change(&mut webhook).then_some(webhook))
        else {
            return Ok(false);
        };
        transaction.put(id, &webhook)?;
        if transaction.commit().await? {
            return Ok(true);
        }
    }
}

/// Sends the next event that the webhook wants, or moves it past some that it does not.
async fn advance(records: &Records, webhook: &Webhook) -> Result<(), StoreError> {
    let events = records.after::<Event>(webhook.cursor, 100).await?;
    let Some((number, event)) = events.iter().find(|(_, event)| webhook.wants(event)).or(events.last()) else {
        return Ok(());
    };
    let claim = |stored: &mut Webhook| {
        let is_unchanged = (stored.cursor, stored.failures, stored.claimed_until)
            == (webhook.cursor, webhook.failures, webhook.claimed_until);
        stored.claimed_until = now_ms() + CLAIM_MS;
        is_unchanged
    };
    if !update(records, &webhook.id, claim).await? {
        return Ok(());
    }
    let outcome = if webhook.wants(event) {
        fetch::within(TIMEOUT, send(webhook, *number, event)).await
    } else {
        Ok(Outcome::Done)
    };
    let outcome = outcome.unwrap_or_else(|error| Outcome::Failed { reason: error.to_string(), retry_after_s: 0 });
    let record = |stored: &mut Webhook| {
        stored.claimed_until = 0;
        match &outcome {
            Outcome::Done => {
                (stored.cursor, stored.failures, stored.due, stored.last_error) =
                    (stored.cursor.max(*number), 0, 0, None)
            }
            Outcome::Gone => (stored.is_disabled, stored.last_error) = (true, Some("it answered 410 Gone".into())),
            Outcome::Failed { reason, retry_after_s } => {
                let pause_ms = PAUSES_S.get(stored.failures).map(|pause| pause.max(retry_after_s).min(&86_400) * 1000);
                // Up to a tenth more, so that retries spread out.
                stored.due = pause_ms.map_or(0, |pause| now_ms() + pause + pause / 1000 * (now_ms() % 100));
                (stored.failures, stored.is_disabled, stored.last_error) =
                    (stored.failures + 1, pause_ms.is_none(), Some(reason.clone()));
            }
        }
        true
    };
    update(records, &webhook.id, record).await.map(drop)
}

async fn send(webhook: &Webhook, number: u64, event: &Event) -> Result<Outcome, PipelineError> {
    let url = urls::web_url(&webhook.subscription.webhook_url)
        .ok_or_else(|| PipelineError::Failed("its URL is not valid".into()))?;
    let (id, timestamp, body) = (format!("evt_{}_{number}", webhook.id), now_ms() / 1000, json!(event).to_string());
    let request = fetch::client(&url, AddressPolicy::Private)?.post(url).header("content-type", "application/json");
    let request = request
        .header("webhook-signature", webhook.signature(&id, timestamp, &body))
        .header("webhook-id", id)
        .header("webhook-timestamp", timestamp);
    let response = fetch::send(request.body(body)).await?;
    let retry_after_s =
        response.headers().get("retry-after").and_then(|header| header.to_str().ok()?.trim().parse().ok()).unwrap_or(0);
    Ok(match response.status() {
        status if status.is_success() => Outcome::Done,
        reqwest::StatusCode::GONE => Outcome::Gone,
        status => Outcome::Failed { reason: format!("it answered with the HTTP status {status}"), retry_after_s },
    })
}
