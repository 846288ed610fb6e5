//! A declared state key, and whether a value fits it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use nexus_nxml::{self as nxml, Code, Type};
use parking_lot::Mutex;

use super::Report;
use super::schema::{Schema, Violation};
use crate::{KeyVersion, Limits, Snapshot, Value};

pub struct Key {
    pub name: Arc<str>,
    pub r#type: Type,
    pub default: Value,
    pub is_private: bool,
    pub version: KeyVersion,
    /// How long a check may take that is part of no call.
    time_limit: Duration,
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
        let (version, time_limit) = (version(state.version, state.migrate.as_ref()), limits.running_time(Some(0)));
        let (r#type, is_private) = (state.r#type, state.private);
        let key = Self { name, r#type, default, is_private, version, time_limit, schema, known_to_fit };
        if let Err(Violation { reason, .. }) = key.check_by(&key.default, limits.deadline(None)) {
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
    pub fn check(&self, value: &Value) -> Result<(), Violation> {
        self.check_by(value, self.deadline())
    }

    pub fn deadline(&self) -> Instant {
        Instant::now() + self.time_limit
    }

    /// The same within a call's time.
    pub fn check_by(&self, value: &Value, deadline: Instant) -> Result<(), Violation> {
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
        let name = &self.name;
        if !has_type {
            let (kind, rule) = match (self.r#type, value) {
                (Type::Integer, Value::Number(_)) => ("a fraction", "Enter a whole number."),
                _ => (value.kind(), "This is not the kind of value that is wanted here."),
            };
            let reason = format!("`{name}` has the type {}, and cannot hold {kind}", self.r#type.name());
            return Err(Violation::of_whole(&reason, rule));
        }
        let Some(schema) = self.schema.as_ref().filter(|_| *self.known_to_fit.lock() != *value) else { return Ok(()) };
        schema.check(value, deadline).map_err(|violation| {
            let reason = match self.is_private {
                // The names of its members are part of a private value.
                true => format!("`{name}` does not meet its schema"),
                false => format!("`{name}{}` does not meet its schema: {}", violation.pointer, violation.reason),
            };
            Violation { reason, ..violation }
        })?;
        *self.known_to_fit.lock() = value.clone();
        Ok(())
    }
}

pub fn version(number: u32, migrate: Option<&nxml::Routine>) -> KeyVersion {
    let migrate = migrate.map(|routine| {
        let words = String::from_iter(routine.code.text().split_whitespace());
        crate::sha256([words.as_bytes()])[..16].into()
    });
    KeyVersion { number, migrate }
}
