//! What a server says of the token that it wants.

use std::collections::BTreeSet;

use reqwest::StatusCode;
use reqwest::header::{HeaderMap, WWW_AUTHENTICATE};
use serde::{Deserialize, Serialize};

const MAX_SCOPES: usize = 200;
const MAX_HEADER_BYTES: usize = 8 << 10;

pub type Scopes = BTreeSet<String>;

/// The `Bearer` challenge of a response.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Challenge {
    /// Where the server describes itself.
    pub metadata_url: Option<String>,
    pub scopes: Scopes,
    /// Whether the token was valid, but allowed too little.
    #[serde(skip)]
    pub lacks_scope: bool,
}

impl Challenge {
    /// Gives `None` unless another token might get another response.
    pub fn of(status: StatusCode, headers: &HeaderMap) -> Option<Self> {
        let values = headers.get_all(WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok());
        let challenges =
            values.filter(|value| value.len() <= MAX_HEADER_BYTES).flat_map(http_auth::ChallengeParser::new);
        let bearer = challenges.flatten().find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"));
        let parameter = |wanted: &str| {
            let found = bearer.as_ref()?.params.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
            found.map(|(_, value)| value.to_unescaped())
        };
        let lacks_scope = parameter("error").is_some_and(|error| error == "insufficient_scope");
        (status == StatusCode::UNAUTHORIZED || (status == StatusCode::FORBIDDEN && lacks_scope)).then(|| Self {
            metadata_url: parameter("resource_metadata"),
            scopes: scopes(parameter("scope")),
            lacks_scope,
        })
    }

    /// With the scopes that a request is known to need, if the server has named none.
    #[must_use]
    pub fn or_needing(self, needed: &[String]) -> Self {
        if self.scopes.is_empty() { Self { scopes: scopes(needed), ..self } } else { self }
    }

    /// Adds what a later one says. Gives whether that was anything new.
    pub fn merge(&mut self, later: &Self) -> bool {
        let before = self.clone();
        self.metadata_url = later.metadata_url.clone().or(self.metadata_url.take());
        self.scopes.extend(later.scopes.iter().take(MAX_SCOPES.saturating_sub(self.scopes.len())).cloned());
        *self != before
    }
}

/// Each text may hold several, with spaces between them.
pub fn scopes(texts: impl IntoIterator<Item: AsRef<str>>) -> Scopes {
    let words = texts.into_iter().flat_map(|text| Vec::from_iter(text.as_ref().split_whitespace().map(String::from)));
    words.take(MAX_SCOPES).collect()
}

pub fn joined(scopes: &Scopes) -> Option<String> {
    (!scopes.is_empty()).then(|| Vec::from_iter(scopes.iter().map(String::as_str)).join(" "))
}
