//! The time and the random seed, recorded as they are handed out.

use std::sync::atomic::Ordering;

use super::codec::Message;
use super::{Reply, Run, Unit};
use crate::{CallError, Value};

const MAX_LEAD_MS: u64 = 999;

impl Run<'_> {
    /// Panels use the time as an id, and calls are faster than a millisecond. So the clock runs ahead, by under a
    /// second, to stay later than what earlier commits read. It keeps its lead, so that durations come out right.
    pub(super) fn clock(&mut self) -> Message {
        self.expire_soon();
        let real = self.context.stage.map_or_else(crate::now_ms, |stage| {
            self.expires = Some(std::time::Instant::now());
            stage.now(matches!(self.frames[0].unit, Unit::Handler(_)))
        });
        let committed = self.context.clock.load(Ordering::Relaxed);
        self.clock_lead = self.clock_lead.max((committed + 1).saturating_sub(real).min(MAX_LEAD_MS));
        let (mut time, readings) = (real + self.clock_lead, &mut self.finished.inputs.clock);
        match readings.last_mut() {
            Some((latest, count)) if *latest >= time => (time, *count) = (*latest, *count + 1),
            _ => readings.push((time, 1)),
        }
        Message::default().value(&Value::Number(time as f64))
    }

    pub(super) fn seed(&mut self) -> Reply {
        let mut seed = [0; 32];
        match self.context.stage {
            Some(stage) => seed = stage.seed(),
            None => getrandom::fill(&mut seed)
                .map_err(|error| CallError::Execution(format!("the system gave no random numbers: {error}").into()))?,
        }
        self.finished.inputs.seed = Some(crate::hex(&seed));
        Ok(Message::default().bytes(&seed))
    }
}
