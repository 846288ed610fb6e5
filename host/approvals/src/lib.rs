//! Nothing that a stranger or an agent brings is run or served until a person approves it.
//!
//! A [`Pipeline`] takes a target through discovery to a request (`submit`), keeps that (`queue`), and carries out the verdict
//! (`decide`). What results are `approved_servers`, which the gateway relays, and `panel_sources`, which go into a workspace.

pub mod agent_tools;
pub mod approval;
pub mod approved_servers;
pub mod audit;
mod decide;
mod details;
mod held_tools;
pub mod panel_replication;
pub mod panel_sources;
mod pending;
mod pipeline;
mod proposal;
mod queue;
pub mod registry_entry;
mod risk;
mod server_names;
mod submit;
mod updates;

pub use decide::Decided;
pub use pending::follow_pending;
pub use pipeline::{ApprovalStage, Pipeline};
pub use submit::propose_panel;
pub use updates::Update;
