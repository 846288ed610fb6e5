//! Files: bytes in a state's row store, which values refer to by URI.
//!
//! `file` is one of them, and `storage` where its parts are. `mentions` finds the references in values, and records
//! which rows, jobs and commits have them. From those records `sweep` tells which files can go.

mod file;
mod mentions;
mod storage;
mod sweep;

pub use file::{File, FileId, NewFile, PIECE_BYTES, Record};
pub use mentions::{Mentions, is_mentioned, note_commit, note_record};
pub use storage::{FileChange, FileStore, FileSummary, OVERHEAD_BYTES};
pub use sweep::{LOOSE_LIFE_MS, sweep_files};
