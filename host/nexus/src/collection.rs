//! A panel's collection, for the app itself.

use nexus_core::DbMethod;
use serde_json::Value as Json;

use crate::{CallError, Panel};

/// A handle on one `<Collection>`, for the caller of the [`Panel`] that gave it.
///
/// Its methods are those of `$db`, and take the same JSON; `null` stands for no options. Each is a transaction of its
/// own, which history lists as `NAME.METHOD`. Owners, the schema and unique indexes hold as they do for a handler.
#[derive(Clone, Debug)]
pub struct Collection {
    pub(crate) panel: Panel,
    pub(crate) name: String,
}

impl Collection {
    async fn call(&self, method: DbMethod, first: Json, second: Json) -> Result<Json, CallError> {
        self.panel.0.use_rows(&self.name, method, &first, &second).await
    }

    async fn list(&self, method: DbMethod, first: Json, second: Json) -> Result<Vec<Json>, CallError> {
        Ok(if let Json::Array(items) = self.call(method, first, second).await? { items } else { Vec::new() })
    }

    /// Adds a row, and gives it with its id. A taken id or unique value is a [`CallError::Conflict`].
    pub async fn insert(&self, row: Json) -> Result<Json, CallError> {
        self.call(DbMethod::Insert, row, Json::Null).await
    }

    /// Adds a row, or replaces the one that has its id.
    pub async fn put(&self, row: Json) -> Result<Json, CallError> {
        self.call(DbMethod::Put, row, Json::Null).await
    }

    /// The row with this id, if there is one.
    pub async fn get(&self, id: impl Into<Json>) -> Result<Option<Json>, CallError> {
        Ok(Some(self.call(DbMethod::Get, id.into(), Json::Null).await?).filter(|row| !row.is_null()))
    }

    /// Merges fields into a row, and gives the row. If there is none, that is a [`CallError::NotFound`].
    pub async fn update(&self, id: impl Into<Json>, fields: Json) -> Result<Json, CallError> {
        self.call(DbMethod::Update, id.into(), fields).await
    }

    /// Deletes a row, and gives whether there was one.
    pub async fn delete(&self, id: impl Into<Json>) -> Result<bool, CallError> {
        Ok(self.call(DbMethod::Delete, id.into(), Json::Null).await? == true)
    }

    /// The rows for `{where, orderBy, limit, after}`.
    pub async fn find(&self, options: Json) -> Result<Vec<Json>, CallError> {
        self.list(DbMethod::Find, options, Json::Null).await
    }

    /// How many rows match `{where}`.
    pub async fn count(&self, options: Json) -> Result<u64, CallError> {
        Ok(self.call(DbMethod::Count, options, Json::Null).await?.as_u64().unwrap_or_default())
    }

    /// The groups for `{where, groupBy, sum, min, max}`.
    pub async fn aggregate(&self, options: Json) -> Result<Vec<Json>, CallError> {
        self.list(DbMethod::Aggregate, options, Json::Null).await
    }

    /// The rows with any of the words, best match first, within `{where, limit}`.
    pub async fn search(&self, text: &str, options: Json) -> Result<Vec<Json>, CallError> {
        self.list(DbMethod::Search, text.into(), options).await
    }
}
