//! A tool's arguments as the parts of a request. No argument can change the host, or reach another path.

use base64::prelude::*;
use nexus_net::urls::encoded;
use serde_json::Value as Json;
use url::Url;

use super::{BODY, Encoding, Operation, Parameter, Place, Style};

const MAX_REPEATED_BYTES: usize = 16 << 20;

#[derive(Default)]
pub struct Parts {
    path: String,
    /// Each is `name=value`, encoded.
    pub query: Vec<String>,
    pub cookies: Vec<String>,
    pub headers: Vec<(String, String)>,
    pub body: Option<Vec<u8>>,
}

fn scalar(value: &Json) -> String {
    match value {
        Json::String(text) => text.clone(),
        Json::Number(number) => number.to_string().trim_end_matches(".0").into(),
        other => other.to_string(),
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
    /// The error says what is wrong with the arguments.
    pub(super) fn parts(&self, arguments: &Json) -> Result<Parts, String> {
        let known = Vec::from_iter(
            self.input_schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str()),
        );
        if let Some((unknown, _)) =
            arguments.as_object().into_iter().flatten().find(|(name, _)| !known.contains(&name.as_str()))
        {
            let hint = if self.body.is_some() { "; the request's body goes under `body`" } else { "" };
            return Err(format!("{}{hint}", nexus_reactor::not_found("argument", unknown, known)));
        }
        let required = self.input_schema["required"].as_array().into_iter().flatten().filter_map(Json::as_str);
        if let Some(missing) = required.into_iter().find(|name| arguments[*name].is_null()) {
            return Err(format!("the argument `{missing}` is required"));
        }
        let (path, fixed) = self.path.split_once('?').unwrap_or((&self.path, ""));
        let mut parts = Parts { path: path.into(), ..Parts::default() };
        let mut fixed = fixed.to_owned();
        for parameter in &self.parameters {
            let value = self.argument(arguments, &parameter.argument);
            require_bounded(&parameter.name, &value)?;
            let hole = format!("{{{}}}", parameter.name);
            match parameter.place {
                _ if value.is_null() => {}
                Place::Path if value == "" => {
                    return Err(format!(
                        "the argument `{}` is part of the path, and cannot be empty",
                        parameter.argument
                    ));
                }
                Place::Path => {
                    let text = parameter.joined(&value, encoded);
                    (parts.path, fixed) = (parts.path.replace(&hole, &text), fixed.replace(&hole, &text));
                }
                Place::Header => parts.headers.push((parameter.name.clone(), parameter.joined(&value, str::to_owned))),
                Place::Query => parts.query.extend(parameter.pairs(&value)),
                Place::Cookie => parts.cookies.extend(parameter.pairs(&value)),
                Place::QueryString if value.is_object() && parameter.style != Style::Json => {
                    parts.query.extend(form(&value))
                }
                Place::QueryString => parts.query.push(encoded(&scalar(&value))),
            }
        }
        if parts.path.split('/').any(|segment| segment == "." || segment == "..") {
            return Err("an argument in the path cannot be `.` or `..`".into());
        }
        parts
            .query
            .splice(..0, fixed.split('&').filter(|pair| !pair.is_empty() && !pair.contains('{')).map(String::from));
        self.add_body(&self.argument(arguments, BODY), &mut parts).map(|()| parts)
    }

    /// Some clients send lists and objects as text.
    fn argument(&self, arguments: &Json, name: &str) -> Json {
        let schema = &self.input_schema["properties"][name];
        arguments[name]
            .as_str()
            .filter(|_| is_structured(schema))
            .and_then(|text| serde_json::from_str(text).ok())
            .unwrap_or_else(|| arguments[name].clone())
    }

    fn add_body(&self, value: &Json, parts: &mut Parts) -> Result<(), String> {
        let Some(body) = self.body.as_ref().filter(|_| !value.is_null()) else { return Ok(()) };
        let mut media_type = body.media_type.clone();
        parts.body = Some(match &body.encoding {
            Encoding::Json => value.to_string().into(),
            Encoding::Text => scalar(value).into(),
            Encoding::Binary => decoded(BODY, value)?,
            _ if !value.is_object() => return Err("`body` must be an object of the form's fields".into()),
            Encoding::Form => {
                require_bounded(BODY, value)?;
                form(value).join("&").into()
            }
            Encoding::Multipart(files) => {
                require_bounded(BODY, value)?;
                let boundary = nexus_net::secrets::random_token().map_err(|error| error.to_string())?;
                media_type = format!("multipart/form-data; boundary={boundary}");
                multipart(value, files, &boundary)?
            }
        });
        parts.headers.push(("content-type".into(), media_type));
        Ok(())
    }
}

impl Parts {
    pub fn url(&self, base: &str) -> Result<Url, String> {
        let mut url = Url::parse(&format!("{base}{}", self.path))
            .map_err(|error| format!("the request's URL is not valid: {error}"))?;
        url.set_query(Some(&*self.query.join("&")).filter(|query| !query.is_empty()));
        Ok(url)
    }
}

