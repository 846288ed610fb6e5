//! A declared collection, and whether a row fits it.

use std::collections::HashSet;
use std::sync::Arc;

use nexus_nxml::integers::MAX_EXACT_INTEGER;
use nexus_nxml::{self as nxml, Code};
use serde_json::Value as Json;

use super::schema::Schema;
use super::{Program, Report, key};
use crate::collections::{Index, IndexKind, Keyspace, Layout, MAX_ID_BYTES, Size};
use crate::{CallError, KeyVersion, Limits, Snapshot, Value};

#[derive(Default)]
pub struct Collection {
    pub name: Arc<str>,
    pub owner: Option<Arc<str>>,
    pub roles: Arc<[Arc<str>]>,
    /// As they are stored: with an owner, each once for all rows and once for each owner's.
    pub indexes: Vec<Index>,
    pub version: KeyVersion,
    pub schema_hash: Option<Arc<str>>,
    schema: Option<Schema>,
}

impl Collection {
    pub fn new(declared: &nxml::Collection, report: &mut Report<'_>) -> Self {
        let schema = declared.schema.as_ref().and_then(|schema| {
            let invalid = |reason| {
                report(Code::InvalidType, schema.span, format!("invalid schema: {reason}"), "correct the JSON Schema")
            };
            Schema::new(&allowing_host_fields(&schema.value, declared)).map_err(invalid).ok()
        });
        Self {
            name: declared.name.as_str().into(),
            owner: declared.owner.as_deref().map(Arc::from),
            roles: names(&declared.roles).into(),
            indexes: indexes(declared),
            version: key::version(declared.version, declared.migrate.as_ref()),
            schema_hash: declared
                .schema
                .as_ref()
                .map(|schema| crate::sha256([schema.value.to_string().as_bytes()])[..16].into()),
            schema,
        }
    }

    /// Stands for rows that are stored and not declared, which any row fits.
    pub fn undeclared(name: &Arc<str>, version: KeyVersion) -> Self {
        Self { name: name.clone(), version, ..Self::default() }
    }

    /// The layout that it asks for. What `kept` has already stays where it is, and the rest is begun on `version`.
    pub fn layout(&self, version: u64, kept: Option<&Layout>) -> Layout {
        let place = |index: &Index| {
            let stored = kept.and_then(|kept| kept.indexes.iter().find(|(stored, _)| stored == index));
            stored.cloned().unwrap_or_else(|| (index.clone(), Keyspace::new(version)))
        };
        Layout {
            rows: kept.map_or_else(|| Keyspace::new(version), |kept| kept.rows),
            indexes: self.indexes.iter().map(place).collect(),
            version: kept.map_or(&self.version, |kept| &kept.version).clone(),
            schema: self.schema_hash.clone(),
        }
    }

    pub fn is_met_by(&self, layout: &Layout) -> bool {
        layout.version.number == self.version.number
            && (self.schema_hash.is_none() || layout.schema == self.schema_hash)
            && layout.indexes.len() == self.indexes.len()
            && layout.indexes.iter().all(|(index, _)| self.indexes.contains(index))
    }

    /// Refuses rows that another version of the panel has stored, with another meaning or under another name.
    pub fn check_usable(&self, program: &Program, snapshot: &Snapshot) -> Result<(), CallError> {
        let (name, declared) = (&self.name, self.version.number);
        let reason = match snapshot.tables.get(name).map(|table| table.layout.version.number) {
            Some(stored) if stored == declared => return Ok(()),
            Some(stored) => format!("`{name}` is declared with version {declared}, and stored with version {stored}"),
            None => match program.origin_of(name, snapshot) {
                Some(other) => format!("the rows of `{name}` are stored as `{other}`, and have not been taken over"),
                None => return Ok(()),
            },
        };
        let way_out = "try again once the panel is reloaded, or see the problems in its meta";
        Err(CallError::State(format!("{reason}; {way_out}").into()))
    }

