//! Reads the durable jobs of one queue in order, a page at a time.

use std::collections::VecDeque;
use std::ops::Range;

use super::queue::{parse, queue_name_of, read};
use super::{Job, JobSummary};
use crate::CallError;
use crate::collections::{Key, after};
use crate::journal::Journal;

const PAGE: usize = 64;

pub struct Cursor<'a> {
    journal: &'a Journal,
    summary: &'a JobSummary,
    queue_name: &'a str,
    rest: Range<Key>,
    page: VecDeque<Job>,
}

impl<'a> Cursor<'a> {
    pub fn new(journal: &'a Journal, summary: &'a JobSummary, queue_name: &'a str) -> Self {
        Self { journal, summary, queue_name, rest: summary.queue_keys(queue_name), page: VecDeque::new() }
    }

    pub async fn peek(&mut self) -> Result<Option<&Job>, CallError> {
        while self.page.is_empty() && !self.rest.is_empty() {
            let places = self.journal.store.rows().scan(&self.journal.id, &self.rest, false, PAGE).await?;
            let last = places.items.last().filter(|_| places.is_cut);
            self.rest.start = last.map_or_else(|| self.rest.end.clone(), |(place, _)| after(place));
            let keys = Vec::from_iter(places.items.iter().map(|(_, id)| self.summary.record_key(id)));
            for record in read(self.journal, &keys, &[]).await?.into_iter().flatten() {
                // It may have moved on between the two reads.
                self.page.extend(Some(parse(&record)?).filter(|job| queue_name_of(job) == self.queue_name));
            }
            if places.is_cut {
                tokio::task::yield_now().await;
            }
        }
        Ok(self.page.front())
    }

    pub async fn next(&mut self) -> Result<Option<Job>, CallError> {
        self.peek().await?;
        Ok(self.page.pop_front())
    }
}
