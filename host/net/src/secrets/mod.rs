//! Secrets in the config, which names them as `${NAME}` or spells them out, and hiding them in what comes back.

mod heuristics;
pub mod redact;
mod signing;

use std::io;

use percent_encoding::percent_decode_str;
use serde_json::Value as Json;

use crate::variables::{BASIC_VARIABLES, Piece, pieces};
use heuristics::{is_credential_name, is_credential_parameter, is_uuid};
pub use heuristics::{is_ordinary_name, is_secret_name, looks_secret};
pub use signing::{is_same_secret, sign, verify};

const MASK: &str = "[secret]";
/// Hiding a shorter value would garble ordinary text.
const MIN_SECRET_BYTES: usize = 4;
/// 256 random bits, in hexadecimal.
pub fn random_token() -> io::Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|error| io::Error::other(format!("the system gave no random numbers: {error}")))?;
    Ok(nexus_reactor::hex(&bytes))
}

/// A variable that has no value.
#[derive(Debug, thiserror::Error)]
#[error("needs the environment variable {0}; set it where Nexus starts")]
pub struct Unset(String);

/// The credentials that were sent to a server. It may echo them, so they are hidden in what it says.
#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// Puts the values of the variables into a text. Each counts as a secret, unless it plainly is none.
    pub fn fill(&mut self, template: &str) -> Result<String, Unset> {
        self.fill_for("", template)
    }

    /// The same for the header, variable or parameter of this name. What is spelt out there may be a secret too.
    pub fn fill_for(&mut self, setting: &str, template: &str) -> Result<String, Unset> {
        let is_credential = is_credential_name(setting);
        let mut filled = String::new();
        for piece in pieces(template) {
            let (name, default) = match piece {
                Piece::Variable { name, default } => (name, default),
                Piece::Literal(text) => {
                    filled += text;
                    continue;
                }
            };
            let set = (!name.is_empty() && !name.contains(['=', '\0'])).then(|| std::env::var(name).ok()).flatten();
            let set = set.as_deref().map(str::trim).filter(|value| !value.is_empty() || default.is_none());
            let value = set.or(default).ok_or_else(|| Unset(name.into()))?;
            let is_ordinary = BASIC_VARIABLES.contains(&name)
                || is_ordinary_name(name)
                || (!is_credential
                    && !is_credential_name(name)
                    && (set.is_none() || is_ordinary_name(setting) || heuristics::is_ordinary_value(value)));
            filled += &if is_ordinary { value.into() } else { self.keep(value) };
        }
        self.keep_spelt_out(setting, is_credential, &filled);
        Ok(filled)
    }

    /// The same, but a setting that is only `${NAME:-}` is left out while that variable has no value.
    pub fn fill_unless_absent(&mut self, setting: &str, template: &str) -> Result<Option<String>, Unset> {
        let is_optional = matches!(
            pieces(template)[..],
            [Piece::Literal(""), Piece::Variable { default: Some(""), .. }, Piece::Literal("")]
        );
        self.fill_for(setting, template).map(|value| Some(value).filter(|value| !is_optional || !value.is_empty()))
    }

    fn keep_spelt_out(&mut self, setting: &str, is_credential: bool, value: &str) {
        let looks_like_key = |value: &str| looks_secret(value) && !is_uuid(value);
        if let Ok(url) = url::Url::parse(value)
            && url.has_host()
        {
            let password = url.password().map(|password| percent_decode_str(password).decode_utf8_lossy());
            let keys = url.query_pairs().filter(|(name, given)| is_credential_parameter(name) || looks_like_key(given));
            let segments = url.path().split('/').filter(|segment| looks_secret(segment)).map(Into::into);
            password
                .into_iter()
                .chain(keys.map(|(_, given)| given))
                .chain(segments)
                .for_each(|secret| drop(self.keep(&secret)));
        } else if setting.eq_ignore_ascii_case("cookie") {
            value.split(';').filter_map(|pair| pair.split_once('=')).for_each(|(_, secret)| drop(self.keep(secret)));
        } else if (is_credential && !heuristics::is_ordinary_value(value))
            || (looks_like_key(value) && !is_ordinary_name(setting))
        {
            // In a header, a scheme such as `Bearer` may come first.
            let has_scheme = setting.to_ascii_lowercase().contains("auth") || value.starts_with("Bearer ");
            self.keep(value.split_once(' ').filter(|_| has_scheme).map_or(value, |(_, rest)| rest).trim());
        }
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
        self.0.iter().fold(text, |text, secret| masked(text, secret))
    }

    /// Bytes without them, where only a part is text.
    pub fn hide_in_bytes(&self, bytes: Vec<u8>) -> Vec<u8> {
        if self.0.is_empty() {
            return bytes;
        }
        let mut hidden = Vec::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            hidden.extend(self.hide(chunk.valid().into()).bytes().chain(chunk.invalid().iter().copied()));
        }
        hidden
    }

    /// A value without them. A secret that is a plain word stays where it is a name or a URI.
    pub fn hide_in(&self, value: Json) -> Json {
        let in_name = |name: String| {
            self.0.iter().filter(|secret| !is_word(secret)).fold(name, |name, secret| masked(name, secret))
        };
        let member = |(key, member): (String, Json)| match member {
            Json::String(name) if matches!(&*key, "name" | "uri" | "type" | "mimeType") => (key, in_name(name).into()),
            other => (in_name(key), self.hide_in(other)),
        };
        match value {
            _ if self.0.is_empty() => value,
            Json::String(text) => self.hide(text).into(),
            Json::Number(number) if self.0.contains(&number.to_string()) => MASK.into(),
            Json::Array(items) => items.into_iter().map(|item| self.hide_in(item)).collect(),
            Json::Object(members) => members.into_iter().map(member).collect(),
            other => other,
        }
    }

    /// Whether a text holds one that is too long and odd to stand there by chance.
    pub fn is_given_away_by(&self, text: &str) -> bool {
        self.0.iter().any(|secret| secret.len() >= 12 && !is_word(secret) && text.contains(secret))
    }
}

