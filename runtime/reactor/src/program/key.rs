//! A declared state key, and whether a value fits it.

use std::sync::Arc;

use nexus_nxml::{self as nxml, Code, Type};
use parking_lot::Mutex;

use super::Report;
use super::schema::Schema;
use crate::{Limits, Snapshot, Value};

pub struct Key {
    pub name: Arc<str>,
    pub r#type: Type,
    pub default: Value,
    pub is_private: bool,
    schema: Option<Schema>,
    /// The last value that met the schema, so that an unchanged one is not checked again.
    known_to_fit: Mutex<Value>,
}

impl Key {
    pub fn new(state: &nxml::State, limits: &Limits, report: &mut Report<'_>) -> Self {
        let schema = state.schema.as_ref().and_then(|schema| {
            let invalid = |reason| {
                report(Code::InvalidType, schema.span, format!("invalid schema: {reason}"), "correct the JSON Schema")
            };
            Schema::new(&schema.value).map_err(invalid).ok()
        });
        let default = Value::from(&state.default.value);
        let (name, known_to_fit) = (state.name.as_str().into(), Mutex::default());
        let key = Self { name, r#type: state.r#type, default, is_private: state.private, schema, known_to_fit };
        if let Err(reason) = key.check(&key.default) {
            report(
                Code::InvalidDefault,
                state.default.span,
                format!("the default does not fit: {reason}"),
                "give a default that fits, or `null`",
            );
        } else if key.default.depth() > limits.value_depth {
            let message = format!("this default nests more than {} deep", limits.value_depth);
            report(
                Code::LimitExceeded,
                state.default.span,
                message,
                "flatten it, or raise `value_depth` under [limits]",
            );
        }
        key
    }

    pub fn value_in<'a>(&'a self, snapshot: &'a Snapshot) -> &'a Value {
        snapshot.values.get(&self.name).unwrap_or(&self.default)
    }

    /// Any key may hold `null`. The error names the key and never shows a value.
    pub fn check(&self, value: &Value) -> Result<(), String> {
        let has_type = match (self.r#type, value) {
            (_, Value::Null) => return Ok(()),
            (Type::Integer, Value::Number(number)) => number.fract() == 0.0,
            (Type::Any, _)
            | (Type::String, Value::Text(_))
            | (Type::Number, Value::Number(_))
            | (Type::Boolean, Value::Bool(_))
            | (Type::List, Value::List(_))
            | (Type::Object, Value::Object(_)) => true,
            _ => false,
        };
        if !has_type {
            return Err(format!(
                "`{}` has the type {}, and cannot hold {}",
                self.name,
                self.r#type.name(),
                if self.r#type == Type::Integer && matches!(value, Value::Number(_)) {
                    "a fraction"
                } else {
                    value.kind()
                }
            ));
        }
        let Some(schema) = self.schema.as_ref().filter(|_| *self.known_to_fit.lock() != *value) else { return Ok(()) };
        match schema.check(&value.to_json()) {
            Ok(()) => *self.known_to_fit.lock() = value.clone(),
            // The names of its members are part of a private value.
            Err(_) if self.is_private => return Err(format!("`{}` does not meet its schema", self.name)),
            Err(violation) => {
                return Err(format!(
                    "`{}{}` does not meet its schema: {}",
                    self.name, violation.pointer, violation.reason
                ));
            }
        }
        Ok(())
    }
}
