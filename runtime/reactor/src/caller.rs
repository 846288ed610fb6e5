//! Who makes a call, and whom its events are for.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::collections::Readership;

/// Who is calling. Handlers see the name as `$caller.name`, and history records it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Caller {
    name: Arc<str>,
    #[serde(skip)]
    is_ordered: bool,
    trust_level: TrustLevel,
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    roles: Arc<[Arc<str>]>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_operator: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum TrustLevel {
    /// Nothing proves the name, so all such callers count as one person and their agents.
    Unproven,
    Authenticated,
    Admin,
    /// A timer, a webhook, a mount or a migration.
    Runtime,
}

impl Caller {
    /// A caller whose calls see the effects of those it started earlier, even if they have not been answered yet.
    pub fn new(name: impl AsRef<str>) -> Self {
        // Two names must stay two, as each may have a state of its own.
        let name = match name.as_ref() {
            "" => "anonymous".into(),
            long if long.chars().count() > 200 => {
                format!("{}{}", crate::shorten(long, 160), &crate::sha256([long.as_bytes()])[..32]).into()
            }
            name => name.into(),
        };
        Self { name, is_ordered: true, trust_level: TrustLevel::Unproven, roles: Arc::default(), is_operator: false }
    }

    /// The same caller, whose name has been proven and who is therefore kept apart from others. History does not give
    /// it their arguments, it cannot undo their commits, and its views do not get their toasts.
    #[must_use]
    pub fn authenticated(self) -> Self {
        Self {
            trust_level: if self.trust_level == TrustLevel::Unproven {
                TrustLevel::Authenticated
            } else {
                self.trust_level
            },
            ..self
        }
    }

    /// The same, except that it may look into and undo everyone's calls.
    #[must_use]
    #[doc(hidden)]
    pub fn admin(self) -> Self {
        Self { trust_level: TrustLevel::Admin, ..self.operator() }
    }

    /// The same caller with these roles. They open tools that have `roles`, and other callers' rows in collections that do.
    #[must_use]
    pub fn with_roles(self, roles: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self { roles: roles.into_iter().map(|role| role.as_ref().into()).collect(), ..self }
    }

    /// The same caller as one who runs the host: it sees every row and may call every tool, whatever its roles.
    #[must_use]
    pub fn operator(self) -> Self {
        Self { is_operator: true, ..self }
    }

    /// The roles. Handlers see them as `$caller.roles`.
    pub fn roles(&self) -> impl Iterator<Item = &str> {
        self.roles.iter().map(|role| &**role)
    }

    pub(crate) fn has_any_role(&self, roles: &[impl AsRef<str>]) -> bool {
        self.is_operator || roles.iter().any(|wanted| self.roles().any(|role| role == wanted.as_ref()))
    }

    pub(crate) fn is_operator(&self) -> bool {
        self.is_operator
    }

    /// The same for all callers to whom a panel's code gives the same results.
    pub(crate) fn identity(&self) -> String {
        format!("{:?}", (&self.name, &self.roles, self.is_operator))
    }

    pub(crate) fn of_runtime(name: &str) -> Self {
        Self { trust_level: TrustLevel::Runtime, ..Self::new(name).operator() }
    }

    pub(crate) fn timer() -> Self {
        Self::of_runtime("timer").unordered()
    }

    /// Whether its name has been proven.
    pub fn is_authenticated(&self) -> bool {
        matches!(self.trust_level, TrustLevel::Authenticated | TrustLevel::Admin)
    }

    /// Whether it may look into, and undo, what the caller of this name did.
    pub(crate) fn oversees(&self, name: &str) -> bool {
        self.trust_level != TrustLevel::Authenticated || *self.name == *name
    }

    /// Whose views are meant by its events and view commands. `None` stands for everyone's.
    pub(crate) fn audience(&self) -> Option<Arc<str>> {
        (self.trust_level != TrustLevel::Runtime).then(|| self.name.clone())
    }

    /// The same caller with no order among its calls, as over HTTP: a read-only call never waits for a writer.
    pub fn unordered(self) -> Self {
        Self { is_ordered: false, ..self }
    }

    /// The name.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn order(&self) -> Option<Arc<str>> {
        self.is_ordered.then(|| self.name.clone())
    }
}

/// Whose views an event or a view command reaches.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Recipients {
    /// The caller whose views are meant, unless everyone's are.
    pub caller: Option<Arc<str>>,
    pub readership: Readership,
}

impl Recipients {
    pub fn include(&self, viewer: &Caller) -> bool {
        let is_meant = !viewer.is_authenticated() || self.caller.as_ref().is_none_or(|name| *name == viewer.name);
        is_meant && self.readership.includes(viewer)
    }
}
