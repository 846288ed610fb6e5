//! Finds MCP servers that a home does not have yet.

pub mod detect;
