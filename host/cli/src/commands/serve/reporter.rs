//! Tells the operator what the workspace did.

use nexus_core::workspace::{self, Notice};
use nexus_core::{Host, grants, reactor};
use nexus_web::Diagnostics;

use crate::terminal;

pub struct Reporter {
    host: Host,
    diagnostics: Option<Diagnostics>,
    /// Loads are mentioned only after the start.
    pub is_serving: bool,
    has_mentioned_inference: bool,
}

impl Reporter {
    pub fn new(host: &Host, diagnostics: Option<Diagnostics>) -> Self {
        Self { host: host.clone(), diagnostics, is_serving: false, has_mentioned_inference: false }
    }

    pub fn report(&mut self, notice: Notice) {
        self.diagnostics.iter().for_each(|diagnostics| diagnostics.note(&notice));
        match notice {
            Notice::Loaded { panel, warnings } => {
                terminal::log_findings(&warnings);
                if self.is_serving {
                    tracing::info!("loaded {}", warnings.file);
                }
                let infers = reactor(&panel)
                    .program()
                    .panel
                    .handlers
                    .iter()
                    .any(|handler| !handler.declared && !handler.routine.is_callback());
                if infers && !std::mem::replace(&mut self.has_mentioned_inference, true) {
                    tracing::info!(
                        "handlers that declare no capabilities get inferred ones; `nexus check --fix {}` writes them down",
                        warnings.file
                    );
                }
                grants::missing(&self.host, &panel).iter().for_each(|missing| tracing::warn!("{missing}"));
                reactor(&panel).notices().iter().for_each(|notice| tracing::warn!("{}: {notice}", warnings.file));
                workspace::prepare_in_background(&panel);
            }
            Notice::Refused { path, error } => terminal::log_refusal(&path, &error),
            Notice::Removed { path } => tracing::info!("{} is gone; its state is kept", path.display()),
        }
    }
}
