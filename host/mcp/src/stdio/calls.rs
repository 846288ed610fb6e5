//! Answers `tools/call` straight from the line that was read.
//!
//! rmcp would lose the order of calls. It would also parse each several times over and pass it between three tasks, which
//! costs more than the call. It gets only those that break the protocol, in order to refuse them.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Waker};

use nexus_catalog::{Catalog, Client};
use nexus_core::mcp::MODERN;
use nexus_reactor::Reservation;
use parking_lot::Mutex;
use rmcp::model::{ProtocolVersion, RequestId, ServerJsonRpcMessage};
use serde_json::Value as Json;
use tokio::task::AbortHandle;
use tokio::task::coop::unconstrained;

use crate::backpressure::open_request::{OpenRequest, OpenRequests};
use crate::backpressure::output::Output;
use crate::call_request::CallRequest;
use crate::connection::{Connection, LegacyClient, Session};
use crate::notifications::Notices;
use crate::questions::{Continuation, Era, Exchange, Operation};
use crate::{Endpoint, request, results};

pub struct Calls {
    endpoint: Arc<Endpoint>,
    catalog: Catalog,
    session: Arc<Mutex<Session>>,
    output: Output,
    open_requests: Arc<OpenRequests>,
    waiting: Mutex<HashMap<RequestId, AbortHandle>>,
}

struct Call {
    id: RequestId,
    tool: String,
    arguments: Json,
    client: Client,
    notices: Notices,
    era: Era,
    given: Continuation,
}

impl Calls {
    pub fn new(connection: &Connection, output: Output, open_requests: Arc<OpenRequests>) -> Arc<Self> {
        Arc::new(Self {
            endpoint: connection.endpoint.clone(),
            catalog: connection.endpoint.catalog_for(None),
            session: connection.session.clone(),
            output,
            open_requests,
            waiting: Mutex::default(),
        })
    }

    /// Gives the line back if it is for rmcp.
    pub fn take(self: &Arc<Self>, line: Vec<u8>, reservation: &Reservation) -> Option<Vec<u8>> {
        let Some(call) = self.read(&line) else { return Some(line) };
        let (id, open_request) = (call.id.clone(), self.open_requests.admit(reservation.clone()));
        let mut answering = Box::pin(self.clone().answer(call, open_request));
        // At its first poll a call takes its place in its panel's queue, and most are done by the end of it.
        if pin!(unconstrained(&mut answering)).poll(&mut Context::from_waker(Waker::noop())).is_pending() {
            let (calls, task_key, mut waiting) = (self.clone(), id.clone(), self.waiting.lock());
            let task = tokio::spawn(async move {
                answering.await;
                // A client may have used the id again.
                if let Entry::Occupied(entry) = calls.waiting.lock().entry(task_key)
                    && entry.get().id() == tokio::task::id()
                {
                    entry.remove();
                }
            });
            waiting.insert(id, task.abort_handle());
        }
        None
    }

    /// Only such a client is ever sent a request.
    pub fn has_legacy_client(&self) -> bool {
        self.session.lock().client.is_some()
    }

    /// The call rolls back, and gets no answer.
    pub fn cancel(&self, id: &RequestId) {
        self.waiting.lock().remove(id).inspect(AbortHandle::abort);
    }

    fn read(&self, line: &[u8]) -> Option<Call> {
        let (request, session) = (CallRequest::parse(line)?, self.session.lock());
        let given = &request.protocol;
        let (name, capabilities, level, era) = match given.version() {
            Some(MODERN) => (given.client_name(), given.capabilities.as_ref()?, given.log_level, Era::Modern),
            Some(version) if ProtocolVersion::KNOWN_VERSIONS.iter().all(|known| known.as_str() != version) => {
                return None;
            }
            Some(_) if session.client.is_none() => (given.client_name(), &Json::Null, None, Era::Legacy(None)),
            _ => {
                let LegacyClient { name, capabilities, peer } = session.client.as_ref()?;
                (Some(name.as_str()), capabilities, session.log_level, Era::Legacy(Some(peer.clone())))
            }
        };
        let caller = self.endpoint.caller_named(None, name);
        let mut client = request::client(caller, capabilities, request.meta, matches!(era, Era::Modern));
        let notices = Notices::for_client(&mut client, request.protocol.progress_token, level);
        let CallRequest { id, tool, arguments, given, .. } = request;
        Some(Call { id, tool, arguments, client, notices, era, given })
    }

    async fn answer(self: Arc<Self>, call: Call, _open_request: Arc<OpenRequest>) {
        let Call { id, tool, arguments, client, notices, era, given } = call;
        let notify = |notification| {
            self.output.push(&results::to_text(&ServerJsonRpcMessage::notification(notification)));
            self.output.room()
        };
        let (endpoint, catalog, is_modern) = (&*self.endpoint, &self.catalog, matches!(era, Era::Modern));
        let wanted = Operation::Call(&tool, &arguments);
        let exchange = Exchange { endpoint, catalog, wanted, client, notices, era, read_turn: None };
        self.output.push(&results::response(id, exchange.run(given, notify).await, is_modern));
    }
}
