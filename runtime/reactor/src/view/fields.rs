//! Finds a control that has a `bind`, by its address or by its place in state, and reads what is typed into it.

use std::collections::HashMap;

use futures_util::future::BoxFuture;
use nexus_nxml::{self as nxml, Component, Type, boolean_word, integers};
use serde_json::Value as Json;

use super::controls::{ControlPath, gone};
use super::props::Props;
use super::traversal::Traversal;
use super::{Address, data, kind_of};
use crate::{CallError, Failure, Value, pointer};

/// A control with a `bind`, and the place that it writes.
pub struct Field<'a> {
    control: &'a Component,
    props: Props<'a>,
    pub pointer: String,
}

impl<'a> Traversal<'a> {
    pub async fn field_at(
        &mut self,
        control_path: &ControlPath<'a>,
        address: &Address,
    ) -> Result<Field<'a>, CallError> {
        let (control, props) = (control_path.control, self.reach(control_path, address).await?);
        let pointer = self.pointer(control.place("bind").ok_or_else(gone)?, None).await.ok_or_else(|| {
            let line = self.program.source.position(control.span.start).line;
            CallError::State(format!(
                "the `bind` on line {line} leads to no one place in state; iterate over the state's own objects and not over copies of them, and change a collection's rows with a tool"
            ).into())
        })?;
        Ok(Field { control, props, pointer })
    }

    /// The first control in `component` that is shown and enabled, and is bound to `wanted`.
    pub fn field_for<'s>(&'s mut self, component: &'a Component, wanted: &'s str) -> BoxFuture<'s, Option<Field<'a>>> {
        Box::pin(async move {
            tokio::task::coop::consume_budget().await;
            if let Some(place) = component.place("bind").filter(|_| !self.hides(component, "bind"))
                && self.pointer(place, Some(wanted)).await.as_deref() == Some(wanted)
                && let props = self.props(component).await
                && !props.is("disabled", true)
            {
                return Some(Field { control: component, props, pointer: wanted.into() });
            }
            let in_branch = |is_else: bool| {
                let inner =
                    component.inner().filter(|(inner, is_in_else)| *is_in_else == is_else && may_bind(inner, wanted));
                Vec::from_iter(inner.map(|(inner, _)| inner))
            };
            let (usual, otherwise) = (in_branch(false), in_branch(true));
            match component.name.as_str() {
                _ if usual.is_empty() && otherwise.is_empty() => None,
                "If" => {
                    let branch = if self.condition(component).await? { usual } else { otherwise };
                    self.field_among(&branch, wanted).await
                }
                "Dialog" if self.props(component).await.is_closed() => None,
                "Iterate" | "Table" => {
                    let items = self.items(component).await?;
                    for (index, item) in Vec::from_iter(items.list.items().enumerate()) {
                        self.enter(&items, index, item);
                        let field = self.field_among(&usual, wanted).await;
                        self.leave();
                        if field.is_some() || self.is_spent() {
                            return field;
                        }
                    }
                    if items.names.is_empty() { self.field_among(&otherwise, wanted).await } else { None }
                }
                _ => self.field_among(&usual, wanted).await,
            }
        })
    }

    async fn field_among(&mut self, components: &[&'a Component], wanted: &str) -> Option<Field<'a>> {
        for component in components {
            if let Some(field) = self.field_for(component, wanted).await {
                return Some(field);
            }
        }
        None
    }
}

/// Whether a component holds a `bind` that could lead to `wanted`.
pub fn may_bind(component: &Component, wanted: &str) -> bool {
    let key = pointer::steps(wanted).and_then(|mut steps| steps.next());
    component.walk().filter_map(|part| part.place("bind")).any(|place| match &place.root {
        nxml::Root::Key(root_key) => key.as_deref() == Some(root_key),
        nxml::Root::Item(_) => true,
    })
}

/// Refuses an event whose value its slider cannot have.
pub fn check_event_value(control: &Component, props: Props<'_>, value: Option<&Json>) -> Result<(), CallError> {
    match value.filter(|_| control.name == "Slider") {
        Some(value) => Field { control, props, pointer: String::new() }.accept(value, None).map(drop),
        None => Ok(()),
    }
}

impl Field<'_> {
    pub fn takes_files(&self) -> bool {
        self.control.name == "FileInput"
    }

    /// The value as the control would store it. `declared` is the type of the place, if that is a whole key.
    pub fn accept(&self, given: &Json, declared: Option<Type>) -> Result<Value, CallError> {
        let (accepted, wanted) = match kind_of(self.control) {
            "Slider" => self.in_range(given),
            "MultiSelect" => {
                let mut left: HashMap<_, _> =
                    self.values().into_iter().map(|value| (value.to_text().into_owned(), value)).collect();
                let take = |one: &Json| left.remove(&*Value::from(one).to_text());
                let chosen = given.as_array().and_then(|all| all.iter().map(take).collect::<Option<Vec<_>>>());
                (chosen.map(Value::from_iter), format!("a list of some of {}", self.choices()))
            }
            // Whatever opened it, such as the id of a row, is taken away.
            "Dialog" if declared != Some(Type::Boolean) && *given != true => {
                (matches!(given, Json::Null | Json::Bool(false)).then_some(Value::Null), "true or false".into())
            }
            "Button" | "Action" => (Some(self.props.get("value").cloned().unwrap_or(true.into())), String::new()),
            "FileInput" => (Some(given.into()), String::new()),
            "Chart" | "Tabs" | nxml::TABLE_ROW => {
                (Some(Value::from(given)).filter(|choice| choice.depth() == 0), "a text, a number or null".into())
            }
            _ => self.typed(given, declared)?,
        };
        accepted.ok_or_else(|| {
            let message = format!("this <{}> takes {wanted}", self.control.name);
            CallError::InvalidArgument(refusal(message, format!("Enter {wanted}.")))
        })
    }

    fn in_range(&self, given: &Json) -> (Option<Value>, String) {
        let read = |value: &Value| value.to_text().trim().parse::<f64>().ok().filter(|number| number.is_finite());
        let [min, max, step] = [("min", 0.0), ("max", 100.0), ("step", 1.0)]
            .map(|(name, usual)| self.props.get(name).and_then(read).unwrap_or(usual));
        let is_on_step =
            |number: f64| step <= 0.0 || ((number - min) / step - ((number - min) / step).round()).abs() < 1e-6;
        let accepted = read(&given.into()).filter(|number| (min..=max).contains(number) && is_on_step(*number));
        (
            accepted.map(|number| Value::Number(number + 0.0)),
            format!("a number from {min} to {max}, in steps of {step}"),
        )
    }

    fn values(&self) -> Vec<Value> {
        let (options, _) = data::options(self.props.get("options").unwrap_or(&Value::Null));
        options.items().filter_map(|option| option.child("value")).cloned().collect()
    }

    fn option(&self, given: &Value) -> Option<Value> {
        let values = self.values();
        values
            .iter()
            .find(|value| *value == given)
            .or_else(|| values.iter().find(|value| value.to_text() == given.to_text()))
            .cloned()
    }

    fn choices(&self) -> String {
        crate::shorten(&Value::from_iter(self.values()).to_string(), 500)
    }

    /// What a text, a number, a switch or one choice comes to, and what would have been right.
    fn typed(&self, given: &Json, declared: Option<Type>) -> Result<(Option<Value>, String), CallError> {
        let digits = given.as_str().map_or_else(|| given.to_string(), |text| text.trim().into());
        let (given, present) = (Value::from(given), self.props.get("value").unwrap_or(&Value::Null));
        let is_first_number =
            matches!((present, &given), (Value::Null, Value::Number(_))) && declared != Some(Type::String);
        let wants_number =
            wants_number(&self.props, declared) || (is_first_number && self.props.get("inputType").is_none());
        // A large number that is typed into a text keeps its digits.
        let text = if let Value::Number(_) = given
            && integers::is_rounded(&digits)
        {
            (&digits).into()
        } else {
            given.to_text()
        };
        if wants_number && integers::is_rounded(&digits) {
            let rule = "This number has too many digits to be kept exactly.".into();
            return Err(CallError::InvalidArgument(refusal(integers::too_many_digits(&digits), rule)));
        }
        // Here only the value says that the place is for a number, so emptying the field must not remove it.
        let is_plain_input = self.control.name == "Input" && self.props.get("inputType").is_none();
        if wants_number && declared.is_none() && is_plain_input && text.trim().is_empty() {
            return Ok((Some(present.clone()), String::new()));
        }
        Ok(match self.control.name.as_str() {
            "Switch" | "Checkbox" | "Dialog" => (boolean_word(&text).map(Value::Bool), "true or false".into()),
            "Select" | "RadioGroup" => {
                let chosen = self.option(&given).or_else(|| self.option(&(*text).into()));
                let chosen =
                    chosen.map(|value| if wants_number { number(&value.to_text()).unwrap_or(value) } else { value });
                (chosen, format!("one of {}", self.choices()))
            }
            _ if wants_number => (number(&text), "a number".into()),
            _ => ((given.depth() == 0).then(|| (*text).into()), "a text".into()),
        })
    }
}

/// `declared` is the type of the control's place, if that is a whole key.
pub(super) fn wants_number(props: &Props<'_>, declared: Option<Type>) -> bool {
    match declared {
        Some(Type::Number | Type::Integer) => true,
        Some(Type::String) => false,
        _ if props.get("inputType").is_some() => props.is("inputType", "number"),
        _ => matches!(props.get("value"), Some(Value::Number(_))),
    }
}

/// A failure with the rule that a page shows beside the field.
pub fn refusal(message: String, rule: String) -> Failure {
    Failure { invalid: [(String::new(), rule)].into(), ..message.into() }
}

/// A field that has been emptied holds `null`.
fn number(text: &str) -> Option<Value> {
    match text.trim() {
        "" => Some(Value::Null),
        digits => {
            digits.parse().ok().filter(|number: &f64| number.is_finite()).map(|number| Value::Number(number + 0.0))
        }
    }
}
