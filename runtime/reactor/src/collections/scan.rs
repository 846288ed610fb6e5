//! Carries out a plan: reads its ranges, and stops as soon as the query's order and limit allow.

use std::collections::BTreeMap;
use std::ops::Range;

use futures_util::future::BoxFuture;

use super::encoding::{Key, encode};
use super::filter::field_of;
use super::layout::{MAX_PREFIX_BYTES, Posting};
use super::plan::{Plan, Span};
use super::query::{Query, Sort};
use super::reader::{MAX_PAGE, Reader};
use crate::{CallError, Limits, Value};

/// Is given each row that matches. It says whether the row counts towards the limit.
pub type Visit<'v> = &'v mut (dyn FnMut(Value) -> Result<bool, CallError> + Send);

pub struct Scan<'s, 'r> {
    reader: &'s mut Reader<'r>,
    query: &'s Query,
    plan: &'s Plan<'s>,
    visit: Visit<'s>,
    /// How many more rows of the current span may be among the query's.
    wanted: usize,
    examined: usize,
}

/// Shows `visit` at least the rows that a query asks for, in no certain order. Gives how many rows were read.
pub async fn scan(reader: &mut Reader<'_>, query: &Query, visit: Visit<'_>) -> Result<usize, CallError> {
    let plan = Plan::choose(reader.layout, query);
    let mut scan = Scan { reader, query, plan: &plan, visit, wanted: usize::MAX, examined: 0 };
    if let Some(keys) = plan.row_keys() {
        scan.fetch(&keys).await?;
        return Ok(scan.examined);
    }
    for Span { prefix, range, from } in plan.spans(query) {
        let order = plan.order.as_deref().filter(|order| query.limit < usize::MAX && !order.is_empty());
        scan.wanted = order.map_or(usize::MAX, |_| query.limit);
        match order {
            Some(order) => scan.in_order(&prefix, range, order, &from).await?,
            None => scan.through(range, false).await?,
        }
    }
    Ok(scan.examined)
}

/// How many rows match, up to about `most`, and how many were read to learn that.
pub async fn count(reader: &mut Reader<'_>, query: &Query, most: usize) -> Result<(usize, usize), CallError> {
    let (plan, mut count) = (Plan::choose(reader.layout, query), 0);
    if !plan.is_exact || plan.row_keys().is_some() {
        let mut tally = |_| {
            count += 1;
            Ok(true)
        };
        let examined = scan(reader, query, &mut tally).await?;
        return Ok((count, examined));
    }
    for Span { mut range, .. } in plan.spans(query) {
        while !range.is_empty() && count < most {
            count += reader.next(&mut range, false, 4 * MAX_PAGE).await?.len();
        }
    }
    Ok((count, 0))
}

