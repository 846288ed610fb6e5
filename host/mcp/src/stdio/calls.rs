//! Answers `tools/call` straight from the line that was read.
//!
//! rmcp would parse it several times over and pass it between three tasks, which costs more than the call. It still
//! gets each call that is malformed or has a question.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::marker::PhantomData;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Waker};

use nexus_core::catalog::{Answer, Catalog, Client, Permit};
use nexus_core::relay::{Dialogue, Refusal};
use nexus_reactor::Reservation;
use parking_lot::Mutex;
use rmcp::model::{
    ClientJsonRpcMessage, GetExtensions, ProgressToken, ProtocolVersion, RequestId, ServerJsonRpcMessage, ServerResult,
};
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value as Json, json};
use tokio::sync::mpsc;
use tokio::task::AbortHandle;
use tokio::task::coop::unconstrained;

use super::arrival::{Arrival, Arrivals};
use super::output::Output;
use crate::apps::shows_apps;
use crate::connection::{Connection, Session};
use crate::dialogue::Wanted;
use crate::notices::Notices;
use crate::request::{SERVER_INFO, is_protocol_key, name_server_if, question_kinds, server};
use crate::{Endpoint, results};

pub struct Calls {
    endpoint: Arc<Endpoint>,
    catalog: Catalog,
    session: Arc<Mutex<Session>>,
    output: Output,
    arrivals: Arc<Arrivals>,
    to_rmcp: mpsc::WeakUnboundedSender<ClientJsonRpcMessage>,
    waiting: Mutex<HashMap<RequestId, AbortHandle>>,
    /// What a result has only in the modern era.
    modern_members: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Request<'a> {
    jsonrpc: &'a str,
    id: RequestId,
    method: &'a str,
    params: Object<Params>,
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
#[serde(deny_unknown_fields)]
struct Params {
    name: String,
    arguments: Option<Map<String, Json>>,
    #[serde(default, rename = "_meta")]
    meta: Map<String, Json>,
}

struct Call {
    id: RequestId,
    tool: String,
    arguments: Json,
    client: Client,
    notices: Notices,
    is_modern: bool,
}

impl Calls {
    pub fn new(
        connection: &Connection,
        output: Output,
        arrivals: Arc<Arrivals>,
        to_rmcp: &mpsc::UnboundedSender<ClientJsonRpcMessage>,
    ) -> Arc<Self> {
        Arc::new(Self {
            endpoint: connection.endpoint.clone(),
            catalog: connection.endpoint.catalog.within(Permit::Everything),
            session: connection.session.clone(),
            output,
            arrivals,
            to_rmcp: to_rmcp.downgrade(),
            waiting: Mutex::default(),
            modern_members: format!(r#","resultType":"complete","_meta":{}"#, json!({ SERVER_INFO: server() })),
        })
    }

    /// Gives the line back if it is for rmcp.
    pub fn take(self: &Arc<Self>, line: Vec<u8>, reservation: &Reservation) -> Option<Vec<u8>> {
        // A call that rmcp has must not be overtaken.
        let Some(call) = (!self.arrivals.has_waiting_call()).then(|| self.read(&line)).flatten() else {
            return Some(line);
        };
        let (id, arrival) = (call.id.clone(), self.arrivals.admit(reservation.clone(), false));
        let mut answering = Box::pin(self.clone().answer(call, line, arrival));
        // At its first poll a call takes its place in its panel's line, and most are done by the end of it.
        if pin!(unconstrained(&mut answering)).poll(&mut Context::from_waker(Waker::noop())).is_pending() {
            let (calls, own, mut waiting) = (self.clone(), id.clone(), self.waiting.lock());
            let task = tokio::spawn(async move {
                answering.await;
                // A client may have used the id again.
                if let Entry::Occupied(entry) = calls.waiting.lock().entry(own)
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
        let Ok(Object(Request { jsonrpc: "2.0", id, method: "tools/call", params: Object(params) })) =
            serde_json::from_slice(line)
        else {
            return None;
        };
        let Params { name: tool, arguments, mut meta } = params;
        let (mut version, mut capabilities, mut name, mut level, mut token) = (None, None, None, None, None);
        for (key, value) in &meta {
            match key.strip_prefix("io.modelcontextprotocol/").unwrap_or_default() {
                "protocolVersion" => version = Some(value),
                "clientCapabilities" => capabilities = value.is_object().then_some(value),
                "clientInfo" => name = Some(value["name"].as_str().filter(|_| value["version"].is_string())?),
                "logLevel" => level = Some(Deserialize::deserialize(value).ok()?),
                _ if key == "progressToken" => token = Some(ProgressToken::deserialize(value).ok()?),
                _ => {}
            }
        }
        let session = self.session.lock();
        let (name, capabilities, level) = match version {
            Some(version) if version == ProtocolVersion::V_2026_07_28.as_str() => (name, capabilities?, level),
            Some(_) => return None,
            None => session
                .client
                .as_ref()
                .map(|(name, capabilities)| (Some(name.as_str()), capabilities, session.log_level))?,
        };
        let (kinds, shows_apps) = (question_kinds(capabilities), shows_apps(capabilities));
        let (caller, is_modern) = (self.endpoint.caller_named(None, name), version.is_some());
        meta.retain(|key, _| !is_protocol_key(key));
        let mut client = Client { meta, dialogue: Some(Dialogue { kinds, memo: None }), shows_apps, ..caller.into() };
        let notices = Notices::for_client(&mut client, token, level);
        Some(Call { id, tool, arguments: arguments.map_or(Json::Null, Json::Object), client, notices, is_modern })
    }

    async fn answer(self: Arc<Self>, call: Call, line: Vec<u8>, arrival: Arc<Arrival>) {
        let Call { id, tool, arguments, client, mut notices, is_modern } = call;
        let notify = |notification| {
            self.output.push(&ServerJsonRpcMessage::notification(notification));
            self.output.room()
        };
        let wanted = Wanted::Call(&tool, &arguments);
        match notices.during(notify, pin!(wanted.get(&self.endpoint, &self.catalog, &client))).await {
            Ok(answer) => self.respond(id, answer, is_modern),
            Err(Refusal::Questions(round)) => {
                let (Ok(ClientJsonRpcMessage::Request(mut request)), Some(rmcp)) =
                    (serde_json::from_slice(&line), self.to_rmcp.upgrade())
                else {
                    return self
                        .output
                        .push(&ServerJsonRpcMessage::error(results::error(Refusal::Questions(round), None), Some(id)));
                };
                request.request.extensions_mut().insert(*round);
                request.request.extensions_mut().insert(arrival);
                drop(rmcp.send(ClientJsonRpcMessage::Request(request)));
            }
            Err(refusal) => self.output.push(&ServerJsonRpcMessage::error(results::error(refusal, None), Some(id))),
        }
    }

    /// The result object stands in the answer twice, and is serialised once.
    fn write_plain(
        &self,
        line: &mut Vec<u8>,
        id: &RequestId,
        answer: &Answer,
        is_modern: bool,
    ) -> serde_json::Result<()> {
        let text = serde_json::to_string(&answer.json)?;
        line.extend(br#"{"jsonrpc":"2.0","id":"#);
        serde_json::to_writer(&mut *line, id)?;
        line.extend(br#","result":{"content":[{"type":"text","text":"#);
        serde_json::to_writer(&mut *line, &text)?;
        let (is_error, era) =
            (if answer.success { "false" } else { "true" }, if is_modern { &self.modern_members } else { "" });
        for part in [r#"}],"structuredContent":"#, &text, r#","isError":"#, is_error, era, "}}"] {
            line.extend(part.as_bytes());
        }
        Ok(())
    }

    fn respond(&self, id: RequestId, answer: Answer, is_modern: bool) {
        if !answer.is_relayed && answer.json.get("content").is_none() {
            return self.output.push_with(|line| self.write_plain(line, &id, &answer, is_modern));
        }
        let mut result = results::of_call(answer);
        name_server_if(is_modern, &mut result.meta);
        let mut result = ServerResult::CallToolResult(result);
        if is_modern {
            result.fill_missing_result_type();
        } else {
            result.strip_result_type_for_legacy_peer();
            result.strip_non_object_output_for_legacy_peer();
        }
        self.output.push(&ServerJsonRpcMessage::response(result, id));
    }
}
