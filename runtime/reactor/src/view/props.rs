//! The props of one component, each with the type that its name asks for.

use nexus_nxml::{Component, PropValue, boolean_word};

use super::traversal::Traversal;
use crate::Value;
use crate::run::Mode;

/// These decide what is shown or done, and are not shown themselves.
const STRUCTURAL: [&str; 10] =
    ["bind", "trigger", "args", "reset", "condition", "items", "as", "key", "collection", "pageSize"];

/// Props by name, in the order of the file.
#[derive(Default)]
pub struct Props<'a>(pub Vec<(&'a str, Value)>);

impl<'a> Props<'a> {
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.iter().find(|(prop, _)| *prop == name).map(|(_, value)| value)
    }

    pub fn is(&self, name: &str, value: impl Into<Value>) -> bool {
        self.get(name) == Some(&value.into())
    }

    /// Of a dialog. One whose `label` opens it is never closed here, as only its page knows.
    pub fn is_closed(&self) -> bool {
        self.get("value").is_some_and(|is_open| *is_open != Value::Bool(true))
    }

    pub fn take(&mut self, name: &str) -> Option<Value> {
        Some(self.0.remove(self.0.iter().position(|(prop, _)| *prop == name)?).1)
    }

    pub fn set(&mut self, name: &'a str, value: impl Into<Value>) {
        self.take(name);
        self.0.push((name, value.into()));
    }
}

fn mode(component: &Component, prop: &str) -> Mode {
    match prop {
        _ if nexus_nxml::is_boolean(&component.name, prop) => Mode::Truth,
        _ if prop.starts_with(nexus_nxml::WIDGET_PROP) => Mode::Value,
        "value" if component.name != "StatusBadge" => Mode::Value,
        "data" | "columns" | "options" | "style" | "file" | "values" | "count" | "$filter" => Mode::Value,
        _ => Mode::Text,
    }
}

/// For a value that no binding made.
fn converted(value: Value, mode: Mode) -> Value {
    match (mode, &value) {
        (Mode::Truth, Value::Text(word)) => Value::Bool(boolean_word(word).unwrap_or(true)),
        (Mode::Truth, _) => Value::Bool(!matches!(value, Value::Null | Value::Bool(false) | Value::Number(0.0))),
        (Mode::Text, _) => (*value.to_text()).into(),
        _ => value,
    }
}

impl<'a> Traversal<'a> {
    /// What `$view` has set wins over a binding or a literal.
    pub(super) async fn props(&mut self, component: &'a Component) -> Props<'a> {
        let mut props = Props::default();
        for prop in component.props.iter().filter(|prop| !STRUCTURAL.contains(&&*prop.name)) {
            let mode = mode(component, &prop.name);
            let value = match &prop.value {
                PropValue::Literal(text) => converted(text.as_str().into(), mode),
                PropValue::Template(parts) => converted(self.text(parts).await.as_str().into(), mode),
                PropValue::Expression(binding)
                    if mode == Mode::Value && prop.name == "value" && self.is_hidden(*binding) =>
                {
                    super::traversal::HIDDEN.into()
                }
                PropValue::Expression(binding) => match self.value(*binding, mode).await {
                    // A guard that fails must not let anyone through.
                    Value::Null if prop.name == "disabled" => true.into(),
                    value => value,
                },
                _ => continue,
            };
            props.0.push((&prop.name, if mode == Mode::Value { value } else { converted(value, mode) }));
        }
        if let Some(place) = component.place("bind").filter(|_| !matches!(&*component.name, "Button" | "Action")) {
            props.set("value", self.value(place.value, mode(component, "value")).await);
        }
        let overrides = props.get("id").and_then(|id| self.view_state.overrides(&id.to_text()));
        for (name, value) in overrides.into_iter().flatten() {
            if let Some(name) = nexus_nxml::known_prop(&component.name, name)
                .filter(|name| !STRUCTURAL.contains(name))
                .or((name == "$filter").then_some("$filter"))
            {
                props.set(name, converted(value.clone(), mode(component, name)));
            }
        }
        if self.hides(component, "bind") || self.hides(component, "disabled") {
            props.set("disabled", true);
        }
        if let Some(style) = props.take("style") {
            props.set("style", css(&style).as_str());
        }
        props
    }
}

/// A style may also be an object, with names such as `fontSize`.
fn css(style: &Value) -> String {
    let Value::Object(members) = style else { return style.to_text().into() };
    let mut css = String::new();
    for (name, value) in members.iter() {
        for letter in name.chars() {
            css.extend(letter.is_ascii_uppercase().then_some('-').into_iter().chain([letter.to_ascii_lowercase()]));
        }
        css += &format!(":{};", value.to_text());
    }
    css
}
