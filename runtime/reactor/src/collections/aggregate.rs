//! Counts, sums, minima and maxima of groups of rows.

use std::collections::BTreeMap;

use super::encoding::{Key, append, encode};
use super::filter::field_of;
use super::layout::id_of;
use super::query::{Options, invalid};
use crate::{CallError, Limits, Value};

pub const OPTIONS: [&str; 5] = ["where", "groupBy", "sum", "min", "max"];

pub struct Aggregate<'v> {
    limits: &'v Limits,
    group_by: Vec<&'v str>,
    sum: Vec<&'v str>,
    min: Vec<&'v str>,
    max: Vec<&'v str>,
    groups: BTreeMap<Key, Group>,
    bytes: usize,
    /// In all groups.
    pub rows: usize,
}

struct Group {
    values: Vec<Value>,
    count: usize,
    sums: Vec<Sum>,
    minima: Vec<Value>,
    maxima: Vec<Value>,
}

/// It keeps what rounding loses, so a million amounts add up as they would on paper, in whichever order they are read.
#[derive(Clone, Copy, Default)]
struct Sum {
    total: f64,
    lost: f64,
}

impl Sum {
    fn add(&mut self, number: f64) {
        let total = self.total + number;
        let (large, small) = if self.total.abs() >= number.abs() { (self.total, number) } else { (number, self.total) };
        (self.total, self.lost) = (total, self.lost + (large - total + small));
    }
}

impl<'v> Aggregate<'v> {
    pub fn new(options: &Options<'v>, limits: &'v Limits) -> Result<Self, CallError> {
        let [group_by, sum, min, max] = ["groupBy", "sum", "min", "max"].map(|option| options.fields(option));
        let (group_by, sum, min, max) = (group_by?, sum?, min?, max?);
        let taken = [("count", true), ("sum", !sum.is_empty()), ("min", !min.is_empty()), ("max", !max.is_empty())];
        if let Some((name, _)) = taken.iter().find(|(name, is_taken)| *is_taken && group_by.contains(name)) {
            return Err(invalid(format!("a group has a `{name}` of its own, so rows cannot be grouped by that field")));
        }
        let mut aggregate = Self { limits, group_by, sum, min, max, groups: BTreeMap::new(), bytes: 0, rows: 0 };
        // Totals of all rows are there even if no row is.
        if aggregate.group_by.is_empty() {
            aggregate.groups.insert(Key::new(), aggregate.group(&Value::Null));
        }
        Ok(aggregate)
    }

    fn group(&self, row: &Value) -> Group {
        Group {
            values: self.group_by.iter().map(|name| field_of(row, name).clone()).collect(),
            count: 0,
            sums: vec![Sum::default(); self.sum.len()],
            minima: vec![Value::Null; self.min.len()],
            maxima: vec![Value::Null; self.max.len()],
        }
    }

    pub fn add(&mut self, row: &Value) -> Result<(), CallError> {
        let mut key = Key::new();
        self.group_by.iter().for_each(|name| append(&mut key, field_of(row, name)));
        if !self.groups.contains_key(&key) {
            let extremes = self.min.iter().chain(&self.max).map(|name| field_of(row, name).size() + 8);
            self.bytes += key.len() + extremes.sum::<usize>() + 16 * self.sum.len() + 64;
            self.limits.admit_rows(self.bytes)?;
            self.groups.insert(key.clone(), self.group(row));
        }
        let Some(group) = self.groups.get_mut(&key) else { return Ok(()) };
        (group.count, self.rows) = (group.count + 1, self.rows + 1);
        for (name, sum) in self.sum.iter().zip(&mut group.sums) {
            match field_of(row, name) {
                Value::Number(number) => sum.add(*number),
                Value::Null => {}
                other => {
                    let (id, kind) = (id_of(row), other.kind());
                    return Err(invalid(format!(
                        "`{name}` cannot be summed, since row {id} has {kind} there; store numbers"
                    )));
                }
            }
        }
        for (names, extremes, is_max) in [(&self.min, &mut group.minima, false), (&self.max, &mut group.maxima, true)] {
            for (value, extreme) in names.iter().map(|name| field_of(row, name)).zip(extremes) {
                if *value != Value::Null && (*extreme == Value::Null || (encode(value) > encode(extreme)) == is_max) {
                    self.bytes = (self.bytes + value.size()).saturating_sub(extreme.size());
                    *extreme = value.clone();
                }
            }
        }
        self.limits.admit_rows(self.bytes)
    }

    pub fn finish(self) -> Result<Value, CallError> {
        let by_field = |option: &'static str, names: &[&str], values: Vec<Value>| {
            (!names.is_empty()).then(|| (option, Value::from_iter(names.iter().zip(values))))
        };
        let shown = |Group { values, count, sums, minima, maxima }| {
            let sums = Vec::from_iter(sums.iter().map(|sum: &Sum| sum.total + sum.lost));
            if !sums.iter().all(|sum| sum.is_finite()) {
                return Err(invalid("a sum is too large for a number".into()));
            }
            let totals = by_field("sum", &self.sum, sums.into_iter().map(Value::Number).collect())
                .into_iter()
                .chain(by_field("min", &self.min, minima))
                .chain(by_field("max", &self.max, maxima));
            Ok(self
                .group_by
                .iter()
                .copied()
                .zip(values)
                .chain([("count", usize::into(count))])
                .chain(totals)
                .collect::<Value>())
        };
        self.groups.into_values().map(shown).collect()
    }
}
