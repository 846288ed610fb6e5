//! Brings all references into the one form that every client follows, a pointer to a definition at the root.

use std::collections::{HashMap, HashSet};

use percent_encoding::percent_decode_str;
use serde_json::{Value as Json, json};
use url::Url;

use super::Schema;
use super::walk::inner_mut;

/// Where the root has its definitions.
pub const HOLDERS: [&str; 2] = ["$defs", "definitions"];
const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];
/// These apply a schema to the same value, so a cycle through them never ends.
const IN_PLACE: [&str; 9] =
    ["allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies"];
/// A longer chain of such references counts as a cycle.
const MAX_CHAIN: usize = 32;
/// Targets can hold each other, so their copies may come to this many times the schema's size, and no more.
const MAX_GROWTH: usize = 4;

pub struct Gathered {
    pub root: Schema,
    /// Whether a reference led nowhere, and is gone.
    pub is_loosened: bool,
}

pub fn gathered(source: &Json) -> Gathered {
    let (mut root, mut has_references) = (source.as_object().cloned().unwrap_or_default(), false);
    super::for_each_schema(&mut root, &mut |inner| {
        has_references |= REFERENCES.iter().any(|key| inner.contains_key(*key))
    });
    let Some(base) = has_references.then(|| Url::parse("https://schema.invalid/").ok()).flatten() else {
        return Gathered { root, is_loosened: false };
    };
    let places = HashMap::from([(base.clone(), String::new())]);
    let room = MAX_GROWTH * source.to_string().len();
    let mut gatherer = Gatherer {
        source,
        places,
        names: HashMap::new(),
        taken: HashSet::new(),
        wanted: Vec::new(),
        room,
        is_loosened: false,
    };
    gatherer.index(&mut root, &base, String::new());
    gatherer.rewrite(&mut root, &base, true);
    while let Some((name, mut target, base)) = gatherer.wanted.pop() {
        gatherer.rewrite(&mut target, &base, false);
        let definitions = root.entry("$defs").or_insert(Json::Null);
        if !definitions.is_object() {
            *definitions = json!({});
        }
        definitions[name] = target.into();
    }
    let has_cycles = cut_cycles(&mut root);
    Gathered { root, is_loosened: gatherer.is_loosened || has_cycles }
}

struct Gatherer<'a> {
    source: &'a Json,
    /// The pointer to each schema that has an id or an anchor.
    places: HashMap<Url, String>,
    /// The names of the copies, by the pointers to their targets.
    names: HashMap<String, String>,
    taken: HashSet<String>,
    /// The copies that are still to be rewritten, each with its name and its base.
    wanted: Vec<(String, Schema, Url)>,
    room: usize,
    is_loosened: bool,
}

fn id_of(schema: &Schema, base: &Url) -> Option<Url> {
    base.join(schema.get("$id").or(schema.get("id"))?.as_str()?.trim_end_matches('#')).ok()
}

fn without_fragment(mut url: Url) -> Url {
    url.set_fragment(None);
    url
}

fn is_plain(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_-.".contains(letter)
}

