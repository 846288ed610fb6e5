//! The arguments of a tool: the schema that callers see, and the check of what they send.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::time::Instant;

use nexus_nxml::{self as nxml, Code, integers};
use serde_json::{Map, Value as Json, json};

use super::schema::{Schema, Violation};
use super::{Report, SchemaError};
use crate::value::rounded_integer;
use crate::{CallError, Failure, Limits, Object, Structure, Value, pointer, shorten};

const MAX_WARNINGS: usize = 20;

/// What a tool takes, and what it gives.
pub struct Signature {
    parameters: Vec<Parameter>,
    /// The author's schema of all arguments, in place of the parameters.
    input: Option<Box<InputSchema>>,
    output: Option<Box<Schema>>,
    /// Its handler's, which also bounds each check.
    timeout_ms: Option<u64>,
}

struct InputSchema {
    written: Json,
    compiled: Schema,
    /// The author's names of the arguments that are listed under others.
    renamed: BTreeMap<String, String>,
}

impl InputSchema {
    /// JSON inside a string is parsed only where the schema refuses the string, so that a text such as "42" stays one.
    fn accept(&self, given: &Map<String, Json>, limits: &Limits, deadline: Instant) -> Result<Value, Violation> {
        let (mut members, mut texts) = (Vec::new(), Vec::new());
        for (name, value) in given {
            let name = self.renamed.get(name).unwrap_or(name).as_str();
            let inside = |violation: Violation| Violation {
                pointer: pointer::join("", &shorten(name, 60)) + &violation.pointer,
                ..violation
            };
            members.push((Object::key(name), exact(value).map_err(inside)?));
            if value.is_string() && self.written["properties"][name]["type"] != "string" {
                texts.push((name, value));
            }
        }
        let check = |arguments: &Object| {
            let arguments = Value::Object(arguments.clone());
            self.compiled.check(&arguments, deadline).map(|()| arguments)
        };
        let mut arguments = Object::new(members);
        loop {
            let violation = match check(&arguments) {
                Ok(accepted) => return Ok(accepted),
                Err(violation) => violation,
            };
            // A choice at the schema's root blames no one argument, so then all are tried at once.
            let blamed = argument_at(&violation.pointer);
            let suspects = texts.extract_if(.., |(name, _)| blamed.as_deref().is_none_or(|blamed| blamed == *name));
            let parsed =
                Vec::from_iter(suspects.filter_map(|(name, text)| Some((name, spelt_out(text, limits)?.ok()?))));
            if parsed.is_empty() {
                return Err(violation);
            }
            arguments = arguments.with_all(parsed.into_iter().map(|(name, value)| (name, Some(value))));
            if blamed.is_none() {
                return check(&arguments).or(Err(violation));
            }
        }
    }
}

struct Parameter {
    name: String,
    listed_name: String,
    is_required: bool,
    default: Option<Value>,
    schema: Json,
    /// Most tools of a large workspace are never called, so a plain schema is compiled at its first use.
    compiled: OnceLock<Result<Schema, SchemaError>>,
}

impl Parameter {
    fn compiled(&self) -> Result<&Schema, &SchemaError> {
        self.compiled.get_or_init(|| Schema::new(&self.schema)).as_ref()
    }

    /// With an id, its references still start from its own root.
    fn as_property(&self) -> Json {
        let mut property = self.schema.clone();
        if let Json::Object(keywords) = &mut property
            && !is_plain(&self.schema)
            && self.schema.to_string().contains("\"$ref\"")
        {
            keywords.entry("$id").or_insert_with(|| format!("urn:argument:{}", self.listed_name).into());
        }
        property
    }

    fn accept(&self, given: &Json, limits: &Limits, deadline: Instant) -> Result<Value, Violation> {
        let schema = self.compiled().map_err(|error| Violation::of_whole(&error.to_string(), &error.to_string()))?;
        let value = exact(given)?;
        let Err(violation) = schema.check(&value, deadline) else { return Ok(value) };
        match spelt_out(given, limits).filter(|_| self.schema["type"] != "string").transpose()? {
            Some(parsed) => schema.check(&parsed, deadline).map(|()| parsed),
            None => Err(violation),
        }
    }

