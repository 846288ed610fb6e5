//! The separate states of one panel. Each is a [`Panel`] of its own, in memory only while it is in use.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use super::{Panel, Shared};
use crate::InstanceId;
use crate::journal::Journal;

const IDLE: Duration = Duration::from_secs(60);
/// Beyond this many, the unused ones do not wait until they are idle.
const KEPT: usize = 2000;

#[derive(Default)]
pub struct Instances {
    open: HashMap<Arc<str>, (Panel, Instant)>,
    /// How many the last sweep left.
    left: usize,
    has_sweeper: bool,
}

impl Instances {
    fn sweep(&mut self) {
        let (is_crowded, now) = (self.open.len() > KEPT, Instant::now());
        let is_in_use = |panel: &Panel| Arc::strong_count(&panel.0) > 1 || Arc::strong_count(&panel.0.journal) > 1;
        self.open.retain(|_, (panel, used)| is_in_use(panel) || (!is_crowded && now - *used < IDLE));
        self.left = self.open.len();
    }
}

async fn sweep_now_and_then(root: Weak<Shared>) {
    loop {
        tokio::time::sleep(IDLE / 4).await;
        let Some(root) = root.upgrade() else { return };
        root.instances.lock().sweep();
    }
}

impl Panel {
    /// The state with this key, which shares this panel's program. Only the panel that was loaded has instances.
    pub fn instance(&self, key: &str) -> Self {
        let (mut instances, now) = (self.0.instances.lock(), Instant::now());
        if instances.open.len() > KEPT.max(2 * instances.left) {
            instances.sweep();
        }
        if !instances.has_sweeper
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            instances.has_sweeper = true;
            runtime.spawn(sweep_now_and_then(Arc::downgrade(&self.0)));
        }
        let (panel, used) = instances.open.entry(key.into()).or_insert_with_key(|key| {
            let id = InstanceId { panel: self.id().into(), instance: key.clone() };
            let journal = Journal::new(id, self.0.journal.store.clone(), self.0.journal.jobs_changed.clone());
            let shared = Shared::new(self.0.runtime.clone(), self.0.program.clone(), journal);
            (Self(Arc::new(Shared { simulation: self.0.simulation.clone(), ..shared })), now)
        });
        *used = now;
        panel.clone()
    }

    /// Those that are in memory now.
    pub fn open_instances(&self) -> Vec<Self> {
        self.0.instances.lock().open.values().map(|(panel, _)| panel.clone()).collect()
    }
}
