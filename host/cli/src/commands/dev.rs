//! `nexus dev`: `serve --http` for someone who is writing a panel.

use std::net::SocketAddr;

use nexus_core::Panel;
use nexus_web::Diagnostics;

use super::serve;
use crate::arguments::{Dev, Serve};
use crate::terminal::{self, Failed};

/// What `dev` adds to serving.
pub struct Workbench {
    pub diagnostics: Diagnostics,
    opens_browser: bool,
}

pub async fn run(Dev { path, http, no_open, hosting }: Dev) -> Result<(), Failed> {
    let workbench = Workbench { diagnostics: Diagnostics::default(), opens_browser: !no_open };
    serve::run(Serve { paths: vec![path], http: Some(http), hosting, ..Serve::default() }, Some(workbench)).await
}

impl Workbench {
    /// Prints the address of the page to work in, and opens it.
    pub fn show(&self, address: SocketAddr, panels: &[Panel]) -> Result<(), Failed> {
        let url = match panels {
            [panel] => format!("http://{address}/p/{}", panel.id()),
            _ => format!("http://{address}/"),
        };
        terminal::print_text(&format!("{url}\n"))?;
        if self.opens_browser && open::that_detached(&url).is_err() {
            tracing::warn!("no browser could be started; open {url} yourself");
        }
        Ok(())
    }
}
