//! A tool's schemas as a TypeScript signature. Bounds and patterns are left out, since a refusal names them.

use serde_json::Value as Json;

/// A schema may refer to itself, or to one part many times.
const MAX_PARTS: usize = 2000;
const MAX_DEPTH: usize = 12;

/// The declaration of a method of `tools`, with its description and those of its arguments as comments.
pub fn signature(name: &str, description: &str, input: &Json, output: Option<&Json>) -> String {
    let has_arguments = input["properties"].as_object().is_some_and(|all| !all.is_empty());
    let arguments = match has_arguments {
        true => format!("args{}: {}", if input["required"].get(0).is_some() { "" } else { "?" }, type_of(input, true)),
        false => String::new(),
    };
    let result = output.map_or("unknown".into(), |output| type_of(output, false));
    format!("{}{}({arguments}): Promise<{result}>;\n", comment(description, "\n"), key(name))
}

fn type_of(schema: &Json, has_comments: bool) -> String {
    Writer { root: schema, has_comments, parts_left: MAX_PARTS, references: Vec::new() }.write(schema, 0)
}

fn comment(text: &str, end: &str) -> String {
    let words = Vec::from_iter(text.split_whitespace()).join(" ").replace("*/", "* /");
    if words.is_empty() { words } else { format!("/** {words} */{end}") }
}

fn key(name: &str) -> String {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$');
    if is_plain && name.starts_with(|first: char| !first.is_ascii_digit()) {
        name.into()
    } else {
        Json::from(name).to_string()
    }
}

fn list(value: &Json) -> &[Json] {
    value.as_array().map_or(&[], Vec::as_slice)
}

struct Writer<'a> {
    root: &'a Json,
    has_comments: bool,
    parts_left: usize,
    /// Those that are being written out.
    references: Vec<&'a str>,
}

impl<'a> Writer<'a> {
    fn write(&mut self, schema: &'a Json, depth: usize) -> String {
        self.parts_left = self.parts_left.saturating_sub(1);
        if self.parts_left == 0 || depth > MAX_DEPTH {
            return "unknown".into();
        }
        let has_shape = schema.get("properties").is_some();
        let (parts, operator) = match (schema["$ref"].as_str(), schema.get("const"), list(&schema["enum"])) {
            (Some(reference), ..) => return self.follow(reference, depth),
            (_, Some(only), _) => return only.to_string(),
            (.., values @ [_, ..]) => (values.iter().map(Json::to_string).collect(), " | "),
            _ if !has_shape && schema["allOf"].is_array() => (self.write_all(&schema["allOf"], depth), " & "),
            _ if !has_shape && schema["anyOf"].is_array() => (self.write_all(&schema["anyOf"], depth), " | "),
            _ if !has_shape && schema["oneOf"].is_array() => (self.write_all(&schema["oneOf"], depth), " | "),
            _ => {
                let types = schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
                (types.iter().map(|r#type| self.write_type(r#type, schema, depth)).collect(), " | ")
            }
        };
        if parts.is_empty() { "never".into() } else { parts.join(operator) }
    }

    fn write_all(&mut self, schemas: &'a Json, depth: usize) -> Vec<String> {
        list(schemas).iter().map(|schema| self.write(schema, depth + 1)).collect()
    }

    fn follow(&mut self, reference: &'a str, depth: usize) -> String {
        let target = reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer));
        let Some(target) = target.filter(|_| !self.references.contains(&reference)) else { return "unknown".into() };
        self.references.push(reference);
        let written = self.write(target, depth + 1);
        self.references.pop();
        written
    }

    fn write_type(&mut self, r#type: &Json, schema: &'a Json, depth: usize) -> String {
        match r#type.as_str() {
            Some("integer") => "number".into(),
            Some(plain @ ("string" | "number" | "boolean" | "null")) => plain.into(),
            Some("array") if schema["prefixItems"].is_array() => {
                format!("[{}]", self.write_all(&schema["prefixItems"], depth).join(", "))
            }
            Some("array") => match self.write(&schema["items"], depth + 1) {
                item if item.contains(['|', '&']) => format!("({item})[]"),
                item => format!("{item}[]"),
            },
            _ if schema["properties"].as_object().is_some_and(|all| !all.is_empty()) => {
                self.write_members(schema, depth)
            }
            Some("object") => format!("Record<string, {}>", self.write(&schema["additionalProperties"], depth + 1)),
            _ => "unknown".into(),
        }
    }

    fn write_members(&mut self, schema: &'a Json, depth: usize) -> String {
        let member = |(name, member): (&String, &'a Json)| {
            let facts =
                ["format", "default"].into_iter().filter_map(|tag| Some(format!(" @{tag} {}", member.get(tag)?)));
            let about = String::from_iter(member["description"].as_str().map(String::from).into_iter().chain(facts));
            let mark = if list(&schema["required"]).iter().any(|required| required == name) { "" } else { "?" };
            format!(
                "{}{}{mark}: {}",
                comment(if self.has_comments { &about } else { "" }, " "),
                key(name),
                self.write(member, depth + 1)
            )
        };
        format!(
            "{{ {} }}",
            Vec::from_iter(schema["properties"].as_object().into_iter().flatten().map(member)).join("; ")
        )
    }
}

#[test]
fn a_signature_has_the_types_and_what_is_said_of_them() {
    let input = serde_json::json!({
        "type": "object", "required": ["tags"],
        "properties": {
            "tags": { "type": "array", "items": { "enum": ["a", 1] }, "description": "Ends */ here" },
            "per-page": { "type": ["integer", "null"], "default": 5 },
            "tree": { "$ref": "#/$defs/node" },
        },
        "$defs": { "node": { "properties": { "next": { "$ref": "#/$defs/node" }, "data": { "type": "object" } } } },
    });
    assert_eq!(
        signature("a-b__find", "Finds\n things", &input, Some(&serde_json::json!({ "type": "string" }))),
        "/** Finds things */\n\"a-b__find\"(args: { /** Ends * / here */ tags: (\"a\" | 1)[]; /** @default 5 */ \"per-page\"?: number | null; \
         tree?: { next?: unknown; data?: Record<string, unknown> } }): Promise<string>;\n"
    );
}
