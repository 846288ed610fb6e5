//! The arguments of the `nexus_` tools. One type gives both a tool's listed schema and its parsed arguments.

use nexus_reactor::{CallError, Signature, Value, not_found};
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Json};

/// It checks arguments as a panel's tool does, with the same coercions and messages.
pub fn signature<A: JsonSchema>() -> Signature {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    let generator = settings.with_transform(RecursiveTransform(simplify)).into_generator();
    Signature::of_schema(generator.into_root_schema_for::<A>().as_value())
}

/// Some clients refuse a list of types or an unknown format. An optional argument is left out, and not null.
fn simplify(schema: &mut Schema) {
    if let Some(first) = schema.get("type").and_then(|types| types.get(0)).cloned() {
        schema.insert("type".into(), first);
    }
    schema.remove("format");
    schema.remove("additionalProperties");
}

/// Dropping an argument such as `dryRun`, which is misspelt or which the tool lacks, would make a trial real.
pub fn refuse_unknown(schema: &Map<String, Json>, arguments: &Json) -> Result<(), CallError> {
    let known = Vec::from_iter(schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str()));
    match arguments.as_object().into_iter().flatten().find(|(name, _)| !known.contains(&name.as_str())) {
        Some((name, _)) => Err(CallError::InvalidArgument(not_found("argument", name, known).to_string().into())),
        None => Ok(()),
    }
}

/// Parses arguments that the signature has bound.
pub fn parse<A: DeserializeOwned>(bound: &Value) -> Result<A, CallError> {
    serde_json::from_value(bound.to_json()).map_err(|error| CallError::InvalidArgument(error.to_string().into()))
}
