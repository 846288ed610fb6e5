//! Rows with any of some words, ranked by BM25.
//!
//! Every figure in the ranking comes from rows that the caller may see, so the order gives nothing away of others.
//!
//! Every row that has one of the words is ranked before `where` and `limit` apply, so a very common word is slow.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;

use super::encoding::{Key, encode, keys_from};
use super::filter::Filter;
use super::layout::{Index, Keyspace, Posting, id_of, word_prefix};
use super::query::Query;
use super::reader::{MAX_PAGE, Reader};
use super::{scan, words};
use crate::{CallError, Value};

const MAX_WORDS: usize = 10_000;
/// How fast a repeated word stops counting, and how much a row's length counts against it. Both are the usual values.
const SATURATION: f64 = 1.2;
const LENGTH_WEIGHT: f64 = 0.75;
/// An owner's rows are counted only this far. Beyond it, the count hardly moves the ranking.
const MAX_COUNTED: usize = 10_000;

pub struct Search<'a> {
    pub index: &'a Index,
    pub text: &'a str,
    /// The owner's field and name, if the caller sees only their own rows.
    pub owner: Option<(&'a Arc<str>, Value)>,
    /// Of all owners.
    pub rows: usize,
    pub query: &'a Query,
}

/// The rows that have any of the words.
#[derive(Default)]
struct Matches {
    /// The number of each, by its id.
    numbers: HashMap<Key, u32>,
    lengths: Vec<u16>,
    /// For each word, the number of each row that has it, and how often.
    by_word: Vec<Vec<(u32, u16)>>,
    bytes: usize,
}

impl Matches {
    fn add(&mut self, word: usize, id: &[u8], frequency: u16, length: u16) {
        let number = self.numbers.get(id).copied().unwrap_or_else(|| {
            self.bytes += id.len() + 80;
            self.lengths.push(length);
            *self.numbers.entry(id.into()).or_insert(self.lengths.len() as u32 - 1)
        });
        self.bytes += 8;
        self.by_word[word].push((number, frequency));
    }

    /// Their ids, best first.
    fn ranked(self, rows: usize) -> Vec<Key> {
        let (rows, mut scores) = (rows.max(self.lengths.len()) as f64, vec![0.0; self.lengths.len()]);
        let usual_length =
            self.lengths.iter().map(|length| f64::from(*length)).sum::<f64>() / self.lengths.len() as f64;
        for postings in &self.by_word {
            let rarity = (1.0 + (rows - postings.len() as f64 + 0.5) / (postings.len() as f64 + 0.5)).ln();
            for (number, frequency) in postings {
                let (number, frequency) = (*number as usize, f64::from(*frequency));
                let length = 1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * f64::from(self.lengths[number]) / usual_length;
                scores[number] += rarity * frequency / (frequency + SATURATION * length);
            }
        }
        let mut ranked = Vec::from_iter(self.numbers.into_iter().map(|(id, number)| (scores[number as usize], id)));
        ranked.sort_unstable_by(|one, other| other.0.total_cmp(&one.0).then_with(|| one.1.cmp(&other.1)));
        ranked.into_iter().map(|(_, id)| id).collect()
    }
}

impl Search<'_> {
    pub async fn run(&self, reader: &mut Reader<'_>) -> Result<Vec<Value>, CallError> {
        let words = words::of_query(self.text);
        if words.len() > MAX_WORDS {
            return Err(CallError::ResourceLimit(
                format!("a search can have at most {MAX_WORDS} words; give fewer").into(),
            ));
        }
        let mut visible = Query::all(Filter::default());
        self.owner.iter().for_each(|(field, name)| visible.filter.require((*field).clone(), name));
        let mut matches = Matches { by_word: vec![Vec::new(); words.len()], ..Matches::default() };
        match reader.layout.indexes.iter().find(|(index, _)| index == self.index) {
            Some((_, keyspace)) => self.look_up(reader, *keyspace, &words, &mut matches).await?,
            None => self.read_all(reader, &visible, &words, &mut matches).await?,
        }
        let rows = match self.owner.is_some() {
            // The rarity of the only word that was found cannot change the order.
            true if matches.by_word.iter().filter(|rows| !rows.is_empty()).count() < 2 => 0,
            true => scan::count(reader, &visible, MAX_COUNTED).await?.0.min(MAX_COUNTED),
            false => self.rows,
        };
        self.fetch(reader, &matches.ranked(rows)).await
    }

    async fn look_up(
        &self,
        reader: &mut Reader<'_>,
        keyspace: Keyspace,
        words: &BTreeSet<String>,
        matches: &mut Matches,
    ) -> Result<(), CallError> {
        for (number, word) in words.iter().enumerate() {
            let mut range = keys_from(&word_prefix(keyspace, word, self.owner.as_ref().map(|(_, name)| name)));
            while !range.is_empty() {
                for (key, value) in reader.next(&mut range, false, 4 * MAX_PAGE).await? {
                    let posting = Posting::read(&value);
                    matches.add(number, posting.id(&key), posting.frequency, posting.length);
                }
                reader.limits.admit_matches(matches.bytes)?;
            }
        }
        Ok(())
    }

    /// For rows whose stored index is another, as while another version of the panel runs on them too.
    async fn read_all(
        &self,
        reader: &mut Reader<'_>,
        visible: &Query,
        words: &BTreeSet<String>,
        matches: &mut Matches,
    ) -> Result<(), CallError> {
        let (limits, capped) = (reader.limits, |count: usize| u16::try_from(count).unwrap_or(u16::MAX));
        let mut visit = |row: Value| {
            let counted = words::of_row(&row, &self.index.fields);
            for (number, count) in
                words.iter().enumerate().filter_map(|(number, word)| Some((number, counted.get(word)?)))
            {
                matches.add(number, &encode(id_of(&row)), capped(*count), capped(counted.values().sum()));
            }
            limits.admit_matches(matches.bytes).map(|()| true)
        };
        scan::scan(reader, visible, &mut visit).await.map(drop)
    }

    async fn fetch(&self, reader: &mut Reader<'_>, mut ids: &[Key]) -> Result<Vec<Value>, CallError> {
        let (limit, mut found, mut bytes) = (self.query.limit, Vec::new(), 0);
        let mut page = limit.min(MAX_PAGE);
        while !ids.is_empty() && found.len() < limit {
            let keys = Vec::from_iter(ids.iter().take(page).map(|id| reader.layout.rows.key(id)));
            let rows = reader.rows(&keys).await?;
            (ids, page) = (&ids[rows.len()..], (2 * page).min(MAX_PAGE));
            for row in rows.into_iter().flatten().filter(|row| self.query.filter.matches(row)).take(limit - found.len())
            {
                bytes += scan::weight(&row);
                found.push(row);
            }
            reader.limits.admit_rows(bytes)?;
        }
        Ok(found)
    }
}
