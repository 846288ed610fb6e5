//! Which index answers a query, and which ranges of it.
//!
//! A plan may read too much, never too little: each row is checked against the whole filter afterwards.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;

use super::encoding::{Key, beyond, encode, keys_from};
use super::filter::{Condition, Filter, Test, field_of};
use super::layout::{ITEMS, Index, IndexKind, Layout, MAX_PREFIX_BYTES, WHOLE};
use super::query::{Query, Sort};

/// Several `in`s multiply. Past this many combinations, the later ones are left to the filter.
const MAX_RANGES: usize = 1024;

pub struct Plan<'q> {
    /// Whether it reads an index, and not the rows themselves.
    pub is_indexed: bool,
    prefix: Key,
    /// The leading columns, each with the values that it may have.
    fixed: Vec<(&'q str, &'q Test)>,
    /// Those on the next column.
    bounds: Vec<&'q Test>,
    /// The rest of the query's order, if the keys in each range are in it, apart from directions.
    pub order: Option<Vec<&'q Sort>>,
    /// Whether every key in its ranges stands for a row that matches.
    pub is_exact: bool,
}

/// The keys of one combination of values.
pub struct Span {
    pub prefix: Key,
    pub range: Range<Key>,
    /// Where in [`Plan::order`] the wanted rows start: the values of its first fields.
    pub from: Vec<Key>,
}

fn values(test: &Test) -> &[Key] {
    match test {
        Test::In(values) => values,
        Test::Has(value) => std::slice::from_ref(value),
        _ => &[],
    }
}

impl<'q> Plan<'q> {
    pub fn choose(layout: &'q Layout, query: &'q Query) -> Self {
        let by_id = Self::new(query, layout.rows.prefix(), None);
        if !by_id.fixed.is_empty() {
            return by_id;
        }
        let indexes = layout.indexes.iter().filter(|(index, _)| index.kind != IndexKind::Words);
        let plans = indexes.map(|(index, keyspace)| Self::new(query, keyspace.prefix(), Some(index)));
        let merit =
            |plan: &Self| (plan.fixed.len(), !plan.bounds.is_empty(), plan.order.is_some() && query.limit < usize::MAX);
        plans.fold(by_id, |best, plan| if merit(&plan) > merit(&best) { plan } else { best })
    }

