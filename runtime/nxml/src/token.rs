//! Capability tokens.

use std::collections::BTreeSet;
use std::fmt;

/// What a token allows. Each kind applies to one name, or to all as `*`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TokenKind {
    /// Reading a state key or a computed value.
    Read,
    /// Changing a state key.
    Write,
    /// Emitting an event.
    Emit,
    /// Sending commands to a component.
    View,
    /// Calling an extension.
    Extension,
    /// Asking the client something.
    Ask,
}

impl TokenKind {
    pub(crate) const ALL: [Self; 6] = [Self::Read, Self::Write, Self::Emit, Self::View, Self::Extension, Self::Ask];

    pub(crate) fn prefix(self) -> &'static str {
        match self {
            Self::Read => "state:read",
            Self::Write => "state:write",
            Self::Emit => "events:emit",
            Self::View => "view:update",
            Self::Extension => "ext",
            Self::Ask => "ask",
        }
    }
}

/// One permission, such as `state:write:items`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Token {
    /// What it allows.
    pub kind: TokenKind,
    /// The key, event, component or extension alias; or `*`.
    pub name: String,
}

impl Token {
    /// The name that stands for every name.
    pub const ANY: &str = "*";

    /// What a client can be asked.
    pub const QUESTIONS: [&str; 3] = ["elicit", "sample", "roots"];

    /// It follows an alias in the name of a token that is only for the methods of `nexus.fs` that read.
    pub const READ_ONLY: &str = ":read";

    /// A token of this kind for this name.
    pub fn new(kind: TokenKind, name: &str) -> Self {
        Self { kind, name: name.into() }
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        TokenKind::ALL.into_iter().find_map(|kind| {
            let name = text.strip_prefix(kind.prefix())?.strip_prefix(':')?;
            let is_valid = match kind {
                TokenKind::Emit | TokenKind::View => Self::can_name(name),
                TokenKind::Ask => Self::QUESTIONS.contains(&name),
                TokenKind::Extension => crate::names::is_identifier(name.strip_suffix(Self::READ_ONLY).unwrap_or(name)),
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

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.kind.prefix(), self.name)
    }
}

/// All that a handler may do.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tokens(BTreeSet<Token>);

impl Tokens {
    /// Whether some token allows `kind` on `name`.
    pub fn allow(&self, kind: TokenKind, name: &str) -> bool {
        let holds = |name| self.0.contains(&Token::new(kind, name));
        holds(name)
            || holds(Token::ANY)
            || (kind == TokenKind::Extension && name.strip_suffix(Token::READ_ONLY).is_some_and(holds))
    }

    /// Whether there is any token of this kind.
    pub fn has(&self, kind: TokenKind) -> bool {
        self.iter().any(|token| token.kind == kind)
    }

    /// The tokens, sorted.
    pub fn iter(&self) -> impl Iterator<Item = &Token> {
        self.0.iter()
    }

    /// Returns whether the token allows anything new.
    pub(crate) fn insert(&mut self, token: Token) -> bool {
        if self.allow(token.kind, &token.name) {
            return false;
        }
        if token.name == Token::ANY {
            self.0.retain(|held| held.kind != token.kind);
        }
        self.0.insert(token)
    }
}

impl Extend<Token> for Tokens {
    fn extend<I: IntoIterator<Item = Token>>(&mut self, tokens: I) {
        for token in tokens {
            self.insert(token);
        }
    }
}

impl fmt::Display for Tokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.iter().map(Token::to_string).collect::<Vec<_>>().join(", "))
    }
}
