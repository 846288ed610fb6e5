//! How often each caller may ask.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// Each request adds `cost` to its caller's debt, which passing time pays off.
pub struct RateLimiter {
    cost: Duration,
    credit: Duration,
    paid_off_at: Mutex<HashMap<String, Instant>>,
}

impl RateLimiter {
    /// With `per_minute` at 0 there is no limit.
    pub fn new(per_minute: u32, burst: u32) -> Self {
        let cost = Duration::from_secs(60).checked_div(per_minute).unwrap_or_default();
        Self { cost, credit: cost * burst, paid_off_at: Mutex::default() }
    }

    /// Counts a request, or gives how long it must wait.
    pub fn exceeded(&self, caller: &str) -> Option<Duration> {
        self.charge(caller, true)
    }

    /// The same, except that a request that may pass is counted only if `counts`.
    pub fn charge(&self, caller: &str, counts: bool) -> Option<Duration> {
        let (mut callers, now) = (self.paid_off_at.lock(), Instant::now());
        let debt = callers.get(caller).map_or(Duration::ZERO, |time| time.saturating_duration_since(now)) + self.cost;
        if debt > self.credit {
            return Some(debt - self.credit);
        }
        if callers.len() == callers.capacity() {
            callers.retain(|_, time| *time > now);
        }
        callers.extend(counts.then(|| (caller.into(), now + debt)));
        None
    }
}
