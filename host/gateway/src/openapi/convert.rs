//! An OpenAPI document, from 2.0 to 3.2, as operations. One that cannot be converted fails alone.

use std::collections::HashSet;

use nexus_net::secrets::redact;
use nexus_net::urls;
use nexus_nxml::{client_safe_name, distinct_safe_name};
use nexus_reactor::shorten;
use serde::Deserialize;
use serde_json::{Map, Value as Json, json};
use url::Url;

use super::{Api, BODY, Body, Encoding, Operation, Parameter, Place, SpecError, Style, schema, security};

const METHODS: [&str; 8] = ["get", "put", "post", "delete", "patch", "head", "options", "query"];
/// The first three are the spec's rule. The others would let an agent steer or split the request.
const OWN_HEADERS: [&str; 7] =
    ["accept", "content-type", "authorization", "host", "content-length", "transfer-encoding", "connection"];
const MAX_OPERATIONS: usize = 5000;
const MAX_PARAMETERS: usize = 200;
const MAX_PATH_BYTES: usize = 2000;
/// Of all operations as they are stored. References can make them far larger than their document.
const MAX_API_BYTES: usize = 32 << 20;
const MAX_WARNINGS: usize = 50;

fn items(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().into_iter().flatten()
}

fn members(object: &Json) -> impl Iterator<Item = (&String, &Json)> {
    object.as_object().into_iter().flatten()
}

/// YAML makes numbers of versions.
fn text(value: &Json) -> String {
    if value.is_number() { value.to_string() } else { value.as_str().unwrap_or_default().trim().into() }
}

fn is_in(parameter: &Json, place: &str) -> bool {
    text(&parameter["in"]).eq_ignore_ascii_case(place)
}

/// Older YAML took `yes` for `true`.
fn is_required(described: &Json) -> bool {
    described["required"] == true || nexus_nxml::boolean_word(&text(&described["required"])) == Some(true)
}

/// Gives the API, and why operations were left out. `url` is where the document is.
pub fn convert(document: &Json, url: Option<&Url>) -> Result<(Api, Vec<String>), SpecError> {
    if !text(&document["openapi"]).starts_with('3') && !text(&document["swagger"]).starts_with('2') {
        return Err(SpecError(
            "it is not an OpenAPI document: it has neither `openapi: 3.x` nor `swagger: 2.0`".into(),
        ));
    }
    let (mut operations, mut warnings, mut names, mut bytes) = (Vec::new(), Vec::new(), HashSet::new(), 0);
    'paths: for (path, item) in members(&document["paths"]).filter(|(path, _)| !path.starts_with("x-")) {
        let Ok(item) = schema::resolved(document, item)
            .map_err(|reason| warnings.push(format!("{} is left out: {reason}", shorten(path, 200))))
        else {
            continue;
        };
        let usual = members(item).filter(|(method, _)| METHODS.contains(&method.to_ascii_lowercase().as_str()));
        for (method, operation) in
            usual.chain(members(&item["additionalOperations"])).filter(|(_, operation)| operation.is_object())
        {
            if operations.len() + warnings.len() >= MAX_OPERATIONS || bytes > MAX_API_BYTES {
                warnings.insert(
                    0,
                    format!("the API is too large, and only its first {} operations are taken", operations.len()),
                );
                break 'paths;
            }
            let method = method.to_ascii_uppercase();
            match (Source { document, url, item, operation }).operation(&method, path) {
                Ok(mut operation) => {
                    // Methods that differ only in case share all of this, so further tries start at a number that is new.
                    let whole = format!("{}_{method}{}", operation.name, shorten(path, MAX_PATH_BYTES));
                    let numbered = (operations.len()..).map(|number| format!("{whole}_{number}"));
                    let others = [whole.clone()].into_iter().chain(numbered).map(|name| distinct_safe_name(&name));
                    operation.name = [client_safe_name(&operation.name)]
                        .into_iter()
                        .chain(others)
                        .find(|name| names.insert(name.clone()))
                        .unwrap_or_default();
                    bytes += serde_json::to_vec(&operation).map_or(0, |stored| stored.len());
                    operations.push(operation);
                }
                Err(reason) => {
                    warnings.push(format!("{} is left out: {reason}", shorten(&format!("{method} {path}"), 200)))
                }
            }
        }
    }
    if operations.is_empty() {
        return Err(SpecError(format!(
            "it has no operation that can be called{}",
            warnings.first().map_or(String::new(), |first| format!("; {first}"))
        )));
    }
    warnings.truncate(MAX_WARNINGS);
    let [title, description, version] =
        ["title", "description", "version"].map(|key| shorten(&text(&document["info"][key]), 300));
    let spec_url = url.map(|url| redact::url(url.as_str())).unwrap_or_default();
    Ok((Api { title, description, version, spec_url, is_from_page: false, operations }, warnings))
}

