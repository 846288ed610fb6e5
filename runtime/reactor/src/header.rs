//! The part of a state that changes without commits, and so has no history. Its serde form is part of the stored format.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::files::FileSummary;
use crate::jobs::JobSummary;
use crate::locks::Claim;

/// Among the keys of a [`RowStore`](crate::RowStore), no collection's start with this byte.
pub const RESERVED: u8 = 0xFE;

/// What the processes that share a state must know of each other's work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Header {
    /// How often it has changed.
    pub revision: u64,
    /// The last number that the log of events has used.
    pub(crate) events: u64,
    pub(crate) holds: Vec<Hold>,
    pub(crate) jobs: Arc<JobSummary>,
    #[serde(skip_serializing_if = "FileSummary::is_empty")]
    pub(crate) files: FileSummary,
}

/// The keys of a call that has given up the lease while it waits. It counts while a lease of its own is held.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Hold {
    pub id: Arc<str>,
    pub claim: Arc<Claim>,
    /// When the call has ended for certain.
    pub expires: u64,
}

impl Header {
    /// From when on the state's jobs need looking after, if they ever do.
    pub fn due(&self) -> Option<u64> {
        let JobSummary { running, due, beats, .. } = &*self.jobs;
        due.values().chain(beats.values()).copied().chain((*running > 0).then_some(0)).min()
    }
}
