//! An entry of the registry, as it is stored. The registry writes it, and approvals read it to tell whether a name is taken.

use std::path::PathBuf;

use nexus_store::Record;
use serde::{Deserialize, Serialize};

/// What is said of a panel or a server.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Description {
    /// Its name for people.
    pub title: String,
    /// What it is for.
    pub description: String,
    /// Its own, if it states one.
    pub version: Option<String>,
    /// Differs whenever what it offers does.
    pub digest: String,
    /// How many tools it has.
    pub tool_count: usize,
    /// Which of tools, resources and prompts it has.
    pub capabilities: Vec<String>,
    /// Otherwise it is a server.
    pub is_panel: bool,
}

/// A panel or a server that is or was served.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    /// The id of the panel, or the name of the server.
    pub id: String,
    /// What is said of it now.
    pub facts: Description,
    /// A panel's.
    pub file: Option<PathBuf>,
    /// Only a process with this home can tell whether it is gone.
    pub home: PathBuf,
    /// Whether it is no longer served.
    pub is_removed: bool,
    /// When it last changed.
    pub updated_at: String,
    /// Oldest first.
    pub versions: Vec<Version>,
    /// How many versions it has had.
    pub changes: u64,
}

/// One state of an entry.
#[derive(Clone, Serialize, Deserialize)]
pub struct Version {
    /// It never stands for two different things.
    pub version: String,
    /// The description at that time.
    pub description: String,
    /// When it was registered.
    pub published_at: String,
}

impl Record for Entry {
    const KIND: &str = "entry";
}

impl Entry {
    /// Whether it is a panel that some process may still serve.
    pub fn is_standing_panel(&self) -> bool {
        self.facts.is_panel && !self.is_removed && self.file.as_ref().is_none_or(|file| file.exists())
    }
}
