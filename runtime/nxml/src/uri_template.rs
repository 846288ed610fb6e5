//! The URI of a `<Resource>`, in which `{name}` stands for one segment and `{+name}` for any text.

use crate::names::is_identifier;

/// A URI, perhaps with variables.
#[derive(Debug)]
pub struct UriTemplate {
    text: String,
    start: String,
    /// Each variable, whether it may hold slashes, and the text after it.
    holes: Vec<(String, bool, String)>,
}

impl UriTemplate {
    pub(crate) fn parse(text: &str) -> Result<Self, &'static str> {
        let mut pieces = text.split('{');
        let start = pieces.next().unwrap_or_default();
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
            None => return Err("it has no scheme"),
            Some("nexus" | "ui") => return Err("its scheme is reserved"),
            _ if text.len() > 1000 || text.contains(char::is_whitespace) => {
                return Err("it has spaces, or is over 1,000 bytes");
            }
            _ => {}
        }
        let hole = |piece: &str| {
            let (inside, after) = piece.split_once('}')?;
            let name = inside.strip_prefix('+').unwrap_or(inside);
            is_identifier(name).then(|| (name.to_owned(), name != inside, after.to_owned()))
        };
        let holes: Vec<_> =
            pieces.map(hole).collect::<Option<_>>().ok_or("a variable must be written as {name} or {+name}")?;
        if holes.iter().rev().skip(1).any(|(.., after)| after.is_empty()) {
            return Err("two variables need something between them");
        }
        Ok(Self { text: text.into(), start: start.into(), holes })
    }

    /// As it was written.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The names of its variables.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.holes.iter().map(|(name, ..)| name.as_str())
    }

    /// The variables in a URI that fits, still percent-encoded.
    pub fn read<'u>(&self, uri: &'u str) -> Option<Vec<(&str, &'u str)>> {
        let (mut rest, mut found) = (uri.strip_prefix(&self.start)?, Vec::new());
        for (name, is_wide, after) in &self.holes {
            let is_last = found.len() + 1 == self.holes.len();
            let value;
            (value, rest) = if is_last { (rest.strip_suffix(after)?, "") } else { rest.split_once(after)? };
            found.push((
                name.as_str(),
                Some(value).filter(|value| !value.is_empty() && (*is_wide || !value.contains('/')))?,
            ));
        }
        rest.is_empty().then_some(found)
    }
}
