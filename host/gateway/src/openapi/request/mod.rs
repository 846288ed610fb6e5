//! A tool's arguments as the parts of a request. No argument can change the host, or reach another path.

mod body;
mod styles;
mod xml;

use nexus_core::CallError;
use nexus_net::exact_numbers;
use serde_json::Value as Json;
use url::Url;

use super::{BODY, Operation, Parameter, Place, Style, UPLOAD};

const MAX_REPEATED_BYTES: usize = 16 << 20;

#[derive(Default)]
pub struct Parts {
    path: String,
    /// The query that the spec's path has in it.
    fixed_query: String,
    /// Each is `name=value`, encoded.
    pub query: Vec<String>,
    pub cookies: Vec<String>,
    pub headers: Vec<(String, String)>,
    pub body: Option<Vec<u8>>,
}

pub fn invalid(reason: impl Into<String>) -> CallError {
    CallError::InvalidArgument(reason.into().into())
}

fn json_text(value: &Json) -> String {
    exact_numbers::restore(value.to_string())
}

/// Clients whose numbers are all floats write a whole one as `2.0` or `1e+21`, which an API may not take for an integer.
fn scalar(value: &Json) -> String {
    let number = match (exact_numbers::digits(value), value) {
        (Some(digits), _) => digits.into(),
        (_, Json::Number(number)) => number.to_string(),
        (_, Json::String(text)) => return text.clone(),
        (_, other) => return json_text(other),
    };
    match number.parse::<f64>() {
        Ok(float) if number.contains(['e', 'E']) && float.is_finite() => float.to_string(),
        _ => number.strip_suffix(".0").unwrap_or(&number).into(),
    }
}

/// Whether a schema is for lists or objects, and for no text.
fn is_structured(schema: &Json) -> bool {
    fn allows(schema: &Json, wanted: &str) -> bool {
        let mut branches = ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
        schema["type"] == wanted
            || schema["type"].as_array().is_some_and(|types| types.contains(&wanted.into()))
            || branches.any(|branch| allows(branch, wanted))
    }
    !allows(schema, "string")
        && (allows(schema, "object") || allows(schema, "array") || schema.get("properties").is_some())
}

impl Operation {
    pub(super) fn parts(&self, arguments: &Json) -> Result<Parts, CallError> {
        self.check_names(arguments)?;
        let (path, fixed_query) = self.path.split_once('?').unwrap_or((&self.path, ""));
        let mut parts = Parts { path: path.into(), fixed_query: fixed_query.into(), ..Parts::default() };
        for parameter in &self.parameters {
            match self.argument(arguments, &parameter.argument) {
                Json::Null => parameter.default.iter().try_for_each(|default| parts.add(parameter, default))?,
                value => parts.add(parameter, &value)?,
            }
        }
        if parts.path.split('/').any(|segment| segment == "." || segment == "..") {
            return Err(invalid("an argument in the path cannot be `.` or `..`"));
        }
        let given = [(BODY, &self.body), (UPLOAD, &self.upload)].into_iter().filter_map(|(name, body)| {
            Some((name, body.as_ref()?, Some(self.argument(arguments, name)).filter(|value| !value.is_null())?))
        });
        match &Vec::from_iter(given)[..] {
            [] => {}
            [(name, body, value)] => {
                let (media_type, bytes) = body.encode(name, value, &self.input_schema["properties"][name])?;
                parts.headers.push(("content-type".into(), media_type));
                parts.body = Some(bytes);
            }
            _ => return Err(invalid(format!("give `{BODY}` or `{UPLOAD}`, and not both"))),
        }
        Ok(parts)
    }

    fn check_names(&self, arguments: &Json) -> Result<(), CallError> {
        let known = Vec::from_iter(
            self.input_schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str()),
        );
        if let Some((unknown, _)) =
            arguments.as_object().into_iter().flatten().find(|(name, _)| !known.contains(&name.as_str()))
        {
            let hint = if self.body.is_some() { "; the request's body goes under `body`" } else { "" };
            return Err(invalid(format!("{}{hint}", nexus_reactor::not_found("argument", unknown, known))));
        }
        let mut required = self.input_schema["required"].as_array().into_iter().flatten().filter_map(Json::as_str);
        let missing = required.find(|name| self.argument(arguments, name).is_null());
        missing.map_or(Ok(()), |missing| Err(invalid(format!("the argument `{missing}` is required"))))
    }

    /// Some clients send lists and objects as text.
    fn argument(&self, arguments: &Json, name: &str) -> Json {
        let text = arguments[name].as_str().filter(|_| is_structured(&self.input_schema["properties"][name]));
        let parsed =
            text.and_then(|text| serde_json::from_slice(&exact_numbers::protect(text.as_bytes(), 0..text.len())).ok());
        parsed.unwrap_or_else(|| arguments[name].clone())
    }
}

impl Parts {
    fn add(
        &mut self,
        Parameter { argument, name, place, format, .. }: &Parameter,
        value: &Json,
    ) -> Result<(), CallError> {
        require_bounded(name, value)?;
        let joined = |pairs: Vec<(String, String)>| pairs.into_iter().map(|(name, value)| format!("{name}={value}"));
        match place {
            Place::Path => {
                let (hole, text) = (format!("{{{name}}}"), format.in_path(name, value));
                let text = text.ok_or_else(|| {
                    invalid(format!("the argument `{argument}` is part of the path, and cannot be empty"))
                })?;
                (self.path, self.fixed_query) =
                    (self.path.replace(&hole, &text), self.fixed_query.replace(&hole, &text));
            }
            Place::Header if name.eq_ignore_ascii_case("cookie") => self.cookies.extend(format.in_header(value)),
            Place::Header => self.headers.extend(format.in_header(value).map(|text| (name.clone(), text))),
            Place::Query => self.query.extend(joined(format.in_query(name, value))),
            Place::Cookie => self.cookies.extend(joined(format.in_cookie(name, value))),
            Place::QueryString if format.style == Style::Json => {
                self.query.push(nexus_net::urls::encoded(&json_text(value)))
            }
            Place::QueryString if value.is_object() => self.query.extend(body::form(value, &[])),
            Place::QueryString => self.query.push(styles::whole_query(&scalar(value))),
        }
        Ok(())
    }

    pub fn url(&self, base: &str) -> Result<Url, CallError> {
        let mut url = Url::parse(&format!("{base}{}", self.path))
            .map_err(|error| invalid(format!("the request's URL is not valid: {error}")))?;
        let fixed = self.fixed_query.split('&').filter(|pair| !pair.is_empty() && !pair.contains('{'));
        let query = Vec::from_iter(fixed.chain(self.query.iter().map(String::as_str))).join("&");
        url.set_query(Some(&*query).filter(|query| !query.is_empty()));
        Ok(url)
    }
}

/// A query or a form repeats, for each value, the names of all that holds it. That can be far more than the arguments.
fn require_bounded(name: &str, value: &Json) -> Result<(), CallError> {
    fn repeated(name_bytes: usize, value: &Json) -> usize {
        let members = value.as_object().into_iter().flatten().map(|(key, member)| (key.len(), member));
        let items = value.as_array().into_iter().flatten().map(|item| (0, item));
        members
            .chain(items)
            .map(|(more, inner)| repeated(name_bytes + more + 2, inner))
            .fold(name_bytes, usize::saturating_add)
    }
    if repeated(name.len(), value) > MAX_REPEATED_BYTES {
        return Err(invalid(format!(
            "`{name}` is too large for a query or a form; send fewer values, or shorter names"
        )));
    }
    Ok(())
}
