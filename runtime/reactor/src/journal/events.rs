//! The latest events of a state, in the store, for other processes and for readers who ask afterwards.
//!
//! They are kept in a ring of slots. Each call takes the next number, and more numbers if its events are large.

use serde::{Deserialize, Serialize};

use super::Journal;
use crate::caller::Recipients;
use crate::collections::Key;
use crate::header::RESERVED;
use crate::{Event, StoreError, Writes};

const SLOTS: u64 = 256;
const SLOT_BYTES: usize = 16 << 10;

/// The events of one call.
#[derive(Serialize, Deserialize)]
pub struct Emitted {
    pub number: u64,
    /// The state's version after the call.
    pub version: u64,
    pub time: u64,
    events: Vec<(Event, Recipients)>,
}

fn slot(number: u64) -> Key {
    vec![RESERVED, b'e', (number % SLOTS) as u8]
}

/// The first key after all slots.
pub fn end_of_log() -> Key {
    vec![RESERVED, b'e' + 1]
}

/// Raises `last` by the numbers that it takes.
pub fn log(events: &[Event], version: u64, last: &mut u64) -> Writes {
    let events = events.iter().map(|event| (event.clone(), event.recipients.clone())).collect();
    let (number, time) = (*last + 1, crate::now_ms());
    let record = serde_json::to_vec(&Emitted { number, version, time, events }).unwrap_or_default();
    *last += (record.len().div_ceil(SLOT_BYTES) as u64).min(SLOTS);
    (number + 1..=*last).map(|taken| (slot(taken), None)).chain([(slot(number), Some(record))]).collect()
}

impl Emitted {
    pub fn into_events(self) -> impl Iterator<Item = Event> {
        self.events.into_iter().map(|(event, recipients)| Event { recipients, ..event })
    }
}

impl Journal {
    /// Those that are still kept, of the numbers above `after` and up to `last`. Oldest first.
    pub async fn emitted(&self, after: u64, last: u64) -> Result<Vec<Emitted>, StoreError> {
        let numbers = after.max(last.saturating_sub(SLOTS)) + 1..=last;
        let (slots, mut records) = (Vec::from_iter(numbers.clone().map(slot)), Vec::new());
        while records.len() < slots.len() {
            records.extend(self.store.rows().get(&self.id, &slots[records.len()..]).await?.items);
        }
        let kept = records.into_iter().flatten().filter_map(|record| serde_json::from_slice::<Emitted>(&record).ok());
        Ok(kept.filter(|emitted| numbers.contains(&emitted.number)).collect())
    }
}
