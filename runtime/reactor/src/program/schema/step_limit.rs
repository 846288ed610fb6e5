//! Counts the steps of one check. The validator cannot be interrupted, so once they are spent it is shown no more of
//! the value, and soon ends by itself.

use std::cell::Cell;
use std::time::Instant;

/// Reading the clock costs more than a step.
const STEPS_PER_CLOCK_READ: usize = 2048;

#[derive(Clone, Copy)]
struct Meter {
    deadline: Instant,
    steps_left: usize,
    next_clock_read: usize,
    steps_per_error: usize,
}

thread_local! {
    /// `None` once the check has run out.
    static METER: Cell<Option<Meter>> = const { Cell::new(None) };
}

/// Gives `None` if the check ran out of time or steps, since its answer then means nothing.
pub fn within<T>(deadline: Instant, steps: usize, steps_per_error: usize, check: impl FnOnce() -> T) -> Option<T> {
    METER.set(Some(Meter {
        deadline,
        steps_left: steps,
        next_clock_read: steps - STEPS_PER_CLOCK_READ,
        steps_per_error,
    }));
    let answer = check();
    METER.take().map(|_| answer)
}

/// Whether the check may go on.
pub fn spend(steps: usize) -> bool {
    let spent = METER.get().and_then(|meter| match meter.steps_left.checked_sub(steps)? {
        steps_left if steps_left > meter.next_clock_read => Some(Meter { steps_left, ..meter }),
        _ if Instant::now() >= meter.deadline => None,
        steps_left => {
            Some(Meter { steps_left, next_clock_read: steps_left.saturating_sub(STEPS_PER_CLOCK_READ), ..meter })
        }
    });
    METER.set(spent);
    spent.is_some()
}

pub fn spend_on_error() {
    spend(METER.get().map_or(0, |meter| meter.steps_per_error));
}
