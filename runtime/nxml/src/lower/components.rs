//! The props of the components that a view can use, and the values that they take.

use crate::vocabulary::{self, COMMON_PROPS, COMPONENTS};

/// What a `<Column>` is in a `<Table>`.
pub const TABLE_COLUMN: &str = "TableColumn";
/// Holds the columns of a table, and is the control behind a click on a row. No tag stands for it.
pub const TABLE_ROW: &str = "TableRow";
/// The props that a `<CustomComponent>` passes on to its widget start with this, so that they can have any name.
pub const WIDGET_PROP: &str = "prop:";

pub fn names() -> impl Iterator<Item = &'static str> {
    COMPONENTS.iter().map(|component| component.name)
}

pub fn common_props() -> impl Iterator<Item = &'static str> {
    COMMON_PROPS.iter().map(|(name, _)| *name)
}

/// The props of a known component.
pub fn props(component: &str) -> Option<Vec<&'static str>> {
    let own = vocabulary::component(component)?.attributes();
    Some(own.chain(common_props().filter(|_| component != TABLE_COLUMN)).collect())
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
    /// Nor an object.
    Object,
    /// A code of ISO 4217.
    Currency,
    /// One that a browser may follow.
    Url(&'static [&'static str]),
}

pub const SPACES: [&str; 6] = ["none", "xs", "sm", "md", "lg", "xl"];

pub fn literals(component: &str, prop: &str) -> Literals {
    Literals::Words(match (component, prop) {
        ("CustomComponent", _) => return Literals::Any,
        _ if is_boolean(component, prop) => return Literals::Boolean,
        ("Progress" | "Slider", "value" | "min" | "max" | "step")
        | (_, "rows" | "digits" | "pageSize" | "columnCount") => {
            return Literals::Number;
        }
        (_, "gap" | "padding" | "height" | "width" | "minWidth") => return Literals::Length,
        (_, "data") => return Literals::List,
        (_, "file" | "values" | "where") => return Literals::Object,
        (_, "currency") => return Literals::Currency,
        (_, "href") => return Literals::Url(&["https://", "http://", "mailto:"]),
        (_, "src") => return Literals::Url(&["https://", "http://", "data:image/"]),
        (TABLE_COLUMN, "format") => &["text", "number", "currency", "percent", "date", "time", "datetime"],
        (_, "format") => &["number", "currency", "percent"],
        (TABLE_COLUMN, "align") => &["start", "center", "end"],
        ("Image", "fit") => &["contain", "cover"],
        ("Chart", "xType") => &["category", "number", "time"],
        ("Input", "variant") => &["field", "inline"],
        ("Layout", "strategy") => &["auto", "row", "stack", "flex"],
        (_, "direction") => &["column", "row"],
        ("Layout", "align" | "justify") => &["start", "center", "end", "stretch", "space-between"],
        ("Container", "variant") => &["card", "panel", "section", "transparent"],
        ("Text", "variant") => &["body", "h1", "h2", "h3", "h4", "code", "caption"],
        ("Metric", "trend") => &["up", "down", "neutral"],
        ("StatusBadge", "status") => &["info", "success", "warn", "error"],
        ("Chart", "type") => &["line", "bar", "area", "pie", "scatter"],
        ("Input", "inputType") => &["text", "number", "password", "email", "search", "url", "tel", "date", "time"],
        ("Button" | "Action" | "Download" | "Dialog", "variant") => {
            &["primary", "secondary", "danger", "ghost", "outline"]
        }
        _ => return Literals::Any,
    })
}

/// Whether a prop is either true or false.
pub fn is_boolean(component: &str, prop: &str) -> bool {
    matches!(
        (component, prop),
        (_, "disabled" | "sortable" | "searchable" | "stacked" | "multiline" | "multiple" | "autoScroll")
            | ("Switch" | "Checkbox" | "Dialog", "value")
    )
}

/// The main name of a prop that has two.
pub fn main_name<'a>(component: &str, prop: &'a str) -> &'a str {
    match (component, prop) {
        ("Iterate", "over") => "items",
        ("Text" | "Markdown" | "Code", "value") => "content",
        ("Dialog", "open") | ("Checkbox", "checked") => "value",
        ("Grid", "columns") => "columnCount",
        ("Input", "type") => "inputType",
        (_, "payload") => "args",
        _ => prop,
    }
}

/// The main name of a prop, if the component takes it.
pub fn known_prop(component: &str, prop: &str) -> Option<&'static str> {
    let known = props(component).unwrap_or_else(|| common_props().collect());
    known.into_iter().find(|known| *known == main_name(component, prop))
}

/// Whether a prop names something to run: `onClick`, `on:pick`.
pub fn is_event(prop: &str) -> bool {
    prop.strip_prefix("on").is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase() || c == ':'))
}
