//! End-to-end tests: the `nexus` binary and the `nexus` crate, used from outside. One binary, because linking is slow.

mod built;
mod cases;
mod command_line;
mod editing;
mod embedding;
mod engine;
mod faults;
mod files;
mod history;
mod http;
mod key_versions;
mod manual;
mod model;
mod network;
mod processes;
mod released;
mod rust_handlers;
mod soak;
mod spellings;
mod stdio;
mod stores;
mod support;
mod timers;
mod transactions;
mod view_sessions;
mod view_text;
