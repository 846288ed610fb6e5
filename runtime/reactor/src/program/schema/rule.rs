//! The rule that a value broke, in words for a person who has never seen a schema.

use jsonschema::JsonType;
use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use serde_json::Value as Json;

pub const GENERAL: &str = "This is not one of the values that are allowed here.";

pub fn in_words(kind: &Kind) -> String {
    let count = |count: &u64, noun: &str| format!("{count} {noun}{}", if *count == 1 { "" } else { "s" });
    match kind {
        Kind::Minimum { limit } => format!("Enter at least {limit}."),
        Kind::Maximum { limit } => format!("Enter at most {limit}."),
        Kind::ExclusiveMinimum { limit } => format!("Enter more than {limit}."),
        Kind::ExclusiveMaximum { limit } => format!("Enter less than {limit}."),
        Kind::MultipleOf { multiple_of } => format!("Enter a multiple of {multiple_of}."),
        Kind::MinLength { limit: 1 } => "This cannot be empty.".into(),
        Kind::MinLength { limit } => format!("Enter at least {}.", count(limit, "character")),
        Kind::MaxLength { limit } => format!("Enter at most {}.", count(limit, "character")),
        Kind::MinItems { limit } | Kind::MinProperties { limit } => format!("Give at least {}.", count(limit, "item")),
        Kind::MaxItems { limit } | Kind::MaxProperties { limit } => format!("Give at most {}.", count(limit, "item")),
        Kind::UniqueItems => "Give each item only once.".into(),
        Kind::Pattern { pattern } => format!("Enter a text of the form {pattern}"),
        Kind::Format { format } => format!("Enter a valid {format}."),
        Kind::Constant { expected_value } => format!("Enter {}.", plain(expected_value)),
        Kind::Enum { options } => {
            format!("Enter one of: {}.", Vec::from_iter(options.as_array().into_iter().flatten().map(plain)).join(", "))
        }
        Kind::Required { property } => format!("Give {property} as well."),
        Kind::AdditionalProperties { .. } => "Leave out the names that are not asked for.".into(),
        Kind::Type { kind: TypeKind::Single(wanted) } => match wanted {
            JsonType::Integer => "Enter a whole number.",
            JsonType::Number => "Enter a number.",
            JsonType::String => "Enter a text.",
            JsonType::Boolean => "Choose yes or no.",
            JsonType::Array => "Enter a list.",
            JsonType::Object => "Enter names with their values.",
            JsonType::Null => "Leave this empty.",
        }
        .into(),
        _ => GENERAL.into(),
    }
}

fn plain(value: &Json) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}