impl Gatherer<'_> {
    fn index(&mut self, schema: &mut Schema, base: &Url, pointer: String) {
        let id = id_of(schema, base);
        let base = id.clone().map_or_else(|| base.clone(), without_fragment);
        let anchors =
            ["$anchor", "$dynamicAnchor"].map(|key| base.join(&format!("#{}", schema.get(key)?.as_str()?)).ok());
        for name in anchors.into_iter().chain([id]).flatten() {
            self.places.entry(name).or_insert_with(|| pointer.clone());
        }
        for (keyword, step, inner) in inner_mut(schema) {
            let step = step.map_or(String::new(), |step| nexus_reactor::pointer::join("", &step));
            // Long names at every level would be repeated for each schema below them.
            if pointer.len() + step.len() < 1024 {
                self.index(inner, &base, format!("{pointer}/{keyword}{step}"));
            }
        }
    }

    fn rewrite(&mut self, schema: &mut Schema, base: &Url, is_root: bool) {
        let base = id_of(schema, base).map_or_else(|| base.clone(), without_fragment);
        if !is_root {
            // What is wanted of these is copied to the root.
            schema.retain(|keyword, _| !HOLDERS.contains(&keyword.as_str()));
        }
        let given = REFERENCES.iter().find_map(|keyword| schema.get(*keyword));
        if let Some(target) = given.map(|given| self.reference(given.as_str()?, &base)) {
            self.is_loosened |= target.is_none();
            schema.retain(|keyword, _| {
                !REFERENCES.contains(&keyword.as_str()) || (keyword == "$ref" && target.is_some())
            });
            schema.extend(target.map(|target| ("$ref".into(), target.into())));
        }
        inner_mut(schema).into_iter().for_each(|(.., inner)| self.rewrite(inner, &base, false));
    }

    /// The new form of a reference, unless it leads nowhere.
    fn reference(&mut self, given: &str, base: &Url) -> Option<String> {
        let url = base.join(given).ok()?;
        let pointer = match percent_decode_str(url.fragment().unwrap_or_default()).decode_utf8().ok()? {
            path if path.is_empty() || path.starts_with('/') => {
                format!("{}{path}", self.places.get(&without_fragment(url.clone()))?)
            }
            _ => self.places.get(&url)?.clone(),
        };
        let target = self.source.pointer(&pointer).filter(|target| target.is_object() || target.is_boolean())?;
        let steps = Vec::from_iter(pointer.split('/').skip(1));
        match steps[..] {
            [] => return Some("#".into()),
            [holder, name]
                if HOLDERS.contains(&holder) && name.chars().all(is_plain) && self.source[holder].is_object() =>
            {
                return Some(format!("#{pointer}"));
            }
            _ => {}
        }
        if !self.names.contains_key(&pointer) {
            self.room = self.room.saturating_sub(target.to_string().len());
            let copy = target.as_object().filter(|_| self.room > 0)?.clone();
            let stem = steps.last()?.replace(|letter| !is_plain(letter), "_");
            let mut names =
                [stem.clone()].into_iter().chain((self.names.len() + 2..).map(|number| format!("{stem}{number}")));
            let name =
                names.find(|name| self.source["$defs"].get(name).is_none() && self.taken.insert(name.clone()))?;
            self.wanted.push((name.clone(), copy, without_fragment(url)));
            self.names.insert(pointer.clone(), name);
        }
        Some(format!("#/$defs/{}", self.names.get(&pointer)?))
    }
}

/// Visits the schemas that apply to the same value as this one.
fn for_each_in_place(schema: &mut Schema, visit: &mut impl FnMut(&mut Schema)) {
    visit(schema);
    let in_place = inner_mut(schema).into_iter().filter(|(keyword, ..)| IN_PLACE.contains(keyword));
    in_place.for_each(|(.., inner)| for_each_in_place(inner, visit));
}

/// Visits the root and its definitions, each with the reference that leads to it.
fn for_each_target(root: &mut Schema, visit: &mut impl FnMut(String, &mut Schema)) {
    for (holder, name, inner) in inner_mut(root).into_iter().filter(|(keyword, ..)| HOLDERS.contains(keyword)) {
        visit(format!("#/{holder}/{}", name.unwrap_or_default()), inner);
    }
    visit("#".into(), root);
}

/// Gives whether there were any.
fn cut_cycles(root: &mut Schema) -> bool {
    let reference = |schema: &Schema| schema.get("$ref").and_then(Json::as_str).map(String::from);
    let mut endless = HashMap::<String, Vec<String>>::new();
    for_each_target(root, &mut |name, target| {
        let next = endless.entry(name).or_default();
        for_each_in_place(target, &mut |inner| next.extend(reference(inner)));
    });
    for _ in 0..MAX_CHAIN {
        let before = HashSet::<String>::from_iter(endless.keys().cloned());
        endless.retain(|_, next| next.iter().any(|name| before.contains(name)));
    }
    for_each_target(root, &mut |_, target| {
        for_each_in_place(target, &mut |inner| {
            if reference(inner).is_some_and(|name| endless.contains_key(&name)) {
                inner.shift_remove("$ref");
            }
        })
    });
    !endless.is_empty()
}
