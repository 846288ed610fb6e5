//! The wait before a `nexus_read`, and the events that it adds to the result.

use std::future::pending;
use std::time::Duration;

use nexus_core::resource::Address;
use nexus_reactor::{CallError, Caller, Event, Waited};
use serde_json::{Value as Json, json};

use crate::Catalog;

/// Of the events, only the latest that fit are given.
const MAX_EVENT_BYTES: usize = 32 << 10;

impl Catalog {
    /// Waits until the panel behind a URI is past a version, or for so many milliseconds.
    pub(crate) async fn wait(
        &self,
        uri: &str,
        after: Option<u64>,
        most: u64,
        viewer: &Caller,
    ) -> Result<Waited, CallError> {
        let panel = match self.written(uri) {
            Some(written) => written.panel,
            None if self.route(uri).is_some() => {
                let message = "another server's resource has no version to wait for; leave out afterVersion and waitMs";
                return Err(CallError::InvalidArgument(message.into()));
            }
            None => self.whole_panel(&Address::parse(uri)?.panel)?,
        };
        let closed = async {
            match &self.closing {
                Some(closing) => closing.cancelled().await,
                None => pending().await,
            }
        };
        let end = async {
            drop(tokio::time::timeout(Duration::from_millis(most.min(self.host.limits().wait_ms)), closed).await)
        };
        panel.with_caller(viewer.clone()).reactor().wait(after, viewer, end).await
    }
}

pub fn add_events(answer: &mut Json, Waited { mut events, has_gap }: Waited) {
    let mut room = MAX_EVENT_BYTES;
    let fits = |event: &&Event| room.checked_sub(json!(event).to_string().len()).map(|left| room = left).is_some();
    let dropped = events.len() - events.iter().rev().take_while(fits).count();
    answer["events"] = json!(events.split_off(dropped));
    if has_gap || dropped > 0 {
        let warning = "these are only the latest events; read the state for what happened before them".into();
        answer["warnings"] = answer["warnings"].as_array().into_iter().flatten().cloned().chain([warning]).collect();
    }
}
