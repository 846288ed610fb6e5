//! Which keys of the row store make up the files.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{FileId, NewFile, PIECE_BYTES, Record};
use crate::collections::{Key, after, keys_from};
use crate::header::RESERVED;
use crate::journal::Journal;
use crate::{CallError, Writes};

/// What a file takes besides its content, so that empty ones count towards the limit too.
pub const OVERHEAD_BYTES: u64 = 1024;
const PAGE: usize = 64;

#[derive(Clone, Copy)]
pub(super) enum Part {
    Record = b'r' as isize,
    /// With its number.
    Piece = b'p' as isize,
    /// The version of the last commit that mentions the file.
    LastCommit = b'c' as isize,
    /// With the key of a row or a job that mentioned it when it was written.
    Mentioner = b'm' as isize,
}

impl Part {
    fn keys(self) -> Range<Key> {
        keys_from(&[RESERVED, b'b', self as u8])
    }

    pub(super) fn key(self, id: FileId, rest: &[u8]) -> Key {
        [&[RESERVED, b'b', self as u8], &id.0.to_be_bytes()[..], rest].concat()
    }
}

fn piece_key(id: FileId, offset: u64) -> Key {
    Part::Piece.key(id, &(offset / PIECE_BYTES as u64).to_be_bytes())
}

/// What the header says of a state's files, so that a state without any never looks for references.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileSummary {
    /// What they count for towards the limit.
    pub bytes: u64,
}

impl FileSummary {
    pub fn is_empty(&self) -> bool {
        self.bytes == 0
    }
}

/// What an entry does to the files.
#[derive(Default)]
pub struct FileChange {
    pub writes: Writes,
    pub growth: i64,
    /// How many files are new.
    pub added: usize,
}

impl FileChange {
    pub fn reserve(&mut self, record: &Record) {
        self.added += 1;
        self.growth += (record.file.size + OVERHEAD_BYTES) as i64;
    }

    /// Adds bytes to those that a file has received, which must be whole pieces.
    pub fn append(&mut self, id: FileId, mut record: Record, bytes: &[u8]) {
        for piece in bytes.chunks(PIECE_BYTES) {
            self.writes.insert(piece_key(id, record.received), Some(piece.into()));
            record.received += piece.len() as u64;
        }
        self.writes.insert(Part::Record.key(id, &[]), serde_json::to_vec(&record).ok());
    }

    pub fn add(&mut self, new: &NewFile, holder: Option<Arc<str>>, version: u64) {
        let record = Record { file: new.file.clone(), received: 0, holder, time: crate::now_ms(), version };
        self.reserve(&record);
        self.append(new.id, record, &new.bytes);
    }

    pub fn remove(&mut self, id: FileId, record: &Record) {
        self.growth -= (record.file.size + OVERHEAD_BYTES) as i64;
        let pieces = (0..record.received).step_by(PIECE_BYTES).map(|offset| piece_key(id, offset));
        let others = [Part::Record, Part::LastCommit].map(|part| part.key(id, &[]));
        self.writes.extend(pieces.chain(others).map(|key| (key, None)));
    }
}

/// Reads the files of a state, with those that this process has committed and the store does not have yet.
#[derive(Clone, Copy)]
pub struct FileStore<'a>(pub &'a Journal);

fn damaged() -> CallError {
    CallError::Store("a file is damaged, or was deleted while it was read".into())
}

fn parse(record: &[u8]) -> Result<Record, CallError> {
    serde_json::from_slice(record).map_err(|_| damaged())
}

impl<'a> FileStore<'a> {
    async fn get(self, key: Key) -> Result<Option<Vec<u8>>, CallError> {
        let unsynced = self.0.baseline().unsynced;
        match unsynced.iter().rev().find_map(|writes| writes.get(&key)) {
            Some(written) => Ok(written.clone()),
            None => Ok(self.0.store.rows().get(&self.0.id, &[key]).await?.items.pop().flatten()),
        }
    }

    /// Also of a file that is not whole.
    pub async fn any_record(self, id: FileId) -> Result<Option<Record>, CallError> {
        self.get(Part::Record.key(id, &[])).await?.as_deref().map(parse).transpose()
    }

    pub async fn record(self, id: FileId) -> Result<Option<Record>, CallError> {
        Ok(self.any_record(id).await?.filter(|record| record.received == record.file.size))
    }

    /// The piece that has the byte at this offset.
    pub async fn piece(self, id: FileId, offset: u64) -> Result<Vec<u8>, CallError> {
        self.get(piece_key(id, offset)).await?.filter(|piece| !piece.is_empty()).ok_or_else(damaged)
    }

    pub async fn content(self, id: FileId, size: u64) -> Result<Vec<u8>, CallError> {
        let mut bytes = Vec::with_capacity(size as usize);
        while (bytes.len() as u64) < size {
            bytes.extend(self.piece(id, bytes.len() as u64).await?);
        }
        Ok(bytes)
    }

    pub(super) async fn last_commit(self, id: FileId) -> Result<Option<u64>, CallError> {
        let stored = self.get(Part::LastCommit.key(id, &[])).await?;
        Ok(stored.and_then(|version| version.try_into().ok()).map(u64::from_be_bytes))
    }

    /// Up to `count` of the durable records: from an id on, and then from the first.
    pub(super) async fn records_from(self, start: FileId, count: usize) -> Result<Vec<(FileId, Record)>, CallError> {
        let (all, start, mut found) = (Part::Record.keys(), Part::Record.key(start, &[]), Vec::new());
        for range in [start.clone()..all.end, all.start..start] {
            if found.len() < count {
                found.extend(self.0.store.rows().scan(&self.0.id, &range, false, count - found.len()).await?.items);
            }
        }
        let id = |key: &[u8]| key.last_chunk().map(|id| FileId(u128::from_be_bytes(*id))).ok_or_else(damaged);
        found.iter().map(|(key, record)| Ok((id(key)?, parse(record)?))).collect()
    }

    pub fn mentioners(self, id: FileId) -> Mentioners<'a> {
        Mentioners {
            files: self,
            id,
            rest: keys_from(&Part::Mentioner.key(id, &[])),
            page: Vec::new(),
            stale: Vec::new(),
        }
    }
}

/// Goes through the stored rows and jobs that mention a file.
pub struct Mentioners<'a> {
    files: FileStore<'a>,
    id: FileId,
    rest: Range<Key>,
    page: Vec<(Key, Vec<u8>)>,
    /// The notes so far whose rows or jobs are gone, as they are after a reset or an import.
    pub(super) stale: Vec<Key>,
}

impl Mentioners<'_> {
    /// The key of one, and its JSON.
    pub async fn next(&mut self) -> Result<Option<(Key, Vec<u8>)>, CallError> {
        let (journal, prefix) = (self.files.0, Part::Mentioner.key(self.id, &[]).len());
        loop {
            if self.page.is_empty() && !self.rest.is_empty() {
                tokio::task::coop::consume_budget().await;
                let page = journal.store.rows().scan(&journal.id, &self.rest, false, PAGE).await?;
                let last = page.items.last().filter(|_| page.is_cut);
                self.rest.start = last.map_or_else(|| self.rest.end.clone(), |(note, _)| after(note));
                self.page = page.items;
            }
            let Some((note, _)) = self.page.pop() else { return Ok(None) };
            match self.files.get(note[prefix..].into()).await? {
                Some(json) => return Ok(Some((note[prefix..].into(), json))),
                None => self.stale.push(note),
            }
        }
    }
}
