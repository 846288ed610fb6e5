//! How often each caller may ask.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::settings::Http;

/// Each request adds `cost` to its caller's debt, which passing time pays off.
pub struct Rates {
    cost: Duration,
    credit: Duration,
    paid_off_at: Mutex<HashMap<String, Instant>>,
}

impl Rates {
    pub fn new(settings: &Http) -> Self {
        let cost = Duration::from_secs(60).checked_div(settings.requests_per_minute).unwrap_or_default();
        Self { cost, credit: cost * settings.burst, paid_off_at: Mutex::default() }
    }

    /// Counts a request, or gives how long it must wait.
    pub fn exceeded(&self, caller: &str) -> Option<Duration> {
        let (mut callers, now) = (self.paid_off_at.lock(), Instant::now());
        let debt = callers.get(caller).map_or(Duration::ZERO, |time| time.saturating_duration_since(now)) + self.cost;
        if debt > self.credit {
            return Some(debt - self.credit);
        }
        if callers.len() == callers.capacity() {
            callers.retain(|_, time| *time > now);
        }
        callers.insert(caller.into(), now + debt);
        None
    }
}
