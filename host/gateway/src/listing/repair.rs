//! Checks a tool's definition, and mends its outline. The catalog sees to the dialect of its schemas when it lists them.
//!
//! The pins of approvals are hashes of what this gives, so a change here holds back tools that people have approved.

use std::collections::BTreeMap;

use nexus_catalog::schema;
use nexus_net::exact_numbers::is_text;
use serde_json::{Map, Value as Json, json};

const HINTS: [&str; 4] = ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"];
/// A tool with a larger definition is left out.
const MAX_BYTES: usize = 256 << 10;
/// Parsers stop at 128 levels, and the messages and records around a definition add some.
pub const MAX_TOOL_DEPTH: usize = 100;

/// Mends a tool's definition. Gives the arguments that it renamed, by their new names, or why it cannot be listed.
pub fn tool(
    definition: &mut Map<String, Json>,
    mirrors_arguments: bool,
) -> Result<BTreeMap<String, String>, &'static str> {
    if json!(definition).to_string().len() > MAX_BYTES {
        return Err("its definition is over 256 KiB");
    }
    if definition.values().any(|member| nexus_reactor::nests_deeper(member, MAX_TOOL_DEPTH)) {
        return Err("its definition nests over 100 deep");
    }
    if definition.get("execution").is_some_and(|execution| execution["taskSupport"] == "required") {
        return Err("it runs only as a task, which the gateway cannot pass on");
    }
    definition.retain(|key, value| match key.as_str() {
        "title" | "description" => is_text(value),
        "annotations" | "_meta" => value.is_object(),
        "icons" => value.as_array().is_some_and(|icons| icons.iter().all(|icon| is_text(&icon["src"]))),
        "outputSchema" => value["type"] == "object",
        // Tasks are not relayed.
        "execution" => false,
        _ => true,
    });
    if let Some(Json::Object(annotations)) = definition.get_mut("annotations") {
        annotations.retain(|key, value| {
            if HINTS.contains(&key.as_str()) { value.is_boolean() } else { key != "title" || is_text(value) }
        });
    }
    if let Some(Json::Object(output)) = definition.get_mut("outputSchema") {
        root(output);
    }
    let input = definition.entry("inputSchema").or_insert(Json::Null);
    if matches!(input, Json::Null | Json::Bool(true)) {
        *input = json!({});
    }
    let Json::Object(input) = input else { return Err("its inputSchema is not an object") };
    let r#type = input.entry("type").or_insert_with(|| "object".into());
    if *r#type != "object" && !r#type.as_array().is_some_and(|types| types.contains(&"object".into())) {
        return Err("its arguments are not an object");
    }
    *r#type = "object".into();
    if mirrors_arguments && schema::mirrored_headers(input).is_none() {
        return Err("an x-mcp-header is not a unique header name on a string, an integer or a boolean");
    }
    root(input);
    input.entry("properties").or_insert_with(|| json!({}));
    let renamed = |input: &Map<String, Json>| {
        nexus_nxml::renamed_arguments(input["properties"].as_object().into_iter().flat_map(Map::keys))
    };
    // Arguments can be renamed only once they are all in one place, and no reference leads to them.
    if (schema::has_alternatives(input) || !renamed(input).is_empty())
        && let Json::Object(flat) = schema::for_input(&json!(input))
    {
        *input = flat;
    }
    input["properties"].as_object_mut().into_iter().flat_map(Map::values_mut).for_each(give_items);
    let renamed = renamed(input);
    schema::rename_arguments(input, &renamed);
    Ok(renamed)
}

fn root(schema: &mut Map<String, Json>) {
    schema.retain(|key, value| match key.as_str() {
        "properties" => value.is_object(),
        "required" => value.as_array().is_some_and(|names| names.iter().all(is_text)),
        _ => true,
    });
    if let Some(Json::Object(properties)) = schema.get_mut("properties") {
        properties.retain(|_, property| *property != false);
        properties.values_mut().filter(|property| !property.is_object()).for_each(|property| *property = json!({}));
    }
}

fn give_items(schema: &mut Json) {
    let Json::Object(schema) = schema else { return };
    if schema.get("type").is_some_and(|r#type| r#type == "array") && !schema.contains_key("prefixItems") {
        schema.entry("items").or_insert_with(|| json!({}));
    }
    for (keyword, inner) in schema {
        match (keyword.as_str(), inner) {
            ("items", inner) => give_items(inner),
            ("properties", Json::Object(properties)) => properties.values_mut().for_each(give_items),
            ("anyOf" | "oneOf" | "allOf", Json::Array(branches)) => branches.iter_mut().for_each(give_items),
            _ => {}
        }
    }
}
