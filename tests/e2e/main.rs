//! End-to-end tests: the `nexus` binary and the `nexus` crate, used from outside. One binary, because linking is slow.

mod cases;
mod command_line;
mod editing;
mod embedding;
mod engine;
mod faults;
mod history;
mod http;
mod manual;
mod model;
mod processes;
mod soak;
mod stdio;
mod support;
mod transactions;
