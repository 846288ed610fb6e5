//! Runs the tests in a panel's file.

use std::sync::Arc;

use nexus_reactor::{CallError, LogLine, Program, run_test};
use nexus_store::MemoryStore;

use crate::tool_names::Naming;
use crate::{Host, text_view};

impl Host {
    /// Runs one test, on fresh state in memory. It reaches no extension. Gives what it logged.
    pub async fn run_test(&self, program: &Arc<Program>, test: usize) -> Result<Vec<LogLine>, CallError> {
        let store = Arc::new(MemoryStore::new(self.limits()));
        run_test(self.0.runtime.clone(), program.clone(), test, store, &|panel, viewer| {
            Box::pin(async move { Ok(text_view::read(panel, &viewer, Naming::Own).await?.1) })
        })
        .await
    }
}
