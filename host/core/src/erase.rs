//! Removing a panel's values for good.

use nexus_reactor::{CallError, Caller, Outcome};

use crate::{Host, Panel, reactor};

/// Erases the one state that this handle works on.
pub async fn state(host: &Host, panel: &Panel, caller: &Caller) -> Result<Outcome, CallError> {
    let outcome = reactor(panel).erase(caller).await?;
    host.0.runtime.store.compact().await?;
    Ok(outcome)
}

/// Erases all of a panel's states: the shared one, and each caller's. The outcome is that of this handle's.
pub async fn panel(host: &Host, panel: &Panel, caller: &Caller) -> Result<Outcome, CallError> {
    for key in host.0.runtime.store.instances(panel.id()).await? {
        let other = panel.instance(&key);
        if reactor(&other) != reactor(panel) {
            reactor(&other).erase(caller).await?;
        }
    }
    state(host, panel, caller).await
}
