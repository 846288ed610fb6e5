//! The candidates of the latest searches, so that one can be introspected by its name.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Candidate, Locator};

const MAX_REMEMBERED: usize = 500;

#[derive(Serialize, Deserialize)]
pub struct Remembered {
    pub name: String,
    pub description: String,
    pub endpoint: String,
    pub source: String,
    pub lead: Option<Locator>,
}

fn path(home: &Path) -> PathBuf {
    home.join("discovery/candidates.json")
}

fn read(home: &Path) -> Vec<Remembered> {
    std::fs::read(path(home)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

pub fn remember(home: &Path, candidates: &[Candidate]) -> io::Result<()> {
    let _lock = nexus_files::lock(home, "candidates")?;
    let new = candidates.iter().cloned().map(|Candidate { name, description, endpoint, source, lead, .. }| {
        Remembered { name, description, endpoint, source, lead }
    });
    let earlier = read(home).into_iter().filter(|old| candidates.iter().all(|new| new.name != old.name));
    nexus_files::replace(&path(home), &serde_json::to_vec(&Vec::from_iter(new.chain(earlier).take(MAX_REMEMBERED)))?)
}

/// The candidate of this name, if a recent search found one.
pub fn recall(home: &Path, name: &str) -> Option<Remembered> {
    read(home).into_iter().find(|candidate| candidate.name == name)
}
