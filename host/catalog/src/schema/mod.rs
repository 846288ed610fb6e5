//! Makes a schema of any dialect, from any source, into one that every client takes.
//!
//! Clients read schemas as draft 7 or as 2020-12, whatever they declare, and one that they cannot compile costs them the
//! whole list of tools. So what is listed is valid as both. What cannot be said in both is moved into a description: the
//! listed schema may take more values than its source, which still checks them, but never fewer.

mod arguments;
mod keywords;
mod mirrored_headers;
mod patterns;
mod references;
pub(crate) mod typescript;
mod walk;

use serde_json::{Map, Value as Json, json};

pub use arguments::{has_alternatives, rename_arguments};
pub use mirrored_headers::{MirroredHeader, mirrored_headers};
pub use walk::for_each_schema;

const CURRENT_DIALECT: &str = "https://json-schema.org/draft/2020-12/schema";

type Schema = Map<String, Json>;

/// Gives the schema, and whether it now takes values that it did not.
fn portable(source: &Json, is_input: bool) -> (Schema, bool) {
    let mut schema = references::gathered(source);
    let mut cleaner = keywords::Cleaner::new(is_input, schema.is_loosened);
    cleaner.clean(&mut schema.root);
    (schema.root, cleaner.is_loosened)
}

fn declares_current_dialect(schema: &Json) -> bool {
    schema["$schema"].as_str().is_some_and(|dialect| dialect.trim_end_matches('#') == CURRENT_DIALECT)
}

fn input(source: &Json, keeps_alternatives: bool) -> Schema {
    let (mut schema, is_loosened) = portable(source, true);
    if declares_current_dialect(source) {
        schema.shift_insert(0, "$schema".into(), CURRENT_DIALECT.into());
    }
    if mirrored_headers(&schema).is_none() {
        for_each_schema(&mut schema, &mut |inner| drop(inner.shift_remove(mirrored_headers::KEYWORD)));
    }
    if !keeps_alternatives {
        arguments::flatten(&mut schema);
    }
    if is_loosened {
        for_each_schema(&mut schema, &mut keywords::drop_negations);
    }
    schema.insert("type".into(), "object".into());
    schema.entry("properties").or_insert_with(|| json!({}));
    schema
}

/// The schema of a tool's arguments.
pub fn for_input(source: &Json) -> Json {
    input(source, false).into()
}

/// The same for a panel's tool. MCP has a server list what it declares as 2020-12 with its alternatives, and the checker
/// has warned the author of them.
pub(crate) fn for_own_input(source: Schema) -> Json {
    let names = source.get("properties").and_then(Json::as_object).into_iter().flat_map(Map::keys);
    let (renamed, source) = (nexus_nxml::renamed_arguments(names), Json::Object(source));
    let mut schema = input(&source, declares_current_dialect(&source));
    rename_arguments(&mut schema, &renamed);
    schema.into()
}

/// The schema of a tool's `structuredContent`.
pub fn for_output(source: &Json) -> Json {
    let (mut schema, is_loosened) = portable(source, false);
    if is_loosened {
        for_each_schema(&mut schema, &mut keywords::drop_negations);
    }
    schema.insert("type".into(), "object".into());
    schema.into()
}

/// The schema of the result object around a panel's value. A failure fits it too, since some clients check that as well.
pub(crate) fn for_result_object(source: &Json) -> Json {
    let (mut value, mut is_loosened) = portable(source, false);
    for_each_schema(&mut value, &mut |inner| {
        // Clients would refuse, after it has committed, a value that Nexus took: it checks no format, and their floats
        // have 0.07 as no multiple of 0.01.
        let is_fraction = inner.get("multipleOf").is_some_and(|step| !step.is_u64());
        for keyword in ["format"].into_iter().chain(is_fraction.then_some("multipleOf")) {
            is_loosened |= keywords::move_to_description(inner, keyword);
        }
        inner
            .get_mut("$ref")
            .filter(|target| *target == "#")
            .into_iter()
            .for_each(|target| *target = "#/properties/value".into());
    });
    if is_loosened {
        for_each_schema(&mut value, &mut keywords::drop_negations);
    }
    let mut schema =
        json!({ "type": "object", "properties": { "success": { "type": "boolean" } }, "required": ["success"] });
    for keyword in references::HOLDERS {
        value.shift_remove(keyword).into_iter().for_each(|definitions| schema[keyword] = definitions);
    }
    schema["properties"]["value"] = value.into();
    schema
}
