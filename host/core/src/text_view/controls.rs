//! The controls that hold a value, with the values that they take.

use nexus_reactor::view::Node;
use nexus_reactor::{Value, shorten};
use serde_json::json;

use super::{MAX_TEXT, listed, one_line, prop, raw, words};

pub fn field(node: &Node, form_values: &Value) -> String {
    let held =
        node.props.child("value").or_else(|| form_values.child(&raw(node, "name").to_text())).unwrap_or(&Value::Null);
    let name = ["label", "placeholder", "name"].map(|name| prop(node, name)).into_iter().find(|name| !name.is_empty());
    let argument = Some(prop(node, "name")).filter(|argument| name.as_ref() != Some(argument) && !argument.is_empty());
    let argument = argument.map(|argument| format!("(the argument {argument})")).unwrap_or_default();
    if matches!(&*node.kind, "Switch" | "Checkbox") {
        let mark = if *held == true.into() { "[x]" } else { "[ ]" };
        return words([mark.into(), name.unwrap_or_default(), argument], " ");
    }
    let options = listed(raw(node, "options").items().filter_map(option));
    let or = |name, usual: &str| Some(prop(node, name)).filter(|given| !given.is_empty()).unwrap_or(usual.into());
    let range = match &*node.kind {
        "Slider" => format!("(from {} to {}, in steps of {})", or("min", "0"), or("max", "100"), or("step", "1")),
        "FileInput" => format!("({})", words(["a file".into(), prop(node, "accept")], ": ")),
        _ if options.is_empty() => options,
        "MultiSelect" => format!("(a list of some of {options})"),
        _ => format!("(one of {options})"),
    };
    words(
        [
            format!("{}: {}", name.unwrap_or(node.kind.to_string()), value(node, held)),
            prop(node, "unit"),
            range,
            argument,
        ],
        " ",
    )
}

/// Its value, and its label if that says something else.
fn option(option: &Value) -> Option<String> {
    let (value, label) = (option.child("value")?, option.child("label")?.to_text());
    Some(one_line(&if value.to_text() == label { value.to_string() } else { format!("{value} for {label}") }))
}

pub fn value(node: &Node, held: &Value) -> String {
    match held {
        _ if prop(node, "inputType") == "password" => "•••".into(),
        chosen if &*node.kind == "FileInput" => {
            Some(files(chosen)).filter(|files| !files.is_empty()).unwrap_or("none".into())
        }
        number @ Value::Number(_) => number.to_string(),
        list @ Value::List(_) if &*node.kind == "MultiSelect" => one_line(&list.to_string()),
        other => json!(shorten(&other.to_text(), MAX_TEXT)).to_string().replace('`', "\\u0060"),
    }
}

/// A reference to a file, or a list of them.
pub fn files(given: &Value) -> String {
    let described = |file: &Value| {
        let [name, size, uri] =
            ["name", "size", "uri"].map(|name| file.child(name).map(|part| one_line(&part.to_text())));
        Some(format!("{} ({} bytes, at {})", name.unwrap_or_default(), size.unwrap_or("?".into()), uri?))
    };
    listed([given].into_iter().chain(given.items()).filter_map(described))
}