    fn explain(&self, given: &Json, Violation { pointer, reason, .. }: &Violation) -> String {
        let example = match self.schema["type"].as_str() {
            Some("array") if given.is_string() => "; write a list as JSON, such as [\"a\", \"b\"]",
            _ => "",
        };
        let meaning =
            self.schema["description"].as_str().map_or(String::new(), |text| format!(" ({})", shorten(text, 200)));
        format!("the argument `{}{pointer}`{meaning} is invalid: {reason}{example}", self.listed_name)
    }
}

const TOO_MANY_DIGITS: &str = "This number has too many digits to be kept exactly.";

fn exact(given: &Json) -> Result<Value, Violation> {
    match rounded_integer(given) {
        Some((pointer, reason)) => Err(Violation { pointer, reason, rule: TOO_MANY_DIGITS.into() }),
        None => Ok(given.into()),
    }
}

/// Clients send `null` for an argument that they leave out, so it is a value only where the schema spells that out.
fn names_null(schema: &Json) -> bool {
    let listed = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
    schema["type"] == "null"
        || listed("type").any(|name| name == "null")
        || listed("enum").any(Json::is_null)
        || listed("anyOf").chain(listed("oneOf")).any(names_null)
}

/// Some clients send numbers, lists and objects as JSON inside a string.
fn spelt_out(given: &Json, limits: &Limits) -> Option<Result<Value, Violation>> {
    let text = given.as_str()?;
    if let Err(error) = limits.admit_memory("it", Structure::of(text.as_bytes()).memory) {
        return Some(Err(Violation::of_whole(&error.to_string(), "This is too long.")));
    }
    let (parsed, rounded) = (serde_json::from_str(text).ok()?, integers::rounded_integer(text.as_bytes()));
    Some(rounded.map_or(Ok(parsed), |integer| Err(Violation::of_whole(&integer.to_string(), TOO_MANY_DIGITS))))
}

impl Signature {
    pub(super) fn new(tool: &nxml::Tool, timeout_ms: Option<u64>, limits: &Limits, report: &mut Report<'_>) -> Self {
        let parameter = |arg: &nxml::Arg| {
            let default = arg.default.as_ref().filter(|default| !default.value.is_null());
            let parameter = Parameter {
                name: arg.name.clone(),
                listed_name: nxml::client_safe_name(&arg.name),
                is_required: arg.required,
                default: default.map(|default| Value::from(&default.value)),
                schema: arg.schema.clone(),
                compiled: OnceLock::new(),
            };
            if !is_plain(&arg.schema) {
                match (parameter.compiled(), default) {
                    (Err(reason), _) => report(
                        Code::InvalidType,
                        arg.span,
                        format!("invalid schema: {reason}"),
                        "correct the argument's attributes",
                    ),
                    (Ok(schema), Some(default)) => {
                        schema.check(&Value::from(&default.value), limits.deadline(None)).unwrap_or_else(|violation| {
                            let message = format!("the default does not fit: {}", violation.reason);
                            report(
                                Code::InvalidDefault,
                                default.span,
                                message,
                                "give a default that the argument accepts",
                            );
                        })
                    }
                    (Ok(_), None) => {}
                }
            }
            parameter
        };
        let parameters = tool.args.iter().map(parameter).collect();
        let mut compiled = |written: &nxml::Spanned<Json>| {
            Schema::new(&written.value)
                .map_err(|reason| {
                    report(Code::InvalidType, written.span, format!("invalid schema: {reason}"), "correct it")
                })
                .ok()
        };
        let input = tool.input_schema.as_ref().and_then(|written| {
            let names = written.value["properties"].as_object().into_iter().flatten().map(|(name, _)| name);
            let renamed = nxml::renamed_arguments(names);
            Some(Box::new(InputSchema { written: written.value.clone(), compiled: compiled(written)?, renamed }))
        });
        Self { parameters, input, output: tool.output_schema.as_ref().and_then(compiled).map(Box::new), timeout_ms }
    }

