//! The memory that requests take in the host, from before they are parsed until they are answered.

use std::sync::Arc;
use std::time::Duration;

use nexus_nxml::integers;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{CallError, Limits, Structure};

/// What a request may have beside its arguments.
const ENVELOPE_BYTES: usize = 64 << 10;
/// Requests share this part of `total_memory_bytes`. The calls that they start need the rest.
const SHARE: usize = 4;
/// A smaller request is not counted, so that it never waits behind large ones. Connections and queues bound these.
const SMALL_BYTES: usize = 16 << 10;
const TIMEOUT: Duration = Duration::from_secs(10);

/// One budget for all of a host's requests, whichever way they come.
pub struct RequestBudget {
    limits: Limits,
    /// Both are in KiB. They are two, since a body that has been read must not keep itself from being parsed.
    unparsed: Arc<Semaphore>,
    parsed: Arc<Semaphore>,
}

/// A request's part of the budget, until the last clone is dropped.
#[derive(Clone, Default)]
pub struct Reservation {
    _permit: Option<Arc<OwnedSemaphorePermit>>,
}

impl RequestBudget {
    /// One that is all free.
    pub fn new(limits: &Limits) -> Self {
        let kibibytes = || Arc::new(Semaphore::new(Self::kibibytes(limits) as usize));
        Self { limits: limits.clone(), unparsed: kibibytes(), parsed: kibibytes() }
    }

    fn kibibytes(limits: &Limits) -> u32 {
        ((limits.total_memory_bytes / SHARE) >> 10).clamp(1, u32::MAX as usize >> 4) as u32
    }

    /// Waits for room to read a body of this length.
    pub async fn before_reading(&self, bytes: usize) -> Result<Reservation, CallError> {
        self.reserve(&self.unparsed, bytes).await
    }

    /// Waits for room to parse a request and to work on it. It refuses one that parsing would already change, or that
    /// has more parts than a call may be given.
    pub async fn before_parsing(&self, json: &[u8]) -> Result<Reservation, CallError> {
        Self::check_integers(json)?;
        self.room_to_parse(json).await
    }

    /// Refuses an integer that parsing would round. Those that fit 64 bits survive it, and are judged where they are used.
    pub fn check_integers(json: &[u8]) -> Result<(), CallError> {
        let rounded = integers::large_integers(json).find(|integer| integers::is_rounded_by_parsing(integer.digits));
        rounded.map_or(Ok(()), |integer| Err(CallError::InvalidArgument(integer.to_string().into())))
    }

    /// Like [`Self::before_parsing`], for a caller that sees to the integers itself.
    pub async fn room_to_parse(&self, json: &[u8]) -> Result<Reservation, CallError> {
        let Structure { least_size, memory } = Structure::of(json);
        if least_size > self.limits.value_bytes.saturating_add(ENVELOPE_BYTES) {
            return Err(self.limits.too_large("the arguments"));
        }
        self.limits.admit_memory("the request", memory)?;
        self.reserve(&self.parsed, memory).await
    }

    /// One that needs more than the whole budget has it to itself.
    async fn reserve(&self, budget: &Arc<Semaphore>, bytes: usize) -> Result<Reservation, CallError> {
        if bytes < SMALL_BYTES {
            return Ok(Reservation::default());
        }
        let kibibytes = (bytes >> 10).min(Self::kibibytes(&self.limits) as usize) as u32;
        match tokio::time::timeout(TIMEOUT, budget.clone().acquire_many_owned(kibibytes)).await {
            Ok(Ok(permissions)) => Ok(Reservation { _permit: Some(permissions.into()) }),
            _ => Err(CallError::Busy(
                "other large requests take all the memory; try again, or raise `total_memory_bytes` under [limits]"
                    .into(),
            )),
        }
    }
}
