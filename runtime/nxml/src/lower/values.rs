//! The text of an attribute as a value of some type.

use serde_json::{Value as Json, json};

use crate::Type;
use crate::js::literal;
use crate::markup::Attribute;

pub fn comma_list(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty())
}

/// What a word such as `true` or `off` stands for.
pub fn boolean_word(text: &str) -> Option<bool> {
    match text.trim().to_ascii_lowercase().as_str() {
        "true" | "yes" | "1" | "on" => Some(true),
        "false" | "no" | "0" | "off" => Some(false),
        _ => None,
    }
}

/// A finite number, spelt as JavaScript's `Number` accepts it.
pub fn number(text: &str) -> Option<f64> {
    let text = text.trim();
    text.parse().ok().or_else(|| literal::read(text)?.as_f64()).filter(|number: &f64| number.is_finite())
}

/// For an attribute that must hold an object: `name={a: 1}` and `name={{a: 1}}` both do.
pub fn with_braces(attribute: &Attribute) -> String {
    let text = attribute.value.text().trim();
    if attribute.braced && !text.starts_with('{') && text != "null" { format!("{{{text}}}") } else { text.into() }
}

pub fn empty(r#type: Type) -> Json {
    match r#type {
        Type::String => json!(""),
        Type::Number | Type::Integer => json!(0),
        Type::Boolean => json!(false),
        Type::List => json!([]),
        Type::Object => json!({}),
        Type::Any => Json::Null,
    }
}

/// The error describes what was expected.
pub fn read(raw: &str, r#type: Type) -> Result<Json, &'static str> {
    let text = raw.trim();
    let as_number = || number(text).and_then(literal::number);
    match r#type {
        Type::String => Ok(raw.into()),
        _ if text.is_empty() => Ok(empty(r#type)),
        _ if text == "null" => Ok(Json::Null),
        Type::Number => as_number().ok_or("a number"),
        Type::Integer => as_number().filter(Json::is_i64).ok_or("a whole number"),
        // Any other word counts as true, but `"{false}"` must not.
        Type::Boolean if text.starts_with('{') => Err("true or false, without braces"),
        Type::Boolean => Ok(boolean_word(text).unwrap_or(true).into()),
        Type::List => match literal::read(text) {
            Some(list @ Json::Array(_)) => Ok(list),
            Some(item) => Ok(json!([item])),
            None if text.contains(',') && !text.starts_with(['[', '{']) => Ok(comma_list(text).collect()),
            None => Err("a list of literals, such as [\"a\", \"b\"]"),
        },
        Type::Object => literal::read(text).filter(Json::is_object).ok_or("an object of literals, such as {\"a\": 1}"),
        Type::Any => {
            let looks_typed = text.starts_with(['[', '{']) || text == "true" || text == "false";
            Ok(if looks_typed { literal::read(text) } else { as_number() }.unwrap_or_else(|| raw.into()))
        }
    }
}
