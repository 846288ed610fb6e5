//! The bounds on everything that a panel or a caller can use.

use std::time::{Duration, Instant};

use serde::Deserialize;

use crate::CallError;

/// The limits of a host, which are the keys under `[limits]` in `config.toml`. Times are in milliseconds, and sizes in
/// bytes.
///
/// The size of a value is about its length as JSON. A value is also copied within the call's memory, so one that is far
/// over its limit may fail with `MEMORY_LIMIT` first.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Limits {
    /// How long a call may run, without its waits. Each check of its values against their schemas gets the same time.
    /// Past it, the call fails with `TIMEOUT`.
    pub call_ms: u64,
    /// The most running time that a handler's `timeout_ms` can ask for. It is also how long a migration may run.
    pub max_call_ms: u64,
    /// How long a computed value may run, or a binding in all its rows. Past it, that value or binding fails.
    pub computed_ms: u64,
    /// How long one call of an extension may take. Past it, the handler gets an exception.
    pub extension_ms: u64,
    /// How long all the waits of a call may take together. Past it, the call fails with `TIMEOUT`. A `nexus_read` that
    /// waits for a change also answers after this time.
    pub wait_ms: u64,
    /// How long a writer waits for another process before it fails with `BUSY`, and how long a request waits for
    /// PostgreSQL to come back before it fails with `STORE_ERROR`.
    pub lease_ms: u64,
    /// The memory of one call, at most 2 GiB. Past it, the call fails with `MEMORY_LIMIT`. A request that would take
    /// more than this once it is parsed fails with `RESOURCE_LIMIT`.
    pub memory_bytes: usize,
    /// The memory that all the calls of a process may add to what they start with. Past it, a call fails with
    /// `MEMORY_LIMIT`. Requests that are being read and parsed share a further half of this amount, and one that finds
    /// no room fails with `BUSY`.
    pub total_memory_bytes: usize,
    /// The stack of one call, from 128 KiB to 16 MiB. Past it, the call fails with `RECURSION_LIMIT`.
    pub stack_bytes: usize,
    /// The size of each of these: the arguments of a call, its result, its events together, one row, and the body of a
    /// route's request or response. Past it, the call fails with `RESOURCE_LIMIT`. A whole request may be eight times
    /// as long, or 1 MiB if that is more.
    pub value_bytes: usize,
    /// The size of all the keys of a panel, at most 256 MiB. The result of one query has the same limit. Past it, the
    /// call fails with `RESOURCE_LIMIT`. State that is already larger may stay so or shrink.
    pub state_bytes: usize,
    /// The number of rows in one collection. Past it, the call fails with `RESOURCE_LIMIT`. A collection that is
    /// already larger may stay so or shrink.
    pub collection_rows: u64,
    /// The size of the rows of one collection, without its indexes. It is enforced as `collection_rows` is.
    pub collection_bytes: u64,
    /// The size of the rows that one call writes, with their entries in indexes, at most 256 MiB. The jobs that a call
    /// queues have the same limit, and so do the files that it makes, each of which counts 16 KiB more. Past it, the
    /// call fails with `RESOURCE_LIMIT`.
    pub write_bytes: usize,
    /// The size of the stored jobs of one state, with the failed ones and the results of tasks. Past it, a call that
    /// adds a job fails with `RESOURCE_LIMIT`.
    pub job_bytes: u64,
    /// The size of one stored file, at most 1 GiB. Past it, the call or the upload fails with `RESOURCE_LIMIT`. A file
    /// that is sent inside a call's arguments is also bound by `value_bytes`.
    pub file_bytes: u64,
    /// The size of all the files of one state, each of which counts 1 KiB more. Past it, a call or an upload that adds
    /// a file fails with `RESOURCE_LIMIT`. In an hour, one process lets calls that commit nothing make an eighth of
    /// this amount.
    pub total_file_bytes: u64,
    /// How deeply the lists and objects of a value may nest, at most 120. Past it, the call fails with
    /// `RESOURCE_LIMIT`.
    pub value_depth: usize,
    /// The number of events and view commands of one call. Past it, the call fails with `RESOURCE_LIMIT`.
    pub events: usize,
    /// The number of lines that one call may log. Later lines are dropped, with a warning.
    pub log_lines: usize,
    /// The number of calls that may wait or run on one panel. Further calls fail with `BUSY`.
    pub queued_calls: usize,
    /// The number of tool calls that one script of `nexus_run` may make. Past it, the script fails with
    /// `RESOURCE_LIMIT`.
    pub script_calls: usize,
    /// The size of a panel's file. A larger one is refused with `LIMIT_EXCEEDED`.
    pub source_bytes: usize,
    /// How deeply the elements and the code of a panel may nest, from 8 to 1,000. A deeper panel is refused with
    /// `LIMIT_EXCEEDED`.
    pub source_depth: usize,
    /// The size of a panel's WebAssembly modules together, past which it is refused with `INVALID_MODULE`. The files
    /// that it imports have the same limit, and so do the files of its widgets. Those are reported with
    /// `LIMIT_EXCEEDED`.
    pub module_bytes: usize,
    /// The number of commits that a panel's history keeps. The oldest are forgotten.
    pub history_commits: usize,
    /// The size of a panel's history. The results that are kept for retry keys have the same limit. The oldest are
    /// forgotten.
    pub history_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            call_ms: 5_000,
            max_call_ms: 60_000,
            computed_ms: 1_000,
            extension_ms: 30_000,
            wait_ms: 300_000,
            lease_ms: 30_000,
            memory_bytes: 256 << 20,
            total_memory_bytes: 2 << 30,
            stack_bytes: 1 << 20,
            value_bytes: 4 << 20,
            state_bytes: 64 << 20,
            collection_rows: 10_000_000,
            collection_bytes: 16 << 30,
            write_bytes: 128 << 20,
            job_bytes: 1 << 30,
            file_bytes: 100 << 20,
            total_file_bytes: 16 << 30,
            value_depth: 64,
            events: 1_000,
            log_lines: 200,
            queued_calls: 10_000,
            script_calls: 1_000,
            source_bytes: 1 << 20,
            source_depth: 200,
            module_bytes: 16 << 20,
            history_commits: 10_000,
            history_bytes: 256 << 20,
        }
    }
}