    /// The row with its id, which is the next one if it has none.
    pub fn with_id(&self, row: &Value, size: Size) -> Result<Value, CallError> {
        let refuse = |reason: String| Err(CallError::State(reason.into()));
        let Value::Object(members) = row else {
            return refuse(format!(
                "a row of `{}` must be an object, and cannot be {}; wrap it in one",
                self.name,
                row.kind()
            ));
        };
        let is_exact = |number: f64| number.fract() == 0.0 && number.abs() < MAX_EXACT_INTEGER as f64;
        match members.get("id").unwrap_or(&Value::Null) {
            Value::Null if is_exact(size.last_id as f64 + 1.0) => {
                let others =
                    members.iter().filter(|(name, _)| *name != "id").map(|(name, value)| (name, value.clone()));
                Ok([("id", Value::Number(size.last_id as f64 + 1.0))].into_iter().chain(others).collect())
            }
            Value::Null => refuse(format!("`{}` has used the highest integer as an id; give the row an id", self.name)),
            Value::Number(id) if is_exact(*id) => Ok(row.clone()),
            Value::Text(id) if id.len() <= MAX_ID_BYTES => Ok(row.clone()),
            _ => refuse(format!(
                "the `id` of a row of `{}` must be an integer, or a string of at most {MAX_ID_BYTES} bytes",
                self.name
            )),
        }
    }

    /// The error never shows a value.
    pub fn check(&self, row: &Value, limits: &Limits) -> Result<(), CallError> {
        if row.size() > limits.value_bytes {
            return Err(limits.too_large("the row"));
        } else if row.depth() > limits.value_depth {
            return Err(limits.too_deep("the row"));
        }
        let Some(schema) = &self.schema else { return Ok(()) };
        schema.check(row, limits.deadline(None)).map_err(|violation| {
            let place = if violation.pointer.is_empty() { String::new() } else { format!(" at {}", violation.pointer) };
            let message = format!(
                "the row does not meet the schema of `{}`{place}: {}; store a row that fits, or change the <Collection>",
                self.name, violation.reason
            );
            CallError::State(message.into())
        })
    }

    /// A collection that is over a lowered limit may still shrink.
    pub fn check_size(&self, size: Size, earlier: Size, limits: &Limits) -> Result<(), CallError> {
        let (most, unit, limit) = match () {
            () if size.rows > limits.collection_rows.max(earlier.rows) => {
                (limits.collection_rows, "rows", "collection_rows")
            }
            () if size.bytes > limits.collection_bytes.max(earlier.bytes) => {
                (limits.collection_bytes, "bytes", "collection_bytes")
            }
            () => return Ok(()),
        };
        let message =
            format!("`{}` would have over {most} {unit}; delete rows, or raise `{limit}` under [limits]", self.name);
        Err(CallError::ResourceLimit(message.into()))
    }
}

fn names(texts: &[String]) -> Vec<Arc<str>> {
    texts.iter().map(|text| text.as_str().into()).collect()
}

fn indexes(declared: &nxml::Collection) -> Vec<Index> {
    let (owner, mut all) = (declared.owner.as_deref().map(Arc::<str>::from), Vec::new());
    let mut add = |kind, owner, fields: &[String]| {
        let index = Index { kind, owner, fields: names(fields) };
        all.extend((!all.contains(&index)).then_some(index));
    };
    for nxml::Index { fields, is_unique } in &declared.indexes {
        let kind = if *is_unique { IndexKind::Unique } else { IndexKind::Plain };
        match declared.owner.as_ref().filter(|owner| !fields.contains(owner)) {
            Some(_) => {
                add(IndexKind::Plain, None, fields);
                add(kind, owner.clone(), fields);
            }
            None => add(kind, None, fields),
        }
    }
    if owner.is_some() {
        add(IndexKind::Plain, owner.clone(), &[]);
    }
    if !declared.search.is_empty() {
        add(IndexKind::Words, owner, &declared.search);
    }
    all
}

/// A schema that allows only the fields that it lists need not list those that the host fills.
fn allowing_host_fields(schema: &Json, declared: &nxml::Collection) -> Json {
    let (mut schema, mut parts, mut seen) = (schema.clone(), vec![String::new()], HashSet::new());
    while let Some(pointer) = parts.pop() {
        let Some(Json::Object(part)) = schema.pointer_mut(&pointer).filter(|_| seen.insert(pointer.clone())) else {
            continue;
        };
        // These describe the row itself too.
        parts.extend(part.get("$ref").and_then(|target| Some(target.as_str()?.strip_prefix('#')?.into())));
        for keyword in ["allOf", "anyOf", "oneOf"] {
            let count = part.get(keyword).and_then(Json::as_array).map_or(0, Vec::len);
            parts.extend((0..count).map(|index| format!("{pointer}/{keyword}/{index}")));
        }
        if let Json::Object(properties) = part.entry("properties").or_insert(Json::Object(Default::default())) {
            for field in ["id"].into_iter().chain(declared.owner.as_deref()) {
                properties.entry(field).or_insert(true.into());
            }
        }
    }
    schema
}
