//! Answers `tools/call` straight from the line that was read.
//!
//! rmcp would lose the order of calls. It would also parse each several times over and pass it between three tasks, which
//! costs more than the call. It gets only those that break the protocol, in order to refuse them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::marker::PhantomData;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Waker};

use nexus_catalog::{Catalog, Client};
use nexus_reactor::Reservation;
use parking_lot::Mutex;
use rmcp::model::{InputResponses, ProgressToken, ProtocolVersion, RequestId, ServerJsonRpcMessage};
use serde::de::value::MapAccessDeserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value as Json};
use tokio::task::AbortHandle;
use tokio::task::coop::unconstrained;

use crate::backpressure::open_request::{OpenRequest, OpenRequests};
use crate::backpressure::output::Output;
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

#[derive(Deserialize)]
struct Request<'a> {
    #[serde(borrow)]
    jsonrpc: Cow<'a, str>,
    id: RequestId,
    #[serde(borrow)]
    method: Cow<'a, str>,
    params: Object<Params>,
    /// With either of these, the message is no request.
    result: Option<IgnoredAny>,
    error: Option<IgnoredAny>,
}

/// serde would also read a struct from a list.
struct Object<T>(T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Object<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Members<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Members<T> {
            type Value = T;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<T, A::Error> {
                T::deserialize(MapAccessDeserializer::new(members))
            }
        }
        deserializer.deserialize_map(Members(PhantomData)).map(Self)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Params {
    name: String,
    arguments: Option<Map<String, Json>>,
    #[serde(rename = "_meta")]
    meta: Option<Map<String, Json>>,
    input_responses: Option<InputResponses>,
    request_state: Option<String>,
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
            catalog: connection.endpoint.catalog_for(&Default::default()),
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
        let Object(Request { jsonrpc, id, method, params: Object(params), result, error }) =
            serde_json::from_slice(line).ok()?;
        if jsonrpc != "2.0" || method != "tools/call" || result.or(error).is_some() {
            return None;
        }
        let Params { name: tool, arguments, meta, input_responses: answers, request_state } = params;
        let mut meta = meta.unwrap_or_default();
        let given = ProtocolMeta::take_from(&mut meta);
        let session = self.session.lock();
        let (name, capabilities, level, era) = match given.version() {
            Some(version) if version == ProtocolVersion::V_2026_07_28.as_str() => {
                (given.client_name(), given.capabilities.as_ref()?, given.log_level, Era::Modern)
            }
            Some(version) if ProtocolVersion::KNOWN_VERSIONS.iter().all(|known| known.as_str() != version) => {
                return None;
            }
            Some(_) if session.client.is_none() => (given.client_name(), &Json::Null, None, Era::Legacy(None)),
            _ => {
                let LegacyClient { name, capabilities, peer } = session.client.as_ref()?;
                (Some(name.as_str()), capabilities, session.log_level, Era::Legacy(Some(peer.clone())))
            }
        };
        let mut client =
            request::client(self.endpoint.caller_named(None, name), capabilities, meta, matches!(era, Era::Modern));
        let notices = Notices::for_client(&mut client, given.progress_token, level);
        let (arguments, given) = (arguments.map_or(Json::Null, Json::Object), Continuation { answers, request_state });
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

/// What the protocol itself says in a request's `_meta`.
#[derive(Default)]
#[expect(deprecated, reason = "logging is deprecated in the modern era, and clients of both still ask for it")]
struct ProtocolMeta {
    version: Option<Json>,
    capabilities: Option<Json>,
    client_info: Json,
    log_level: Option<rmcp::model::LoggingLevel>,
    progress_token: Option<ProgressToken>,
}

impl ProtocolMeta {
    /// Leaves `null` in place of each.
    fn take_from(meta: &mut Map<String, Json>) -> Self {
        let mut found = Self::default();
        for (key, value) in meta {
            match key.strip_prefix("io.modelcontextprotocol/").unwrap_or_default() {
                "protocolVersion" => found.version = Some(value.take()),
                "clientCapabilities" => found.capabilities = Some(value.take()).filter(Json::is_object),
                "clientInfo" => found.client_info = value.take(),
                "logLevel" => found.log_level = Deserialize::deserialize(value.take()).ok(),
                _ if key == "progressToken" => found.progress_token = ProgressToken::deserialize(value.take()).ok(),
                _ => {}
            }
        }
        found
    }

    fn version(&self) -> Option<&str> {
        self.version.as_ref().map(|version| version.as_str().unwrap_or_default())
    }

    fn client_name(&self) -> Option<&str> {
        self.client_info["name"].as_str()
    }
}
