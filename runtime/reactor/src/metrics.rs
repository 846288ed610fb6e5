//! Counts calls, for an operator's metrics.

use std::collections::BTreeMap;
use std::time::Duration;

use parking_lot::Mutex;

/// Panels that come and go must not grow the counts for ever.
const MAX_NAMES: usize = 4096;

/// The calls of a host so far, by panel and tool.
#[derive(Default)]
pub struct CallMetrics(Mutex<BTreeMap<String, BTreeMap<String, CallCounts>>>);

/// The calls of one tool.
#[derive(Clone, Default)]
pub struct CallCounts {
    /// By `success`, or the code of a failure.
    pub outcomes: BTreeMap<&'static str, u64>,
    /// How many took longer than the bound before, and at most the one at this place in [`CallCounts::BOUNDS`].
    pub buckets: [u64; Self::BOUNDS.len()],
    /// What all of them took.
    pub seconds: f64,
}

impl CallCounts {
    /// In seconds.
    pub const BOUNDS: [f64; 10] = [0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1.0, 5.0, 30.0];
}

impl CallMetrics {
    /// `exists` says whether the panel has such a tool, since the name is the client's.
    pub(crate) fn count(
        &self,
        panel: &str,
        tool: &str,
        outcome: &'static str,
        took: Duration,
        exists: impl Fn() -> bool,
    ) {
        let (mut panels, seconds) = (self.0.lock(), took.as_secs_f64());
        let counts = match panels.get_mut(panel).and_then(|tools| tools.get_mut(tool)) {
            Some(counts) => counts,
            None => {
                if !exists() || panels.get(panel).map_or(panels.len(), BTreeMap::len) >= MAX_NAMES {
                    return;
                }
                panels.entry(panel.into()).or_default().entry(tool.into()).or_default()
            }
        };
        *counts.outcomes.entry(outcome).or_default() += 1;
        counts
            .buckets
            .get_mut(CallCounts::BOUNDS.partition_point(|bound| *bound < seconds))
            .into_iter()
            .for_each(|count| *count += 1);
        counts.seconds += seconds;
    }

    /// The counts as they are now.
    pub fn read(&self) -> BTreeMap<String, BTreeMap<String, CallCounts>> {
        self.0.lock().clone()
    }
}
