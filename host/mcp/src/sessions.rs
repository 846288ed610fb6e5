//! Counts the legacy sessions, which hold memory until they time out.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rmcp::ErrorData;

const MAX_PER_CALLER: usize = 1024;
/// More than that, so that no caller can lock out the others.
const MAX_SESSIONS: usize = 4096;

/// The name of each session's caller.
#[derive(Default)]
pub struct Sessions(Mutex<Vec<Weak<str>>>);

/// Its session is counted until it is dropped.
pub struct SessionPermit {
    _caller: Arc<str>,
}

impl Sessions {
    pub fn admit(&self, caller: &str) -> Result<SessionPermit, ErrorData> {
        let mut sessions = self.0.lock();
        sessions.retain(|session| session.strong_count() > 0);
        let held = sessions.iter().filter_map(Weak::upgrade).filter(|name| **name == *caller).count();
        if held >= MAX_PER_CALLER || sessions.len() >= MAX_SESSIONS {
            return Err(ErrorData::internal_error("there are too many sessions; end one, or try again later", None));
        }
        let caller: Arc<str> = caller.into();
        sessions.push(Arc::downgrade(&caller));
        Ok(SessionPermit { _caller: caller })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_caller_cannot_take_every_session() {
        let sessions = Sessions::default();
        let mut held = Vec::from_iter(std::iter::from_fn(|| sessions.admit("ann").ok()));
        assert_eq!(held.len(), MAX_PER_CALLER);
        assert!(sessions.admit("bo").is_ok());
        held.pop();
        assert!(sessions.admit("ann").is_ok());
    }
}
