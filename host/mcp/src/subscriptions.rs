//! Change notices, in both eras. Each waits until the one before it is sent, so a slow client gets fewer of them and
//! the server holds no backlog.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use futures_util::future::join_all;
use nexus_catalog::{Catalog, Updates};
use nexus_core::{CallError, Caller};
use parking_lot::Mutex;
use rmcp::model::ResourceUpdatedNotificationParam;
use rmcp::service::SubscriptionContext;
use rmcp::{ErrorData, Peer, RoleServer};
use tokio::task::JoinHandle;

use crate::connection::Session;
use crate::{Endpoint, notifications, results};

/// A template has as many URIs as a client cares to name.
const MAX_SUBSCRIPTIONS: usize = 5000;
/// A subscription outlasts its request, so the limit on a request does not bound what they hold together.
const MAX_URI_BYTES: usize = 8 << 10;

/// A legacy client's subscriptions. They end with its connection.
#[derive(Default)]
pub struct Subscriptions {
    resources: Mutex<HashMap<String, Task>>,
    lists: OnceLock<Task>,
    logs: OnceLock<Task>,
}

struct Task(JoinHandle<()>);

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Subscriptions {
    pub fn add(
        &self,
        catalog: &Catalog,
        uri: String,
        caller: &Caller,
        peer: Peer<RoleServer>,
    ) -> Result<(), ErrorData> {
        let mut resources = self.resources.lock();
        let count = resources.len() + usize::from(!resources.contains_key(&uri));
        let mut updates = follow(catalog, &uri, caller, count).map_err(|error| results::error(error, Some(&uri)))?;
        resources.entry(uri.clone()).or_insert_with(|| {
            Task(tokio::spawn(async move {
                updates.next().await;
                while peer.notify_resource_updated(ResourceUpdatedNotificationParam::new(&uri)).await.is_ok() {
                    updates.next().await;
                }
            }))
        });
        Ok(())
    }

    pub fn remove(&self, uri: &str) {
        self.resources.lock().remove(uri);
    }

    /// Passes on what other servers log outside any request.
    pub fn follow_logs(&self, catalog: Catalog, session: Arc<Mutex<Session>>, peer: Peer<RoleServer>) {
        let Some(mut notices) = catalog.follow_notices() else { return };
        let forward = async move {
            while let Some(notice) = notifications::next(&mut notices).await {
                let level = session.lock().log_level.filter(|_| catalog.may_hear_log(&notice));
                if let Some(line) = level.and_then(|level| notifications::wanted(notice, None, Some(level)))
                    && peer.send_notification(line).await.is_err()
                {
                    return;
                }
            }
        };
        self.logs.get_or_init(|| Task(tokio::spawn(forward)));
    }

    pub fn follow_lists(&self, catalog: &Catalog, peer: Peer<RoleServer>) {
        let mut lists = catalog.follow_lists();
        self.lists.get_or_init(|| {
            Task(tokio::spawn(async move {
                while lists.changed().await.is_ok()
                    && peer.notify_tool_list_changed().await.is_ok()
                    && peer.notify_resource_list_changed().await.is_ok()
                    && peer.notify_prompt_list_changed().await.is_ok()
                {}
            }))
        });
    }
}

/// Follows a resource, as one of `count` subscriptions.
fn follow(catalog: &Catalog, uri: &str, caller: &Caller, count: usize) -> Result<Updates, CallError> {
    let message = if uri.len() > MAX_URI_BYTES {
        format!("a URI of over {MAX_URI_BYTES} bytes cannot be subscribed to; use a shorter one")
    } else if count > MAX_SUBSCRIPTIONS {
        format!("a client may hold {MAX_SUBSCRIPTIONS} subscriptions; follow fewer resources")
    } else {
        return catalog.follow(uri, caller);
    };
    Err(CallError::ResourceLimit(message.into()))
}

/// Serves a modern client's `subscriptions/listen` until it is cancelled or the endpoint closes.
pub async fn listen(endpoint: &Endpoint, context: &SubscriptionContext) -> Result<(), ErrorData> {
    let (catalog, wanted, sink) =
        (&endpoint.catalog_for(context.request_context().extensions.get()), context.accepted(), context.sink());
    let caller = endpoint.caller_of(context.request_context());
    let uris: BTreeSet<&String> = wanted.resource_subscriptions.iter().flatten().collect();
    let mut followed = Vec::new();
    for &uri in &uris {
        match follow(catalog, uri, &caller, uris.len()) {
            Ok(updates) => followed.push((uri, updates)),
            Err(error @ CallError::ResourceLimit(_)) => return Err(results::error(error, None)),
            // A resource that is missing is no reason to deny the others.
            Err(_) => {}
        }
    }
    let resources = followed.into_iter().map(|(uri, mut updates)| async move {
        updates.next().await;
        while sink.notify_resource_updated(uri).await.is_ok() {
            updates.next().await;
        }
    });
    let mut changes = catalog.follow_lists();
    let lists = async {
        while changes.changed().await.is_ok()
            && (wanted.tools_list_changed != Some(true) || sink.notify_tool_list_changed().await.is_ok())
            && (wanted.resources_list_changed != Some(true) || sink.notify_resource_list_changed().await.is_ok())
            && (wanted.prompts_list_changed != Some(true) || sink.notify_prompt_list_changed().await.is_ok())
        {}
    };
    tokio::select! {
        _ = async { tokio::join!(join_all(resources), lists) } => {}
        () = context.cancelled() => {}
        () = endpoint.closing.cancelled() => {}
    }
    Ok(())
}
