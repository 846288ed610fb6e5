//! Values to and from serde.

use std::fmt;

use nexus_nxml::integers;
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::ser::{Serialize, Serializer};
use serde_json::Value as Json;

use super::{ListBuilder, Object, Value};
use crate::{pointer, shorten};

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

/// Where the first integer that JavaScript would round is, and why it is refused. It recurses as deep as the value is.
pub fn rounded_integer(value: &Json) -> Option<(String, String)> {
    let inside = |step: &str, (rest, reason): (String, String)| (pointer::join("", &shorten(step, 60)) + &rest, reason);
    match value {
        Json::Number(number) if number.as_i128()?.unsigned_abs() > integers::MAX_EXACT_INTEGER.into() => {
            let digits = number.to_string();
            integers::is_rounded(&digits).then(|| (String::new(), integers::too_many_digits(&digits)))
        }
        Json::Array(items) => items
            .iter()
            .enumerate()
            .find_map(|(at, item)| rounded_integer(item).map(|found| inside(&at.to_string(), found))),
        Json::Object(members) => members.iter().find_map(|(key, member)| Some(inside(key, rounded_integer(member)?))),
        _ => None,
    }
}

impl Value {
    /// What came from outside, where nobody can be asked to send it differently. An integer that is too large for
    /// JavaScript becomes the text of its digits.
    pub(crate) fn keeping_digits(json: &Json) -> Self {
        let is_large = |integer: i128| integer.unsigned_abs() > integers::MAX_EXACT_INTEGER.into();
        match json {
            Json::Number(number) if number.as_i128().is_some_and(is_large) => number.to_string().as_str().into(),
            Json::Array(items) => items.iter().map(Self::keeping_digits).collect(),
            Json::Object(members) => members.iter().map(|(key, value)| (key, Self::keeping_digits(value))).collect(),
            _ => json.into(),
        }
    }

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
