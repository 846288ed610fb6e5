//! Removes a panel's values for good.

use nexus_reactor::{CallError, Caller, Outcome};

use crate::{Host, Panel};

impl Host {
    /// Erases the one state that this handle works on.
    pub async fn erase_state(&self, panel: &Panel, caller: &Caller) -> Result<Outcome, CallError> {
        let outcome = panel.reactor().erase(caller).await?;
        self.0.runtime.store.compact().await?;
        Ok(outcome)
    }

    /// Erases all of a panel's states: the shared one, and each caller's. The outcome is that of this handle's.
    pub async fn erase_panel(&self, panel: &Panel, caller: &Caller) -> Result<Outcome, CallError> {
        for key in self.0.runtime.store.instances(panel.id()).await? {
            let other = panel.instance(&key);
            if other.reactor() != panel.reactor() {
                other.reactor().erase(caller).await?;
            }
        }
        self.erase_state(panel, caller).await
    }
}
