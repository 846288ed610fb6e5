//! The methods of a collection under `$db`.

use crate::CapabilityKind;

/// One of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is named after its method")]
pub enum DbMethod {
    Insert,
    Put,
    Get,
    Update,
    Delete,
    Find,
    Count,
    Aggregate,
    Search,
}

impl DbMethod {
    /// Each with its name.
    pub const ALL: [(Self, &str); 9] = [
        (Self::Insert, "insert"),
        (Self::Put, "put"),
        (Self::Get, "get"),
        (Self::Update, "update"),
        (Self::Delete, "delete"),
        (Self::Find, "find"),
        (Self::Count, "count"),
        (Self::Aggregate, "aggregate"),
        (Self::Search, "search"),
    ];

    /// The one of this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find_map(|(method, known)| (known == name).then_some(method))
    }

    /// The names of all.
    pub fn names() -> [&'static str; 9] {
        Self::ALL.map(|(_, name)| name)
    }

    /// Its name.
    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    /// The kind of token that it needs.
    pub fn needs(self) -> CapabilityKind {
        match self {
            Self::Insert | Self::Put | Self::Update | Self::Delete => CapabilityKind::Write,
            Self::Get | Self::Find | Self::Count | Self::Aggregate | Self::Search => CapabilityKind::Read,
        }
    }
}