/// A limit that is set to something the host cannot keep.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the limit `{name}` must be from {least} to {most}")]
pub struct LimitError {
    name: &'static str,
    least: u64,
    most: u64,
}

impl Limits {
    /// Checks the limits that the engine or the stored format bounds in turn.
    #[doc(hidden)]
    pub fn check(&self) -> Result<(), LimitError> {
        const YEAR_MS: u64 = 365 * 24 * 3_600_000;
        let ranges = [
            ("stack_bytes", self.stack_bytes as u64, 128 << 10, 16 << 20),
            ("memory_bytes", self.memory_bytes as u64, self.stack_bytes as u64 + (1 << 20), 2 << 30),
            // Stored records are read back with a limit of 128 on their depth.
            ("value_depth", self.value_depth as u64, 1, 120),
            ("source_depth", self.source_depth as u64, 8, nexus_nxml::MAX_SOURCE_DEPTH as u64),
            ("state_bytes", self.state_bytes as u64, 1, 256 << 20),
            ("write_bytes", self.write_bytes as u64, 1, 256 << 20),
            ("file_bytes", self.file_bytes, 1, 1 << 30),
            ("history_commits", self.history_commits as u64, 1, u32::MAX.into()),
            ("queued_calls", self.queued_calls as u64, 1, u32::MAX.into()),
            ("call_ms", self.call_ms, 1, YEAR_MS),
            ("max_call_ms", self.max_call_ms, 1, YEAR_MS),
            ("computed_ms", self.computed_ms, 1, YEAR_MS),
            ("extension_ms", self.extension_ms, 1, YEAR_MS),
            ("wait_ms", self.wait_ms, 1, YEAR_MS),
            ("lease_ms", self.lease_ms, 1, YEAR_MS),
        ];
        match ranges.into_iter().find(|(_, value, least, most)| !(least..=most).contains(&value)) {
            Some((name, _, least, most)) => Err(LimitError { name, least, most }),
            None => Ok(()),
        }
    }

