//! What a panel's `owner`s and `roles` keep from a caller, besides the rows themselves.

use nexus_nxml::Tool;

use super::Program;
use crate::{CallError, Caller};

impl Program {
    /// Whether any of its collections keeps callers' rows apart.
    pub fn has_owners(&self) -> bool {
        self.collections.iter().any(|collection| collection.owner.is_some())
    }

    /// Whether a caller has a role that a tool asks for, if it asks for any.
    pub fn opens(&self, tool: &Tool, caller: &Caller) -> bool {
        tool.roles.is_empty() || caller.has_any_role(&tool.roles)
    }

    pub(crate) fn check_roles(&self, tool: &Tool, caller: &Caller) -> Result<(), CallError> {
        if self.opens(tool, caller) {
            return Ok(());
        }
        let message = format!(
            "`{}` needs the role {}, which `{}` lacks; the operator gives roles with a token",
            tool.name,
            tool.roles.join(" or "),
            caller.name()
        );
        Err(CallError::PermissionDenied(message.into()))
    }

    pub(crate) fn shows_all_rows(&self, viewer: &Caller) -> bool {
        self.collections.iter().all(|collection| collection.owner_field_for(viewer).is_none())
    }

    /// Whether a viewer may look into, and undo, what the caller of this name did. Its arguments and its logs may hold
    /// any row that it could see.
    pub(crate) fn lets_oversee(&self, viewer: &Caller, name: &str) -> bool {
        viewer.oversees(name) && (viewer.name() == name || self.shows_all_rows(viewer))
    }

    /// Whether anything in it depends on a caller's being the operator.
    pub(crate) fn has_roles(&self) -> bool {
        self.has_owners() || self.panel.tools.iter().any(|tool| !tool.roles.is_empty())
    }
}
