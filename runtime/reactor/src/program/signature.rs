//! The arguments of a tool: the schema that callers see, and the check of what they send.

use std::sync::OnceLock;

use nexus_nxml::{self as nxml, Code};
use serde_json::{Map, Value as Json, json};

use super::Report;
use super::schema::Schema;
use crate::{CallError, Limits, Value, shorten};

const MAX_WARNINGS: usize = 20;

/// What a tool takes, and what it gives.
pub struct Signature {
    parameters: Vec<Parameter>,
    /// The author's schema of all arguments, in place of the parameters.
    input: Option<Box<(Json, Schema)>>,
    output: Option<Box<Schema>>,
}

struct Parameter {
    name: String,
    listed_name: String,
    is_required: bool,
    default: Option<Value>,
    schema: Json,
    /// Most tools of a large workspace are never called, so a plain schema is compiled at its first use.
    compiled: OnceLock<Result<Schema, String>>,
}

impl Parameter {
    fn compiled(&self) -> Result<&Schema, &String> {
        self.compiled.get_or_init(|| Schema::new(&self.schema)).as_ref()
    }

    fn accept(&self, given: &Json) -> Result<Value, String> {
        let (name, schema) = (&self.listed_name, self.compiled().map_err(String::clone)?);
        let Err(mut violation) = schema.check(given) else { return Ok(given.into()) };
        // Some clients send numbers, lists and objects as JSON inside a string.
        if self.schema["type"] != "string"
            && let Some(parsed) = given.as_str().and_then(|text| serde_json::from_str::<Json>(text).ok())
        {
            match schema.check(&parsed) {
                Ok(()) => return Ok(Value::from(&parsed)),
                Err(of_parsed) => violation = of_parsed,
            }
        }
        let example = match self.schema["type"].as_str() {
            Some("array") if given.is_string() => "; write a list as JSON, such as [\"a\", \"b\"]",
            _ => "",
        };
        let meaning =
            self.schema["description"].as_str().map_or(String::new(), |text| format!(" ({})", shorten(text, 200)));
        Err(format!("the argument `{name}{}`{meaning} is invalid: {}{example}", violation.pointer, violation.reason))
    }
}

impl Signature {
    pub(super) fn new(tool: &nxml::Tool, report: &mut Report<'_>) -> Self {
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
                    (Ok(schema), Some(default)) => schema.check(&default.value).unwrap_or_else(|violation| {
                        let message = format!("the default does not fit: {}", violation.reason);
                        report(Code::InvalidDefault, default.span, message, "give a default that the argument accepts");
                    }),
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
        let input =
            tool.input_schema.as_ref().and_then(|written| Some(Box::new((written.value.clone(), compiled(written)?))));
        Self { parameters, input, output: tool.output_schema.as_ref().and_then(compiled).map(Box::new) }
    }

    /// The signature that a flat object schema describes, for tools that are not a panel's.
    pub fn of_schema(schema: &Json) -> Self {
        let parameter = |(name, own): (&String, &Json)| Parameter {
            name: name.clone(),
            listed_name: name.clone(),
            is_required: schema["required"].as_array().is_some_and(|required| required.contains(&json!(name))),
            default: own.get("default").map(Value::from),
            schema: own.clone(),
            compiled: OnceLock::new(),
        };
        Self {
            parameters: schema["properties"].as_object().into_iter().flatten().map(parameter).collect(),
            input: None,
            output: None,
        }
    }

    /// The tool's input schema, in the plain form that every client accepts.
    pub fn schema(&self) -> Map<String, Json> {
        if let Some((Json::Object(written), _)) = self.input.as_deref() {
            return written.clone();
        }
        let properties: Map<_, _> =
            self.parameters.iter().map(|parameter| (parameter.listed_name.clone(), parameter.schema.clone())).collect();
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
        if let Some((written, schema)) = self.input.as_deref() {
            return Ok((within_limits(whole(members, written, schema)?, limits)?, Vec::new()));
        }
        let warnings = self.unknown(members);
        let (mut bound, mut problems) = (Vec::new(), Vec::new());
        for parameter in &self.parameters {
            let given = members.get(&parameter.listed_name).or_else(|| members.get(&parameter.name));
            match given.filter(|given| parameter.is_required || !given.is_null()).map(|given| parameter.accept(given)) {
                Some(Ok(value)) => bound.push((&parameter.name, value)),
                Some(Err(problem)) => problems.push(problem),
                None if parameter.is_required => {
                    let r#type = parameter.schema["type"].as_str().unwrap_or("any JSON");
                    problems.push(format!("the argument `{}` ({type}) is required", parameter.listed_name));
                }
                None => bound.extend(parameter.default.clone().map(|default| (&parameter.name, default))),
            }
        }
        if !problems.is_empty() {
            return Err(CallError::InvalidArgument(crate::Failure { warnings, ..problems.join("; ").into() }));
        }
        Ok((within_limits(Value::from_iter(bound), limits)?, warnings))
    }

    /// Checks what a handler returned against the tool's `outputSchema`.
    pub(crate) fn check_output(&self, value: Option<&Json>) -> Result<(), CallError> {
        let Some(schema) = &self.output else { return Ok(()) };
        schema.check(value.unwrap_or(&Json::Null)).map_err(|violation| {
            CallError::Serialization(
                format!("`value{}` does not fit the tool's outputSchema: {}", violation.pointer, violation.reason)
                    .into(),
            )
        })
    }

    fn unknown(&self, given: &Map<String, Json>) -> Vec<String> {
        let is_unknown = |name: &&String| {
            self.parameters.iter().all(|parameter| parameter.listed_name != **name && parameter.name != **name)
        };
        let warn = |name: &String| {
            let hint = nxml::did_you_mean(name, self.parameters.iter().map(|parameter| parameter.listed_name.as_str()));
            format!(
                "the unknown argument `{}` was ignored{}",
                shorten(name, 100),
                hint.map_or(String::new(), |hint| format!("; {hint}"))
            )
        };
        given.keys().filter(is_unknown).take(MAX_WARNINGS).map(warn).collect()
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

/// Checks arguments against an author's own schema. Here too, JSON inside a string is accepted.
fn whole(given: &Map<String, Json>, written: &Json, schema: &Schema) -> Result<Value, CallError> {
    let parsed = |(name, value): (&String, &Json)| {
        let inside = value
            .as_str()
            .filter(|_| written["properties"][name]["type"] != "string")
            .and_then(|text| serde_json::from_str(text).ok());
        (name.clone(), inside.unwrap_or_else(|| value.clone()))
    };
    let (plain, parsed) = (Json::from(given.clone()), Json::from_iter(given.iter().map(parsed)));
    match schema.check(&plain) {
        Ok(()) => Ok(Value::from(&plain)),
        Err(_) if schema.check(&parsed).is_ok() => Ok(Value::from(&parsed)),
        Err(violation) => Err(CallError::InvalidArgument(
            format!("`arguments{}` is invalid: {}", violation.pointer, violation.reason).into(),
        )),
    }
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
