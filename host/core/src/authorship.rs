//! Who wrote a panel's source, where that was not the operator. Such a panel gets only the grants approved for it.

use nexus_store::Record;
use serde::{Deserialize, Serialize};

/// It is kept under the hash of the source, so it holds for every copy of it, and for no edit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Authorship {
    /// The caller who sent it.
    pub author: String,
    /// The hosts that a person let it reach.
    pub hosts: Vec<String>,
}

impl Record for Authorship {
    const KIND: &str = "authorship";
}