impl<'s> Scan<'s, '_> {
    /// An index has one direction. Where the order changes its direction, each value before that is read by itself.
    fn in_order<'f>(
        &'f mut self,
        prefix: &'f [u8],
        mut range: Range<Key>,
        order: &'f [&'f Sort],
        from: &'f [Key],
    ) -> BoxFuture<'f, Result<(), CallError>> {
        Box::pin(async move {
            let Sort { field, is_descending } = order[0];
            let is_uniform = order.iter().all(|sort| sort.is_descending == *is_descending);
            let start = from.iter().take(if is_uniform { usize::MAX } else { 1 }).flatten();
            self.plan.narrow(&mut range, &Key::from_iter(prefix.iter().chain(start).copied()), *is_descending);
            if is_uniform {
                return self.through(range, *is_descending).await;
            }
            while self.wanted > 0
                && let Some(row) = self.first(&range, *is_descending).await?
            {
                let value = encode(field_of(&row, field));
                let inner = [prefix, &value].concat();
                let group = self.plan.starting(&inner);
                range = if *is_descending { range.start..group.start.clone() } else { group.end.clone()..range.end };
                if inner.len() >= MAX_PREFIX_BYTES {
                    self.through(group, false).await?;
                } else {
                    let from =
                        from.split_first().filter(|(first, _)| **first == value).map_or(&[][..], |(_, rest)| rest);
                    self.in_order(&inner, group, &order[1..], from).await?;
                }
            }
            Ok(())
        })
    }

    /// The row at one end of a range of an index.
    async fn first(&mut self, range: &Range<Key>, is_descending: bool) -> Result<Option<Value>, CallError> {
        let mut rest = range.clone();
        while !rest.is_empty() {
            if let Some((key, value)) = self.reader.next(&mut rest, is_descending, 1).await?.first() {
                return self.reader.row(Posting::read(value).id(key)).await;
            }
        }
        Ok(None)
    }

    async fn through(&mut self, mut range: Range<Key>, is_descending: bool) -> Result<(), CallError> {
        // The first may be the row that the query starts after.
        let mut page = self.wanted.saturating_add(self.query.after.is_some().into()).clamp(1, MAX_PAGE);
        while !range.is_empty() {
            let entries = self.reader.next(&mut range, is_descending, page).await?;
            let mut is_in_order = true;
            if self.plan.is_indexed {
                let (rows, ids) =
                    (self.reader.layout.rows, entries.iter().map(|(key, value)| Posting::read(value).id(key)));
                // Keys that were cut short say nothing of the order among themselves.
                is_in_order = entries
                    .last()
                    .is_some_and(|(key, value)| key.len() - Posting::read(value).id_bytes < MAX_PREFIX_BYTES);
                self.fetch(&Vec::from_iter(ids.map(|id| rows.key(id)))).await?;
            } else {
                entries.iter().try_for_each(|(_, row)| self.examine(self.reader.parse(row)?))?;
            }
            if self.wanted == 0 && is_in_order {
                break;
            }
            page = (2 * page).min(MAX_PAGE);
        }
        Ok(())
    }

    async fn fetch(&mut self, mut keys: &[Key]) -> Result<(), CallError> {
        while !keys.is_empty() {
            let rows = self.reader.rows(keys).await?;
            keys = &keys[rows.len()..];
            rows.into_iter().flatten().try_for_each(|row| self.examine(row))?;
        }
        Ok(())
    }

    fn examine(&mut self, row: Value) -> Result<(), CallError> {
        self.examined += 1;
        if self.query.filter.matches(&row) && (self.visit)(row)? {
            self.wanted = self.wanted.saturating_sub(1);
        }
        Ok(())
    }
}

/// The first rows in a query's order, of those that it has been shown.
pub struct Best<'q> {
    query: &'q Query,
    limits: &'q Limits,
    after: Option<Key>,
    rows: BTreeMap<Key, Value>,
    bytes: usize,
}

impl<'q> Best<'q> {
    pub fn new(query: &'q Query, limits: &'q Limits) -> Self {
        Self {
            query,
            limits,
            after: query.after.as_ref().map(|row| query.position(row)),
            rows: BTreeMap::new(),
            bytes: 0,
        }
    }

    /// Gives whether the row comes after the query's `after`.
    pub fn offer(&mut self, row: Value) -> Result<bool, CallError> {
        let position = self.query.position(&row);
        if self.after.as_ref().is_some_and(|after| position <= *after) {
            return Ok(false);
        }
        self.bytes += weight(&row);
        self.rows.insert(position, row);
        if self.rows.len() > self.query.limit {
            self.bytes -= self.rows.pop_last().map_or(0, |(_, row)| weight(&row));
        }
        self.limits.admit_rows(self.bytes).map(|()| true)
    }

    pub fn into_rows(self) -> Vec<Value> {
        self.rows.into_values().collect()
    }
}

/// What a row of a result counts as. A small one takes far more memory than its text.
pub fn weight(row: &Value) -> usize {
    row.size() + 48
}
