//! The registry: an entry for all that a home serves, and a log of the changes, from which webhooks are delivered.
//!
//! The [`Registrar`] keeps the entries in step with a running host, and `routes` is the HTTP API under `/v0.1`.

mod entry;
mod registrar;
pub mod routes;
mod webhook_delivery;
mod webhooks;

pub use registrar::Registrar;
pub use webhook_delivery::deliver;
