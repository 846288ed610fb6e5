//! `[servers.NAME.oauth]` in the config.

use serde::{Deserialize, Serialize};

/// How Nexus signs in to a relayed server. Most servers need none of these keys. `${NAME}` in the id, the secret or the
/// key is read from the environment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OAuthSettings {
    /// Who signs in. By default a person does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grant: Option<Grant>,
    /// The id that was registered for Nexus, or the URL of a client metadata document that you host. Without one, Nexus
    /// registers itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_id: Option<String>,
    /// The secret that goes with the id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_secret: Option<String>,
    /// In place of a secret, an RSA or P-256 key in PKCS #8, as PEM.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub private_key: Option<String>,
    /// The scopes to ask for, in place of those that the server names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scopes: Vec<String>,
    /// The only authorisation server to deal with. Without it, a given id stays with the first one that it was used at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issuer: Option<String>,
    /// The redirect that was registered with the id. By default it is `http://127.0.0.1:PORT/callback`, at a free port.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub redirect_uri: Option<String>,
}

/// A way to get a token.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grant {
    /// A person agrees in a browser.
    AuthorizationCode,
    /// Nexus signs in as itself, whenever it needs to.
    ClientCredentials,
}

impl OAuthSettings {
    /// Whether nothing is set.
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }

    /// Whether it signs in without a person.
    pub fn is_machine(&self) -> bool {
        self.grant == Some(Grant::ClientCredentials)
    }

    /// What is wrong with them, if anything.
    pub fn fault(&self) -> Option<&'static str> {
        let has_proof = self.client_secret.is_some() || self.private_key.is_some();
        let is_no_url = |text: &String| nexus_net::urls::web_url(text).is_none();
        match () {
            () if self.client_secret.is_some() && self.private_key.is_some() => {
                Some("give either `client_secret` or `private_key`")
            }
            () if self.client_id.is_none() && has_proof => Some("a secret or a key needs its `client_id`"),
            () if self.is_machine() && !has_proof => {
                Some("client credentials are a `client_id` with a `client_secret` or a `private_key`")
            }
            () if self.issuer.iter().chain(&self.redirect_uri).any(is_no_url) => {
                Some("`issuer` and `redirect_uri` must start with http:// or https://")
            }
            () => None,
        }
    }
}
