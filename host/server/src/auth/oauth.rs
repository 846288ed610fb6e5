//! The server's part as an OAuth resource server: it names an issuer, and checks that issuer's JWTs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation};
use nexus_catalog::{Permissions, ToolScope};
use nexus_core::Caller;
use nexus_net::http;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::credentials::{AuthError, Identity};
use crate::settings::{OAuth, trustworthy};

const METADATA: &str = "/.well-known/oauth-protected-resource";
const KEY_LIFE: Duration = Duration::from_secs(600);
/// An unknown key may be a new one. Asking at each would let anyone make this server flood the issuer.
const REFETCH: Duration = Duration::from_secs(5);
const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_BYTES: usize = 1 << 20;
const CLOCK_SKEW_SECONDS: u64 = 5;

pub struct Issuer {
    settings: OAuth,
    /// This server's.
    origin: String,
    keys: Mutex<Option<Arc<Keys>>>,
    fetching: tokio::sync::Mutex<()>,
}

struct Keys {
    asked: Instant,
    /// With their ids. An issuer that is down leaves the last ones in use.
    known: Vec<(Option<String>, DecodingKey)>,
    trouble: Option<String>,
}

#[derive(Deserialize)]
struct Claims {
    sub: String,
    exp: f64,
    #[serde(default)]
    scope: Json,
    /// Microsoft's and Okta's name for it.
    #[serde(default)]
    scp: Json,
}

impl Issuer {
    pub fn new(settings: OAuth, origin: String) -> Self {
        super::jwt_signatures::PROVIDER.install_default().ok();
        Self { settings, origin, keys: Mutex::default(), fetching: Default::default() }
    }

    /// Changes with the settings, so that no session outlasts those that it began under.
    pub fn fingerprint(&self) -> String {
        super::access_tokens::digest(&serde_json::json!(self.settings).to_string())
    }

    fn scopes(&self) -> Vec<&str> {
        self.settings.scopes.keys().map(String::as_str).collect()
    }

    /// The protected-resource metadata, if this path is one of its places.
    pub fn metadata(&self, path: &str) -> Option<Json> {
        let resource =
            path.strip_prefix(METADATA).filter(|rest| matches!(*rest, "" | "/mcp") || rest.starts_with("/mcp/"))?;
        Some(json!({
            "resource": format!("{}{}", self.origin, if resource.is_empty() { "" } else { "/mcp" }), "authorization_servers": [self.settings.issuer],
            "scopes_supported": self.scopes(), "bearer_methods_supported": ["header"],
        }))
    }

    /// The parameters of `WWW-Authenticate` by which a client finds the issuer.
    pub fn challenge(&self) -> String {
        format!("resource_metadata=\"{}{METADATA}/mcp\", scope=\"{}\"", self.origin, self.scopes().join(" "))
    }

