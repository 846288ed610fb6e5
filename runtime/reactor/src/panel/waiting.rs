//! A wait for the next change, for readers that have no other way to follow a panel.

use super::Panel;
use crate::journal::Emitted;
use crate::{CallError, Caller, Event};

const MAX_BOOKMARKS: usize = 1024;

/// By caller, the version and the number of the last events that a wait gave. Events that change no state have no
/// version of their own, and would otherwise be lost between two waits.
pub type Bookmarks = indexmap::IndexMap<String, (u64, u64)>;

/// What came during a wait.
pub struct Waited {
    /// Oldest first.
    pub events: Vec<Event>,
    /// Whether earlier ones may have come that are no longer kept.
    pub has_gap: bool,
}

impl Panel {
    /// Waits until the panel is past a version, by default the present one, or until `end` ends. Gives the events for
    /// this viewer that came after the commit of that version, or since the wait began.
    pub async fn wait(
        &self,
        after: Option<u64>,
        viewer: &Caller,
        end: impl Future<Output = ()>,
    ) -> Result<Waited, CallError> {
        let (journal, (_, start)) = (&self.0.journal, self.ready().await?);
        let (after, mut changes) = (after.unwrap_or(start.version), self.changes());
        let passed = async {
            while journal.durable().version <= after {
                changes.next().await;
            }
        };
        tokio::select! {
            biased;
            () = passed => {}
            () = end => journal.refresh().await?,
        }
        let end = journal.durable();
        let last = end.header.events;
        let heard = match self.move_bookmark(viewer, (end.version, last)) {
            Some((version, number)) if version == after => number.min(start.header.events),
            _ => start.header.events,
        };
        // The log does not say which number a version has, so for an earlier version all of it is read.
        let mut emitted = journal.emitted(if after < start.version { 0 } else { heard }, last).await?;
        let is_new = |emitted: &Emitted| emitted.number > heard || emitted.version > after;
        let has_gap = emitted.first().is_some_and(|oldest| {
            let starts_too_late = after < start.version && oldest.number > 1 && oldest.version > after;
            oldest.number > heard + 1 || starts_too_late
        });
        emitted.retain(is_new);
        let events =
            emitted.into_iter().flat_map(Emitted::into_events).filter(|event| event.recipients.include(viewer));
        Ok(Waited { events: events.collect(), has_gap })
    }

    /// Gives where it was.
    fn move_bookmark(&self, viewer: &Caller, to: (u64, u64)) -> Option<(u64, u64)> {
        let mut bookmarks = self.0.bookmarks.lock();
        let earlier = bookmarks.shift_remove(viewer.name());
        if bookmarks.len() == MAX_BOOKMARKS {
            bookmarks.shift_remove_index(0);
        }
        bookmarks.insert(viewer.name().into(), to);
        earlier
    }
}