    /// The signature that a flat object schema describes, for tools that are not a panel's.
    pub fn of_schema(schema: &Json) -> Self {
        let parameter = |(name, property): (&String, &Json)| Parameter {
            name: name.clone(),
            listed_name: name.clone(),
            is_required: schema["required"].as_array().is_some_and(|required| required.contains(&json!(name))),
            default: property.get("default").map(Value::from),
            schema: property.clone(),
            compiled: OnceLock::new(),
        };
        Self {
            parameters: schema["properties"].as_object().into_iter().flatten().map(parameter).collect(),
            input: None,
            output: None,
            timeout_ms: None,
        }
    }

    /// The tool's input schema.
    pub fn schema(&self) -> Map<String, Json> {
        if let Some(written) = self.input.as_ref().and_then(|input| input.written.as_object()) {
            return written.clone();
        }
        let properties: Map<_, _> =
            self.parameters.iter().map(|parameter| (parameter.listed_name.clone(), parameter.as_property())).collect();
        let required: Vec<_> = self
            .parameters
            .iter()
            .filter(|parameter| parameter.is_required)
            .map(|parameter| &parameter.listed_name)
            .collect();
        let mut schema = Map::from_iter([("type".into(), "object".into()), ("properties".into(), properties.into())]);
        schema.extend((!required.is_empty()).then(|| ("required".into(), json!(required))));
        schema
    }

    /// Checks what a caller sent. Gives the arguments as the handler gets them, and warnings about the rest.
    pub fn bind(&self, given: &Json, limits: &Limits) -> Result<(Value, Vec<String>), CallError> {
        let empty = Map::new();
        let members = match given {
            Json::Object(members) => members,
            Json::Null => &empty,
            _ => return Err(CallError::InvalidArgument("the arguments must be an object of names and values".into())),
        };
        if crate::nests_deeper(given, limits.value_depth + 1) {
            return Err(limits.too_deep("an argument"));
        }
        let deadline = limits.deadline(self.timeout_ms);
        let bound = match self.input.as_deref() {
            Some(input) => whole(members, input, limits, deadline).map(|all| (all, Vec::new())),
            None => self.bind_each(members, limits, deadline),
        };
        match bound {
            Ok((arguments, warnings)) => Ok((within_limits(arguments, limits)?, warnings)),
            Err(failure) => Err(CallError::InvalidArgument(failure).or_timeout(deadline)),
        }
    }

    fn bind_each(
        &self,
        members: &Map<String, Json>,
        limits: &Limits,
        deadline: Instant,
    ) -> Result<(Value, Vec<String>), Failure> {
        let (mut bound, mut problems, mut invalid) = (Vec::new(), Vec::new(), Vec::new());
        for parameter in &self.parameters {
            let name = &parameter.listed_name;
            let given = members.get(name).or_else(|| members.get(&parameter.name));
            match given.filter(|given| parameter.is_required || !given.is_null() || names_null(&parameter.schema)) {
                Some(given) => match parameter.accept(given, limits, deadline) {
                    Ok(value) => bound.push((&parameter.name, value)),
                    Err(violation) => {
                        problems.push(parameter.explain(given, &violation));
                        invalid.push((name.clone(), violation.rule));
                    }
                },
                None if parameter.is_required => {
                    let r#type = parameter.schema["type"].as_str().unwrap_or("any JSON");
                    problems.push(format!("the argument `{name}` ({type}) is required"));
                    invalid.push((name.clone(), "This is required.".into()));
                }
                None => {
                    // Going on without it would do something other than what was asked for.
                    let typo = self.misspelling_of(name, members).filter(|_| given.is_none());
                    problems.extend(typo.map(|typo| format!("there is no argument `{typo}`; did you mean `{name}`?")));
                    bound.extend(parameter.default.clone().map(|default| (&parameter.name, default)));
                }
            }
        }
        let warnings = self.warnings(members);
        if !problems.is_empty() {
            return Err(Failure { warnings, invalid: invalid.into(), ..problems.join("; ").into() });
        }
        Ok((Value::from_iter(bound), warnings))
    }

