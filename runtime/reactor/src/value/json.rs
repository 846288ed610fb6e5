//! Values to and from serde.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::ser::{Serialize, Serializer};
use serde_json::Value as Json;

use super::{ListBuilder, Object, Value};

/// Whole numbers print without a fraction, as they do in JavaScript.
pub fn as_integer(number: f64) -> Option<i64> {
    (number.fract() == 0.0 && number.abs() <= 2f64.powi(53)).then_some(number as i64)
}

/// Whether lists and objects nest more than `levels` deep. It recurses no further than that.
pub fn nests_deeper(value: &Json, levels: usize) -> bool {
    match value {
        Json::Array(items) => levels == 0 || items.iter().any(|item| nests_deeper(item, levels - 1)),
        Json::Object(members) => levels == 0 || members.values().any(|member| nests_deeper(member, levels - 1)),
        _ => false,
    }
}

/// Whether the structure alone of some JSON has a size over `most`. Parsed, each item takes some hundred bytes, so this
/// is asked first.
pub fn is_too_intricate(json: &[u8], most: usize) -> bool {
    let (mut size, mut is_in_word, mut bytes) = (0, false, json.iter());
    while let Some(byte) = bytes.next().filter(|_| json.len() > most && size <= most) {
        let is_word = byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
        if *byte == b'"' {
            while bytes.find(|byte| matches!(byte, b'"' | b'\\')) == Some(&b'\\') {
                bytes.next();
            }
            size += 2;
        } else if !(byte.is_ascii_whitespace() || (is_word && is_in_word)) {
            size += 1;
        }
        is_in_word = is_word;
    }
    size > most
}

impl Value {
    /// A copy as serde_json's type.
    pub fn to_json(&self) -> Json {
        match self {
            Self::Null => Json::Null,
            Self::Bool(boolean) => (*boolean).into(),
            Self::Number(number) => as_integer(*number).map_or_else(|| (*number).into(), Json::from),
            Self::Text(text) => (**text).into(),
            Self::List(list) => list.iter().map(Self::to_json).collect(),
            Self::Object(object) => object.iter().map(|(key, value)| (key, value.to_json())).collect(),
        }
    }
}

impl From<&Json> for Value {
    fn from(json: &Json) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::Bool(boolean) => Self::Bool(*boolean),
            Json::Number(number) => number.as_f64().map_or(Self::Null, Self::Number),
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => items.iter().map(Self::from).collect(),
            Json::Object(members) => members.iter().map(|(key, value)| (key, Self::from(value))).collect(),
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(boolean) => serializer.serialize_bool(*boolean),
            Self::Number(number) => match as_integer(*number) {
                Some(integer) => serializer.serialize_i64(integer),
                None => serializer.serialize_f64(*number),
            },
            Self::Text(text) => serializer.serialize_str(text),
            Self::List(list) => serializer.collect_seq(list.iter()),
            Self::Object(object) => serializer.collect_map(object.iter()),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue)
    }
}

struct AnyValue;

impl<'de> Visitor<'de> for AnyValue {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, boolean: bool) -> Result<Value, E> {
        Ok(Value::Bool(boolean))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(Value::Number(number as f64))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(Value::Number(number as f64))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(Value::Number(number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut list = ListBuilder::default();
        while let Some(item) = items.next_element()? {
            list.push(item);
        }
        Ok(Value::List(list.finish()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut members = Vec::new();
        while let Some((key, value)) = map.next_entry::<String, Value>()? {
            members.push((Object::key(&key), value));
        }
        Ok(Value::Object(Object::new(members)))
    }
}

/// Compact JSON.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

#[test]
fn only_structure_makes_json_intricate() {
    let json = br#"{ "a\"[,": [1.5e10, true, "\\"] }"#;
    assert!(is_too_intricate(json, 12) && !is_too_intricate(json, 13));
}
