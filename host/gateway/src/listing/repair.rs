//! One bad tool can cost a client its whole list, so each is checked, and mended where that keeps its meaning.

use std::collections::{BTreeMap, HashSet};

use nexus_nxml::{client_safe_name, distinct_safe_name};
use serde_json::{Map, Value as Json, json};

const COMBINERS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
const HINTS: [&str; 4] = ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"];
const MAX_BYTES: usize = 256 << 10;
/// Parsers stop at 128 levels, and the messages and records around a definition add some.
pub const MAX_TOOL_DEPTH: usize = 100;

/// Mends a tool's definition. Gives the arguments that it renamed, by their new names, or why it cannot be listed.
pub fn tool(definition: &mut Map<String, Json>) -> Result<BTreeMap<String, String>, &'static str> {
    if json!(definition).to_string().len() > MAX_BYTES {
        return Err("its definition is over 256 KiB");
    }
    if definition.values().any(|member| nexus_reactor::nests_deeper(member, MAX_TOOL_DEPTH)) {
        return Err("its definition nests over 100 deep");
    }
    definition.retain(|key, value| match key.as_str() {
        "title" | "description" => value.is_string(),
        "annotations" | "_meta" => value.is_object(),
        "icons" => value.as_array().is_some_and(|icons| icons.iter().all(|icon| icon["src"].is_string())),
        "outputSchema" => value["type"] == "object",
        // Tasks are not relayed.
        "execution" => false,
        _ => true,
    });
    if let Some(Json::Object(annotations)) = definition.get_mut("annotations") {
        annotations.retain(|key, value| {
            if HINTS.contains(&key.as_str()) { value.is_boolean() } else { key != "title" || value.is_string() }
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
    root(input);
    input.entry("properties").or_insert_with(|| json!({}));
    flatten(input);
    input
        .get_mut("properties")
        .and_then(Json::as_object_mut)
        .into_iter()
        .flat_map(Map::values_mut)
        .for_each(give_items);
    check_headers(input)?;
    Ok(rename_arguments(input))
}

/// MCP has a client leave out a tool whose arguments cannot be mirrored into headers as it asks.
fn check_headers(schema: &Map<String, Json>) -> Result<(), &'static str> {
    let mut seen = HashSet::new();
    let is_token = |name: &str| {
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte))
    };
    let mut is_valid = |property: &Json, header: &Json| {
        matches!(property["type"].as_str(), Some("string" | "integer" | "boolean"))
            && header.as_str().is_some_and(|name| is_token(name) && seen.insert(name.to_ascii_lowercase()))
    };
    let mut properties = schema.get("properties").and_then(Json::as_object).into_iter().flat_map(Map::values);
    let are_valid =
        properties.all(|property| property.get("x-mcp-header").is_none_or(|header| is_valid(property, header)));
    are_valid.then_some(()).ok_or("an x-mcp-header is not a unique header name on a string, an integer or a boolean")
}

fn root(schema: &mut Map<String, Json>) {
    schema.retain(|key, value| match key.as_str() {
        "properties" => value.is_object(),
        "required" => value.as_array().is_some_and(|names| names.iter().all(Json::is_string)),
        _ => true,
    });
    if let Some(Json::Object(properties)) = schema.get_mut("properties") {
        properties.retain(|_, property| *property != false);
        properties.values_mut().filter(|property| !property.is_object()).for_each(|property| *property = json!({}));
    }
}

/// Models refuse alternatives at the root. Their properties are all offered, and the server still checks the choice.
fn flatten(schema: &mut Map<String, Json>) {
    if !COMBINERS.iter().any(|combiner| schema.contains_key(*combiner)) {
        return;
    }
    let (whole, mut seen) = (Json::Object(schema.clone()), HashSet::new());
    let mut required = Vec::from_iter(names(&whole["required"]));
    for combiner in COMBINERS {
        schema.shift_remove(combiner);
        for branch in whole[combiner].as_array().into_iter().flatten() {
            let branch = match branch["$ref"].as_str().and_then(|path| path.strip_prefix('#')) {
                Some(path) if !seen.insert(path) => continue,
                path => path.and_then(|path| whole.pointer(path)).unwrap_or(branch),
            };
            let properties = branch["properties"].as_object().into_iter().flatten();
            for (name, property) in properties.filter(|(_, property)| property.is_object()) {
                schema["properties"].as_object_mut().map(|all| all.entry(name).or_insert_with(|| property.clone()));
            }
            required.extend(names(&branch["required"]).filter(|_| combiner == "allOf"));
        }
    }
    let mut seen = HashSet::new();
    required.retain(|name| seen.insert(*name));
    schema.extend((!required.is_empty()).then(|| ("required".into(), required.into())));
}

fn names(list: &Json) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Json::as_str)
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

fn rename_arguments(schema: &mut Map<String, Json>) -> BTreeMap<String, String> {
    let Some(Json::Object(properties)) = schema.get_mut("properties") else { return BTreeMap::new() };
    let (originals, mut renamed) = (std::mem::take(properties), BTreeMap::new());
    for (name, property) in &originals {
        let listed = match client_safe_name(name) {
            safe if safe == *name && !safe.is_empty() => safe,
            safe if safe.is_empty() || originals.contains_key(&safe) || renamed.contains_key(&safe) => {
                distinct_safe_name(name)
            }
            safe => safe,
        };
        renamed.extend((listed != *name).then(|| (listed.clone(), name.clone())));
        properties.insert(listed, property.clone());
    }
    let listed: BTreeMap<&str, &str> =
        renamed.iter().map(|(listed, original)| (original.as_str(), listed.as_str())).collect();
    for name in schema.get_mut("required").and_then(Json::as_array_mut).into_iter().flatten() {
        if let Some(listed) = name.as_str().and_then(|original| listed.get(original)) {
            *name = (*listed).into();
        }
    }
    renamed
}
