//! JSON Schemas from panels. They run on the host, outside the sandbox's limits, so their cost is bounded here.

mod instance;
mod rule;
mod step_limit;

use std::time::Instant;

use jsonschema::{Keyword, PatternOptions, ValidationError, Validator};
use serde_json::{Value as Json, json};

use crate::{Value, shorten};
use instance::Metered;

/// References can make validation take exponential time without looking at the value, so each has this keyword.
const STEP_KEYWORD: &str = "x-nexus-step";
/// Explaining a failure keeps an error for each branch that it tried. It may take this many steps, and some for each
/// byte of the value.
const STEPS_TO_EXPLAIN: usize = 4 << 20;

/// A compiled JSON Schema.
pub struct Schema {
    validator: Validator<Metered>,
    /// An error may hold a copy of any part of it.
    bytes: usize,
}

/// Why a schema is not valid, in the words of the validator.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SchemaError(String);

/// Why a value does not meet a schema. It never quotes the value, which may be private or huge.
pub struct Violation {
    /// Where in the value.
    pub pointer: String,
    /// In the words of JSON Schema, for an author or an agent.
    pub reason: String,
    /// As a sentence for a person at a form.
    pub rule: String,
}

impl Violation {
    pub(crate) fn of_whole(reason: &str, rule: &str) -> Self {
        Self { pointer: String::new(), reason: reason.into(), rule: rule.into() }
    }
}

impl Schema {
    /// Compiles one. Nothing is fetched for a reference.
    pub fn new(schema: &Json) -> Result<Self, SchemaError> {
        let mut schema = schema.clone();
        charge_for_references(&mut schema);
        let options = jsonschema::options_for::<Metered>()
            .offline()
            .with_pattern_options(PatternOptions::fancy_regex().backtrack_limit(100_000))
            .with_keyword(STEP_KEYWORD, |_, _, _| Ok(Box::new(StepCounter)));
        let validator = options.build(&schema).map_err(|error| SchemaError(shorten(&error.to_string(), 300)))?;
        Ok(Self { validator, bytes: schema.to_string().len() })
    }

    /// A check that is not over by the deadline fails.
    pub fn check(&self, value: &Value, deadline: Instant) -> Result<(), Violation> {
        match step_limit::within(deadline, usize::MAX, 0, || self.validator.is_valid(value)) {
            Some(true) => Ok(()),
            Some(false) => Err(self.explain(value, deadline)),
            None => Err(Violation::of_whole("its schema takes too long to check", "This takes too long to check.")),
        }
    }

    fn explain(&self, value: &Value, deadline: Instant) -> Violation {
        let (steps, steps_per_error) = (STEPS_TO_EXPLAIN + 8 * value.size(), 500 + 4 * self.bytes);
        match step_limit::within(deadline, steps + steps_per_error, steps_per_error, || self.validator.validate(value))
        {
            Some(Err(error)) => Violation {
                pointer: shorten(error.instance_path().as_str(), 200),
                reason: shorten(&error.masked_with("it").to_string(), 500),
                rule: shorten(&rule::in_words(error.kind()), 500),
            },
            _ => Violation::of_whole("it fits the schema in none of many ways that were tried", rule::GENERAL),
        }
    }
}

/// Puts each reference behind a keyword that counts it.
fn charge_for_references(schema: &mut Json) {
    let Json::Object(members) = schema else { return };
    // Older drafts lack `if`, so every schema is read as the current draft.
    members.shift_remove("$schema");
    for (keyword, value) in members.iter_mut() {
        match (keyword.as_str(), value) {
            // These hold data, in which `$ref` is only a name.
            ("const" | "enum" | "default" | "examples" | "dependentRequired", _) => {}
            (
                "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions",
                Json::Object(named),
            ) => {
                named.values_mut().for_each(charge_for_references);
            }
            (_, Json::Array(schemas)) => schemas.iter_mut().for_each(charge_for_references),
            (_, schema) => charge_for_references(schema),
        }
    }
    for keyword in ["$ref", "$dynamicRef", "$recursiveRef"] {
        if members.get(keyword).is_some_and(Json::is_string)
            && let Some(target) = members.shift_remove(keyword)
            && let Json::Array(all) = members.entry("allOf").or_insert(json!([]))
        {
            all.push(json!({ "if": { STEP_KEYWORD: true }, "then": { keyword: target }, "else": false }));
        }
    }
}

struct StepCounter;

impl<'i> Keyword<'i, Metered> for StepCounter {
    fn validate(&self, instance: &'i Value) -> Result<(), ValidationError<'i>> {
        self.is_valid(instance).then_some(()).ok_or_else(|| ValidationError::custom("the check was cut short"))
    }

    fn is_valid(&self, _: &'i Value) -> bool {
        step_limit::spend(64)
    }
}
