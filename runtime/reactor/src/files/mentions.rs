//! Finds the files that values refer to. A URI counts wherever it stands in a text.

use std::collections::BTreeSet;

use super::FileId;
use super::storage::Part;
use crate::collections::{Key, encode, id_of};
use crate::{Commit, Operation, Snapshot, Value, Writes};

/// The files that some values refer to.
#[derive(Default)]
pub struct Mentions(pub(crate) BTreeSet<FileId>);

impl Mentions {
    /// Those of these values.
    pub fn of<'v>(values: impl IntoIterator<Item = &'v Value>) -> Self {
        let mut mentions = Self::default();
        values.into_iter().for_each(|value| mentions.add(value));
        mentions
    }

    /// Whatever in a text could be a file's id, however the URI around it is escaped.
    pub(crate) fn suspected(text: &str) -> Self {
        let runs = text.split(|letter| !matches!(letter, '0'..='9' | 'a'..='f'));
        // An escaped slash, such as `%2f` or `\u002f`, runs into the id.
        Self(
            runs.filter(|run| (32..=36).contains(&run.len()))
                .filter_map(|run| FileId::at_start_of(&run[run.len() - 32..]))
                .collect(),
        )
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds those of a value.
    pub fn add(&mut self, value: &Value) {
        match value {
            Value::Text(text) => self.add_text(text),
            Value::List(list) => list.iter().for_each(|item| self.add(item)),
            Value::Object(object) => object.iter().for_each(|(key, member)| {
                self.add_text(key);
                self.add(member);
            }),
            _ => {}
        }
    }

    /// Adds those of a text, which may be JSON.
    pub fn add_text(&mut self, text: &str) {
        const MARK: &str = "/files/";
        if text.len() > 32 && text.contains("nexus://") {
            self.0.extend(text.match_indices(MARK).filter_map(|(at, _)| FileId::at_start_of(&text[at + MARK.len()..])));
        }
    }
}

pub fn is_mentioned<'v>(id: FileId, values: impl IntoIterator<Item = &'v Value>) -> bool {
    values.into_iter().any(|value| Mentions::of([value]).0.contains(&id))
}

/// The notes that a row or a job under this key mentions files, or that it no longer does.
pub fn note_record(key: &[u8], mentions: &Mentions, is_there: bool) -> impl Iterator<Item = (Key, Option<Vec<u8>>)> {
    mentions.0.iter().map(move |id| (Part::Mentioner.key(*id, key), is_there.then(|| vec![1])))
}

/// The notes for a commit, and for the rows that it changes. `after` is the state that it makes.
pub fn note_commit(commit: &Commit, after: &Snapshot) -> Writes {
    let changed = commit.patch.iter().chain(&commit.inverse).filter_map(Operation::value);
    let (mut all, mut writes) = (Mentions::of(changed.chain([&commit.arguments])), Writes::new());
    commit.patch.iter().for_each(|operation| all.add_text(&operation.path().replace("~1", "/")));
    commit.jobs.cancelled.iter().for_each(|job| all.add(&(&job.arguments).into()));
    for (name, change) in &commit.tables {
        let Some(table) = after.tables.get(name) else { continue };
        for (row, is_there) in change.rows.iter().flat_map(|(before, after)| [(before, false), (after, true)]) {
            let mentions = Mentions::of(row);
            if let Some(row) = row.as_ref().filter(|_| !mentions.0.is_empty()) {
                writes.extend(note_record(&table.layout.rows.key(&encode(id_of(row))), &mentions, is_there));
                all.0.extend(mentions.0);
            }
        }
    }
    writes.extend(all.0.iter().map(|id| (Part::LastCommit.key(*id, &[]), Some(commit.version.to_be_bytes().into()))));
    writes
}
