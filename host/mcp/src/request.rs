//! One request under way: who made it, what they may use, and what they are told before the answer.

use axum::http::request::Parts;
use nexus_core::Caller;
use nexus_core::catalog::{Catalog, Client, Permit};
use nexus_core::relay::Notice;
use rmcp::model::{Extensions, Implementation, MetaObject, ProtocolVersion};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde_json::{Value as Json, json};
use tokio::sync::mpsc;

use crate::Endpoint;
use crate::http::Only;

pub type Context = RequestContext<RoleServer>;

const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
/// A client that falls further behind misses some progress.
const NOTICE_BACKLOG: usize = 256;

pub fn server() -> Implementation {
    Implementation::new("nexus", env!("CARGO_PKG_VERSION"))
}

impl Endpoint {
    /// Whoever can start the process can use all of it. Over HTTP, a layer says what a request may use.
    pub(crate) fn catalog_for(&self, extensions: &Extensions) -> Catalog {
        let permit = |request: &Parts| request.extensions.get::<Permit>().cloned().unwrap_or_default();
        let request = extensions.get::<Parts>();
        let catalog = self.catalog.within(request.map_or(Permit::Everything, permit));
        match request.and_then(|request| request.extensions.get()) {
            Some(Only(id)) => catalog.only(id),
            None => catalog,
        }
    }

    fn caller_of(&self, context: &Context) -> Caller {
        let request = context.extensions.get::<Parts>();
        let by_own_name = || Caller::new(context.client_info().as_ref().map_or("mcp", |client| &client.name));
        let caller = (self.identify)(request).unwrap_or_else(by_own_name);
        if request.is_some() { caller.unordered() } else { caller }
    }

    /// Does the work of a request, and passes on its notices. A cancellation drops the work, which rolls a call back.
    pub(crate) async fn attend<T>(
        &self,
        context: &Context,
        work: impl AsyncFnOnce(Catalog, Client) -> T,
    ) -> Result<T, ErrorData> {
        let token = context.meta.get_progress_token();
        let (notices, mut heard) = token.as_ref().map(|_| mpsc::channel(NOTICE_BACKLOG)).unzip();
        let is_own = |key: &str| key == "progressToken" || key.starts_with("io.modelcontextprotocol/");
        let meta = context.meta.iter().filter(|(key, _)| !is_own(key)).map(|(key, value)| (key.clone(), value.clone()));
        let client = Client { caller: self.caller_of(context), notices, meta: meta.collect() };
        let work = work(self.catalog_for(&context.extensions), client);
        // This ends after the work, which holds the other end, so every notice goes out before the answer.
        let forward = async {
            while let Some(heard) = &mut heard
                && let Some(Notice { mut params, .. }) = heard.recv().await
            {
                params["progressToken"] = json!(token);
                if let Ok(progress) = serde_json::from_value(params) {
                    drop(context.peer.notify_progress(progress).await);
                }
            }
        };
        let both = context.ct.run_until_cancelled(async { tokio::join!(biased; work, forward).0 });
        both.await.ok_or_else(|| ErrorData::internal_error("the request was cancelled", None))
    }
}

/// A modern request stands alone, so each result says which server gave it.
pub fn sign(meta: &mut Option<MetaObject>, context: &Context) {
    let is_modern = context
        .meta
        .protocol_version()
        .is_some_and(|version| version.as_str() >= ProtocolVersion::V_2026_07_28.as_str());
    if is_modern {
        meta.get_or_insert_default().0.insert(SERVER_INFO.into(), json!(server()));
    } else {
        meta.iter_mut().for_each(|meta| drop::<Option<Json>>(meta.0.shift_remove(SERVER_INFO)));
        meta.take_if(|meta| meta.0.is_empty());
    }
}
