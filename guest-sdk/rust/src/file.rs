//! A stored file.

use serde::{Deserialize, Serialize};

/// A reference to a stored file, to keep in state or in a row. An argument of the type `file` is one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct File {
    /// `nexus://ID/files/…`.
    pub uri: String,
    /// Its name, without a folder.
    pub name: String,
    /// Its media type.
    pub r#type: String,
    /// In bytes.
    pub size: u64,
}
