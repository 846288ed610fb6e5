//! A response as the handler gets it.

use nexus_reactor::ExtensionError;
use reqwest::Response;
use serde_json::{Map, Value as Json, json};

use super::request::Request;
use crate::extensions::{MAX_BODY_BYTES, failed};

/// JSON takes far more memory parsed than written, so a body with more parts than this stays text.
const MAX_JSON_PARTS: usize = 1_000_000;

pub async fn read(mut response: Response, request: &Request) -> Result<Json, ExtensionError> {
    let (status, mut bytes) = (response.status(), Vec::new());
    let joined = |name| {
        Vec::from_iter(response.headers().get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes())))
            .join(", ")
    };
    let headers: Map<String, Json> =
        response.headers().keys().map(|name| (name.to_string(), joined(name).into())).collect();
    while let Some(chunk) = response.chunk().await.map_err(|error| request.failure(error))? {
        if bytes.len() + chunk.len() > MAX_BODY_BYTES {
            return Err(failed(format!("the response from {} is over 16 MiB; ask for less", request.site())));
        }
        bytes.extend_from_slice(&chunk);
    }

    let content_type = headers.get("content-type").and_then(Json::as_str).unwrap_or_default().to_ascii_lowercase();
    let charset = content_type.split(';').find_map(|part| part.trim().strip_prefix("charset="));
    let encoding = charset.and_then(|label| encoding_rs::Encoding::for_label(label.trim_matches('"').as_bytes()));
    let text = encoding.unwrap_or(encoding_rs::UTF_8).decode(&bytes).0;
    let is_json = (content_type.contains("application/json") || content_type.contains("+json"))
        && text.bytes().filter(|byte| b",[{".contains(byte)).count() <= MAX_JSON_PARTS;

    let mut result = json!({ "status": status.as_u16(), "statusText": status.canonical_reason().unwrap_or_default(), "ok": status.is_success() });
    result["headers"] = headers.into();
    match is_json.then(|| serde_json::from_str::<Json>(&nexus_nxml::integers::quoted(&text, |_| true)).ok()).flatten() {
        Some(parsed) => (result["data"], result["json"]) = (parsed.clone(), parsed),
        None => result["data"] = text.into(),
    }
    Ok(result)
}
