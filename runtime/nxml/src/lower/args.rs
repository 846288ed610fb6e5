//! `<Arg>`: its attributes become one JSON Schema.

use std::collections::HashSet;

use serde_json::{Map, Value as Json, json};

use super::{Lowering, values};
use crate::diagnostic::Code;
use crate::js::literal;
use crate::markup::Element;
use crate::{Arg, Spanned, Type, client_safe_name};

impl Lowering<'_> {
    pub(super) fn args(&mut self, tool: &Element) -> Vec<Arg> {
        let args: Vec<Arg> = tool.children_named("Arg").filter_map(|element| self.arg(element)).collect();
        let mut seen = HashSet::new();
        for arg in args.iter().filter(|arg| !seen.insert(client_safe_name(&arg.name))) {
            self.findings
                .error(Code::ParseError, arg.span, format!("the argument `{}` is declared twice", arg.name))
                .help("rename one");
        }
        args
    }

    /// A tool's `inputSchema`, which is listed as it is written.
    pub(super) fn input_schema(&mut self, tool: &Element) -> Option<Spanned<Json>> {
        let schema = self.schema_in(tool, "inputSchema")?;
        if let Some(arg) = tool.children_named("Arg").next() {
            self.findings
                .error(Code::ParseError, arg.name_span, "a tool has either <Arg>s or an `inputSchema`")
                .help("move the argument into the schema");
        }
        if schema.value["type"] != "object" {
            self.findings
                .error(Code::InvalidType, schema.span, "a tool's arguments are an object")
                .help("add \"type\": \"object\" to the schema");
        }
        if let Some(keyword) =
            ["allOf", "anyOf", "oneOf"].into_iter().find(|keyword| schema.value.get(keyword).is_some())
        {
            let message = format!("some models refuse a tool with `{keyword}` at the root of its schema");
            self.findings.warning(Code::LikelyMistake, schema.span, message).help("move the choice under one property");
        }
        Some(schema)
    }

    fn arg(&mut self, element: &Element) -> Option<Arg> {
        self.expect(element);
        if ["type", "items"].iter().any(|name| element.text(name).map(str::trim) == Some("file")) {
            return self.file_arg(element);
        }
        let raw = self.schema(element).and_then(|schema| schema.value.as_object().cloned());
        let r#type = self.type_named_by(element, "type").unwrap_or_else(|| match &raw {
            Some(raw) => Type::ALL
                .into_iter()
                .find(|t| t.schema_name() == raw.get("type").and_then(Json::as_str))
                .unwrap_or(Type::Any),
            None if element.attribute("items").is_some() => Type::List,
            None => Type::String,
        });
        let default = self.default(element, r#type);

        self.warn_of_missing_type(element);

        let mut schema = type_schema(r#type);
        schema.extend(element.text("description").map(|text| ("description".into(), text.into())));
        schema.extend(
            default
                .as_ref()
                .filter(|default| !default.value.is_null())
                .map(|default| ("default".into(), default.value.clone())),
        );
        self.bounds(element, r#type, &mut schema);
        if r#type == Type::List {
            // Clients refuse a list whose items have no schema. `enum` and `pattern` describe the items.
            let described = element.attribute("enum").or(element.attribute("pattern")).is_some();
            let item_type =
                self.type_named_by(element, "items").unwrap_or(if described { Type::String } else { Type::Any });
            let mut items = type_schema(item_type);
            self.allowed_values(element, item_type, &mut items);
            schema.insert("items".into(), items.into());
        } else {
            self.refuse_for_type(element, "items", r#type);
            self.allowed_values(element, r#type, &mut schema);
        }
        schema.extend(raw.unwrap_or_default());

        let required = self.flag(element, "required").unwrap_or(true) && default.is_none();
        let name = self.name(element)?;
        Some(Arg { name: name.value, span: name.span, required, default, schema: schema.into(), holds_files: false })
    }

    /// A file, or with `items` a list of them.
    fn file_arg(&mut self, element: &Element) -> Option<Arg> {
        let is_list = element.attribute("items").is_some();
        let mut schema = json!({ "type": "object", "properties": {
            "name": { "type": "string" }, "type": { "type": "string" }, "text": { "type": "string" },
            "blob": { "type": "string", "contentEncoding": "base64" }, "uri": { "type": "string" },
        }});
        if is_list {
            let mut list = type_schema(Type::List);
            self.bounds(element, Type::List, &mut list);
            list.insert("items".into(), schema);
            schema = list.into();
        }
        let unfit =
            ["default", "enum", "pattern", "schema", "min", "max"].into_iter().take(if is_list { 4 } else { 6 });
        for attribute in unfit.filter_map(|name| element.attribute(name)) {
            let message = format!("`{}` does not apply to a file", attribute.name);
            self.findings.error(Code::InvalidType, attribute.name_span, message).help("remove it");
        }
        let forms = format!(
            "{}: {{name, text}}, {{name, blob}} in base64, or the {{uri}} of a stored one.",
            if is_list { "Files" } else { "A file" }
        );
        schema["description"] =
            element.text("description").map_or(forms.clone(), |written| format!("{written} {forms}")).into();
        let (required, name) = (self.flag(element, "required").unwrap_or(true), self.name(element)?);
        Some(Arg { name: name.value, span: name.span, required, default: None, schema, holds_files: true })
    }

    fn bounds(&mut self, element: &Element, r#type: Type, schema: &mut Map<String, Json>) {
        let keywords = match r#type {
            Type::Number | Type::Integer | Type::Any => ["minimum", "maximum"],
            Type::String => ["minLength", "maxLength"],
            Type::List => ["minItems", "maxItems"],
            Type::Object => ["minProperties", "maxProperties"],
            Type::Boolean => {
                return ["min", "max"].into_iter().for_each(|name| self.refuse_for_type(element, name, r#type));
            }
        };
        for (attribute, keyword) in ["min", "max"].into_iter().zip(keywords) {
            schema
                .extend(self.number(element, attribute).and_then(literal::number).map(|bound| (keyword.into(), bound)));
        }
    }

    fn allowed_values(&mut self, element: &Element, r#type: Type, schema: &mut Map<String, Json>) {
        if matches!(r#type, Type::String | Type::Any) {
            schema.extend(element.text("pattern").map(|pattern| ("pattern".into(), pattern.into())));
        } else {
            self.refuse_for_type(element, "pattern", r#type);
        }
        let Some(choices) = element.attribute("enum") else { return };
        let words: Vec<String> = match values::read(choices.value.text(), Type::Any) {
            Ok(Json::Array(items)) => {
                items.iter().map(|item| item.as_str().map_or(item.to_string(), Into::into)).collect()
            }
            // A list with typographic quotes, say.
            _ if choices.value.text().trim_start().starts_with('[') => Vec::new(),
            _ => values::comma_list(choices.value.text()).map(Into::into).collect(),
        };
        if matches!(&words[..], [only] if only.contains([';', '|'])) {
            self.findings
                .warning(Code::LikelyMistake, choices.value.span(), "this is one choice")
                .help("separate choices with commas");
        }
        match words.iter().map(|choice| values::read(choice, r#type)).collect::<Result<Vec<_>, _>>() {
            Ok(list) if !list.is_empty() => drop(schema.insert("enum".into(), list.into())),
            _ => self
                .findings
                .error(
                    Code::InvalidType,
                    choices.value.span(),
                    format!("`enum` must list values of the type `{}`", r#type.name()),
                )
                .help("separate them with commas, as in enum=\"small,large\""),
        }
    }

    /// A constraint that silently did nothing would let bad arguments through.
    fn refuse_for_type(&mut self, element: &Element, name: &str, r#type: Type) {
        if let Some(attribute) = element.attribute(name) {
            self.findings
                .error(
                    Code::InvalidType,
                    attribute.name_span,
                    format!("`{name}` does not apply to the type `{}`", r#type.name()),
                )
                .help("remove it, or change the type");
        }
    }
}

fn type_schema(r#type: Type) -> Map<String, Json> {
    let mut schema: Map<String, Json> =
        r#type.schema_name().map(|name| ("type".into(), name.into())).into_iter().collect();
    if r#type == Type::List {
        schema.insert("items".into(), json!({}));
    }
    schema
}
