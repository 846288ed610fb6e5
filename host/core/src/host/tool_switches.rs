//! Tells clients that the lists have changed when a key behind an `enabledBy` has.

use std::sync::Arc;

use crate::Host;

/// Follows the program that a panel has now, for as long as the host has both.
pub fn follow(host: &Host, panel: &nexus_reactor::Panel) {
    let (program, mut changes, shared) = (panel.program(), panel.changes(), Arc::downgrade(&host.0));
    if program.panel.tools.iter().all(|tool| tool.enabled_by.is_none()) {
        return;
    }
    let (panel, mut list_changes) = (panel.clone(), host.0.list_changes.subscribe());
    tokio::spawn(async move {
        loop {
            let changed = tokio::select! {
                change = changes.next() => change.changed,
                _ = list_changes.changed() => Vec::new(),
            };
            let Some(shared) = shared.upgrade().filter(|_| Arc::ptr_eq(&program, &panel.program())) else { return };
            if shared.panels.read().get(panel.id()).is_none_or(|loaded| loaded.panel != panel) {
                return;
            }
            if program.panel.tools.iter().filter_map(|tool| tool.enabled_by.as_ref()).any(|key| changed.contains(key)) {
                shared.list_changes.send_replace(());
            }
        }
    });
}
