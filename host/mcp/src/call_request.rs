//! Reads a `tools/call` in one pass, for the transports to answer without rmcp.

use std::borrow::Cow;
use std::marker::PhantomData;

use rmcp::model::{InputResponses, ProgressToken, RequestId};
use serde::de::value::MapAccessDeserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value as Json};

use crate::questions::Continuation;

pub const METHOD: &str = "tools/call";

pub struct CallRequest {
    pub id: RequestId,
    pub tool: String,
    pub arguments: Json,
    pub meta: Map<String, Json>,
    pub protocol: ProtocolMeta,
    pub given: Continuation,
}

impl CallRequest {
    /// `None` for any other message, and for a call that breaks the protocol.
    pub fn parse(message: &[u8]) -> Option<Self> {
        let Object(Request { jsonrpc, id, method, params: Object(params), result, error }) =
            serde_json::from_slice(message).ok()?;
        if jsonrpc != "2.0" || method != METHOD || result.or(error).is_some() {
            return None;
        }
        let Params { name: tool, arguments, meta, input_responses: answers, request_state } = params;
        let (mut meta, arguments) = (meta.unwrap_or_default(), arguments.map_or(Json::Null, Json::Object));
        let protocol = ProtocolMeta::take_from(&mut meta);
        Some(Self { id, tool, arguments, meta, protocol, given: Continuation { answers, request_state } })
    }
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

/// What the protocol itself says in a request's `_meta`.
#[derive(Default)]
#[expect(deprecated, reason = "logging is deprecated in the modern era, and clients of both still ask for it")]
pub struct ProtocolMeta {
    version: Option<Json>,
    pub capabilities: Option<Json>,
    client_info: Json,
    pub log_level: Option<rmcp::model::LoggingLevel>,
    pub progress_token: Option<ProgressToken>,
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

    pub fn version(&self) -> Option<&str> {
        self.version.as_ref().map(|version| version.as_str().unwrap_or_default())
    }

    pub fn client_name(&self) -> Option<&str> {
        self.client_info["name"].as_str()
    }
}
