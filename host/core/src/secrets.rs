//! Secrets are named in the config, as `${NAME}`, and their values come from the environment.

use std::io;

use serde_json::Value as Json;

const MASK: &str = "[secret]";
/// Hiding a shorter value would garble ordinary text.
const MIN_SECRET_BYTES: usize = 4;
/// What any program needs to run. None of it is secret, and another server gets no more unless it is configured.
pub const BASIC_VARIABLES: [&str; 22] = [
    "HOME",
    "LANG",
    "LC_ALL",
    "LOGNAME",
    "PATH",
    "SHELL",
    "TERM",
    "TMPDIR",
    "TZ",
    "USER",
    "APPDATA",
    "COMSPEC",
    "HOMEDRIVE",
    "HOMEPATH",
    "LOCALAPPDATA",
    "PATHEXT",
    "PROGRAMFILES",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "USERNAME",
    "USERPROFILE",
];

/// 256 random bits, in hexadecimal.
pub fn random_token() -> io::Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|error| io::Error::other(format!("the system gave no random numbers: {error}")))?;
    Ok(nexus_reactor::hex(&bytes))
}

/// A piece of a text with variables.
#[derive(Debug, PartialEq)]
pub enum Piece<'a> {
    /// Text as it stands. `$${` stands for `${`.
    Literal(&'a str),
    /// `${NAME}` or `${NAME:-default}`.
    Variable {
        /// Its name.
        name: &'a str,
        /// What stands for it if it is not set, or is empty.
        default: Option<&'a str>,
    },
}

/// The pieces of a text with variables.
pub fn pieces(template: &str) -> Vec<Piece<'_>> {
    let (mut pieces, mut rest) = (Vec::new(), template);
    while let Some((before, after)) = rest.split_once("${") {
        match (before.strip_suffix('$'), after.split_once('}')) {
            (None, Some((inside, after))) => {
                let (name, default) =
                    inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
                pieces.extend([Piece::Literal(before), Piece::Variable { name, default }]);
                rest = after;
            }
            (escaped, _) => {
                pieces.extend([Piece::Literal(escaped.unwrap_or(before)), Piece::Literal("${")]);
                rest = after;
            }
        }
    }
    pieces.push(Piece::Literal(rest));
    pieces
}

/// A variable that has no value.
#[derive(Debug, thiserror::Error)]
#[error("needs the environment variable {0}; set it where Nexus starts")]
pub struct Unset(String);

/// The values that were taken from the environment. A server may echo them, so they are hidden in what it says.
#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// Puts the values of the variables into a text.
    pub fn fill(&mut self, template: &str) -> Result<String, Unset> {
        let value = |piece| match piece {
            Piece::Literal(text) => Ok(text.into()),
            Piece::Variable { name, default } => {
                let set = (!name.is_empty() && !name.contains(['=', '\0'])).then(|| std::env::var(name).ok()).flatten();
                match set.as_deref().map(str::trim).filter(|value| !value.is_empty() || default.is_none()) {
                    Some(value) if BASIC_VARIABLES.contains(&name) => Ok(value.into()),
                    Some(value) => Ok(self.keep(value)),
                    None => default.map(String::from).ok_or_else(|| Unset(name.into())),
                }
            }
        };
        pieces(template).into_iter().map(value).collect()
    }

    /// Hides this value too, and gives it back.
    pub fn keep(&mut self, secret: &str) -> String {
        if secret.len() >= MIN_SECRET_BYTES {
            // As it is, in a URL, and inside JSON text.
            let in_url: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
            let in_json = Json::from(secret).to_string().trim_matches('"').to_owned();
            self.0.extend([in_url.replace('+', "%20"), in_url, in_json.replace('/', "\\/"), in_json, secret.into()]);
            // Hiding a secret that is part of a longer one first would leave the rest of that one to be read.
            self.0.sort_by(|one, other| other.len().cmp(&one.len()).then_with(|| one.cmp(other)));
            // For most secrets they are all the same, and each costs a pass over the reply.
            self.0.dedup();
        }
        secret.into()
    }

    /// A text without the secrets.
    pub fn hide(&self, text: String) -> String {
        self.0.iter().fold(text, |text, secret| if text.contains(secret) { text.replace(secret, MASK) } else { text })
    }

    /// A value without them.
    pub fn hide_in(&self, value: Json) -> Json {
        match value {
            _ if self.0.is_empty() => value,
            Json::String(text) => self.hide(text).into(),
            Json::Number(number) if self.0.contains(&number.to_string()) => MASK.into(),
            Json::Array(items) => items.into_iter().map(|item| self.hide_in(item)).collect(),
            Json::Object(members) => {
                members.into_iter().map(|(key, member)| (self.hide(key), self.hide_in(member))).collect()
            }
            other => other,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_that_holds_another_is_hidden_whole() {
        let mut secrets = Secrets::default();
        secrets.keep("acme");
        secrets.keep("acme-hunter2");
        assert_eq!(secrets.hide("acme:acme-hunter2".into()), "[secret]:[secret]");
    }
}