/// Where one operation stands.
struct Source<'d> {
    document: &'d Json,
    url: Option<&'d Url>,
    item: &'d Json,
    operation: &'d Json,
}

/// The schema of an object, as it is put together.
#[derive(Default)]
struct Fields {
    properties: Map<String, Json>,
    required: Vec<String>,
}

impl Fields {
    fn add(&mut self, name: &str, mut schema: Json, described: &Json, is_required: bool) {
        described["description"]
            .as_str()
            .into_iter()
            .for_each(|text| schema["description"] = shorten(text, 500).into());
        self.properties.insert(name.into(), schema);
        self.required.extend(is_required.then(|| name.into()));
    }

    fn into_schema(self) -> Json {
        let mut schema = json!({ "type": "object", "properties": self.properties });
        if !self.required.is_empty() {
            schema["required"] = self.required.into();
        }
        schema
    }
}

impl<'d> Source<'d> {
    fn operation(&self, method: &str, path: &str) -> Result<Operation, String> {
        reqwest::Method::try_from(method).map_err(|_| "its method is not one of HTTP")?;
        if path.contains(['“', '”', '‘', '’']) {
            return Err("its path has typographic quotes; use straight ones".into());
        }
        let path = format!(
            "/{}",
            shorten(path.trim(), MAX_PATH_BYTES).split('#').next().unwrap_or_default().trim_start_matches('/')
        );
        let (declared, security) = (self.declared()?, security::of(self.document, self.operation));
        let (mut fields, mut parameters, body) = (Fields::default(), Vec::new(), self.body(&declared)?);
        let is_credential = |name: &str, place| {
            security
                .iter()
                .flat_map(|security| &security.credentials)
                .any(|credential| credential.place == place && credential.name.eq_ignore_ascii_case(name))
        };
        // Some specs leave a parameter of the path undeclared.
        let in_path = path.split('{').skip(1).filter_map(|rest| rest.split_once('}')).map(|(name, _)| name);
        let undeclared = in_path.filter(|name| {
            !declared
                .iter()
                .any(|parameter| Place::of(&parameter["in"]) == Some(Place::Path) && text(&parameter["name"]) == *name)
        });
        let undeclared = Vec::from_iter(undeclared.map(|name| json!({ "name": name, "in": "path", "type": "string" })));
        for parameter in declared.iter().copied().chain(&undeclared) {
            let name = text(&parameter["name"]);
            let place = match Place::of(&parameter["in"]) {
                Some(place) => place,
                None if is_in(parameter, "body") || is_in(parameter, "formData") || !is_required(parameter) => continue,
                None => {
                    return Err(format!("the `in` of its parameter `{}` is not one of OpenAPI", shorten(&name, 100)));
                }
            };
            // One that the path does not name has nowhere to go.
            if is_credential(&name, place)
                || (place == Place::Path && !path.contains(&format!("{{{name}}}")))
                || (place == Place::Header && OWN_HEADERS.contains(&name.to_ascii_lowercase().as_str()))
            {
                continue;
            }
            let plain = name.trim_matches(|letter: char| !letter.is_alphanumeric() && letter != '_');
            let by_place = format!("{plain}_{}", text(&parameter["in"]));
            let choices = [
                client_safe_name(plain),
                client_safe_name(&by_place),
                distinct_safe_name(&format!("{name}_{place:?}")),
            ];
            // A name that is safe as it is stays with its own parameter.
            let is_others = |choice: &String| *choice != name && declared.iter().any(|other| other["name"] == *choice);
            let is_free = |choice: &String| {
                !(choice.is_empty()
                    || fields.properties.contains_key(choice)
                    || is_others(choice)
                    || (body.is_some() && choice == BODY))
            };
            let Some(argument) = choices.into_iter().find(is_free) else { continue };
            let content = members(&parameter["content"]).next();
            let schema = content.map(|(_, media)| &media["schema"]).or(parameter.get("schema")).unwrap_or(parameter);
            fields.add(
                &argument,
                schema::input(self.document, schema),
                parameter,
                place == Place::Path || is_required(parameter),
            );
            let (style, explode) = if content.is_some_and(|(r#type, _)| r#type.contains("json")) {
                (Style::Json, false)
            } else {
                self.style(parameter, place)
            };
            parameters.push(Parameter { argument, name, place, style, explode });
        }
        let body = body.map(|(body, schema, described)| {
            let is_needed = is_required(described) || (described.is_null() && schema.get("required").is_some());
            fields.add(BODY, schema, described, is_needed);
            body
        });
        let said = Vec::from_iter(
            ["summary", "description"]
                .map(|key| text(&self.operation[key]))
                .into_iter()
                .filter(|said| !said.is_empty()),
        );
        let words = format!("{method} {path}").to_lowercase();
        let words =
            Vec::from_iter(words.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()));
        let input_schema = fields.into_schema();
        if nexus_reactor::nests_deeper(&input_schema, crate::MAX_TOOL_DEPTH) {
            return Err("its arguments nest too deeply".into());
        }
        Ok(Operation {
            name: Some(shorten(&text(&self.operation["operationId"]), 500))
                .filter(|id| !id.is_empty())
                .unwrap_or_else(|| words.join("_")),
            description: if said.is_empty() { format!("{method} {path}") } else { shorten(&said.join("\n\n"), 2000) },
            method: method.into(),
            base_url: self.base_url()?,
            path,
            parameters,
            body,
            security,
            input_schema,
        })
    }

