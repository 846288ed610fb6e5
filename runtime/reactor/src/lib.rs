//! How a panel runs: its state, computed values and transactions.
//!
//! A [`Runtime`] is made once and shared. A [`Program`] is a panel's checked source. A [`Panel`] joins a program to
//! its stored state, and runs each call as a transaction: it takes a ticket (`locks`), runs the handler on a draft
//! (`run`), and commits the difference (`journal`). Nothing here knows of MCP, HTTP, the file system or the terminal.

mod caches;
mod call;
mod caller;
mod client_protocol;
mod collections;
mod error;
mod extension;
mod files;
mod header;
mod jobs;
mod journal;
mod limits;
mod locks;
mod metrics;
mod panel;
mod patch;
pub mod pointer;
mod program;
mod replay;
mod request_budget;
mod run;
mod runtime;
mod store;
mod stored_format;
mod text;
mod value;
pub mod view;

use std::time::{SystemTime, UNIX_EPOCH};

pub use nexus_intl::{Region, RegionError};
pub use nexus_sandbox::Sandbox;

pub use call::{CallOptions, Event, Outcome, RouteRequest, RouteResponse, ViewCommand};
pub use caller::Caller;
pub use client_protocol::{ClientProtocol, ClientSide, LogLine, MAX_ROUNDS, Misuse, Question, Report};
pub use collections::{Filter, RowStream};
pub use error::{CallError, Failure, Location, not_found};
pub use extension::{Extension, ExtensionCall, ExtensionError};
pub use files::{File, Mentions, PIECE_BYTES};
pub use header::Header;
pub use jobs::{Job, Task, TaskState};
pub use limits::{LimitError, Limits};
pub use metrics::{CallCounts, CallMetrics};
pub use panel::{
    Change, Changes, CollectionRows, Contents, FileReader, HandlerOf, HistoryEntry, KeyVersions, LoggedLine, Panel,
    Replayed, RowPage, StateEffects, TestHost, UndoScope, Waited, run_script, run_test,
};
pub use patch::Operation;
pub use program::{
    Checked, Files, ImportRequest, Imported, Imports, Module, NoFiles, Program, Schema, SchemaError, Signature,
    Unresolved, Violation, Widgets,
};
pub use replay::Replay;
pub use request_budget::{RequestBudget, Reservation};
pub use run::compile_all;
pub use runtime::{RegionSettings, Runtime};
pub use store::{Batch, Due, HistoryPage, InstanceId, Lease, Page, RowStore, Store, StoreError, Stored, Writes};
pub use stored_format::{Cause, Commit, Inputs, KeyVersion, Receipt, Snapshot};
pub use text::shorten;
pub use value::{List, Object, Structure, Value, nests_deeper, rounded_integer};

/// Milliseconds since 1970.
pub fn now_ms() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64)
}

/// A time in milliseconds since 1970, in RFC 3339. Such texts sort as their times do.
pub fn rfc3339(ms: u64) -> String {
    let time = i64::try_from(ms).ok().and_then(|ms| jiff::Timestamp::from_millisecond(ms).ok());
    format!("{:.3}", time.unwrap_or(jiff::Timestamp::MAX))
}

/// One that no other process makes, and that nobody can guess.
fn random_id() -> Result<std::sync::Arc<str>, CallError> {
    Ok(hex(&random_bytes()?[..12]).into())
}

fn random_bytes() -> Result<[u8; 32], CallError> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|error| CallError::Execution(format!("the system gave no random numbers: {error}").into()))?;
    Ok(bytes)
}

/// In lower case.
pub fn hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}

/// Each part after the first is preceded by its length, so that no other parts give the same bytes.
pub fn sha256<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    use sha2::{Digest, Sha256};
    let mut parts = parts.into_iter();
    let first = Sha256::new_with_prefix(parts.next().unwrap_or_default());
    hex(&parts
        .fold(first, |hash, part| {
            hash.chain_update([0xFF]).chain_update((part.len() as u64).to_le_bytes()).chain_update(part)
        })
        .finalize())
}

/// The [`Program::own_hash`] that a panel without WebAssembly modules has with this text.
pub fn source_hash(text: &str) -> String {
    sha256([text.replace("\r\n", "\n").replace('\r', "\n").as_bytes()])
}
