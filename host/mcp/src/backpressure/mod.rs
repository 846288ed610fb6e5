//! Bounds what a client on stdio can have under way, and what waits for it to read.

pub mod open_request;
pub mod output;