    /// Checks what a handler returned against the tool's `outputSchema`.
    pub(crate) fn check_output(&self, value: Option<&Value>, deadline: Instant) -> Result<(), CallError> {
        let Some(schema) = &self.output else { return Ok(()) };
        schema.check(value.unwrap_or(&Value::Null), deadline).map_err(|Violation { pointer, reason, .. }| {
            let message = format!("`value{pointer}` does not fit the tool's outputSchema: {reason}");
            CallError::Serialization(message.into()).or_timeout(deadline)
        })
    }

    fn unknown<'g>(&self, given: &'g Map<String, Json>) -> impl Iterator<Item = &'g String> {
        let is_unknown = |name: &&String| {
            self.parameters.iter().all(|parameter| parameter.listed_name != **name && parameter.name != **name)
        };
        given.keys().filter(is_unknown).take(MAX_WARNINGS)
    }

    fn misspelling_of<'g>(&self, name: &str, given: &'g Map<String, Json>) -> Option<&'g String> {
        let letters = |name: &str| name.replace(['_', '-'], "").to_lowercase();
        // Short words that differ by one letter, such as `date` and `rate`, are seldom meant as each other.
        let is_near = |unknown: &str| name.len() > 4 && nxml::did_you_mean(unknown, [name]).is_some();
        self.unknown(given).find(|unknown| letters(unknown) == letters(name) || is_near(unknown))
    }

    fn warnings(&self, given: &Map<String, Json>) -> Vec<String> {
        let warn = |name: &String| {
            let hint = nxml::did_you_mean(name, self.parameters.iter().map(|parameter| parameter.listed_name.as_str()));
            format!(
                "the unknown argument `{}` was ignored{}",
                shorten(name, 100),
                hint.map_or(String::new(), |hint| format!("; {hint}"))
            )
        };
        self.unknown(given).map(warn).collect()
    }
}

/// Defaults and JSON inside strings can make the arguments larger and deeper than what was sent.
fn within_limits(arguments: Value, limits: &Limits) -> Result<Value, CallError> {
    if arguments.size() > limits.value_bytes {
        return Err(limits.too_large("the arguments"));
    }
    if arguments.depth() > limits.value_depth + 1 {
        return Err(limits.too_deep("an argument"));
    }
    Ok(arguments)
}

/// Checks arguments against an author's own schema.
fn whole(given: &Map<String, Json>, input: &InputSchema, limits: &Limits, deadline: Instant) -> Result<Value, Failure> {
    input.accept(given, limits, deadline).map_err(|Violation { pointer, reason, rule }| {
        let invalid = argument_at(&pointer).map(|name| (name, rule)).into_iter().collect();
        Failure { invalid, ..format!("`arguments{pointer}` is invalid: {reason}").into() }
    })
}

fn argument_at(place: &str) -> Option<String> {
    pointer::steps(place).and_then(|mut steps| steps.next()).map(String::from)
}

/// Whether a schema says only what the checker has verified already.
fn is_plain(schema: &Json) -> bool {
    schema.as_object().is_some_and(|members| {
        members.iter().all(|(keyword, value)| match keyword.as_str() {
            "type" => value
                .as_str()
                .is_some_and(|name| ["string", "number", "integer", "boolean", "array", "object"].contains(&name)),
            "description" => value.is_string(),
            "default" => true,
            "items" => value.as_object().is_some_and(Map::is_empty),
            _ => false,
        })
    })
}
