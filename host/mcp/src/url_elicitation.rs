//! Other servers' requests that a person visit a page, which the two eras put differently.
//!
//! In the legacy era each has an id, may come as an error instead of a question, and may be followed by a notice that it is done.

use std::time::Duration;

use nexus_catalog::{Catalog, Client};
use nexus_core::upstream::{Notice, Round};
use rmcp::model::{CustomNotification, ServerNotification};
use serde_json::{Map, Value as Json, json};

use crate::notifications;
use crate::questions::LegacyPeer;

const REQUIRED: i64 = -32042;
const ID: &str = "elicitationId";
const PATIENCE: Duration = Duration::from_secs(3600);

/// The parameters of those that an error asks for.
pub fn in_error(error: &Json) -> &[Json] {
    error["data"]["elicitations"].as_array().filter(|_| error["code"] == REQUIRED).map_or(&[], Vec::as_slice)
}

/// Such an error as questions for a modern client, unless it cannot take them or has just turned them down.
pub fn as_round(error: &Json, client: &Client) -> Option<Round> {
    let question = |(at, params)| (format!("page-{at}"), json!({ "method": "elicitation/create", "params": params }));
    let requests = Map::from_iter(in_error(error).iter().enumerate().map(question));
    let is_willing = client.missing_capabilities(&requests).is_empty()
        && client.answers.values().all(|answer| answer["action"] == "accept");
    (is_willing && !requests.is_empty()).then_some(Round::new(requests, json!({})))
}

/// Gives an id to each of a modern server's.
pub fn add_ids(requests: &mut Map<String, Json>) {
    let all =
        requests.values_mut().filter_map(|request| request.get_mut("params")).filter(|params| params["mode"] == "url");
    for params in all.filter(|params| params.get(ID).is_none()) {
        params[ID] = nexus_net::secrets::random_token().unwrap_or_default().into();
    }
}

impl LegacyPeer {
    /// From now on, tells the client when a server says that one of these is done.
    pub fn report_completions<'a>(&self, catalog: &Catalog, asked: impl IntoIterator<Item = &'a Json>) {
        let ids = asked.into_iter().filter_map(|params| params[ID].as_str().filter(|id| id.len() <= 1024));
        let mut ids = Vec::from_iter(ids.take(16).map(String::from));
        let Some(mut notices) = catalog.follow_notices().filter(|_| !ids.is_empty()) else { return };
        let (Ok(permit), peer) = (self.open_pages.clone().try_acquire_owned(), self.peer.clone()) else { return };
        tokio::spawn(tokio::time::timeout(PATIENCE, async move {
            let _permit = permit;
            while !ids.is_empty()
                && let Some(Notice { method, params }) = notifications::next(&mut notices).await
            {
                if method == Notice::ELICITED && ids.extract_if(.., |id| params[ID] == *id).count() > 0 {
                    let notice = ServerNotification::CustomNotification(CustomNotification::new(method, Some(params)));
                    drop(peer.send_notification(notice).await);
                }
            }
        }));
    }
}
