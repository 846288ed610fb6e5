//! The kinds of question that a client can answer, and the capabilities by which it says so.

use serde_json::{Map, Value as Json, json};

use super::QUESTION_KINDS;

/// An elicitation that sends a person to a page. Only other servers ask those.
const URL: &str = "elicit-url";
/// Every kind that a client can declare.
pub const ALL_KINDS: [&str; 4] = ["elicit", URL, "sample", "roots"];

/// The kinds that a client with these capabilities can answer. But for elicitation by URL, they have their names in tokens.
pub fn kinds_of(capabilities: &Json) -> Vec<&'static str> {
    let has_only_urls = |capability: &Json| capability.get("url").is_some() && capability.get("form").is_none();
    let declared = QUESTION_KINDS
        .into_iter()
        .filter(|(.., name)| capabilities[name].is_object() && !has_only_urls(&capabilities[name]));
    declared.map(|(kind, ..)| kind).chain(capabilities["elicitation"]["url"].is_object().then_some(URL)).collect()
}

/// The kind of a `{method, params}`.
pub fn kind_of(question: &Json) -> Option<&'static str> {
    let (kind, ..) = QUESTION_KINDS.into_iter().find(|(_, method, _)| question["method"] == *method)?;
    Some(if kind == "elicit" && question["params"]["mode"] == "url" { URL } else { kind })
}

/// The capabilities that declare these kinds.
pub fn capabilities_for(kinds: &[&str]) -> Map<String, Json> {
    let declared = QUESTION_KINDS.into_iter().filter(|(kind, ..)| kinds.contains(kind));
    let mut capabilities = Map::from_iter(declared.map(|(.., capability)| (capability.into(), json!({}))));
    if kinds.contains(&URL) {
        let modes = if kinds.contains(&"elicit") { json!({ "form": {}, "url": {} }) } else { json!({ "url": {} }) };
        capabilities.insert("elicitation".into(), modes);
    }
    capabilities
}
