//! A world that is not the real one. A test makes it up, and a replay takes it from a commit's record.

use std::collections::{HashMap, VecDeque};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::Value as Json;

use super::TestRequest;
use crate::{Commit, ExtensionError, Value};

/// 2026-01-01T00:00:00Z.
const TEST_START_MS: u64 = 1_767_225_600_000;

pub enum Simulation {
    Test(Mutex<Fakes>),
    Replay(Mutex<Recording>),
}

/// Serves what a test's code asks for. The error is thrown in it.
pub trait Tester: Sync {
    fn serve<'a>(&'a self, request: TestRequest<'a>) -> BoxFuture<'a, Result<Json, String>>;
}

#[derive(Default)]
pub struct Fakes {
    pub elapsed_ms: u64,
    seeds: u64,
    /// By `ALIAS.METHOD`. The last of each stays.
    pub results: HashMap<String, VecDeque<Result<Json, String>>>,
    pub calls: HashMap<String, Vec<Json>>,
    pub bytes: usize,
}

pub struct Recording {
    time: u64,
    clock: VecDeque<(u64, u64)>,
    seed: [u8; 32],
    waits: VecDeque<Value>,
    pub cancels: VecDeque<bool>,
}

impl Simulation {
    pub fn of_commit(commit: &Commit) -> Self {
        let (inputs, seed) = (&commit.inputs, commit.inputs.seed.as_deref().unwrap_or_default());
        let byte = |at: usize| {
            seed.get(2 * at..2 * at + 2).and_then(|digits| u8::from_str_radix(digits, 16).ok()).unwrap_or(1)
        };
        Self::Replay(Mutex::new(Recording {
            time: commit.time,
            clock: inputs.clock.clone().into(),
            seed: std::array::from_fn(byte),
            waits: inputs.waits.clone().into(),
            cancels: inputs.cancels.clone().into(),
        }))
    }

    /// Only a handler's own readings were recorded.
    pub fn now(&self, is_handler: bool) -> u64 {
        match self {
            Self::Test(fakes) => TEST_START_MS + fakes.lock().elapsed_ms,
            Self::Replay(recording) => {
                let recording = &mut *recording.lock();
                if let Some((time, count)) = recording.clock.front_mut().filter(|_| is_handler) {
                    (recording.time, *count) = (*time, count.saturating_sub(1));
                    recording.clock.pop_front_if(|(_, count)| *count == 0);
                }
                recording.time
            }
        }
    }

    pub fn seed(&self) -> [u8; 32] {
        match self {
            Self::Replay(recording) => recording.lock().seed,
            Self::Test(fakes) => {
                let seeds = &mut fakes.lock().seeds;
                *seeds += 1;
                <sha2::Sha256 as sha2::Digest>::digest(seeds.to_le_bytes()).into()
            }
        }
    }

    /// A sleep takes no real time.
    pub fn sleep(&self, ms: u64) {
        if let Self::Test(fakes) = self {
            fakes.lock().advance(ms);
        }
    }

    /// In a replay the result comes from [`Recording::next_wait`] instead.
    pub fn call(&self, name: String, arguments: &Value, room: usize) -> Result<Option<Json>, ExtensionError> {
        let Self::Test(fakes) = self else { return Ok(None) };
        let fakes = &mut *fakes.lock();
        fakes.bytes += arguments.size() + 64;
        if fakes.bytes <= room {
            fakes.calls.entry(name.clone()).or_default().push(arguments.to_json());
        }
        let next = fakes
            .results
            .get_mut(&name)
            .and_then(|results| if results.len() > 1 { results.pop_front() } else { results.front().cloned() });
        let missing = || {
            ExtensionError::Denied(format!(
                "a test reaches no extension; give it a result first, with $fake.returns('{name}', value)"
            ))
        };
        next.ok_or_else(missing)?.map(Some).map_err(ExtensionError::Failed)
    }
}

impl Fakes {
    pub fn advance(&mut self, ms: u64) {
        self.elapsed_ms = self.elapsed_ms.saturating_add(ms).min(1 << 48);
    }
}

impl Recording {
    /// How the next wait ended, if that was recorded and is one of the `started`, or the timer.
    pub fn next_wait(&mut self, started: usize, has_timer: bool) -> Option<Value> {
        let is_started = |wait: &Value| match wait.child("id") {
            Some(id) => matches!(id, Value::Number(id) if (*id as usize) < started),
            None => has_timer,
        };
        self.waits.pop_front().filter(|wait| is_started(wait) && wait.child("omitted").is_none())
    }
}
