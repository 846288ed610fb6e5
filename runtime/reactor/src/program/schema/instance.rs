//! Lets the validator read a [`Value`] where it is, and charges for each look. A copy as serde_json's type would take
//! many times the value's memory.

use std::borrow::Cow;
use std::collections::HashMap;

use jsonschema::JsonType;
use jsonschema::json::{self, NodeIdentity};
use serde_json::{Number, Value as Json};

use super::step_limit::{spend, spend_on_error};
use crate::{List, Object, Value};

pub struct Metered;

impl json::Json for Metered {
    type Node<'a> = &'a Value;
    type PreparedKey = String;
    type StringBuffer = ();

    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> String {
        key.into()
    }

    fn with_string_node<T>((): &mut (), text: &str, visit: impl FnOnce(&Value) -> T) -> T {
        visit(&text.into())
    }
}

impl<'a> json::Node<'a, Metered> for &'a Value {
    type Object = &'a Object;
    type Array = &'a List;
    type Number = Number;

    fn as_object(&self) -> Option<&'a Object> {
        if let (Value::Object(object), true) = (*self, spend(1)) { Some(object) } else { None }
    }

    fn as_array(&self) -> Option<&'a List> {
        if let (Value::List(list), true) = (*self, spend(1)) { Some(list) } else { None }
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        let Value::Text(text) = *self else { return None };
        // A pattern may backtrack for long even on a short text.
        spend(32 + text.len() / 8).then(|| (&**text).into())
    }

    fn as_number(&self) -> Option<Number> {
        spend(1);
        if let Value::Number(_) = self { self.to_json().as_number().cloned() } else { None }
    }

    fn as_boolean(&self) -> Option<bool> {
        if let Value::Bool(boolean) = self { Some(*boolean) } else { None }
    }

    fn is_null(&self) -> bool {
        matches!(self, Value::Null)
    }

    fn json_type(&self) -> JsonType {
        spend(1);
        match self {
            Value::Null => JsonType::Null,
            Value::Bool(_) => JsonType::Boolean,
            Value::Number(_) => JsonType::Number,
            Value::Text(_) => JsonType::String,
            Value::List(_) => JsonType::Array,
            Value::Object(_) => JsonType::Object,
        }
    }

    fn equals_value(&self, expected: &Json) -> bool {
        spend(1)
            && match (*self, expected) {
                (Value::Text(ours), Json::String(theirs)) => **ours == **theirs,
                (Value::List(ours), Json::Array(theirs)) => {
                    ours.len() == theirs.len()
                        && ours.iter().zip(theirs).all(|(ours, theirs)| ours.equals_value(theirs))
                }
                (Value::Object(ours), Json::Object(theirs)) => {
                    let has =
                        |(key, ours): (&str, &Value)| theirs.get(key).is_some_and(|other| ours.equals_value(other));
                    ours.len() == theirs.len() && ours.iter().all(has)
                }
                (ours, Json::Null | Json::Bool(_) | Json::Number(_)) => *ours == Value::from(expected),
                _ => false,
            }
    }

    /// Only errors ask for this, and no message shows their value.
    fn to_value(&self) -> Cow<'a, Json> {
        spend_on_error();
        Cow::Owned(Json::Null)
    }

    fn identity(&self) -> Option<NodeIdentity> {
        Some(NodeIdentity::new(std::ptr::from_ref::<Value>(self).addr()))
    }
}

impl<'a> json::Object<'a, Metered> for &'a Object {
    type Node = &'a Value;
    type MemberName = &'a str;
    type MembersIter = Box<dyn Iterator<Item = (&'a str, &'a Value)> + 'a>;

    fn len(&self) -> usize {
        Object::len(self)
    }

    fn get(&self, key: &String) -> Option<&'a Value> {
        Object::get(self, key).filter(|_| spend(1 + Object::len(self).min(256) / 16))
    }

    fn members(&self) -> Self::MembersIter {
        // An error may keep a copy of each name.
        Box::new(Object::iter(self).take_while(|(name, _)| spend(16 + name.len())))
    }
}

impl<'a> json::Array<'a, Metered> for &'a List {
    type Node = &'a Value;
    type ElementsIter = Box<dyn Iterator<Item = &'a Value> + 'a>;

    fn len(&self) -> usize {
        List::len(self)
    }

    fn elements(&self) -> Self::ElementsIter {
        Box::new(List::iter(self).take_while(|_| spend(1)))
    }

    fn is_unique(&self) -> bool {
        let mut seen: HashMap<u64, &Value> = HashMap::new();
        self.iter().all(|item| {
            spend(1 + item.size() / 4) && seen.insert(item.digest(), item).is_none_or(|twin| !twin.is_equivalent(item))
        })
    }
}
