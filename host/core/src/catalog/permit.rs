//! What a client may use.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use super::SEPARATOR;

/// What a client may use.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Permit {
    /// The panels. This is what anyone on the machine gets over HTTP.
    #[default]
    Panels,
    /// What a token allows.
    Limited(Arc<Allowance>),
    /// All there is. This is for the admin token, and for whoever started the process.
    Everything,
}

/// The tools that a token is for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Allowance {
    /// Patterns for names such as `PANEL__TOOL`.
    pub allow: Vec<String>,
    /// Whether it is only for those that change nothing.
    pub read_only: bool,
}

impl Permit {
    /// Whether it is for a tool of this full name.
    pub fn allows(&self, tool: &str, is_read_only: bool) -> bool {
        let Self::Limited(allowance) = self else { return true };
        (is_read_only || !allowance.read_only)
            && allowance.allow.iter().any(|pattern| WildMatch::new(pattern).matches(tool))
    }

    /// Whether it is for all of a panel or a server, whatever tools that may come to have.
    pub fn covers(&self, id: &str) -> bool {
        let Self::Limited(allowance) = self else { return true };
        let start = format!("{id}{SEPARATOR}");
        allowance.allow.iter().any(|pattern| pattern.ends_with('*') && WildMatch::new(pattern).matches(&start))
    }

    /// Whether it allows no change.
    pub fn is_read_only(&self) -> bool {
        matches!(self, Self::Limited(allowance) if allowance.read_only)
    }
}