/// A password such as `postgres` is also a part of ordinary names.
fn is_word(secret: &str) -> bool {
    secret.len() < 16 && secret.bytes().all(|byte| byte.is_ascii_lowercase())
}

fn masked(text: String, secret: &str) -> String {
    if !text.contains(secret) {
        return text;
    }
    let (mut masked, mut copied) = (String::new(), 0);
    for (at, _) in text.match_indices(secret) {
        let (before, after) = (&text[..at], &text[at + secret.len()..]);
        let is_in_name = |letter: char| letter.is_alphabetic() || letter == '_';
        // The letter of an escape such as `\n` or `%3D` belongs to no name.
        let is_escape = |length, mark| before.len().checked_sub(length).is_some_and(|at| before.as_bytes()[at] == mark);
        let continues_name = before.ends_with(is_in_name) && !is_escape(2, b'\\') && !is_escape(3, b'%');
        if !is_word(secret) || !(continues_name || after.starts_with(is_in_name) || after.starts_with("://")) {
            masked.extend([&text[copied..at], MASK]);
            copied = at + secret.len();
        }
    }
    masked + &text[copied..]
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

    #[test]
    fn a_password_that_is_a_word_is_left_in_names_and_uris() {
        let mut secrets = Secrets::default();
        secrets.fill_for("PGPASSWORD", "postgres").unwrap();
        let result = |text| serde_json::json!({ "postgres": true, "uri": "postgres://db/postgres", "text": text });
        assert_eq!(
            secrets.hide_in(result("postgres_query: postgres://ann:postgres@db")),
            result("postgres_query: postgres://ann:[secret]@db")
        );
    }

    #[test]
    fn what_is_spelt_out_is_a_secret_by_its_place_or_its_looks() {
        let mut secrets = Secrets::default();
        let settings = [
            ("Authorization", "Bearer one-1"),
            ("Cookie", "a=two-2; b=three-3"),
            ("DATABASE_URL", "postgres://ann:four%2D4@db/shop?sig=five-5"),
            ("X-Client", "sk-live-six-6"),
            ("X-Tenant-Id", "0f8fad5b-d9cb-469f-a165-70867728950e"),
            ("AUTH_DOMAIN", "acme.example"),
            ("Accept", "text/plain"),
            ("CASSANDRA_KEYSPACE", "orders"),
            ("JIRA_PROJECT_KEY", "SHOP"),
            ("AUTH_METHOD", "basic"),
            ("BOARD", "1f8fad5b-d9cb-469f-a165-70867728950e"),
        ];
        let shown =
            settings.map(|(name, value)| secrets.fill_for(name, value).unwrap()).map(|filled| secrets.hide(filled));
        assert_eq!(shown[..2], ["Bearer [secret]", "a=[secret]; b=[secret]"]);
        assert_eq!(secrets.hide("ann four-4 five-5 sk-live-six-6 shop".into()), "ann [secret] [secret] [secret] shop");
        assert_eq!(shown[4..], settings.map(|(_, value)| value)[4..]);
    }
}
