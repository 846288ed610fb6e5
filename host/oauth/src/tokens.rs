//! Gets tokens from an authorisation server, and gives them back.

use nexus_net::secrets::Secrets;
use nexus_reactor::now_ms;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::OAuthError;
use crate::client::{Client, Form};
use crate::provider::Provider;
use crate::web::{self, Web};

/// A token is renewed this long before it ends, or for the last quarter of a shorter life.
const MARGIN_MS: u64 = 60_000;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Tokens {
    pub access: String,
    pub refresh: Option<String>,
    renew_at: Option<u64>,
    expires_at: Option<u64>,
}

#[derive(Deserialize)]
struct Issued {
    access_token: String,
    refresh_token: Option<String>,
    /// Some give it as text.
    #[serde(default)]
    expires_in: Json,
}

impl Tokens {
    pub async fn request(web: Web, provider: &Provider, client: &Client, form: Form<'_>) -> Result<Self, OAuthError> {
        let mut secrets = Secrets::default();
        client.keep_secret_in(&mut secrets);
        let proofs = form.iter().filter(|(name, _)| matches!(*name, "code" | "refresh_token"));
        proofs.flat_map(|(_, value)| value).for_each(|proof| drop(secrets.keep(proof)));
        let (now, request) = (now_ms(), client.post(provider, &provider.token_endpoint, form)?);
        let Issued { access_token, refresh_token, expires_in } =
            web::result_of(&web.exchange(request).await?, &secrets)?;
        if access_token.is_empty() || !access_token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(OAuthError::failed("its authorisation server gave a token that no header can hold"));
        }
        let seconds = expires_in.as_f64().or_else(|| expires_in.as_str()?.parse().ok());
        let life = seconds.filter(|seconds| *seconds > 0.0).map(|seconds| (seconds.min(1e10) * 1000.0) as u64);
        Ok(Self {
            access: access_token,
            refresh: refresh_token.filter(|token| !token.is_empty()),
            renew_at: life.map(|life| now + life - MARGIN_MS.min(life / 4)),
            expires_at: life.map(|life| now + life),
        })
    }

    pub fn is_due(&self) -> bool {
        self.renew_at.is_some_and(|time| time <= now_ms())
    }

    pub fn has_expired(&self) -> bool {
        self.expires_at.is_some_and(|time| time <= now_ms())
    }

    /// Revoking a refresh token ends its access tokens too.
    pub async fn revoke(&self, web: Web, provider: &Provider, client: &Client) -> Result<(), OAuthError> {
        let Some(endpoint) = &provider.revocation_endpoint else { return Ok(()) };
        let token = self.refresh.as_ref().unwrap_or(&self.access);
        let reply = web.exchange(client.post(provider, endpoint, vec![("token", Some(token.clone()))])?).await?;
        match reply.status {
            status if status.is_success() => Ok(()),
            status => {
                Err(OAuthError::Failed(format!("its authorisation server answered with the HTTP status {status}")))
            }
        }
    }
}
