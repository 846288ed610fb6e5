//! Runs the tests in a panel's file.

use std::sync::Arc;

use nexus_reactor::{CallError, LogLine, Program, run_test};

use crate::catalog::Naming;
use crate::store::MemoryStore;
use crate::{Host, text_view};

/// Runs one test, on fresh state in memory. It reaches no extension. Gives what it logged.
pub async fn run(host: &Host, program: &Arc<Program>, test: usize) -> Result<Vec<LogLine>, CallError> {
    let store = Arc::new(MemoryStore::new(&host.0.runtime.limits));
    run_test(host.0.runtime.clone(), program.clone(), test, store, &|panel, viewer| {
        Box::pin(async move { Ok(text_view::read(panel, &viewer, Naming::Own).await?.1) })
    })
    .await
}
