//! Collections: rows that stay in the store, and the queries on them.
//!
//! A store only keeps bytes in order. Everything else is here, once, so that all stores give the same results: how rows
//! and their indexes become keys (`encoding`, `layout`), how they are read as of one version (`reader`), how a query is
//! answered (`query`, `plan`, `scan`, `aggregate`, `search`), and what a write is checked against (`write`).

mod aggregate;
mod builder;
mod db;
mod encoding;
mod filter;
mod layout;
mod owners;
mod patch;
mod plan;
mod query;
mod reader;
mod scan;
mod search;
mod sweep;
mod table;
mod watch;
mod words;
mod write;

pub use builder::{Builder, RowStream, stored_rows};
pub use db::{Db, Trace};
pub use encoding::{Key, after, encode, keys_from};
pub use filter::Filter;
pub use layout::{Index, IndexKind, Keyspace, Layout, MAX_ID_BYTES, id_of};
pub use owners::Readership;
pub use query::Query;
pub use sweep::{clear, sweep};
pub use table::{RowChange, Size, Table, TableChange};
pub use watch::RowReads;
pub use write::{RowDraft, RowWrites};
