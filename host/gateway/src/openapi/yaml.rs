//! A spec in YAML, as JSON.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;
use serde_json::Value as Json;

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

/// The error is one line.
pub fn read(text: &str) -> Result<Json, String> {
    let text = text.trim_end().trim_end_matches("\n---");
    let mut document = serde_saphyr::from_str_with_options::<Json>(text, options())
        .map_err(|error| nexus_reactor::shorten(error.to_string().lines().next().unwrap_or_default(), 300))?;
    if let Some(key) = misindented(&document) {
        let line = text.lines().position(|line| line.trim_start_matches([' ', '-']).starts_with(key)).unwrap_or(0) + 1;
        return Err(format!("line {line} is indented with no-break spaces; use plain ones"));
    }
    if let Some((line, path)) = repeated_path(text) {
        return Err(format!("line {line} repeats the path {}; merge the two", nexus_reactor::shorten(path, 200)));
    }
    let has_number = document["info"]["version"].is_number()
        || document["servers"][0]["variables"]
            .as_object()
            .is_some_and(|all| all.values().any(|variable| variable["default"].is_number()));
    if has_number && let Ok(spellings) = serde_saphyr::from_str_with_options::<Spellings>(text, options()) {
        spellings.restore(&mut document);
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
    /// Only the first server is ever used.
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
    fn what_would_lose_part_of_a_spec_is_refused() {
        let refusal = |text: &str| super::read(text).unwrap_err();
        assert!(refusal("paths:\n  /a:\n    get:\n    \u{A0}\u{A0}parameters: []").starts_with("line 4 is indented"));
        assert!(refusal("paths:\n  /a:\n    get: {}\n\n  '/a': {put: {}}").starts_with("line 5 repeats the path /a"));
        assert!(super::read("paths:\n  /a: {}\n  /a:b: {}\nx-other:\n  /a: 1").is_ok());
    }
}
