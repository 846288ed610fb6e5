//! Runs the tests in a panel's file.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures_util::future::BoxFuture;
use nexus_reactor::view::ViewState;
use nexus_reactor::{CallError, Caller, LogLine, Panel, Program, TestHost, Value, run_test};
use nexus_store::MemoryStore;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::route::{Request, Response, Route};
use crate::tool_names::Naming;
use crate::{Host, text_view};

impl Host {
    /// Runs one test, on fresh state in memory. It reaches no extension. Gives what it logged.
    pub async fn run_test(&self, program: &Arc<Program>, test: usize) -> Result<Vec<LogLine>, CallError> {
        let store = Arc::new(MemoryStore::new(self.limits()));
        run_test(self.0.runtime.clone(), program.clone(), test, store, self).await
    }
}

impl TestHost for Host {
    fn view_text<'a>(&'a self, panel: &'a Panel, view_state: &'a ViewState) -> BoxFuture<'a, Result<Value, CallError>> {
        Box::pin(async move { Ok(text_view::read(panel, view_state, Naming::Own).await?.1) })
    }

    fn answer_route<'a>(
        &'a self,
        panel: &'a Panel,
        target: &'a str,
        sent: &'a Json,
        caller: Caller,
    ) -> BoxFuture<'a, Json> {
        let request = Request {
            method: sent["method"].as_str().unwrap_or_default(),
            target,
            headers: Deserialize::deserialize(&sent["headers"]).unwrap_or_default(),
            body: BASE64_STANDARD.decode(sent["base64"].as_str().unwrap_or_default()).unwrap_or_default(),
        };
        Box::pin(async move {
            let Response { status, headers, body, events } = match Route::find(&panel.program(), request.method, target)
            {
                Ok(route) => {
                    // Each request is a delivery of its own, unless the test names it.
                    let id =
                        || request.header("webhook-id").map(String::from).or(nexus_net::secrets::random_token().ok());
                    let delivery = route.signer.and_then(|_| id());
                    route.answer(panel, request, delivery, &caller).await
                }
                Err(refusal) => refusal,
            };
            json!({ "status": status, "headers": headers, "base64": BASE64_STANDARD.encode(body), "events": events })
        })
    }
}