    fn new(query: &'q Query, mut prefix: Key, index: Option<&'q Index>) -> Self {
        let columns = Vec::from_iter(index.into_iter().flat_map(Index::columns).map(|name| &**name).chain(["id"]));
        let tests = |column: &'q str| query.filter.0.iter().filter(move |on| *on.field == *column).map(|on| &on.test);
        let (mut fixed, mut ranges) = (Vec::new(), 1);
        for column in &columns {
            let has_items = index.and_then(|index| index.fields.first()).is_some_and(|first| **first == **column);
            let usable =
                tests(column).filter(|test| matches!(test, Test::In(_)) || (has_items && matches!(test, Test::Has(_))));
            let Some(test) = usable.min_by_key(|test| values(test).len()) else { break };
            if ranges > 1 && ranges * values(test).len() > MAX_RANGES {
                break;
            }
            ranges *= values(test).len();
            fixed.push((*column, test));
        }
        let (free, is_of_items) = (&columns[fixed.len()..], fixed.iter().any(|(_, test)| matches!(test, Test::Has(_))));
        prefix.extend(index.map(|_| if is_of_items { ITEMS } else { WHOLE }));
        let bounds = Vec::from_iter(
            free.iter().take(1).flat_map(|next| tests(next)).filter(|test| matches!(test, Test::Bound { .. })),
        );

        let is_constant = |field: &'q str| {
            tests(field).any(|test| matches!(test, Test::In(values) if values.len() == 1))
                || fixed.iter().any(|(column, test)| *column == field && matches!(test, Test::In(_)))
        };
        let order = Vec::from_iter(query.order.iter().filter(|sort| !is_constant(&sort.field)));
        let is_ordered = order.iter().map(|sort| &*sort.field).eq(free.iter().copied());
        let longest = |test: &Test| match test {
            Test::Bound { value, .. } => value.len(),
            _ => values(test).iter().map(Vec::len).max().unwrap_or(0),
        };
        let used = || fixed.iter().map(|(_, test)| *test).chain(bounds.iter().copied());
        let is_exact = used().count() == query.filter.0.len()
            && prefix.len() + used().map(longest).sum::<usize>() < MAX_PREFIX_BYTES;
        Self { is_indexed: index.is_some(), prefix, fixed, bounds, order: is_ordered.then_some(order), is_exact }
    }

    /// The keys of the rows, if the query names their ids.
    pub fn row_keys(&self) -> Option<Vec<Key>> {
        let (_, ids) = self.fixed.first().filter(|_| !self.is_indexed)?;
        Some(
            values(ids)
                .iter()
                .filter(|id| id.len() < MAX_PREFIX_BYTES)
                .map(|id| [&self.prefix, &**id].concat())
                .collect(),
        )
    }

    pub fn spans(&self, query: &Query) -> Vec<Span> {
        let mut combinations = vec![Vec::new()];
        for (_, test) in &self.fixed {
            let extended =
                |start: &Vec<&'q Key>| Vec::from_iter(values(test).iter().map(|value| [start, &[value][..]].concat()));
            combinations = combinations.iter().flat_map(extended).collect();
        }
        let mut spans: Vec<Span> = Vec::new();
        for combination in combinations {
            let Some(from) = self.start(query, &combination) else { continue };
            let prefix = Key::from_iter(self.prefix.iter().chain(combination.into_iter().flatten()).copied());
            let range = self.range(&prefix);
            // Values that differ only beyond the length of a key share their range, which must be read only once.
            match spans.last_mut().filter(|last| self.is_indexed && last.range.end > range.start && !range.is_empty()) {
                Some(_) => {}
                None => spans.push(Span { prefix, range, from }),
            }
        }
        spans
    }

    fn range(&self, prefix: &[u8]) -> Range<Key> {
        let mut range = self.starting(prefix);
        for test in &self.bounds {
            let Test::Bound { value, side, is_inclusive } = test else { continue };
            let (of_type, at) =
                (self.starting(&[prefix, &value[..1]].concat()), self.starting(&[prefix, value].concat()));
            let is_inclusive = *is_inclusive || prefix.len() + value.len() > MAX_PREFIX_BYTES;
            let (start, end) = match side {
                Ordering::Greater => (if is_inclusive { at.start } else { at.end }, of_type.end),
                _ => (of_type.start, if is_inclusive { at.end } else { at.start }),
            };
            range = range.start.max(start)..range.end.min(end);
        }
        range
    }

    /// The keys that start so, as far as keys are long.
    pub fn starting(&self, start: &[u8]) -> Range<Key> {
        keys_from(&start[..start.len().min(MAX_PREFIX_BYTES)])
    }

    /// Narrows a range to the keys from `start` on, in one direction.
    pub fn narrow(&self, range: &mut Range<Key>, start: &[u8], is_descending: bool) {
        let start = &start[..start.len().min(MAX_PREFIX_BYTES)];
        match is_descending {
            true => range.end = beyond(start).min(std::mem::take(&mut range.end)),
            false => range.start = start.to_vec().max(std::mem::take(&mut range.start)),
        }
    }

    /// See [`Span::from`]. `None` if all rows with these values come before the query's `after`.
    fn start(&self, query: &Query, combination: &[&Key]) -> Option<Vec<Key>> {
        let (Some(after), Some(free), mut from) = (&query.after, &self.order, Vec::new()) else {
            return Some(Vec::new());
        };
        for sort in &query.order {
            let last = encode(field_of(after, &sort.field));
            if free.iter().any(|free| free.field == sort.field) {
                from.push(last);
                continue;
            }
            let fixed = self
                .fixed
                .iter()
                .zip(combination)
                .find(|((column, test), _)| **column == *sort.field && matches!(test, Test::In(_)));
            match fixed
                .map(|(_, value)| (*value).cmp(&last))
                .or_else(|| only_value(&query.filter, &sort.field).map(|value| value.cmp(&last)))
            {
                Some(Ordering::Equal) => {}
                Some(side) if from.is_empty() && side.is_lt() != sort.is_descending => return None,
                _ => break,
            }
        }
        Some(from)
    }
}

fn only_value<'f>(filter: &'f Filter, field: &str) -> Option<&'f Key> {
    filter.0.iter().find_map(|on| match &on.test {
        Test::In(values) if *on.field == *field && values.len() == 1 => values.first(),
        _ => None,
    })
}

/// The fields of the index that would suit a query best.
pub fn best_fields(query: &Query, owner: Option<&str>) -> Vec<Arc<str>> {
    let tested = |is_kind: fn(&Test) -> bool| {
        query.filter.0.iter().filter(move |on| is_kind(&on.test)).map(|Condition { field, .. }| field)
    };
    let leading = tested(|test| matches!(test, Test::Has(_))).take(1).chain(tested(|test| matches!(test, Test::In(_))));
    let mut fields = Vec::from_iter(leading);
    let order = Vec::from_iter(query.order.iter().map(|sort| &sort.field).filter(|field| !fields.contains(field)));
    match tested(|test| matches!(test, Test::Bound { .. })).next() {
        Some(bounded) if order.first() != Some(&bounded) => fields.push(bounded),
        _ => fields.extend(order),
    }
    let mut distinct: Vec<Arc<str>> = Vec::new();
    for field in fields.into_iter().take_while(|field| &***field != "id").filter(|field| Some(&***field) != owner) {
        distinct.extend((!distinct.contains(field)).then(|| field.clone()));
    }
    distinct
}
