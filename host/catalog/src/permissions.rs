//! What a client may use.

use std::sync::Arc;

use nexus_core::tool_names::SEPARATOR;
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

/// What a client may use.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Permissions {
    /// The panels. This is what anyone on the machine gets over HTTP.
    #[default]
    Panels,
    /// What a token allows, or any of its scopes.
    Limited(Arc<[ToolScope]>),
    /// All there is. This is for the admin token, and for whoever started the process.
    Everything,
}

/// The tools that a token or an OAuth scope allows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolScope {
    /// Patterns for names such as `PANEL__TOOL` and `SERVER__TOOL`, with `*` and `?`.
    pub allow: Vec<String>,
    /// Whether only the tools that change nothing are allowed.
    #[serde(default)]
    pub read_only: bool,
}

/// Why a pattern could never match, and so would make a token that silently does nothing.
#[derive(Debug, thiserror::Error)]
pub enum InvalidPattern {
    /// It has characters that no name has.
    #[error("`{0}` is no pattern for names such as PANEL__TOOL; give each by itself, with * for any text")]
    Characters(String),
    /// It is only the id of a panel or a server.
    #[error("no tool is named `{0}`; for all of that panel or server, write `{0}__*`")]
    BareId(String),
}

impl ToolScope {
    /// Checks one of its patterns.
    pub fn pattern(text: &str) -> Result<String, InvalidPattern> {
        if text.is_empty() || !text.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.*?".contains(letter)) {
            Err(InvalidPattern::Characters(text.into()))
        } else if !text.contains(SEPARATOR) && !text.contains('*') && !text.starts_with("nexus_") {
            Err(InvalidPattern::BareId(text.into()))
        } else {
            Ok(text.into())
        }
    }

    fn covers(&self, id: &str) -> bool {
        let start = format!("{id}{SEPARATOR}");
        self.allow.iter().any(|pattern| pattern.ends_with('*') && WildMatch::new(pattern).matches(&start))
    }
}

impl Permissions {
    fn has(&self, test: impl Fn(&ToolScope) -> bool) -> bool {
        let Self::Limited(tool_scopes) = self else { return true };
        tool_scopes.iter().any(test)
    }

    /// Whether it is for a tool of this full name.
    pub fn allows(&self, tool: &str, is_read_only: bool) -> bool {
        self.has(|scope| {
            (is_read_only || !scope.read_only)
                && scope.allow.iter().any(|pattern| WildMatch::new(pattern).matches(tool))
        })
    }

    /// Whether it is for all of a panel or a server, whatever tools that may come to have.
    pub fn covers(&self, id: &str) -> bool {
        self.has(|scope| scope.covers(id))
    }

    /// Whether it is for changing nothing at all.
    pub fn is_read_only(&self) -> bool {
        !self.has(|scope| !scope.read_only)
    }

    /// Whether it is for all of it, and for changing it too.
    pub fn may_change(&self, id: &str) -> bool {
        self.has(|scope| !scope.read_only && scope.covers(id))
    }
}
