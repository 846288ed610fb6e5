//! One bad tool can cost a client its whole list, so each is checked, and mended where that keeps its meaning.

use std::collections::BTreeMap;

use nexus_nxml::{client_safe_name, distinct_safe_name};
use serde_json::{Map, Value as Json, json};

const COMBINERS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
const HINTS: [&str; 4] = ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"];
const MAX_BYTES: usize = 256 << 10;

/// Mends a tool's definition. Gives the arguments that it renamed, by their new names, or why it cannot be listed.
pub fn tool(definition: &mut Map<String, Json>) -> Result<BTreeMap<String, String>, &'static str> {
    if json!(definition).to_string().len() > MAX_BYTES {
        return Err("its definition is over 256 KiB");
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
    Ok(rename_arguments(input))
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
    for (combiner, branches) in COMBINERS.map(|combiner| (combiner, schema.shift_remove(combiner))) {
        for branch in branches.iter().filter_map(Json::as_array).flatten() {
            let whole = Json::Object(schema.clone());
            let target = branch["$ref"].as_str().and_then(|path| whole.pointer(path.strip_prefix('#')?));
            let branch = target.unwrap_or(branch);
            for (name, property) in
                branch["properties"].as_object().into_iter().flatten().filter(|(_, property)| property.is_object())
            {
                schema["properties"].as_object_mut().map(|all| all.entry(name).or_insert_with(|| property.clone()));
            }
            for name in branch["required"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(|name| name.is_string() && combiner == "allOf")
            {
                let required = schema.entry("required").or_insert_with(|| json!([])).as_array_mut();
                required
                    .filter(|required| !required.contains(name))
                    .into_iter()
                    .for_each(|required| required.push(name.clone()));
            }
        }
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

fn rename_arguments(schema: &mut Map<String, Json>) -> BTreeMap<String, String> {
    let Some(Json::Object(properties)) = schema.get_mut("properties") else { return BTreeMap::new() };
    let (own, mut renamed) = (std::mem::take(properties), BTreeMap::new());
    for (name, property) in &own {
        let listed = match client_safe_name(name) {
            safe if safe == *name && !safe.is_empty() => safe,
            safe if safe.is_empty() || own.contains_key(&safe) || renamed.contains_key(&safe) => {
                distinct_safe_name(name)
            }
            safe => safe,
        };
        renamed.extend((listed != *name).then(|| (listed.clone(), name.clone())));
        properties.insert(listed, property.clone());
    }
    for name in schema.get_mut("required").and_then(Json::as_array_mut).into_iter().flatten() {
        renamed
            .iter()
            .find(|(_, own)| *name == **own)
            .into_iter()
            .for_each(|(listed, _)| *name = listed.as_str().into());
    }
    renamed
}
