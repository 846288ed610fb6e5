//! The components that a view can use, and their props.

pub const COMMON_PROPS: [&str; 6] = ["id", "className", "style", "trigger", "args", "reset"];

const COMPONENTS: [(&str, &[&str]); 25] = [
    ("Layout", &["strategy", "direction", "gap", "padding", "align", "justify"]),
    ("Container", &["title", "variant", "padding"]),
    ("If", &["condition"]),
    ("Iterate", &["items", "as", "key"]),
    ("Else", &[]),
    ("Text", &["content", "variant", "label", "size", "color", "weight"]),
    ("Metric", &["label", "value", "unit", "trend"]),
    ("StatusBadge", &["label", "value", "status"]),
    ("LogStream", &["data", "height", "autoScroll"]),
    ("Markdown", &["content"]),
    ("Progress", &["value", "max", "label"]),
    ("Table", &["data", "columns", "sortable", "label"]),
    ("Chart", &["type", "data", "xKey", "yKey", "height", "label"]),
    ("Input", &["bind", "value", "label", "placeholder", "inputType", "disabled", "multiline", "rows"]),
    ("Select", &["bind", "value", "options", "label", "placeholder", "disabled"]),
    ("Switch", &["bind", "value", "label", "disabled"]),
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
        ("Text" | "Markdown", "value") => "content",
        ("Input", "type") => "inputType",
        (_, "payload") => "args",
        _ => prop,
    }
}

/// The main name of a prop, if the component takes it.
pub fn known_prop(component: &str, prop: &str) -> Option<&'static str> {
    let known = props(component).unwrap_or_else(|| COMMON_PROPS.into());
    known.into_iter().find(|known| *known == main_name(component, prop))
}

/// Whether a prop names something to run: `onClick`, `on:pick`.
pub fn is_event(prop: &str) -> bool {
    prop.strip_prefix("on").is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase() || c == ':'))
}
