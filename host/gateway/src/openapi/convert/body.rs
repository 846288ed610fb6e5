//! How an operation's body is sent, and the argument that holds it.
//!
//! Of several media types, the first in the order of `Kind` is used. `prefixEncoding` and `itemEncoding` are not read,
//! and no file is read from disk.

use mime::Mime;
use nexus_net::response::is_json;
use nexus_reactor::shorten;
use serde_json::{Value as Json, json};

use super::parameters::is_in;
use super::{Properties, Source, is_required, items, members, schema, text};
use crate::openapi::references::resolved;
use crate::openapi::{BODY, Body, Encoding, Field, Place, SpecError};

const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data";
const MAX_MEDIA_TYPES: usize = 20;

pub struct Described {
    pub body: Body,
    pub schema: Json,
    /// What has its `description`.
    pub description: Json,
    pub is_required: bool,
}

/// In the order of preference.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    PlainJson,
    Json,
    Form,
    Multipart,
    Text,
    Xml,
    JsonLines,
    Any,
    Other,
}

fn kind(media_type: &str) -> Kind {
    let Ok(parsed) = media_type.trim().parse::<Mime>() else { return Kind::Other };
    match (parsed.essence_str(), parsed.suffix().unwrap_or(parsed.subtype()).as_str()) {
        ("application/json", _) => Kind::PlainJson,
        _ if is_json(&parsed) => Kind::Json,
        (FORM, _) => Kind::Form,
        (MULTIPART | "multipart/mixed" | "multipart/related", _) => Kind::Multipart,
        (_, "x-ndjson" | "ndjson" | "jsonl" | "x-jsonlines" | "jsonlines" | "json-seq") => Kind::JsonLines,
        (_, "xml") => Kind::Xml,
        (_, "yaml" | "x-yaml") => Kind::Text,
        _ if parsed.type_() == mime::TEXT => Kind::Text,
        ("*/*" | "application/*", _) => Kind::Any,
        _ => Kind::Other,
    }
}

pub fn is_text(media_type: &str) -> bool {
    !matches!(kind(media_type), Kind::Any | Kind::Other | Kind::Multipart)
}

fn is_bytes(schema: &Json) -> bool {
    schema["contentEncoding"] == "base64"
}

fn is_untyped(schema: &Json) -> bool {
    members(schema).all(|(keyword, text)| {
        keyword == "description" && !text.as_str().is_some_and(|text| text.starts_with(schema::NOT_FETCHED))
    })
}

/// A file is its bytes alone, or with a name and a type.
fn file_schema(description: Option<Json>) -> Json {
    let (bytes, text) = (json!({ "type": "string", "contentEncoding": "base64" }), json!({ "type": "string" }));
    let whole = json!({ "type": "object", "properties": { "content": bytes, "filename": text, "contentType": text }, "required": ["content"] });
    let said = description.as_ref().and_then(Json::as_str).unwrap_or_default();
    let description = format!(
        "{said}\nA file: its bytes in base64, or an object with those as `content`, and its `filename` and `contentType`."
    );
    json!({ "description": description.trim_start(), "anyOf": [bytes, whole] })
}

/// The schemas that a value of this one may have to fit: itself, its branches, and with `with_items` those of its items.
fn for_each_branch(schema: &mut Json, with_items: bool, visit: &mut impl FnMut(&mut Json)) {
    for (keyword, inner) in schema.as_object_mut().into_iter().flatten() {
        match (keyword.as_str(), inner) {
            ("allOf" | "anyOf" | "oneOf", Json::Array(branches)) => {
                branches.iter_mut().for_each(|branch| for_each_branch(branch, with_items, visit))
            }
            ("items", items) if with_items => for_each_branch(items, false, visit),
            _ => {}
        }
    }
    visit(schema);
}

/// What a part's schema takes.
#[derive(Default)]
struct AcceptedContent {
    file: bool,
    text: bool,
    /// The type that it gives a file.
    media_type: Option<String>,
}

