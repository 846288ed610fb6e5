//! The rows of a collection.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::context::Host;
use crate::{Error, Result, json};

/// One `<Collection>`. Its methods are those of `$db`, and `()` stands for no options.
///
/// Those that change rows need `state:write:NAME`, and the others `state:read:NAME`.
pub struct Collection<'c> {
    pub(crate) host: &'c mut dyn Host,
    pub(crate) name: &'c str,
}

impl Collection<'_> {
    fn call<T: DeserializeOwned>(&mut self, method: &str, first: impl Serialize, second: impl Serialize) -> Result<T> {
        let (first, second) = (json::write(&first, "the row or the query")?, json::write(&second, "the fields")?);
        json::read(
            &self.host.db(self.name, method, &first, &second).map_err(Error::of_db)?,
            &format!("a row of `{}`", self.name),
        )
    }

    /// Adds a row, and gives it with its id. A taken id or unique value is an [`Error::Conflict`].
    pub fn insert<T: DeserializeOwned>(&mut self, row: impl Serialize) -> Result<T> {
        self.call("insert", row, ())
    }

    /// Adds a row, or replaces the one that has its id.
    pub fn put<T: DeserializeOwned>(&mut self, row: impl Serialize) -> Result<T> {
        self.call("put", row, ())
    }

    /// The row with this id, if there is one.
    pub fn get<T: DeserializeOwned>(&mut self, id: impl Serialize) -> Result<Option<T>> {
        self.call("get", id, ())
    }

    /// Merges fields into a row, and gives the row. If there is none, that is an [`Error::NotFound`].
    pub fn update<T: DeserializeOwned>(&mut self, id: impl Serialize, fields: impl Serialize) -> Result<T> {
        self.call("update", id, fields)
    }

    /// Deletes a row, and gives whether there was one.
    pub fn delete(&mut self, id: impl Serialize) -> Result<bool> {
        self.call("delete", id, ())
    }

    /// The rows for `{where, orderBy, limit, after}`.
    pub fn find<T: DeserializeOwned>(&mut self, options: impl Serialize) -> Result<Vec<T>> {
        self.call("find", options, ())
    }

    /// How many rows match `{where}`.
    pub fn count(&mut self, options: impl Serialize) -> Result<u64> {
        self.call("count", options, ())
    }

    /// The groups for `{where, groupBy, sum, min, max}`.
    pub fn aggregate<T: DeserializeOwned>(&mut self, options: impl Serialize) -> Result<Vec<T>> {
        self.call("aggregate", options, ())
    }

    /// The rows with any of the words, best match first, within `{where, limit}`.
    pub fn search<T: DeserializeOwned>(&mut self, text: &str, options: impl Serialize) -> Result<Vec<T>> {
        self.call("search", text, options)
    }
}
