//! Shows a host's panels to people: as pages, and as MCP Apps.
//!
//! No panel code runs in a browser. A `session` sends the rendered view and then patches to it, and hears only which
//! control was operated. `assets/protocol.d.ts` describes the messages.

pub mod approvals;
mod apps;
mod assets;
pub mod body;
mod diagnostics;
pub mod guard;
mod pages;
mod policy;
pub mod routes;
mod session;

pub use apps::Apps;
pub use diagnostics::Diagnostics;
pub use pages::{Pages, escaped};
