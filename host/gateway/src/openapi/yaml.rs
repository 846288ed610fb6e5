//! A spec in YAML, as JSON.

use std::collections::{BTreeMap, HashSet};

use serde::de::{DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value as Json};

use super::SpecError;

/// serde_json's own value refuses an integer beyond 64 bits, and a key that is `null`.
struct Lenient(Json);

impl<'de> Deserialize<'de> for Lenient {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue).map(Self)
    }
}

struct AnyValue;

macro_rules! visit {
    ($($method:ident($type:ty) => $make:expr;)*) => {
        $(fn $method<E>(self, value: $type) -> Result<Json, E> { Ok($make(value)) })*
    };
}

impl<'de> Visitor<'de> for AnyValue {
    type Value = Json;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a value")
    }

    visit! {
        visit_bool(bool) => Json::from;
        visit_i64(i64) => Json::from;
        visit_u64(u64) => Json::from;
        visit_f64(f64) => Json::from;
        visit_str(&str) => Json::from;
        visit_i128(i128) => |integer| Json::from(integer as f64);
        visit_u128(u128) => |integer| Json::from(integer as f64);
    }

    fn visit_unit<E>(self) -> Result<Json, E> {
        Ok(Json::Null)
    }

    fn visit_none<E>(self) -> Result<Json, E> {
        Ok(Json::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Json, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).map(|item| item.map(|Lenient(item)| item)).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Json, A::Error> {
        let mut object = Map::new();
        while let Some((key, Lenient(member))) = members.next_entry::<Option<String>, _>()? {
            object.insert(key.unwrap_or_else(|| "null".into()), member);
        }
        Ok(object.into())
    }
}

/// The texts that people leave unquoted although they look like numbers. As a number, `1.10` would be `1.1`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Spellings {
    info: Info,
    servers: Vec<Server>,
}

#[derive(Default, Deserialize)]
struct Info {
    version: Option<String>,
}

#[derive(Deserialize)]
struct Server {
    #[serde(default)]
    variables: BTreeMap<String, Variable>,
}

#[derive(Deserialize)]
struct Variable {
    default: Option<String>,
}

/// The keywords of a schema that hold values of its type.
const VALUE_KEYWORDS: [&str; 4] = ["default", "enum", "const", "example"];

fn is_of_strings(schema: &Json) -> bool {
    match &schema["type"] {
        Json::Array(types) => {
            types.iter().filter(|name| !name.is_null() && **name != "null").eq([&Json::from("string")])
        }
        name => name == "string",
    }
}

fn has_number_for_string(value: &Json) -> bool {
    let has_number =
        |held: &Json| held.is_number() || held.as_array().is_some_and(|all| all.iter().any(Json::is_number));
    match value {
        Json::Array(items) => items.iter().any(has_number_for_string),
        Json::Object(members) => {
            (is_of_strings(value) && VALUE_KEYWORDS.iter().any(|keyword| has_number(&value[*keyword])))
                || members.values().any(has_number_for_string)
        }
        _ => false,
    }
}

/// Reads a value a second time, to give the numbers in schemas of strings as they were written. The library tells a
/// scalar's spelling only when it is asked for a string, and a schema's `type` may come after its values.
struct Respelling<'j> {
    value: &'j mut Json,
    is_string: bool,
}

impl<'de> DeserializeSeed<'de> for Respelling<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        if self.value.is_object() || self.value.is_array() {
            deserializer.deserialize_any(self)
        } else if self.is_string && (self.value.is_number() || self.value.is_string()) {
            *self.value = Json::String(String::deserialize(deserializer)?);
            Ok(())
        } else {
            Lenient::deserialize(deserializer).map(drop)
        }
    }
}

impl<'de> Visitor<'de> for Respelling<'_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("what was read the first time")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        for value in self.value.as_array_mut().into_iter().flatten() {
            items.next_element_seed(Respelling { value, is_string: self.is_string })?;
        }
        // This takes the end of the list.
        items.next_element::<Lenient>().map(drop)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        let (is_schema, mut absent) = (is_of_strings(self.value), Json::Null);
        while let Some(key) = members.next_key::<Option<String>>()? {
            let key = key.as_deref().unwrap_or("null");
            let value = self.value.get_mut(key).unwrap_or(&mut absent);
            members.next_value_seed(Respelling { value, is_string: is_schema && VALUE_KEYWORDS.contains(&key) })?;
        }
        Ok(())
    }
}

/// The error is one line.
pub fn read(text: &str) -> Result<Json, SpecError> {
    let invalid = |reason: String| SpecError(format!("it is not valid YAML: {reason}"));
    let text = text.trim_end().trim_end_matches("\n---");
    let Lenient(mut document) = serde_saphyr::from_str_with_options(text, options())
        .map_err(|error| invalid(nexus_reactor::shorten(error.to_string().lines().next().unwrap_or_default(), 300)))?;
    if let Some(key) = misindented(&document) {
        let line = text.lines().position(|line| line.trim_start_matches([' ', '-']).starts_with(key)).unwrap_or(0) + 1;
        return Err(invalid(format!("line {line} is indented with no-break spaces; use plain ones")));
    }
    if let Some((line, path)) = repeated_path(text) {
        return Err(invalid(format!(
            "line {line} repeats the path {}; merge the two",
            nexus_reactor::shorten(path, 200)
        )));
    }
    let has_number = document["info"]["version"].is_number()
        || document["servers"][0]["variables"]
            .as_object()
            .is_some_and(|all| all.values().any(|variable| variable["default"].is_number()));
    if has_number && let Ok(spellings) = serde_saphyr::from_str_with_options::<Spellings>(text, options()) {
        spellings.restore(&mut document);
    }
    if has_number_for_string(&document) {
        let respelling = Respelling { value: &mut document, is_string: false };
        // A repeated key can stop this, and what is left then stays a number.
        _ = serde_saphyr::with_deserializer_from_str_with_options(text, options(), |yaml| respelling.deserialize(yaml));
    }
    Ok(document)
}

