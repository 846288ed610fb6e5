//! What `nexus serve` runs. A [`Home`] opens a host with its store and its gateway, and a [`Server`] puts that on stdio or,
//! behind `auth`, on HTTP. Nothing here prints.

pub mod auth;
mod config_reload;
mod connections;
mod error;
mod home;
mod http;
mod metrics;
mod serve;
mod settings;

pub use error::ServerError;
pub use home::{Home, HostOptions, Services};
pub use serve::{ServeOptions, Server};
pub use settings::{Exposure, Settings};
