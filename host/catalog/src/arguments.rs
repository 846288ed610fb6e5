//! The arguments of the `nexus_` tools. One type gives both a tool's listed schema and its parsed arguments.

use nexus_reactor::{CallError, Signature, Value};
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;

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

/// Parses arguments that the signature has bound.
pub fn parse<A: DeserializeOwned>(bound: &Value) -> Result<A, CallError> {
    serde_json::from_value(bound.to_json()).map_err(|error| CallError::InvalidArgument(error.to_string().into()))
}
