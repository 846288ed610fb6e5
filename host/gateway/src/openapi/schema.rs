//! A spec's schemas as plain JSON Schema without references, which many models refuse.

use serde_json::{Map, Value as Json, json};

/// The tries, each with how many references deep it goes and how many bytes it may come to.
const ALLOWANCES: [(usize, usize); 4] = [(6, 16 << 10), (2, 32 << 10), (1, 64 << 10), (0, 64 << 10)];
const MAX_NESTING: usize = 24;
const MAX_HOPS: usize = 16;
const MAX_DESCRIPTION_CHARS: usize = 500;
const COPIED: [&str; 18] = [
    "type",
    "format",
    "enum",
    "const",
    "default",
    "pattern",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "uniqueItems",
    "minProperties",
    "maxProperties",
];

/// What a reference within the document points to. Others are not fetched.
fn target<'d>(document: &'d Json, reference: &str) -> Option<&'d Json> {
    document.pointer(&percent_encoding::percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?)
}

/// Follows references until there is none.
pub fn resolved<'d>(document: &'d Json, mut object: &'d Json) -> Result<&'d Json, String> {
    for _ in 0..MAX_HOPS {
        let Some(reference) = object["$ref"].as_str() else { return Ok(object) };
        object = target(document, reference).ok_or_else(|| {
            format!("it refers to {}, which is not in the document", nexus_reactor::shorten(reference, 200))
        })?;
    }
    Err("its references form a loop".into())
}

/// The schema of an input. What is cut off, at a cycle or for size, takes any value of its type.
pub fn input(document: &Json, schema: &Json) -> Json {
    let attempt =
        |(depth, room)| Inliner { document, open: Vec::new(), read_only: Vec::new(), depth, room }.schema(schema, 0);
    ALLOWANCES.into_iter().find_map(attempt).unwrap_or_else(|| outline(resolved(document, schema).unwrap_or(schema)))
}

fn outline(schema: &Json) -> Json {
    match schema["type"].as_str().or(schema.get("properties").map(|_| "object")) {
        Some("array") => json!({ "type": "array", "items": {} }),
        Some(r#type @ ("object" | "string" | "number" | "integer" | "boolean")) => json!({ "type": r#type }),
        _ => json!({}),
    }
}

struct Inliner<'d> {
    document: &'d Json,
    /// The references that are being written out.
    open: Vec<&'d str>,
    /// The properties of the object being written that only responses have, in any of its `allOf` branches.
    read_only: Vec<&'d str>,
    depth: usize,
    room: usize,
}

impl<'d> Inliner<'d> {
    fn spend(&mut self, bytes: usize) -> Option<()> {
        self.room.checked_sub(bytes).map(|left| self.room = left)
    }

    /// `None` once there is no room.
    fn schema(&mut self, schema: &'d Json, nesting: usize) -> Option<Json> {
        self.spend(16)?;
        let Some(members) = schema.as_object().filter(|_| nesting < MAX_NESTING) else { return Some(outline(schema)) };
        let mut made = match schema["$ref"].as_str().map(|reference| (reference, target(self.document, reference))) {
            Some((reference, Some(target))) if self.open.len() < self.depth && !self.open.contains(&reference) => {
                self.open.push(reference);
                let inlined = self.schema(target, nesting + 1)?;
                self.open.pop();
                inlined
            }
            Some((_, Some(target))) => outline(target),
            Some((reference, None)) => {
                json!({ "description": format!("As in {}, which was not fetched", nexus_reactor::shorten(reference, 200)) })
            }
            None => json!({}),
        };
        let outer = self.read_only.len();
        self.note_read_only(schema, 0)?;
        for (key, member) in members {
            self.spend(1)?;
            made[key] = match (key.as_str(), member) {
                ("properties", Json::Object(properties)) => self.properties(properties, nesting)?,
                ("items" | "additionalProperties" | "not", Json::Object(_)) => self.schema(member, nesting + 1)?,
                ("allOf" | "anyOf" | "oneOf" | "prefixItems", Json::Array(branches)) => {
                    branches.iter().map(|branch| self.schema(branch, nesting + 1)).collect::<Option<_>>()?
                }
                ("required", Json::Array(names)) => {
                    self.spend(names.len() * 8)?;
                    let is_asked = |name: &&Json| name.as_str().is_some_and(|name| !self.read_only.contains(&name));
                    names.iter().filter(is_asked).cloned().collect()
                }
                ("description", Json::String(text)) => {
                    self.spend(text.len().min(MAX_DESCRIPTION_CHARS))?;
                    nexus_reactor::shorten(text, MAX_DESCRIPTION_CHARS).into()
                }
                (key, _) if COPIED.contains(&key) => {
                    self.spend(member.as_str().map_or_else(|| member.to_string().len(), str::len))?;
                    member.clone()
                }
                _ => continue,
            };
        }
        self.read_only.truncate(outer);
        modernise(made.as_object_mut()?, schema);
        Some(made)
    }

    fn note_read_only(&mut self, schema: &'d Json, depth: usize) -> Option<()> {
        let schema = if depth == 0 { schema } else { resolved(self.document, schema).unwrap_or(schema) };
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            self.spend(1)?;
            self.read_only.extend(self.is_read_only(property).then_some(name.as_str()));
        }
        schema["allOf"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|_| depth < 4)
            .try_for_each(|branch| self.spend(8).and_then(|()| self.note_read_only(branch, depth + 1)))
    }

    fn is_read_only(&self, property: &Json) -> bool {
        property["readOnly"] == true || resolved(self.document, property).is_ok_and(|target| target["readOnly"] == true)
    }

    fn properties(&mut self, properties: &'d Map<String, Json>, nesting: usize) -> Option<Json> {
        let (mut made, of_parent) = (Map::new(), std::mem::take(&mut self.read_only));
        for (name, property) in properties {
            self.spend(name.len())?;
            if !self.is_read_only(property) {
                made.insert(name.clone(), self.schema(property, nesting + 1)?);
            }
        }
        self.read_only = of_parent;
        Some(made.into())
    }
}

/// Says what versions before 3.1 say in their own ways.
fn modernise(made: &mut Map<String, Json>, original: &Json) {
    for (exclusive, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if made.get(exclusive).is_some_and(Json::is_boolean) && made.shift_remove(exclusive) == Some(true.into()) {
            made.shift_remove(bound).map(|limit| made.insert(exclusive.into(), limit));
        }
    }
    if original["type"] == "file"
        || original["format"] == "binary"
        || original["contentMediaType"] == "application/octet-stream"
    {
        made.shift_remove("format");
        made.extend([("type".into(), "string".into()), ("contentEncoding".into(), "base64".into())]);
    }
    if original["type"] == "array" {
        made.entry("items").or_insert_with(|| json!({}));
    }
    if let Some(r#type @ Json::String(_)) =
        made.get_mut("type").filter(|_| original["nullable"] == true || original["x-nullable"] == true)
    {
        *r#type = json!([r#type, "null"]);
    }
}
