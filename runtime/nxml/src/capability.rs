//! Capability tokens.

use std::collections::BTreeSet;
use std::fmt;

/// What a token allows. Each kind applies to one name, or to all as `*`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CapabilityKind {
    /// Reading a state key, a collection or a computed value.
    Read,
    /// Changing a state key or a collection.
    Write,
    /// Emitting an event.
    Emit,
    /// Sending commands to a component.
    View,
    /// Calling an extension.
    Extension,
    /// Asking the client something.
    Ask,
    /// Queueing jobs of a tool, and cancelling them.
    Job,
}

impl CapabilityKind {
    pub(crate) const ALL: [Self; 7] =
        [Self::Read, Self::Write, Self::Emit, Self::View, Self::Extension, Self::Ask, Self::Job];

    pub(crate) fn prefix(self) -> &'static str {
        match self {
            Self::Read => "state:read",
            Self::Write => "state:write",
            Self::Emit => "events:emit",
            Self::View => "view:update",
            Self::Extension => "ext",
            Self::Ask => "ask",
            Self::Job => "jobs:run",
        }
    }
}

/// One permission, such as `state:write:items`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Capability {
    /// What it allows.
    pub kind: CapabilityKind,
    /// The key, event, component, extension alias or tool; or `*`.
    pub name: String,
}

impl Capability {
    /// The name that stands for every name.
    pub const ANY: &str = "*";

    /// What a client can be asked.
    pub const QUESTIONS: [&str; 3] = ["elicit", "sample", "roots"];

    /// It follows an alias in the name of a token that is only for the methods of `nexus.fs` that read.
    pub const READ_ONLY: &str = ":read";

    /// A token of this kind for this name.
    pub fn new(kind: CapabilityKind, name: &str) -> Self {
        Self { kind, name: name.into() }
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        CapabilityKind::ALL.into_iter().find_map(|kind| {
            let name = text.strip_prefix(kind.prefix())?.strip_prefix(':')?;
            let is_valid = match kind {
                CapabilityKind::Emit | CapabilityKind::View => Self::can_name(name),
                CapabilityKind::Ask => Self::QUESTIONS.contains(&name),
                CapabilityKind::Extension => {
                    crate::names::is_identifier(name.strip_suffix(Self::READ_ONLY).unwrap_or(name))
                }
                _ => crate::names::is_identifier(name),
            };
            (name == Self::ANY || is_valid).then(|| Self::new(kind, name))
        })
    }

    /// Whether a comma list can hold this name. `*` is no pattern, and white space betrays a missing comma.
    pub(crate) fn can_name(name: &str) -> bool {
        !name.is_empty() && !name.contains(|c: char| c.is_whitespace() || matches!(c, ',' | '*' | '\\'))
    }
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.kind.prefix(), self.name)
    }
}

/// All that a handler may do.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Capabilities(BTreeSet<Capability>);

impl Capabilities {
    /// Whether some token allows `kind` on `name`.
    pub fn allow(&self, kind: CapabilityKind, name: &str) -> bool {
        let holds = |name| self.0.contains(&Capability::new(kind, name));
        holds(name)
            || holds(Capability::ANY)
            || (kind == CapabilityKind::Extension && name.strip_suffix(Capability::READ_ONLY).is_some_and(holds))
    }

    /// Whether there is any token of this kind.
    pub fn has(&self, kind: CapabilityKind) -> bool {
        self.iter().any(|capability| capability.kind == kind)
    }

    /// The tokens, sorted.
    pub fn iter(&self) -> impl Iterator<Item = &Capability> {
        self.0.iter()
    }

    /// Returns whether the token allows anything new.
    pub(crate) fn insert(&mut self, capability: Capability) -> bool {
        if self.allow(capability.kind, &capability.name) {
            return false;
        }
        if capability.name == Capability::ANY {
            self.0.retain(|held| held.kind != capability.kind);
        }
        self.0.insert(capability)
    }
}

impl Extend<Capability> for Capabilities {
    fn extend<I: IntoIterator<Item = Capability>>(&mut self, capabilities: I) {
        for capability in capabilities {
            self.insert(capability);
        }
    }
}

impl fmt::Display for Capabilities {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.iter().map(Capability::to_string).collect::<Vec<_>>().join(", "))
    }
}