/// To YAML, a no-break space is part of the key that it was meant to indent.
fn misindented(value: &Json) -> Option<&str> {
    match value {
        Json::Array(items) => items.iter().find_map(misindented),
        Json::Object(members) => members
            .iter()
            .find_map(|(key, member)| key.starts_with('\u{A0}').then_some(&**key).or_else(|| misindented(member))),
        _ => None,
    }
}

/// Of any other repeated key the last counts, but a repeated path would lose operations.
fn repeated_path(text: &str) -> Option<(usize, &str)> {
    let lines = (1..).zip(text.lines()).skip_while(|(_, line)| line.trim_end() != "paths:").skip(1);
    let mut lines = lines.filter(|(_, line)| !line.trim().is_empty() && !line.trim_start().starts_with('#')).peekable();
    let (first, mut seen) = (lines.peek()?.1, HashSet::new());
    let indentation = &first[..first.len() - first.trim_start_matches(' ').len()];
    let keys = lines.map_while(|(number, line)| Some((number, line.strip_prefix(indentation)?.trim_end())));
    let paths =
        keys.map(|(number, key)| (number, key.split(": ").next().unwrap_or(key).trim_matches([':', '"', '\''])));
    paths.filter(|(_, path)| path.starts_with('/')).find(|(_, path)| !seen.insert(*path))
}

impl Spellings {
    /// Of the servers, only the first is restored, as that is nearly always the one used.
    fn restore(self, document: &mut Json) {
        respell(document.pointer_mut("/info/version"), self.info.version);
        for (name, variable) in self.servers.into_iter().take(1).flat_map(|server| server.variables) {
            let place =
                document.pointer_mut("/servers/0/variables").and_then(|all| all.get_mut(&name)?.get_mut("default"));
            respell(place, variable.default);
        }
    }
}

fn respell(place: Option<&mut Json>, spelling: Option<String>) {
    if let (Some(place), Some(spelling)) = (place, spelling)
        && place.is_number()
    {
        *place = Json::String(spelling);
    }
}

/// `on` and `no` are names and values in a spec, and a large one has more nodes than the default allows.
fn options() -> serde_saphyr::Options {
    serde_saphyr::options! {
        strict_booleans: true,
        ignore_binary_tag_for_string: true,
        non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::AsString,
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
        budget: serde_saphyr::budget! { max_events: 8_000_000, max_nodes: 4_000_000, max_depth: 120, enforce_alias_anchor_ratio: false },
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_unquoted_version_keeps_its_spelling() {
        let text =
            "info: {title: A, version: 1.10}\nservers:\n- url: /\n  variables: {v: {default: 2.0}}\nx-most: 1.50";
        let document = super::read(text).unwrap();
        assert_eq!(document["info"]["version"], "1.10");
        assert_eq!(document["servers"][0]["variables"]["v"]["default"], "2.0");
        assert_eq!(document["x-most"], 1.5);
    }

    #[test]
    fn the_unquoted_values_of_a_string_keep_their_spelling() {
        let text = "all:\n- {default: 1.10, enum: [1.10, 2.0, a, null], maxLength: 4, type: string}\n\
                    - {type: number, default: 1.10}\n- {type: [string, 'null'], const: 1e3}";
        let expected = serde_json::json!([
            { "default": "1.10", "enum": ["1.10", "2.0", "a", null], "maxLength": 4, "type": "string" },
            { "type": "number", "default": 1.1 },
            { "type": ["string", "null"], "const": "1e3" },
        ]);
        assert_eq!(super::read(text).unwrap()["all"], expected);
    }

    #[test]
    fn one_odd_scalar_does_not_cost_the_document() {
        let document = super::read("least: -9223372036854776000\nnull: 1\n1.10: 2\n200: 3").unwrap();
        assert_eq!(document, serde_json::json!({ "least": -9.223372036854776e18, "null": 1, "1.10": 2, "200": 3 }));
    }

    #[test]
    fn what_would_lose_part_of_a_spec_is_refused() {
        let refusal = |text: &str| super::read(text).unwrap_err().to_string();
        assert!(refusal("paths:\n  /a:\n    get:\n    \u{A0}\u{A0}parameters: []").contains("line 4 is indented"));
        assert!(refusal("paths:\n  /a:\n    get: {}\n\n  '/a': {put: {}}").contains("line 5 repeats the path /a"));
        assert!(super::read("paths:\n  /a: {}\n  /a:b: {}\nx-other:\n  /a: 1").is_ok());
    }
}
