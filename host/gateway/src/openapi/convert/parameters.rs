//! An operation's parameters as a tool's arguments. One that is odd costs a warning, unless the request needs it.
//!
//! A second parameter of one name gets its place added, as in `id_query`. Only the defaults of headers and of required
//! parameters are sent.

use std::collections::HashSet;

use nexus_nxml::{client_safe_name, distinct_safe_name};
use nexus_reactor::shorten;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::{Properties, Source, flag, is_required, items, members, schema, text};
use crate::openapi::references::resolved;
use crate::openapi::security::Security;
use crate::openapi::{Format, Parameter, Place, SpecError, Style};

/// The first three are the spec's rule. The others would let an agent steer or split the request.
const OWN_HEADERS: [&str; 8] = [
    "accept",
    "content-type",
    "authorization",
    "host",
    "content-length",
    "transfer-encoding",
    "connection",
    "accept-encoding",
];
const MAX_PARAMETERS: usize = 200;

pub fn is_in(parameter: &Json, place: &str) -> bool {
    text(&parameter["in"]).eq_ignore_ascii_case(place)
}

/// A parameter for each variable of a path that its spec leaves undeclared.
fn undeclared_variables(path: &str, declared: &[&Json]) -> Vec<Json> {
    let is_declared = |place: &str, name: &str| {
        declared.iter().any(|parameter| is_in(parameter, place) && text(&parameter["name"]) == name)
    };
    // In `/search?q={q}`, the pair may only repeat a parameter of the query.
    let is_repetition = |pair: &str| {
        pair.split_once('=').is_some_and(|(name, value)| value == format!("{{{name}}}") && is_declared("query", name))
    };
    let (route, query) = path.split_once('?').unwrap_or((path, ""));
    let mut seen = HashSet::new();
    std::iter::once(route)
        .chain(query.split('&').filter(|&pair| !is_repetition(pair)))
        .flat_map(|template| template.split('{').skip(1))
        .filter_map(|rest| rest.split_once('}').map(|(name, _)| name))
        .filter(|&name| !is_declared("path", name) && seen.insert(name))
        .map(|name| json!({ "name": name, "in": "path", "type": "string" }))
        .collect()
}

