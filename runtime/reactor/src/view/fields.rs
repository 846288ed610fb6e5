//! Finds a control that has a `bind`, by its address or by its place in state, and reads what is typed into it.

use futures_util::future::BoxFuture;
use nexus_nxml::{self as nxml, Component, Type, boolean_word, integers};
use serde_json::Value as Json;

use super::controls::{Route, gone};
use super::props::Props;
use super::traversal::Traversal;
use super::{Address, data};
use crate::{CallError, Failure, Value, pointer};

/// A control with a `bind`, and the place that it writes.
pub struct Field<'a> {
    control: &'a Component,
    props: Props<'a>,
    pub pointer: String,
}

impl<'a> Traversal<'a> {
    pub async fn field_at(&mut self, route: &Route<'a>, address: &Address) -> Result<Field<'a>, CallError> {
        let (control, props) = (route.control, self.reach(route, address).await?);
        let pointer = self.pointer(control.place("bind").ok_or_else(gone)?, None).await.ok_or_else(|| {
            let line = self.program.source.position(control.span.start).line;
            CallError::State(format!(
                "the `bind` on line {line} leads to no one place in state; iterate over the state's own objects, not copies of them"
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
                "Iterate" => {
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

impl Field<'_> {
    /// The value as the control would store it. `declared` is the type of the place, if that is a whole key.
    pub fn accept(&self, given: &Json, declared: Option<Type>) -> Result<Value, CallError> {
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
        if wants_number && declared.is_none() && self.props.get("inputType").is_none() && text.trim().is_empty() {
            return Ok(present.clone());
        }
        let (accepted, wanted) = match self.control.name.as_str() {
            "Switch" => (boolean_word(&text).map(Value::Bool), "true or false".into()),
            "Select" => {
                let options = data::options(self.props.get("options").unwrap_or(&Value::Null));
                let values = || options.items().filter_map(|option| option.child("value"));
                let chosen =
                    values().find(|value| **value == given).or_else(|| values().find(|value| value.to_text() == text));
                let chosen = chosen.map(|value| {
                    if wants_number { number(&value.to_text()).unwrap_or(value.clone()) } else { value.clone() }
                });
                (chosen, format!("one of {}", crate::shorten(&Value::from_iter(values().cloned()).to_string(), 500)))
            }
            _ if wants_number => (number(&text), "a number".into()),
            _ => ((given.depth() == 0).then(|| (*text).into()), "a text".into()),
        };
        accepted.ok_or_else(|| {
            let message = format!("this <{}> takes {wanted}", self.control.name);
            CallError::InvalidArgument(refusal(message, format!("Enter {wanted}.")))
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
