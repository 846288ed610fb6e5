//! The host in memory on which the targets' panels run.

use std::sync::LazyLock;

use nexus_core::{Caller, Host, Panel};
use tokio::runtime::{Builder, Runtime};

pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());
static HOST: LazyLock<Host> = LazyLock::new(Host::new);

pub fn load(source: &str) -> Panel {
    RUNTIME.block_on(HOST.load(source)).unwrap()
}

pub fn operator() -> Caller {
    Caller::new("app").operator()
}

/// A finding must not depend on the inputs before it.
pub async fn erase(panel: &Panel) {
    panel.reactor().erase(&operator()).await.unwrap();
}
