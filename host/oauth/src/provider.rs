//! Finds a server's authorisation server, by RFC 9728, RFC 8414 and OpenID Connect.

use serde::{Deserialize, Serialize};
use url::Url;

use crate::OAuthError;
use crate::challenge::{Challenge, Scopes, scopes};
use crate::web::{Web, secure_url};

/// An authorisation server, as it describes itself.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Provider {
    pub issuer: String,
    pub token_endpoint: String,
    pub authorization_endpoint: Option<String>,
    pub registration_endpoint: Option<String>,
    pub revocation_endpoint: Option<String>,
    pub scopes_supported: Option<Vec<String>>,
    pub code_challenge_methods_supported: Option<Vec<String>>,
    pub token_endpoint_auth_methods_supported: Option<Vec<String>>,
    pub authorization_response_iss_parameter_supported: Option<bool>,
    /// Whether it was put together from an API's spec, which names no issuer.
    #[serde(default)]
    pub is_from_spec: bool,
}

/// How an API's spec says to sign in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Declared {
    /// The URL of its authorisation server's description.
    pub metadata_url: Option<String>,
    /// Without that, where a person signs in.
    pub authorization_url: Option<String>,
    /// And where tokens are given out.
    pub token_url: Option<String>,
    /// The scopes that its operations need.
    pub scopes: Vec<String>,
}

/// All that is needed to ask for a token.
pub struct Discovered {
    pub provider: Provider,
    /// What the token is to be for. An API's spec does not say.
    pub resource: Option<String>,
    /// Those that the server needs for ordinary use.
    pub scopes: Scopes,
}

#[derive(Deserialize)]
struct ProtectedResource {
    resource: String,
    authorization_servers: Vec<String>,
    scopes_supported: Option<Vec<String>>,
}

/// `wanted` is the issuer that the config names.
pub async fn discover(
    web: Web,
    server: &Url,
    challenge: &Challenge,
    wanted: Option<&str>,
) -> Result<Discovered, OAuthError> {
    let (origin, path) = origin_and_path(server);
    let mut places = Vec::from([path, ""].map(|path| format!("{origin}/.well-known/oauth-protected-resource{path}")));
    places.dedup();
    places.splice(..0, challenge.metadata_url.clone());
    // Before there was such a document, a server was its own authorisation server.
    let by_itself = || ProtectedResource {
        resource: format!("{origin}{path}"),
        authorization_servers: vec![wanted.unwrap_or(&origin).into()],
        scopes_supported: None,
    };
    let described = web.first_document(&places).await?.unwrap_or_else(by_itself);
    if !covers(&described.resource, server) {
        return Err(OAuthError::Failed(format!(
            "it asks for a token that is meant for {}, which is not its own URL; check its `url`",
            quoted(&described.resource)
        )));
    }
    let is_wanted = |issuer: &&String| wanted.is_none_or(|wanted| is_same_issuer(wanted, issuer));
    let issuer = described.authorization_servers.iter().find(is_wanted).ok_or_else(|| {
        let named = quoted(&described.authorization_servers.join(", "));
        OAuthError::Failed(format!("its authorisation servers are {named}; check the `issuer` in its settings"))
    })?;
    let provider = of_issuer(web, issuer).await?;
    let needed = Some(challenge.scopes.clone()).filter(|named| !named.is_empty());
    let scopes = needed.unwrap_or_else(|| scopes(described.scopes_supported.into_iter().flatten()));
    Ok(Discovered { provider, resource: Some(described.resource), scopes })
}

async fn of_issuer(web: Web, issuer: &str) -> Result<Provider, OAuthError> {
    let url = secure_url(issuer)?;
    let (origin, path) = origin_and_path(&url);
    let mut places = vec![
        format!("{origin}/.well-known/oauth-authorization-server{path}"),
        format!("{origin}/.well-known/openid-configuration{path}"),
        format!("{origin}{path}/.well-known/openid-configuration"),
    ];
    places.dedup();
    let provider: Provider = web.first_document(&places).await?.ok_or_else(|| {
        let way_out = "if the server takes a key, put that into its `headers`";
        OAuthError::Failed(format!("{} does not say how to sign in with OAuth; {way_out}", quoted(issuer)))
    })?;
    if !is_same_issuer(&provider.issuer, issuer) {
        return Err(OAuthError::Failed(format!(
            "its authorisation server {} claims to be {}, and is not trusted",
            quoted(issuer),
            quoted(&provider.issuer)
        )));
    }
    Ok(provider)
}

impl Declared {
    /// The addresses that a sign-in would contact.
    pub fn urls(&self) -> impl Iterator<Item = &String> {
        [&self.metadata_url, &self.authorization_url, &self.token_url].into_iter().flatten()
    }

    pub(crate) async fn discover(&self, web: Web) -> Result<Discovered, OAuthError> {
        let described = web.first_document(self.metadata_url.as_slice()).await?;
        let listed = self.token_url.clone().map(|token_endpoint| Provider {
            issuer: token_endpoint.clone(),
            token_endpoint,
            authorization_endpoint: self.authorization_url.clone(),
            is_from_spec: true,
            ..Provider::default()
        });
        let provider = described.or(listed);
        let provider = provider
            .ok_or_else(|| OAuthError::failed("the authorisation server in its spec does not describe itself"))?;
        Ok(Discovered { provider, resource: None, scopes: scopes(&self.scopes) })
    }
}

fn origin_and_path(url: &Url) -> (String, &str) {
    (url.origin().ascii_serialization(), url.path().trim_end_matches('/'))
}

/// Otherwise a server could get a token that is meant for another.
fn covers(resource: &str, server: &Url) -> bool {
    Url::parse(resource).is_ok_and(|resource| {
        let ((origin, path), (own_origin, own_path)) = (origin_and_path(&resource), origin_and_path(server));
        origin == own_origin && own_path.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    })
}

/// Libraries add a slash to a bare origin, and both forms lead to the same document.
fn is_same_issuer(one: &str, other: &str) -> bool {
    one.trim_end_matches('/') == other.trim_end_matches('/')
}

pub fn quoted(text: &str) -> String {
    format!("{:?}", nexus_reactor::shorten(text, 200))
}