    pub async fn check(&self, token: &str) -> Result<Identity, AuthError> {
        let invalid = |why: &str| AuthError::Invalid(why.into());
        let header = jsonwebtoken::decode_header(token).map_err(|_| invalid("is not known here, and is no JWT"))?;
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&self.settings.issuer]);
        let audiences = ["/mcp", "/", ""].map(|path| format!("{}{path}", self.origin));
        validation.set_audience(self.settings.audience.as_ref().map_or(&audiences[..], std::slice::from_ref));
        validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        (validation.validate_nbf, validation.leeway) = (true, CLOCK_SKEW_SECONDS);

        let keys = self.keys_with(header.kid.as_deref()).await;
        let mut refusal = keys
            .trouble
            .clone()
            .map_or(invalid("is signed with a key that the issuer does not list"), AuthError::Unavailable);
        for (_, key) in keys.known.iter().filter(|(id, _)| header.kid.is_none() || *id == header.kid) {
            refusal = match jsonwebtoken::decode::<Claims>(token, key, &validation).map_err(|error| error.into_kind()) {
                Ok(decoded) => return self.pass(decoded.claims),
                Err(ErrorKind::ExpiredSignature) => return Err(invalid("has expired")),
                Err(ErrorKind::InvalidAudience) => return Err(invalid("is for another audience")),
                Err(ErrorKind::InvalidIssuer) => return Err(invalid("is from another issuer")),
                Err(ErrorKind::ImmatureSignature) => return Err(invalid("is not valid yet")),
                Err(ErrorKind::MissingRequiredClaim(_) | ErrorKind::Json(_)) => {
                    invalid("lacks one of exp, iss, aud and sub")
                }
                Err(_) => invalid("has a wrong signature"),
            };
        }
        Err(refusal)
    }

    fn pass(&self, Claims { sub, exp, scope, scp }: Claims) -> Result<Identity, AuthError> {
        let texts = [&scope, &scp]
            .into_iter()
            .flat_map(|claim| claim.as_array().map_or(std::slice::from_ref(claim), Vec::as_slice));
        let held = Vec::from_iter(texts.filter_map(Json::as_str).flat_map(str::split_whitespace));
        let granted = self.settings.scopes.iter().filter(|(scope, _)| held.contains(&scope.as_str()));
        let tool_scopes: Arc<[ToolScope]> = granted.map(|(_, tool_scope)| tool_scope.clone()).collect();
        if tool_scopes.is_empty() {
            return Err(AuthError::WithoutScope);
        }
        let expires = Some(((exp + CLOCK_SKEW_SECONDS as f64) * 1000.0) as u64);
        Ok(Identity {
            caller: Caller::new(format!("oauth:{sub}")),
            permissions: Permissions::Limited(tool_scopes),
            expires,
            token: None,
            session: None,
        })
    }

    async fn keys_with(&self, id: Option<&str>) -> Arc<Keys> {
        let fresh = || {
            self.keys.lock().clone().filter(|keys| {
                let has_it = keys.known.iter().any(|(key_id, _)| id.is_none() || key_id.as_deref() == id);
                keys.asked.elapsed() < if has_it { KEY_LIFE } else { REFETCH }
            })
        };
        if let Some(keys) = fresh() {
            return keys;
        }
        // Only the request that renews a key waits for that.
        let old = self.keys.lock().clone().filter(|keys| keys.known.iter().any(|(key_id, _)| key_id.as_deref() == id));
        let _alone = match (self.fetching.try_lock(), old) {
            (Ok(alone), _) => alone,
            (Err(_), Some(keys)) => return keys,
            (Err(_), None) => self.fetching.lock().await,
        };
        if let Some(keys) = fresh() {
            return keys;
        }
        let (known, trouble) = match self.fetch_keys().await {
            Ok(known) => (known, None),
            Err(trouble) => (self.keys.lock().as_ref().map(|old| old.known.clone()).unwrap_or_default(), Some(trouble)),
        };
        self.keys.lock().insert(Arc::new(Keys { asked: Instant::now(), known, trouble })).clone()
    }

    async fn fetch_keys(&self) -> Result<Vec<(Option<String>, DecodingKey)>, String> {
        let url = match &self.settings.jwks_url {
            Some(url) => url.clone(),
            None => self.find_keys().await?,
        };
        let set = fetch(&url).await?;
        let keys = set["keys"].as_array().ok_or_else(|| format!("{url} has no list of keys"))?;
        let signing = keys
            .iter()
            .filter_map(|key| Jwk::deserialize(key).ok())
            .filter(|key| key.common.public_key_use != Some(PublicKeyUse::Encryption));
        let keys = signing.filter_map(|key| Some((key.common.key_id.clone(), DecodingKey::from_jwk(&key).ok()?)));
        // A shared secret that is published proves nothing.
        Ok(keys.filter(|(_, key)| key.family() != AlgorithmFamily::Hmac).collect())
    }

    /// The places of RFC 8414 and of OpenID Connect, in the order that MCP gives.
    async fn find_keys(&self) -> Result<String, String> {
        let issuer = trustworthy(&self.settings.issuer)?;
        let (origin, path) = (issuer.origin().ascii_serialization(), issuer.path().trim_end_matches('/'));
        let mut trouble = String::new();
        for url in [
            format!("{origin}/.well-known/oauth-authorization-server{path}"),
            format!("{origin}/.well-known/openid-configuration{path}"),
            format!("{origin}{path}/.well-known/openid-configuration"),
        ] {
            trouble = match fetch(&url).await {
                Ok(metadata) if metadata["issuer"] != self.settings.issuer => {
                    format!("{url} names the issuer {}", metadata["issuer"])
                }
                Ok(metadata) => match metadata["jwks_uri"].as_str() {
                    Some(keys) => return Ok(keys.into()),
                    None => format!("{url} has no jwks_uri"),
                },
                Err(_) if !trouble.is_empty() => trouble,
                Err(trouble) => trouble,
            };
        }
        Err(format!("{trouble}; check `issuer` under [oauth], or set `jwks_url`"))
    }
}

async fn fetch(url: &str) -> Result<Json, String> {
    let read = async {
        let url = trustworthy(url)?;
        let client = http::client_for(&url).map_err(|error| error.to_string())?.timeout(TIMEOUT).build();
        let response =
            client.map_err(|error| http::cause(&error))?.get(url).send().await.map_err(|error| http::cause(&error))?;
        if !response.status().is_success() {
            return Err(format!("it answered {}", response.status()));
        }
        let body = http::body(response, MAX_BYTES).await.map_err(|error| error.to_string())?;
        serde_json::from_slice(&body).map_err(|error| error.to_string())
    };
    read.await.map_err(|reason| format!("{url} cannot be read: {reason}"))
}