    /// The operation's parameters, and those of its path that it does not override.
    fn declared(&self) -> Result<Vec<&'d Json>, String> {
        let mut declared: Vec<&Json> = Vec::new();
        for parameter in items(&self.item["parameters"]).chain(items(&self.operation["parameters"])) {
            let parameter = schema::resolved(self.document, parameter)?;
            declared.retain(|earlier| (&earlier["name"], &earlier["in"]) != (&parameter["name"], &parameter["in"]));
            declared.push(parameter);
            if declared.len() > MAX_PARAMETERS {
                return Err(format!("it has over {MAX_PARAMETERS} parameters"));
            }
        }
        Ok(declared)
    }

    fn is_swagger(&self) -> bool {
        self.document.get("openapi").is_none()
    }

    fn style(&self, parameter: &Json, place: Place) -> (Style, bool) {
        let usual = if matches!(place, Place::Path | Place::Header) { Style::Simple } else { Style::Form };
        match parameter["collectionFormat"].as_str() {
            Some("ssv") => (Style::SpaceDelimited, false),
            Some("tsv") => (Style::TabDelimited, false),
            Some("pipes") => (Style::PipeDelimited, false),
            format if self.is_swagger() => (usual, format == Some("multi")),
            _ => {
                let style = Style::deserialize(&parameter["style"]).unwrap_or(usual);
                (style, parameter["explode"].as_bool().unwrap_or(style == Style::Form))
            }
        }
    }

    /// How the body is sent, its schema, and what describes it.
    fn body(&self, declared: &[&'d Json]) -> Result<Option<(Body, Json, &'d Json)>, String> {
        let consumed = Vec::from_iter(
            items(self.operation.get("consumes").unwrap_or(&self.document["consumes"])).filter_map(Json::as_str),
        );
        if let Some(parameter) = declared.iter().find(|parameter| is_in(parameter, "body")) {
            let media_type = consumed
                .iter()
                .copied()
                .min_by_key(|media_type| preference(media_type))
                .filter(|media_type| !media_type.contains("form"));
            return encoded(
                media_type.unwrap_or("application/json"),
                schema::input(self.document, &parameter["schema"]),
            )
            .map(|(body, schema)| Some((body, schema, *parameter)));
        }
        let (mut form, mut is_multipart) = (Fields::default(), consumed == ["multipart/form-data"]);
        for parameter in declared.iter().filter(|parameter| is_in(parameter, "formData")) {
            form.add(
                &text(&parameter["name"]),
                schema::input(self.document, parameter),
                parameter,
                is_required(parameter),
            );
            is_multipart |= parameter["type"] == "file";
        }
        if !form.properties.is_empty() {
            let media_type = if is_multipart { "multipart/form-data" } else { "application/x-www-form-urlencoded" };
            return encoded(media_type, form.into_schema()).map(|(body, schema)| Some((body, schema, &Json::Null)));
        }
        let request = schema::resolved(self.document, &self.operation["requestBody"])?;
        let Some((media_type, media)) =
            members(&request["content"]).min_by_key(|(media_type, _)| preference(media_type))
        else {
            return Ok(None);
        };
        encoded(media_type, schema::input(self.document, &media["schema"]))
            .map(|(body, schema)| Some((body, schema, request)))
    }

    fn base_url(&self) -> Result<String, String> {
        let written = if self.is_swagger() {
            let schemes = Vec::from_iter(
                items(self.operation.get("schemes").unwrap_or(&self.document["schemes"])).filter_map(Json::as_str),
            );
            let scheme = ["https", "http"]
                .into_iter()
                .find(|scheme| schemes.iter().any(|listed| listed.trim().eq_ignore_ascii_case(scheme)))
                .or(self.url.map(Url::scheme))
                .unwrap_or("https");
            let host = self.document["host"]
                .as_str()
                .map(String::from)
                .or(self.url.and_then(|url| urls::host_of(url.as_str())));
            format!(
                "{}/{}",
                host.map_or(String::new(), |host| format!("{scheme}://{host}")),
                text(&self.document["basePath"]).trim_start_matches('/')
            )
        } else {
            let server = [self.operation, self.item, self.document]
                .into_iter()
                .find_map(|level| level["servers"].get(0))
                .unwrap_or(&Json::Null);
            let fill = |url: String, (name, variable): (&String, &Json)| {
                shorten(&url.replace(&format!("{{{name}}}"), &shorten(&text(&variable["default"]), 200)), 2000)
            };
            members(&server["variables"])
                .take(20)
                .fold(shorten(server["url"].as_str().unwrap_or("/").trim(), 2000), fill)
        };
        let url = Url::options()
            .base_url(self.url)
            .parse(&written)
            .ok()
            .and_then(|url| urls::web_url(url.as_str()))
            .filter(|_| !written.contains('{'));
        let url = url.ok_or_else(|| {
            format!(
                "its server `{}` is not a whole URL; give one in `servers`, or introspect the spec at its URL",
                shorten(&written, 200)
            )
        })?;
        Ok(format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/')))
    }
}

fn preference(media_type: &str) -> usize {
    ["application/json", "json", "urlencoded", "multipart/form-data", "text/"]
        .iter()
        .position(|part| media_type.contains(part))
        .unwrap_or(usize::MAX)
}

fn encoded(media_type: &str, schema: Json) -> Result<(Body, Json), String> {
    let is_file =
        |property: &Json| property["contentEncoding"] == "base64" || property["items"]["contentEncoding"] == "base64";
    let (media_type, is_bytes) = (shorten(media_type, 200), is_file(&schema) || schema == json!({}));
    let (encoding, schema) = match media_type.to_ascii_lowercase().as_str() {
        kind if kind.contains("json") || (kind == "*/*" && !is_bytes) => (Encoding::Json, schema),
        kind if kind.contains("urlencoded") => (Encoding::Form, schema),
        kind if kind.starts_with("multipart/form-data") => (
            Encoding::Multipart(
                members(&schema["properties"])
                    .filter(|(_, property)| is_file(property))
                    .map(|(name, _)| name.clone())
                    .collect(),
            ),
            schema,
        ),
        kind if kind.starts_with("text/") || kind.contains("xml") || kind.contains("yaml") => {
            (Encoding::Text, json!({ "type": "string", "contentMediaType": media_type }))
        }
        kind if !kind.starts_with("multipart/") && (is_bytes || schema["type"] == "string") => {
            (Encoding::Binary, json!({ "type": "string", "contentEncoding": "base64" }))
        }
        _ => return Err(format!("a body of the type {media_type} is not supported")),
    };
    let concrete = if matches!(encoding, Encoding::Json) { "application/json" } else { "application/octet-stream" };
    Ok((Body { media_type: if media_type.contains('*') { concrete.into() } else { media_type }, encoding }, schema))
}