/// Rewrites a part's schema for files.
fn mark_files(part: &mut Json, content_type: Option<&str>) -> AcceptedContent {
    let mut takes = AcceptedContent::default();
    let is_declared_binary = content_type.is_some_and(|declared| {
        kind(declared) == Kind::Other && !declared.starts_with("application/") || declared == "application/octet-stream"
    });
    for_each_branch(part, true, &mut |branch| {
        let is_plain_string = branch["type"] == "string" && branch.get("format").is_none();
        if is_bytes(branch)
            || (is_untyped(branch) && !content_type.is_some_and(is_text))
            || (is_plain_string && is_declared_binary)
        {
            takes.media_type = branch["contentMediaType"].as_str().map(String::from);
            (*branch, takes.file) = (file_schema(branch.get("description").cloned()), true);
        } else {
            takes.text |= branch["type"] == "string";
        }
    });
    takes
}

impl<'d> Source<'d> {
    /// The body, and beside one of JSON the form with files that can be sent in its place.
    pub(super) fn bodies(
        &mut self,
        declared: &[&'d Json],
        method: &str,
    ) -> Result<(Option<Described>, Option<Described>), SpecError> {
        if declared.iter().any(|parameter| is_in(parameter, "body") || is_in(parameter, "formData")) {
            return Ok((Some(self.swagger_body(declared)?), None));
        }
        let request = resolved(self.document, &self.operation["requestBody"])?;
        let mut offered = Vec::from_iter(members(&request["content"]).take(MAX_MEDIA_TYPES));
        offered.sort_by_key(|(media_type, _)| kind(media_type));
        let mut describe = |(media_type, media): &(&String, &Json)| {
            let media = resolved(self.document, media)?;
            self.described(
                media_type,
                media
                    .get("itemSchema")
                    .map_or(media["schema"].clone(), |item| json!({ "type": "array", "items": item })),
                &media["encoding"],
                request,
            )
        };
        let Some(first) = offered.first() else { return Ok((None, None)) };
        let body =
            describe(first).or_else(|error| offered[1..].iter().find_map(|other| describe(other).ok()).ok_or(error))?;
        let multipart = offered.iter().find(|(media_type, _)| kind(media_type) == Kind::Multipart);
        let upload = multipart
            .filter(|_| matches!(body.body.encoding, Encoding::Json | Encoding::Form))
            .and_then(|multipart| describe(multipart).ok());
        let upload =
            upload.filter(|upload| matches!(&upload.body.encoding, Encoding::Multipart(files) if !files.is_empty()));
        let description = json!({ "description": format!("In order to send files, give this in place of `{BODY}`.") });
        let is_idle = matches!(method, "GET" | "HEAD") && body.schema["properties"] == json!({});
        Ok(((!is_idle).then_some(body), upload.map(|upload| Described { description, ..upload })))
    }

    fn swagger_body(&mut self, declared: &[&'d Json]) -> Result<Described, SpecError> {
        let consumed = Vec::from_iter(
            items(self.operation.get("consumes").unwrap_or(&self.document["consumes"])).filter_map(Json::as_str),
        );
        if let Some(parameter) = declared.iter().find(|parameter| is_in(parameter, "body")) {
            let media_type =
                consumed.iter().copied().min_by_key(|media_type| kind(media_type)).unwrap_or("application/json");
            return self.described(media_type, parameter["schema"].clone(), &Json::Null, parameter);
        }
        let consumes = |wanted| consumed.iter().any(|media_type| kind(media_type) == wanted);
        let (mut form, mut encodings, mut is_multipart) =
            (Properties::default(), json!({}), consumes(Kind::Multipart) && !consumes(Kind::Form));
        for parameter in declared.iter().filter(|parameter| is_in(parameter, "formData")) {
            let name = text(&parameter["name"]);
            form.add(&name, (*parameter).clone(), parameter, is_required(parameter));
            is_multipart |= parameter["type"] == "file";
            if parameter["type"] == "array" && parameter["items"]["type"] != "file" {
                encodings[name] = json!({ "style": "form", "collectionFormat": parameter["collectionFormat"] });
            }
        }
        let described = json!({ "required": !form.required.is_empty() });
        self.described(if is_multipart { MULTIPART } else { FORM }, form.into_schema(), &encodings, &described)
    }

    fn described(
        &mut self,
        media_type: &str,
        written: Json,
        encodings: &Json,
        request: &Json,
    ) -> Result<Described, SpecError> {
        let (mut schema, mut fields) = (schema::input(self.document, &written), Vec::new());
        let is_string = schema["type"] == "string";
        let text_schema = json!({ "type": "string", "contentMediaType": media_type });
        let encoding = match kind(media_type) {
            Kind::Form | Kind::Multipart if !is_string => {
                let files;
                (fields, files) = self.fields(&mut schema, encodings, kind(media_type) == Kind::Multipart);
                if kind(media_type) == Kind::Form { Encoding::Form } else { Encoding::Multipart(files) }
            }
            Kind::Text | Kind::Form => {
                schema = text_schema;
                Encoding::Text
            }
            Kind::JsonLines => Encoding::JsonLines,
            _ if is_bytes(&schema) => Encoding::Binary,
            Kind::PlainJson | Kind::Json => Encoding::Json,
            Kind::Xml if is_string || is_untyped(&schema) => {
                schema = text_schema;
                Encoding::Text
            }
            Kind::Xml => {
                schema = json!({ "anyOf": [schema::xml_input(self.document, &written), text_schema] });
                Encoding::Xml
            }
            Kind::Any if !is_string && !is_untyped(&schema) => Encoding::Json,
            Kind::Other
                if is_string && media_type.starts_with("application/") && media_type != "application/octet-stream" =>
            {
                Encoding::Text
            }
            Kind::Any | Kind::Other if is_string || is_untyped(&schema) => Encoding::Binary,
            _ => return Err(SpecError(format!("a body of the type {} is not supported", shorten(media_type, 200)))),
        };
        let media_type = match encoding {
            // What is sent is always UTF-8.
            Encoding::Text | Encoding::Xml | Encoding::Json
                if media_type.to_ascii_lowercase().contains("charset=") && !media_type.contains('*') =>
            {
                format!("{}; charset=utf-8", shorten(media_type.split(';').next().unwrap_or_default().trim(), 200))
            }
            _ if !media_type.contains('*') => shorten(media_type.trim(), 200),
            Encoding::Json => "application/json".into(),
            Encoding::Xml => "application/xml".into(),
            Encoding::Text => "text/plain; charset=utf-8".into(),
            _ => "application/octet-stream".into(),
        };
        if matches!(encoding, Encoding::Binary) {
            schema = file_schema(schema.get("description").or(request.get("description")).cloned());
        }
        let description =
            json!({ "description": request.get("description").filter(|_| !matches!(encoding, Encoding::Binary)) });
        Ok(Described {
            body: Body { media_type, encoding, fields },
            schema,
            description,
            is_required: is_required(request),
        })
    }

    /// The fields of a form, and the names of those that are files.
    fn fields(&mut self, schema: &mut Json, encodings: &Json, is_multipart: bool) -> (Vec<Field>, Vec<String>) {
        let (mut fields, mut files) = (Vec::new(), Vec::new());
        for_each_branch(schema, false, &mut |branch| {
            for (name, property) in branch.get_mut("properties").and_then(Json::as_object_mut).into_iter().flatten() {
                let encoding = &encodings[name];
                let declared = encoding["contentType"].as_str();
                let takes = if is_multipart {
                    mark_files(property, declared.and_then(|all| all.split(',').next()))
                } else {
                    AcceptedContent::default()
                };
                let is_file = takes.file && !takes.text;
                files.extend(is_file.then(|| name.clone()));
                let has_format =
                    !is_file && ["style", "explode", "allowReserved"].iter().any(|key| encoding.get(key).is_some());
                let choices = declared.into_iter().flat_map(|all| all.split(',')).chain(takes.media_type.as_deref());
                let concrete =
                    choices.map(str::trim).find(|choice| !choice.contains('*') && choice.parse::<Mime>().is_ok());
                let header = |(header, described): (&String, &Json)| {
                    let value = self.fixed_value(resolved(self.document, described).ok()?, true)?;
                    (!header.eq_ignore_ascii_case("content-type")).then(|| (header.clone(), text(&value)))
                };
                let headers = members(&encoding["headers"]).take(10).filter_map(header).collect();
                let format = has_format.then(|| self.format_of(encoding, name, Place::Query));
                fields.push(Field {
                    name: name.clone(),
                    format,
                    content_type: concrete.map(|choice| shorten(choice, 200)),
                    takes_file: takes.file,
                    has_choice_of_types: declared.is_some_and(|all| all.contains(',')),
                    headers,
                });
            }
        });
        (fields, files)
    }
}
