//! The shapes that MCP gives to what handlers send and ask.

mod capabilities;
mod content;
mod questions;

use std::time::Instant;

use nexus_reactor::{ClientProtocol, Misuse, Question};
use serde_json::Value as Json;

pub use capabilities::{ALL_KINDS, capabilities_for, kind_of, kinds_of};
pub use content::{check_block, drop_invalid_options, is_base64, mend_block};
pub use questions::QUESTION_KINDS;

/// The version of the protocol in which each request stands alone, without a session.
pub const MODERN: &str = "2026-07-28";

/// The name of the extension for tasks, among the `extensions` of capabilities.
pub const TASKS: &str = "io.modelcontextprotocol/tasks";

/// The same for MCP Apps.
pub const APPS: &str = "io.modelcontextprotocol/ui";
/// The type of an App's view.
pub const APP_TYPE: &str = "text/html;profile=mcp-app";

/// Supplies them to the reactor.
pub struct Mcp;

impl ClientProtocol for Mcp {
    fn check_content(&self, content: &Json) -> Result<(), Misuse> {
        Ok(check_block(content)?)
    }

    fn request(&self, kind: &str, request: Json) -> Result<(&'static str, Json), Misuse> {
        questions::request(kind, request)
    }

    fn accept(&self, question: &Question, answer: &Json, deadline: Instant) -> Option<Json> {
        questions::accept(question, answer, deadline)
    }
}
