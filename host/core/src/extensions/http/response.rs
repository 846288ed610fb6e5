//! A response as the handler gets it.

use nexus_net::http;
use nexus_reactor::ExtensionError;
use reqwest::Response;
use serde_json::{Map, Value as Json, json};

use super::request::Request;
use crate::extensions::{MAX_BODY_BYTES, failed};

/// JSON takes far more memory parsed than written, so a body with more parts than this stays text.
const MAX_JSON_PARTS: usize = 1_000_000;

pub async fn read(response: Response, request: &Request) -> Result<Json, ExtensionError> {
    let (status, content_type) = (response.status(), http::content_type(&response));
    let joined = |name| {
        Vec::from_iter(response.headers().get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes())))
            .join(", ")
    };
    let headers: Map<String, Json> =
        response.headers().keys().map(|name| (name.to_string(), joined(name).into())).collect();
    let body = http::body(response, MAX_BODY_BYTES).await.map_err(|error| match error.kind() {
        std::io::ErrorKind::FileTooLarge => {
            failed(format!("the response from {} is over 16 MiB; ask for less", request.site()))
        }
        _ => request.failure(error),
    })?;
    let text = http::text(&body, content_type.as_ref());
    let is_json = content_type.is_some_and(|declared| declared.suffix().unwrap_or(declared.subtype()) == "json")
        && text.bytes().filter(|byte| b",[{".contains(byte)).count() <= MAX_JSON_PARTS;

    let mut result = json!({ "status": status.as_u16(), "statusText": status.canonical_reason().unwrap_or_default(), "ok": status.is_success() });
    result["headers"] = headers.into();
    match is_json.then(|| serde_json::from_str::<Json>(&nexus_nxml::integers::quoted(&text, |_| true)).ok()).flatten() {
        Some(parsed) => (result["data"], result["json"]) = (parsed.clone(), parsed),
        None => result["data"] = text.into(),
    }
    Ok(result)
}
