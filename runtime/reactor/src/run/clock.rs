//! The time and the random seed, recorded as they are handed out.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::codec::Message;
use super::{Run, Simulation, Unit};
use crate::stored_format::was_clock_set_back;
use crate::{CallError, Value};

const MAX_LEAD_MS: u64 = 999;

/// One run's clock.
#[derive(Default)]
pub struct Clock {
    /// How far it is ahead of the real one, in milliseconds. It keeps its lead, so that durations come out right.
    lead: u64,
    /// Set at a wait, and around a call through `$tools`: the code that runs next may take the time for an id as well.
    pub wants_new_time: bool,
    seed: Option<[u8; 32]>,
}

impl Run<'_> {
    /// Panels use the time as an id, and calls are faster than a millisecond. So the clock runs ahead to give each call
    /// times of its own, and a call waits where that would take it a second ahead.
    pub(super) async fn clock(&mut self) -> Message {
        self.expire_soon();
        let handler = if let Unit::Handler(handler) = self.frames[0].unit { Some(handler) } else { None };
        let real = self.context.simulation.map_or_else(crate::now_ms, |simulation| {
            self.expires = Some(Instant::now());
            simulation.now(handler.is_some())
        });
        // What a call that only looks reads is no id, so it need not keep a time from others.
        let may_keep = handler.is_some_and(|handler| !self.context.program.has_no_effects(handler));
        let must_differ = std::mem::take(&mut self.clock.wants_new_time) && may_keep;
        let must_differ = must_differ && !matches!(self.context.simulation, Some(Simulation::Replay(_)));
        let earliest = match self.finished.inputs.clock.last_mut() {
            Some((latest, count)) if *latest >= real + self.clock.lead && !must_differ => {
                *count += 1;
                return Message::default().value(&Value::Number(*latest as f64));
            }
            latest => (real + self.clock.lead).max(latest.map_or(0, |(latest, _)| *latest + 1)),
        };
        let time = match self.context.simulation {
            // A view shows a countdown that a call has just started at its full length.
            Some(_) => earliest.max(self.context.clock.load(Ordering::Relaxed) + u64::from(handler.is_some())),
            None => self.untaken_time(earliest, real, may_keep && !self.context.is_dry).await,
        };
        self.clock.lead = (time - real).min(MAX_LEAD_MS);
        self.finished.inputs.clock.push((time, 1));
        Message::default().value(&Value::Number(time as f64))
    }

    async fn untaken_time(&mut self, earliest: u64, real: u64, is_taken: bool) -> u64 {
        let after = |taken: u64| if was_clock_set_back(taken, real) { earliest } else { earliest.max(taken + 1) };
        if !is_taken {
            return after(self.context.clock.load(Ordering::Relaxed));
        }
        let time = after(self.context.clock.update(Ordering::Relaxed, Ordering::Relaxed, after));
        if let Some(excess @ 1..) = time.checked_sub(real + MAX_LEAD_MS) {
            tokio::time::sleep(Duration::from_millis(excess)).await;
        }
        time
    }

    /// It is the same throughout a run.
    pub(super) fn seed(&mut self) -> Result<[u8; 32], CallError> {
        if let Some(seed) = self.clock.seed {
            return Ok(seed);
        }
        let seed = self.context.simulation.map_or_else(crate::random_bytes, |simulation| Ok(simulation.seed()))?;
        self.finished.inputs.seed = Some(crate::hex(&seed));
        Ok(*self.clock.seed.insert(seed))
    }
}
