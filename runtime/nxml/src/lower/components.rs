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
    COMPONENTS.iter().find(|(name, _)| *name == component).map(|(_, props)| [props, &COMMON_PROPS[..]].concat())
}

/// What a prop can be as plain text.
pub enum Literals {
    Any,
    /// One of these words.
    Words(&'static [&'static str]),
    Boolean,
    Number,
    /// A name for a space, a number of pixels, or CSS lengths.
    Length,
    /// None: only a binding can give a list.
    List,
}

pub const SPACES: [&str; 6] = ["none", "xs", "sm", "md", "lg", "xl"];

pub fn literals(component: &str, prop: &str) -> Literals {
    Literals::Words(match (component, prop) {
        ("CustomComponent", _) => return Literals::Any,
        (_, "disabled" | "sortable" | "multiline" | "autoScroll") | ("Switch", "value") => return Literals::Boolean,
        ("Progress", "value" | "max") | ("Input", "rows") => return Literals::Number,
        (_, "gap" | "padding" | "height") => return Literals::Length,
        (_, "data") => return Literals::List,
        ("Layout", "strategy") => &["auto", "row", "stack", "flex"],
        ("Layout", "direction") => &["column", "row"],
        ("Layout", "align" | "justify") => &["start", "center", "end", "stretch", "space-between"],
        ("Container", "variant") => &["card", "panel", "section", "transparent"],
        ("Text", "variant") => &["body", "h1", "h2", "h3", "h4", "code", "caption"],
        ("Metric", "trend") => &["up", "down", "neutral"],
        ("StatusBadge", "status") => &["info", "success", "warn", "error"],
        ("Chart", "type") => &["line", "bar", "area", "pie"],
        ("Input", "inputType") => &["text", "number", "password", "email", "search", "url", "tel", "date", "time"],
        ("Button" | "Action", "variant") => &["primary", "secondary", "danger", "ghost", "outline"],
        _ => return Literals::Any,
    })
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
