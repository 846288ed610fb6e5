//! JSON Schemas from panels. They run on the host, so their cost is bounded here.

use std::cell::Cell;

use jsonschema::{Keyword, PatternOptions, ValidationError, Validator};
use serde_json::{Value as Json, json};

/// References can make validation take exponential time. One validation may follow this many.
const MAX_REFERENCES: usize = 1_000_000;
/// Explaining a failure keeps an error for each branch that it tried.
const MAX_REFERENCES_TO_EXPLAIN: usize = 20_000;
const TOLL: &str = "x-nexus-toll";

thread_local!(static REFERENCES_LEFT: Cell<usize> = const { Cell::new(0) });

pub struct Schema(Validator);

/// Why a value does not meet a schema. It never quotes the value, which may be private or huge.
pub struct Violation {
    pub pointer: String,
    pub reason: String,
}

impl Schema {
    pub fn new(schema: &Json) -> Result<Self, String> {
        let mut schema = schema.clone();
        charge_for_references(&mut schema);
        let options = jsonschema::options()
            .offline()
            .with_pattern_options(PatternOptions::fancy_regex().backtrack_limit(100_000))
            .with_keyword(TOLL, |_, _, _| Ok(Box::new(Toll)));
        options.build(&schema).map(Self).map_err(|error| crate::shorten(&error.to_string(), 300))
    }

    pub fn check(&self, value: &Json) -> Result<(), Violation> {
        REFERENCES_LEFT.set(MAX_REFERENCES);
        if self.0.is_valid(value) && REFERENCES_LEFT.get() > 0 {
            return Ok(());
        }
        let too_costly = || Violation {
            pointer: String::new(),
            reason: "the schema takes too long to check; simplify its `$ref`s".into(),
        };
        if REFERENCES_LEFT.replace(MAX_REFERENCES_TO_EXPLAIN) == 0 {
            return Err(too_costly());
        }
        Err(self.0.validate(value).err().map_or_else(too_costly, |error| Violation {
            pointer: crate::shorten(error.instance_path().as_str(), 200),
            reason: crate::shorten(&error.masked_with("it").to_string(), 500),
        }))
    }
}

/// Puts each reference behind a keyword that counts it.
fn charge_for_references(schema: &mut Json) {
    match schema {
        Json::Array(items) => items.iter_mut().for_each(charge_for_references),
        Json::Object(members) => {
            // Older drafts lack `if`, so every schema is read as the current draft.
            if members.get("$schema").is_some_and(Json::is_string) {
                members.shift_remove("$schema");
            }
            members.values_mut().for_each(charge_for_references);
            for keyword in ["$ref", "$dynamicRef", "$recursiveRef"] {
                if members.get(keyword).is_some_and(Json::is_string)
                    && let Some(target) = members.shift_remove(keyword)
                    && let Json::Array(all) = members.entry("allOf").or_insert(json!([]))
                {
                    all.push(json!({ "if": { TOLL: true }, "then": { keyword: target }, "else": false }));
                }
            }
        }
        _ => {}
    }
}

struct Toll;

impl<'i> Keyword<'i> for Toll {
    fn validate(&self, instance: &'i Json) -> Result<(), ValidationError<'i>> {
        if self.is_valid(instance) {
            Ok(())
        } else {
            Err(ValidationError::custom("the schema takes too long to check"))
        }
    }

    fn is_valid(&self, _: &'i Json) -> bool {
        REFERENCES_LEFT.replace(REFERENCES_LEFT.get().saturating_sub(1)) > 0
    }
}
