//! Finds an issuer's public keys, and keeps them for a while.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{AlgorithmFamily, DecodingKey};
use nexus_net::http;
use nexus_net::redirect::{self, Follow};
use nexus_net::response::Reply;
use nexus_net::secrets::Secrets;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value as Json;

use super::verified_tokens::VerifiedTokens;
use crate::settings::{OAuth, trustworthy};

const KEY_LIFE: Duration = Duration::from_secs(600);
/// An unknown key may be a new one. Asking at each would let anyone make this server flood the issuer.
const REFETCH: Duration = Duration::from_secs(5);
const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_BYTES: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
enum KeysError {
    #[error("{0} cannot be read: {1}")]
    Unreadable(String, String),
    #[error("{0} names the issuer {1}")]
    OtherIssuer(String, Json),
    #[error("{0} has no {1}")]
    Lacks(String, &'static str),
    #[error("{0}; check `issuer` under [oauth], or set `jwks_url`")]
    NoMetadata(Box<Self>),
}

pub struct IssuerKeys {
    issuer: String,
    jwks_url: Option<String>,
    keys: Mutex<Option<Arc<Keys>>>,
    fetching: tokio::sync::Mutex<()>,
}

pub struct Keys {
    asked: Instant,
    /// With their ids. An issuer that is down leaves the last ones in use.
    pub known: Vec<(Option<String>, DecodingKey)>,
    pub trouble: Option<String>,
    /// These go with the keys, so that none outlasts the key that signed it.
    pub verified: VerifiedTokens,
}

impl IssuerKeys {
    pub fn new(OAuth { issuer, jwks_url, .. }: &OAuth) -> Self {
        Self {
            issuer: issuer.clone(),
            jwks_url: jwks_url.clone(),
            keys: Mutex::default(),
            fetching: Default::default(),
        }
    }

    /// The keys, fetched anew if none has this id.
    pub async fn with(&self, id: Option<&str>) -> Arc<Keys> {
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
            Err(trouble) => {
                (self.keys.lock().as_ref().map(|old| old.known.clone()).unwrap_or_default(), Some(trouble.to_string()))
            }
        };
        self.keys
            .lock()
            .insert(Arc::new(Keys { asked: Instant::now(), known, trouble, verified: VerifiedTokens::default() }))
            .clone()
    }

    async fn fetch_keys(&self) -> Result<Vec<(Option<String>, DecodingKey)>, KeysError> {
        let url = match &self.jwks_url {
            Some(url) => url.clone(),
            None => self.find_keys().await.map_err(|error| KeysError::NoMetadata(error.into()))?,
        };
        let set = fetch(&url).await?;
        let keys = set["keys"].as_array().ok_or(KeysError::Lacks(url, "list of keys"))?;
        let signing = keys
            .iter()
            .filter_map(|key| Jwk::deserialize(key).ok())
            .filter(|key| key.common.public_key_use != Some(PublicKeyUse::Encryption));
        let keys = signing.filter_map(|key| Some((key.common.key_id.clone(), DecodingKey::from_jwk(&key).ok()?)));
        // A shared secret that is published proves nothing.
        Ok(keys.filter(|(_, key)| key.family() != AlgorithmFamily::Hmac).collect())
    }

    /// The places of RFC 8414 and of OpenID Connect, in the order that MCP gives.
    async fn find_keys(&self) -> Result<String, KeysError> {
        let issuer =
            trustworthy(&self.issuer).map_err(|reason| KeysError::Unreadable(self.issuer.clone(), reason.into()))?;
        let (origin, path) = (issuer.origin().ascii_serialization(), issuer.path().trim_end_matches('/'));
        let mut troubles = Vec::new();
        for url in [
            format!("{origin}/.well-known/oauth-authorization-server{path}"),
            format!("{origin}/.well-known/openid-configuration{path}"),
            format!("{origin}{path}/.well-known/openid-configuration"),
        ] {
            troubles.push(match fetch(&url).await {
                Ok(metadata) if metadata["issuer"] != self.issuer => {
                    KeysError::OtherIssuer(url, metadata["issuer"].clone())
                }
                Ok(metadata) => match metadata["jwks_uri"].as_str() {
                    Some(keys) => return Ok(keys.into()),
                    None => KeysError::Lacks(url, "jwks_uri"),
                },
                Err(trouble) => trouble,
            });
        }
        // A document that was found says more than a place that has none.
        troubles.sort_by_key(|trouble| matches!(trouble, KeysError::Unreadable(..)));
        Err(troubles.swap_remove(0))
    }
}

async fn fetch(address: &str) -> Result<Json, KeysError> {
    let failed = |reason: &dyn std::fmt::Display| KeysError::Unreadable(address.into(), reason.to_string());
    let url = trustworthy(address).map_err(|reason| failed(&reason))?;
    let client = http::client_for(&url).map_err(|error| failed(&error))?.timeout(TIMEOUT).build();
    let client = client.map_err(|error| failed(&http::cause(&error)))?;
    let request = client.get(url).build().map_err(|error| failed(&http::cause(&error)))?;
    let sent = redirect::follow(request, Follow::SameOrigin, |hop| client.execute(hop)).await;
    let response = sent.map_err(|error| failed(&http::cause(&error)))?.map_err(|error| failed(&error))?;
    let reply = Reply::read(response, MAX_BYTES).await.map_err(|error| failed(&error))?;
    if !reply.status.is_success() {
        return Err(failed(&format_args!("it answered with {}", reply.refusal(&Secrets::default()))));
    }
    reply.json().map_err(|error| failed(&error))
}
