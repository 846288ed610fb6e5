//! The names under which clients see panels' tools.

use nexus_nxml::client_safe_name;

/// Stands between the name of a panel or a server and that of its tool.
pub const SEPARATOR: &str = "__";

/// What panels' tools are listed as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Naming {
    /// Their own names. The first panel to have a name gets it.
    Own,
    /// `PANEL__TOOL`, in a workspace.
    Prefixed,
}

impl Naming {
    /// The name of one panel's tool or prompt.
    pub fn listed(self, panel: &str, tool: &str) -> String {
        match self {
            Self::Own => tool.into(),
            Self::Prefixed => client_safe_name(&format!("{panel}{SEPARATOR}{tool}")),
        }
    }
}
