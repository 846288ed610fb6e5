//! Gets a result through rmcp unchanged.
//!
//! rmcp takes results only as its own types, which drop the members that they do not know and round numbers. So it is
//! given an empty result that carries the real one as text, and that is put in its place on the way out.

use nexus_net::exact_numbers;
use rmcp::ErrorData;
use rmcp::model::GetTaskResult;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value as Json, json};

use crate::results;

const KEY: &str = "io.nexus/verbatim";

/// `field` is the list that a result of this type must have.
pub fn carry<T: DeserializeOwned>(field: &str, result: &impl Serialize) -> Result<T, ErrorData> {
    carry_in(json!({ field: if field == "completion" { json!({ "values": [] }) } else { json!([]) } }), result)
}

/// The same for a task.
pub fn carry_task(result: &impl Serialize) -> Result<GetTaskResult, ErrorData> {
    carry_in(json!({ "taskId": "", "status": "working", "createdAt": "", "lastUpdatedAt": "" }), result)
}

fn carry_in<T: DeserializeOwned>(mut empty: Json, result: &impl Serialize) -> Result<T, ErrorData> {
    empty["_meta"][KEY] = results::to_text(result).into();
    results::typed(empty).map_err(|error| results::error(error, None))
}

/// A message that rmcp wrote, as it is to be sent.
pub fn unpack(message: String) -> String {
    #[derive(Deserialize)]
    struct Response<'a> {
        #[serde(borrow)]
        id: &'a RawValue,
        result: Carrier,
    }
    #[derive(Deserialize)]
    struct Carrier {
        #[serde(rename = "_meta")]
        meta: Carried,
    }
    #[derive(Deserialize)]
    struct Carried {
        #[serde(rename = "io.nexus/verbatim")]
        text: String,
    }
    match message.contains(KEY).then(|| serde_json::from_str(&message).ok()).flatten() {
        Some(Response { id, result }) => format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{}}}"#, result.meta.text),
        None => exact_numbers::restore(message),
    }
}
