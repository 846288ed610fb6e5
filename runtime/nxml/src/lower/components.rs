//! The components that a view can use, and their props.

const COMMON_PROPS: [&str; 5] = ["id", "className", "style", "trigger", "args"];

const COMPONENTS: [(&str, &[&str]); 20] = [
    ("Layout", &["strategy", "direction", "gap", "padding", "align", "justify"]),
    ("Container", &["title", "variant", "padding"]),
    ("If", &["condition"]),
    ("Iterate", &["items", "as", "key"]),
    ("Text", &["content", "value", "variant", "label", "size", "color", "weight"]),
    ("Metric", &["label", "value", "unit", "trend"]),
    ("StatusBadge", &["label", "value", "status"]),
    ("LogStream", &["data", "height", "autoScroll"]),
    ("Chart", &["type", "data", "xKey", "yKey", "height"]),
    ("Input", &["bind", "value", "label", "placeholder", "inputType", "type", "disabled", "multiline", "rows"]),
    ("Switch", &["bind", "label", "disabled"]),
    ("Button", &["label", "variant", "disabled"]),
    ("Action", &["label", "variant", "disabled"]),
    ("Row", &["gap"]),
    ("Column", &["gap"]),
    ("Card", &["title", "padding"]),
    ("List", &[]),
    ("ListItem", &[]),
    ("Spinner", &["size"]),
    ("CustomComponent", &["module", "component"]),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    COMPONENTS.iter().map(|(name, _)| *name)
}

/// The props of a known component.
pub fn props(component: &str) -> Option<Vec<&'static str>> {
    COMPONENTS.iter().find(|(name, _)| *name == component).map(|(_, own)| [own, &COMMON_PROPS[..]].concat())
}

/// The main name of a prop that has two.
pub fn main_name<'a>(component: &str, prop: &'a str) -> &'a str {
    match (component, prop) {
        ("Iterate", "over") => "items",
        (_, "payload") => "args",
        _ => prop,
    }
}

/// Whether a prop names something to run: `onClick`, `on:pick`.
pub fn is_event(prop: &str) -> bool {
    prop.strip_prefix("on").is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase() || c == ':'))
}
