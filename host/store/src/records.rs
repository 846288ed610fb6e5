//! Small documents that the store keeps beside panels' state: approvals, the registry, tokens and the like.
//!
//! Each kind has a revision. A [`Transaction`] commits only if the kinds that it read or wrote are as they were when it
//! began; otherwise its caller starts again. So a busy kind does not hold up the others.

use std::collections::BTreeMap;
use std::sync::Arc;

use nexus_reactor::{StoreError, Stored};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Something that is kept as JSON, under a key.
pub trait Record: Serialize + DeserializeOwned {
    /// Sets its keys apart from those of other records. It is part of the stored format.
    const KIND: &str;
}

/// New texts by kind and key. `None` removes a record.
pub type Writes = BTreeMap<(&'static str, String), Option<String>>;

/// The revisions of some kinds.
pub type Revisions<Kind = String> = BTreeMap<Kind, u64>;

/// The part of a store that keeps records.
pub trait RecordStore: Send + Sync {
    /// Those of all kinds. A kind that is missing is at 0.
    fn revisions(&self) -> Stored<'_, Revisions>;

    /// At most `limit` keys and texts, from the key `first` on, in the order of their bytes.
    fn range<'a>(&'a self, kind: &'a str, first: &'a str, limit: usize) -> Stored<'a, Vec<(String, String)>>;

    /// Gives `false`, and changes nothing, unless the `expected` revisions still hold. Otherwise it raises those.
    fn write(&self, expected: Revisions<&'static str>, writes: Writes) -> Stored<'_, bool>;
}

/// A handle on the records of a store.
#[derive(Clone)]
pub struct Records(pub Arc<dyn RecordStore>);

/// Changes that are made together, or not at all.
pub struct Transaction {
    records: Records,
    at_start: Revisions,
    /// Those of the kinds that it has used.
    expected: Revisions<&'static str>,
    writes: Writes,
}

#[derive(Default, Serialize, serde::Deserialize)]
struct Counter(u64);

impl Record for Counter {
    const KIND: &str = "counter";
}

fn parse<R: Record>(key: &str, text: &str) -> Result<R, StoreError> {
    serde_json::from_str(text).map_err(|error| {
        StoreError::Unreadable(format!(
            "the stored {} `{key}` cannot be read ({error}); a newer Nexus may have written it",
            R::KIND
        ))
    })
}

fn log_key(number: u64) -> String {
    format!("{number:020}")
}

impl Records {
    /// One record.
    pub async fn get<R: Record>(&self, key: &str) -> Result<Option<R>, StoreError> {
        if key.contains('\0') {
            return Ok(None);
        }
        let found = self.0.range(R::KIND, key, 1).await?.pop().filter(|(stored_key, _)| stored_key == key);
        found.map(|(_, text)| parse(key, &text)).transpose()
    }

    /// All records of a kind, in the order of their keys.
    pub async fn all<R: Record>(&self) -> Result<Vec<R>, StoreError> {
        self.0.range(R::KIND, "", u32::MAX as usize).await?.iter().map(|(key, text)| parse(key, text)).collect()
    }

    /// Up to `limit` of those whose keys start with this.
    pub async fn starting_with<R: Record>(&self, start: &str, limit: usize) -> Result<Vec<R>, StoreError> {
        let found = self.0.range(R::KIND, start, limit).await?;
        found.iter().take_while(|(key, _)| key.starts_with(start)).map(|(key, text)| parse(key, text)).collect()
    }

    /// Some entries of a log with their numbers, which start at 1.
    pub async fn after<R: Record>(&self, number: u64, limit: usize) -> Result<Vec<(u64, R)>, StoreError> {
        let entries = self.0.range(R::KIND, &log_key(number.saturating_add(1)), limit).await?;
        entries.iter().map(|(key, text)| Ok((key.parse().unwrap_or_default(), parse(key, text)?))).collect()
    }

    /// How often [`Transaction::count`] has counted this kind. For a log, that is the number of its last entry.
    pub async fn count<R: Record>(&self) -> Result<u64, StoreError> {
        Ok(self.get::<Counter>(R::KIND).await?.unwrap_or_default().0)
    }

    /// What is read from now on, of the kinds that the transaction uses, is as its commit will find it.
    pub async fn begin(&self) -> Result<Transaction, StoreError> {
        let at_start = self.0.revisions().await?;
        Ok(Transaction { records: self.clone(), at_start, expected: Revisions::new(), writes: Writes::new() })
    }
}

impl Transaction {
    /// Makes the commit depend on a kind that is only read through [`Records`].
    pub fn watch<R: Record>(&mut self) {
        // A count is used together with the kind that it counts.
        if R::KIND != Counter::KIND {
            self.expected.insert(R::KIND, self.at_start.get(R::KIND).copied().unwrap_or_default());
        }
    }

    /// One record, as this transaction has left it.
    pub async fn get<R: Record>(&mut self, key: &str) -> Result<Option<R>, StoreError> {
        self.watch::<R>();
        match self.writes.get(&(R::KIND, key.into())) {
            Some(text) => text.as_deref().map(|text| parse(key, text)).transpose(),
            None => self.records.get(key).await,
        }
    }

    /// Adds or replaces a record.
    pub fn put<R: Record>(&mut self, key: &str, record: &R) -> Result<(), StoreError> {
        let text = serde_json::to_string(record);
        let text = text.map_err(|error| StoreError::Failed(format!("the {} cannot be stored: {error}", R::KIND)))?;
        self.watch::<R>();
        self.writes.insert((R::KIND, key.into()), Some(text));
        Ok(())
    }

    /// Removes a record, if there is one.
    pub fn remove<R: Record>(&mut self, key: &str) {
        self.watch::<R>();
        self.writes.insert((R::KIND, key.into()), None);
    }

    /// Raises the count of a kind, by which followers can tell that it has changed.
    pub async fn count<R: Record>(&mut self) -> Result<u64, StoreError> {
        self.watch::<R>();
        let count = self.get::<Counter>(R::KIND).await?.unwrap_or_default().0 + 1;
        self.put(R::KIND, &Counter(count)).map(|()| count)
    }

    /// Adds to a log of which only the latest `kept` entries stay.
    pub async fn append<R: Record>(&mut self, entry: R, kept: u64) -> Result<(), StoreError> {
        let number = self.count::<R>().await?;
        number.checked_sub(kept).into_iter().for_each(|oldest| self.remove::<R>(&log_key(oldest)));
        self.put(&log_key(number), &entry)
    }

    /// Gives `false` if another transaction came between. Then nothing was written.
    pub async fn commit(self) -> Result<bool, StoreError> {
        Ok(self.writes.is_empty() || self.records.0.write(self.expected, self.writes).await?)
    }
}

/// The kind of the records that say which file owns an id. Where homes share a store, each has its own.
pub const OWNER: &str = "owner";

/// The key of such a record, in a store that homes share.
pub fn key_in_home(id: &str, home: &std::path::Path) -> String {
    format!("{id} {}", nexus_reactor::sha256([nexus_files::paths::real_path(home).as_os_str().as_encoded_bytes()]))
}