    /// Refuses JSON that would take more memory in the host, once parsed, than a call may have.
    pub(crate) fn admit_memory(&self, what: &str, bytes: usize) -> Result<(), CallError> {
        // A low limit is meant for the guest, and must leave room for ordinary arguments.
        if bytes <= self.memory_bytes.max(self.value_bytes.saturating_mul(16)) {
            return Ok(());
        }
        let message = format!(
            "{what} has so many parts that it would take over {} bytes of memory; send fewer at once, or raise `memory_bytes` under [limits]",
            self.memory_bytes
        );
        Err(CallError::ResourceLimit(message.into()))
    }

    /// Refuses the result of a query that has grown to this size.
    pub(crate) fn admit_rows(&self, bytes: usize) -> Result<(), CallError> {
        admit(
            bytes,
            self.state_bytes,
            "the query's result would be",
            "ask for less, with `where` or `limit`",
            "state_bytes",
        )
    }

    pub(crate) fn admit_matches(&self, bytes: usize) -> Result<(), CallError> {
        admit(bytes, self.memory_bytes, "ranking so many rows would take", "search for rarer words", "memory_bytes")
    }

    pub(crate) fn admit_writes(&self, bytes: usize) -> Result<(), CallError> {
        admit(
            bytes,
            self.write_bytes,
            "the call's rows and their indexes would be",
            "write them in several calls",
            "write_bytes",
        )
    }

    pub(crate) fn admit_queued(&self, bytes: usize) -> Result<(), CallError> {
        admit(bytes, self.write_bytes, "the call's jobs would be", "queue them in several calls", "write_bytes")
    }

    pub(crate) fn admit_jobs(&self, bytes: u64) -> Result<(), CallError> {
        let way_out = "let some run, cancel some with `nexus jobs`";
        admit(bytes as usize, self.job_bytes as usize, "the stored jobs would be", way_out, "job_bytes")
    }

    pub(crate) fn admit_file(&self, bytes: u64) -> Result<(), CallError> {
        admit(bytes as usize, self.file_bytes as usize, "the file is", "use a smaller one", "file_bytes")
    }

    pub(crate) fn admit_new_files(&self, count: usize, bytes: usize) -> Result<(), CallError> {
        let bytes = bytes + count * (16 << 10);
        admit(bytes, self.write_bytes, "the call's files would take", "store them in several calls", "write_bytes")
    }

    pub(crate) fn admit_files(&self, bytes: u64) -> Result<(), CallError> {
        let way_out = "remove some, which go once history no longer has them";
        admit(bytes as usize, self.total_file_bytes as usize, "the stored files would be", way_out, "total_file_bytes")
    }

    /// When a check on the host must be over, if it begins now for a handler with this `timeout_ms`.
    pub(crate) fn deadline(&self, timeout_ms: Option<u64>) -> Instant {
        Instant::now() + self.running_time(timeout_ms)
    }

    pub(crate) fn too_large(&self, what: &str) -> CallError {
        let message = format!(
            "{what} would be over {} bytes; send less, or raise `value_bytes` under [limits]",
            self.value_bytes
        );
        CallError::ResourceLimit(message.into())
    }

    pub(crate) fn too_much_state(&self) -> CallError {
        let message = format!(
            "the state would be over {} bytes; keep less, or raise `state_bytes` under [limits]",
            self.state_bytes
        );
        CallError::ResourceLimit(message.into())
    }

    pub(crate) fn too_much_waiting(&self) -> CallError {
        let message =
            format!("the call waited for over {} ms; wait less, or raise `wait_ms` under [limits]", self.wait_ms);
        CallError::Timeout(message.into())
    }

    pub(crate) fn too_deep(&self, what: &str) -> CallError {
        let message = format!(
            "{what} nests more than {} deep; flatten it, or raise `value_depth` under [limits]",
            self.value_depth
        );
        CallError::ResourceLimit(message.into())
    }

    pub(crate) fn running_time(&self, timeout_ms: Option<u64>) -> Duration {
        Duration::from_millis(match timeout_ms {
            None => self.call_ms,
            Some(0) => self.max_call_ms,
            Some(asked) => asked.min(self.max_call_ms),
        })
    }
}

fn admit(bytes: usize, most: usize, what: &str, way_out: &str, limit: &str) -> Result<(), CallError> {
    if bytes <= most {
        return Ok(());
    }
    Err(CallError::ResourceLimit(
        format!("{what} over {most} bytes; {way_out}, or raise `{limit}` under [limits]").into(),
    ))
}