impl<'d> Source<'d> {
    /// The operation's parameters, and those of its path that it does not override.
    pub(super) fn declared(&mut self) -> Result<Vec<&'d Json>, SpecError> {
        let identity = |parameter: &Json| match text(&parameter["name"]) {
            name if is_in(parameter, "header") => (name.to_ascii_lowercase(), text(&parameter["in"])),
            name => (name, text(&parameter["in"])),
        };
        let mut declared: Vec<&Json> = Vec::new();
        for parameter in items(&self.item["parameters"]).chain(items(&self.operation["parameters"])) {
            match resolved(self.document, parameter) {
                Ok(parameter) => {
                    let overriding = identity(parameter);
                    declared.retain(|earlier| identity(earlier) != overriding);
                    declared.push(parameter);
                }
                Err(reason) => self.remarks.push(format!("a parameter is left out: {reason}")),
            }
            if declared.len().max(self.remarks.len()) > MAX_PARAMETERS {
                return Err(SpecError(format!("it has over {MAX_PARAMETERS} parameters")));
            }
        }
        Ok(declared)
    }

    /// `taken` are the names of the tool's other arguments.
    pub(super) fn parameters(
        &mut self,
        declared: &[&Json],
        path: &str,
        security: Option<&Security>,
        taken: &[&str],
    ) -> Result<(Properties, Vec<Parameter>), SpecError> {
        let undeclared = undeclared_variables(path, declared);
        let (mut arguments, mut parameters) = (Properties::default(), Vec::new());
        for parameter in declared.iter().copied().chain(&undeclared) {
            let name = text(&parameter["name"]);
            let Some(place) = self.place_of(parameter, &name, path, security)? else { continue };
            // A name that is safe as it is stays with its own parameter.
            let is_others = |choice: &String| *choice != name && declared.iter().any(|other| other["name"] == *choice);
            let is_free = |choice: &String| {
                !(choice.is_empty()
                    || arguments.schemas.contains_key(choice)
                    || is_others(choice)
                    || taken.contains(&choice.as_str()))
            };
            let plain = name.trim_matches(|letter: char| !letter.is_alphanumeric() && letter != '_');
            let by_place = format!("{plain}_{}", text(&parameter["in"]));
            let choices = [
                client_safe_name(plain),
                client_safe_name(&by_place),
                distinct_safe_name(&format!("{name}_{place:?}")),
            ];
            let Some(argument) = choices.into_iter().find(is_free) else { continue };
            let is_needed = place == Place::Path || is_required(parameter);
            // Elsewhere a default says what the API assumes by itself. APIs that go by a header often assume nothing.
            let default = (place == Place::Header || (is_needed && place != Place::Path))
                .then(|| self.fixed_value(parameter, is_needed))
                .flatten();
            arguments.add(
                &argument,
                schema::input(self.document, self.schema_of(parameter)),
                parameter,
                is_needed && default.is_none(),
            );
            parameters.push(Parameter {
                argument,
                format: self.format_of(parameter, &name, place),
                name,
                place,
                default,
            });
        }
        Ok((arguments, parameters))
    }

    /// `None` if it is no argument.
    fn place_of(
        &mut self,
        parameter: &Json,
        name: &str,
        path: &str,
        security: Option<&Security>,
    ) -> Result<Option<Place>, SpecError> {
        let (shown, credentials) = (shorten(name, 100), security.map_or(&[][..], |security| &security.credentials));
        let remark = match Place::of(&parameter["in"]) {
            None if is_in(parameter, "body") || is_in(parameter, "formData") => return Ok(None),
            None if is_required(parameter) => {
                return Err(SpecError(format!("the `in` of its parameter `{shown}` is not one of OpenAPI")));
            }
            None => {
                format!("the parameter `{shown}` is left out, as its `in` is not one of path, query, header and cookie")
            }
            Some(place) if name.is_empty() && place != Place::QueryString => {
                "a parameter without a name is left out".into()
            }
            Some(Place::Path) if !path.contains(&format!("{{{name}}}")) => {
                format!("the parameter `{shown}` is left out, as the path does not name it")
            }
            Some(Place::Header) if name.eq_ignore_ascii_case("authorization") && credentials.is_empty() => {
                "the header Authorization is no argument; to send a key there, introspect with --auth-env".into()
            }
            Some(Place::Header) if OWN_HEADERS.contains(&name.to_ascii_lowercase().as_str()) => return Ok(None),
            Some(Place::Header) if reqwest::header::HeaderName::try_from(name).is_err() => {
                format!("the parameter `{shown}` is left out, as no header can have that name")
            }
            Some(place) => {
                let is_credential = credentials
                    .iter()
                    .any(|credential| credential.place == place && credential.name.eq_ignore_ascii_case(name));
                return Ok((!is_credential).then_some(place));
            }
        };
        self.remarks.push(remark);
        Ok(None)
    }

    fn schema_of<'p>(&self, parameter: &'p Json) -> &'p Json
    where
        'd: 'p,
    {
        let media =
            members(&parameter["content"]).next().map(|(_, media)| resolved(self.document, media).unwrap_or(media));
        media.map(|media| &media["schema"]).or(parameter.get("schema")).unwrap_or(parameter)
    }

    /// Its default, or if it must be sent, the one value that it can have.
    pub(super) fn fixed_value(&self, parameter: &Json, is_needed: bool) -> Option<Json> {
        let schema = resolved(self.document, self.schema_of(parameter)).ok()?;
        let only = schema.get("const").or(schema["enum"].get(0).filter(|_| schema["enum"].get(1).is_none()));
        let value =
            schema.get("default").or(only.filter(|_| is_needed)).filter(|value| !value.is_null() && *value != "")?;
        // YAML makes a number of the version `2.0`, which would be sent as `2`.
        Some(if schema["type"] == "string" && value.is_number() { Json::String(text(value)) } else { value.clone() })
    }

    /// That of a parameter, or of a form's field.
    pub(super) fn format_of(&mut self, described: &Json, name: &str, place: Place) -> Format {
        let usual = if matches!(place, Place::Path | Place::Header) { Style::Simple } else { Style::Form };
        let is_json = members(&described["content"]).next().is_some_and(|(media_type, _)| media_type.contains("json"));
        let (style, explode) = match (described["collectionFormat"].as_str(), described.get("style")) {
            _ if is_json => (Style::Json, Some(false)),
            (Some("ssv"), _) => (Style::SpaceDelimited, None),
            (Some("tsv"), _) => (Style::TabDelimited, None),
            (Some("pipes"), _) => (Style::PipeDelimited, None),
            (format, _) if self.is_swagger() => (usual, Some(format == Some("multi"))),
            (_, given) => {
                let style = given.map_or(Ok(usual), Style::deserialize).unwrap_or_else(|_| {
                    self.remarks.push(format!(
                        "the style of `{}` is not one of OpenAPI, so the usual one is used",
                        shorten(name, 100)
                    ));
                    usual
                });
                (style, flag(&described["explode"]))
            }
        };
        let explode = explode.unwrap_or(matches!(style, Style::Form | Style::Cookie));
        Format { style, explode, allows_reserved: flag(&described["allowReserved"]) == Some(true) }
    }
}