impl Parameter {
    /// The items of a list, or the names and values of an object.
    fn pieces(&self, value: &Json, escape: fn(&str) -> String) -> Vec<String> {
        match value {
            _ if self.style == Style::Json => vec![escape(&value.to_string())],
            Json::Array(items) => items.iter().map(|item| escape(&scalar(item))).collect(),
            Json::Object(members) => {
                let link = if self.explode { '=' } else { ',' };
                members
                    .iter()
                    .map(|(key, member)| format!("{}{link}{}", escape(key), escape(&scalar(member))))
                    .collect()
            }
            _ => vec![escape(&scalar(value))],
        }
    }

    fn delimiter(&self) -> &'static str {
        match self.style {
            Style::SpaceDelimited => " ",
            Style::PipeDelimited => "|",
            Style::TabDelimited => "\t",
            _ => ",",
        }
    }

    fn delimited(&self, value: &Json, escape: fn(&str) -> String) -> String {
        self.pieces(value, escape).join(&if self.delimiter() == "," { ",".into() } else { escape(self.delimiter()) })
    }

    /// For a path or a header.
    fn joined(&self, value: &Json, escape: fn(&str) -> String) -> String {
        match self.style {
            Style::Label => format!(".{}", self.pieces(value, escape).join(if self.explode { "." } else { "," })),
            Style::Matrix => format!(";{}", self.pairs(value).join(";")),
            _ => self.delimited(value, escape),
        }
    }

    /// For a query or a cookie.
    fn pairs(&self, value: &Json) -> Vec<String> {
        let named = |piece: String| format!("{}={piece}", encoded(&self.name));
        match value {
            Json::Object(_) if self.style == Style::DeepObject => nested(&self.name, value),
            Json::Object(_) if self.explode => self.pieces(value, encoded),
            _ if self.explode => self.pieces(value, encoded).into_iter().map(named).collect(),
            _ => vec![named(self.delimited(value, encoded))],
        }
    }
}

/// A query or a form repeats, for each value, the names of all that holds it. That can be far more than the arguments.
fn require_bounded(name: &str, value: &Json) -> Result<(), String> {
    fn repeated(name_bytes: usize, value: &Json) -> usize {
        let members = value.as_object().into_iter().flatten().map(|(key, member)| (key.len(), member));
        let items = value.as_array().into_iter().flatten().map(|item| (0, item));
        members
            .chain(items)
            .map(|(more, inner)| repeated(name_bytes + more + 2, inner))
            .fold(name_bytes, usize::saturating_add)
    }
    if repeated(name.len(), value) > MAX_REPEATED_BYTES {
        return Err(format!("`{name}` is too large for a query or a form; send fewer values, or shorter names"));
    }
    Ok(())
}

/// `a[k]=v`. A list repeats its name, unless it holds objects.
fn nested(name: &str, value: &Json) -> Vec<String> {
    match value {
        Json::Null => Vec::new(),
        Json::Object(members) => {
            members.iter().flat_map(|(key, member)| nested(&format!("{name}[{key}]"), member)).collect()
        }
        Json::Array(items) => {
            let item = |(index, item): (usize, &Json)| {
                nested(&if item.is_object() { format!("{name}[{index}]") } else { name.into() }, item)
            };
            items.iter().enumerate().flat_map(item).collect()
        }
        _ => vec![format!("{}={}", encoded(name), encoded(&scalar(value)))],
    }
}

fn form(fields: &Json) -> Vec<String> {
    fields.as_object().into_iter().flatten().flat_map(|(name, value)| nested(name, value)).collect()
}

fn decoded(name: &str, value: &Json) -> Result<Vec<u8>, String> {
    value
        .as_str()
        .and_then(|text| BASE64_STANDARD.decode(text.trim()).ok())
        .ok_or_else(|| format!("`{name}` must be bytes in base64"))
}

fn multipart(fields: &Json, files: &[String], boundary: &str) -> Result<Vec<u8>, String> {
    let mut body = Vec::new();
    for (name, value) in fields.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        let quoted = name.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A");
        for item in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
            let (more, bytes) = match item {
                _ if files.contains(name) => {
                    (format!("; filename=\"{quoted}\"\r\nContent-Type: application/octet-stream"), decoded(name, item)?)
                }
                Json::Object(_) => ("\r\nContent-Type: application/json".into(), item.to_string().into()),
                _ => (String::new(), scalar(item).into()),
            };
            body.extend(
                [
                    format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{quoted}\"{more}\r\n\r\n")
                        .into_bytes(),
                    bytes,
                    "\r\n".into(),
                ]
                .concat(),
            );
        }
    }
    Ok([body, format!("--{boundary}--\r\n").into()].concat())
}
