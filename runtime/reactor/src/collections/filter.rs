//! The `where` of a query.

use std::cmp::Ordering;
use std::sync::Arc;

use super::encoding::{Key, encode};
use super::query::{invalid, unknown};
use crate::{CallError, Value, shorten};

const OPERATORS: [&str; 7] = ["gt", "gte", "lt", "lte", "ne", "in", "has"];
const MAX_FIELDS: usize = 256;

/// Conditions that a row must all meet.
#[derive(Clone, Default)]
pub struct Filter(pub(crate) Vec<Condition>);

#[derive(Clone)]
pub struct Condition {
    pub field: Arc<str>,
    pub test: Test,
}

/// Its values are encoded, so a row matches exactly where an index would list it.
#[derive(Clone)]
pub enum Test {
    /// Sorted.
    In(Vec<Key>),
    Not(Key),
    Has(Key),
    /// Only a value of the same type lies on either side of a bound.
    Bound {
        value: Key,
        side: Ordering,
        is_inclusive: bool,
    },
}

/// A row's field. Dots lead into objects, and what is missing is `null`.
pub fn field_of<'r>(row: &'r Value, name: &str) -> &'r Value {
    row.child(name).or_else(|| name.split('.').try_fold(row, Value::child)).unwrap_or(&Value::Null)
}

impl Filter {
    /// Reads a `where`, in which every object holds operators.
    pub fn parse(given: Option<&Value>) -> Result<Self, CallError> {
        let mut filter = Self::default();
        let fields = match given {
            None => return Ok(filter),
            Some(Value::Object(fields)) if fields.len() <= MAX_FIELDS => fields,
            Some(_) => return Err(invalid(format!("`where` must be an object of at most {MAX_FIELDS} fields"))),
        };
        for (field, wanted) in fields.iter() {
            match wanted {
                // As the name of a field it would match no row.
                _ if is_combinator(field, wanted) => {
                    let field = shorten(field, 100);
                    return Err(invalid(format!("`where` has no `{field}`; use `in` on a field, or make two queries")));
                }
                Value::Object(operators) if operators.is_empty() => {
                    return Err(invalid(format!("`where` gives `{}` no operator; leave it out", shorten(field, 100))));
                }
                Value::Object(operators) => {
                    for (operator, operand) in operators.iter() {
                        filter.0.push(Condition { field: field.into(), test: Test::parse(field, operator, operand)? });
                    }
                }
                value => filter.require(field.into(), value),
            }
        }
        Ok(filter)
    }

    /// Reads the `where` of a plain list. There, an object that is not made of operators is a value to equal.
    pub fn of_list(given: &Value) -> Result<Self, CallError> {
        let Value::Object(fields) = given else { return Self::parse(Some(given)) };
        // With its `$`, an operator from another query language is refused and not taken for data.
        let is_data = |name: &str| !OPERATORS.contains(&name.trim_start_matches('$'));
        let spelt_out = |wanted: &Value| match wanted {
            Value::Object(members) if members.is_empty() || members.iter().any(|(name, _)| is_data(name)) => {
                Value::from_iter([("in", Value::from_iter([wanted.clone()]))])
            }
            _ => wanted.clone(),
        };
        Self::parse(Some(&Value::from_iter(fields.iter().map(|(field, wanted)| (field, spelt_out(wanted))))))
    }

    /// Whether it has no conditions.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn require(&mut self, field: Arc<str>, value: &Value) {
        self.0.push(Condition { field, test: Test::In(vec![encode(value)]) });
    }

    /// Whether a row or an item meets them all.
    pub fn matches(&self, row: &Value) -> bool {
        self.0.iter().all(|Condition { field, test }| test.passes(field_of(row, field)))
    }

    /// About the memory that it takes.
    pub(crate) fn bytes(&self) -> usize {
        let bytes = |Condition { field, test }: &Condition| match test {
            Test::In(values) => field.len() + values.iter().map(|value| value.len() + 48).sum::<usize>(),
            Test::Not(value) | Test::Has(value) | Test::Bound { value, .. } => field.len() + value.len() + 48,
        };
        self.0.iter().map(bytes).sum()
    }
}

/// Whether it is meant as `$or` or `OR` is in other query languages.
fn is_combinator(field: &str, wanted: &Value) -> bool {
    let word = field.strip_prefix('$').unwrap_or(field);
    ["or", "and", "not", "nor"].iter().any(|known| word.eq_ignore_ascii_case(known))
        && wanted.items().any(|item| matches!(item, Value::Object(_)))
}

impl Test {
    fn parse(field: &str, operator: &str, operand: &Value) -> Result<Self, CallError> {
        let needs = |what: &str| {
            invalid(format!("`{operator}` on `{}` needs {what}, and got {}", shorten(field, 100), operand.kind()))
        };
        let bound = |side, is_inclusive| match operand {
            Value::Number(_) | Value::Text(_) => Ok(Self::Bound { value: encode(operand), side, is_inclusive }),
            _ => Err(needs("a number or a string")),
        };
        match (operator, operand) {
            ("gt" | "gte", _) => bound(Ordering::Greater, operator == "gte"),
            ("lt" | "lte", _) => bound(Ordering::Less, operator == "lte"),
            ("ne", _) => Ok(Self::Not(encode(operand))),
            ("has", _) => Ok(Self::Has(encode(operand))),
            ("in", Value::List(list)) => {
                let mut values = Vec::from_iter(list.iter().map(encode));
                values.sort_unstable();
                values.dedup();
                Ok(Self::In(values))
            }
            ("in", _) => Err(needs("a list")),
            _ => Err(unknown("operator", operator, &OPERATORS)),
        }
    }

    fn passes(&self, value: &Value) -> bool {
        match self {
            Self::In(values) => values.binary_search(&encode(value)).is_ok(),
            Self::Not(other) => encode(value) != *other,
            Self::Has(wanted) => value.items().any(|item| encode(item) == *wanted),
            Self::Bound { value: bound, side, is_inclusive } => {
                let value = encode(value);
                let order = value.cmp(bound);
                value[0] == bound[0] && (order == *side || (*is_inclusive && order.is_eq()))
            }
        }
    }
}
