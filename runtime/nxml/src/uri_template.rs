//! The URI of a `<Resource>` or the path of a `<Route>`, in which `{name}` stands for one segment and `{+name}` for any text.

use crate::names::is_identifier;

/// A URI, perhaps with variables.
#[derive(Debug)]
pub struct UriTemplate {
    text: String,
    start: String,
    variables: Vec<Variable>,
}

#[derive(Debug)]
struct Variable {
    name: String,
    accepts: fn(&str) -> bool,
    /// The text between it and the next.
    after: String,
}

impl UriTemplate {
    pub(crate) fn parse(text: &str) -> Result<Self, &'static str> {
        let start = text.split('{').next().unwrap_or_default();
        let is_scheme = |scheme: &str| {
            scheme.starts_with(|first: char| first.is_ascii_alphabetic())
                && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
        };
        match start
            .split_once(':')
            .map(|(scheme, _)| scheme.to_ascii_lowercase())
            .filter(|scheme| is_scheme(scheme))
            .as_deref()
        {
            None => Err("it has no scheme"),
            Some("nexus" | "ui") => Err("its scheme is reserved"),
            _ => Self::with_variables(text),
        }
    }

    pub(crate) fn parse_path(text: &str) -> Result<Self, &'static str> {
        match () {
            () if !text.starts_with('/') => Err("it does not start with a slash"),
            () if text.contains(['?', '#']) => Err("a query is no part of it, and is in `$request.query`"),
            () if text.contains("/:") || text.contains('*') => Err("a variable must be written as {name} or {+name}"),
            () if !text.is_ascii() => Err("letters beyond ASCII must be percent-encoded"),
            () => Self::with_variables(text),
        }
    }

    fn with_variables(text: &str) -> Result<Self, &'static str> {
        if text.len() > 1000 || text.contains(char::is_whitespace) {
            return Err("it has spaces, or is over 1,000 bytes");
        }
        let mut pieces = text.split('{');
        let start = pieces.next().unwrap_or_default();
        let variable = |piece: &str| {
            let (inside, after) = piece.split_once('}')?;
            let (name, accepts): (_, fn(&str) -> bool) = match inside.strip_prefix('+') {
                Some(name) => (name, |value| !value.is_empty()),
                None => (inside, |value| !value.is_empty() && !value.contains('/')),
            };
            is_identifier(name).then(|| Variable { name: name.into(), accepts, after: after.into() })
        };
        let variables: Vec<_> =
            pieces.map(variable).collect::<Option<_>>().ok_or("a variable must be written as {name} or {+name}")?;
        if variables.iter().rev().skip(1).any(|variable| variable.after.is_empty()) {
            return Err("two variables need something between them");
        }
        Ok(Self { text: text.into(), start: start.into(), variables })
    }

    /// A template of another server, which may use any form of RFC 6570. Each of its variables stands for any text.
    pub fn lenient(text: &str) -> Self {
        let mut pieces = text.split('{');
        let start = pieces.next().unwrap_or_default().into();
        let variables = pieces.map(|piece| piece.split_once('}').unwrap_or_default());
        let variables =
            variables.map(|(name, after)| Variable { name: name.into(), accepts: |_| true, after: after.into() });
        Self { text: text.into(), start, variables: variables.collect() }
    }

    /// As it was written.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The names of its variables.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.variables.iter().map(|variable| variable.name.as_str())
    }

    /// The text around its variables. Two that have the same stand for the same URIs, or nearly.
    pub fn literals(&self) -> impl Iterator<Item = &str> {
        [&*self.start].into_iter().chain(self.variables.iter().map(|variable| &*variable.after))
    }

    /// The variables in a URI that fits, still percent-encoded.
    pub fn read<'u>(&self, uri: &'u str) -> Option<Vec<(&str, &'u str)>> {
        let (mut rest, mut found) = (uri.strip_prefix(&self.start)?, Vec::new());
        for Variable { name, accepts, after } in &self.variables {
            let is_last = found.len() + 1 == self.variables.len();
            let value;
            (value, rest) = if is_last { (rest.strip_suffix(after)?, "") } else { rest.split_once(after)? };
            found.push((name.as_str(), Some(value).filter(|value| accepts(value))?));
        }
        rest.is_empty().then_some(found)
    }
}
