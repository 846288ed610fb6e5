//! The settings of the HTTP server: its flags, and `[http]` and `[oauth]` in the config.

use std::collections::BTreeMap;

use nexus_catalog::ToolScope;
use nexus_core::config::{Config, ConfigError};
use serde::{Deserialize, Serialize};
use url::Url;

/// Who can reach an HTTP server.
#[derive(Clone, Default)]
pub struct Exposure {
    /// Whether every route but `/healthz` needs a token.
    pub requires_token: bool,
    /// Where a proxy offers the server.
    pub public_url: Option<Url>,
}

/// The tables of the config that the HTTP server reads, when it starts.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub(crate) http: Http,
    pub(crate) oauth: Option<OAuth>,
}

/// The limits of the HTTP server. They count for each node, and are read when it starts.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Http {
    /// How many requests each caller with a token may make, with the messages of its pages. The admin has no limit, and
    /// 0 means that nobody has. Past it, a request gets 429 with `Retry-After`, and a page's message waits.
    pub requests_per_minute: u32,
    /// How many of those requests may come at once.
    pub burst: u32,
    /// How many connections may be open. Further ones get 503 with `Retry-After`.
    pub connections: u32,
    /// How long a server that is told to stop waits for the requests under way, also on stdio. They are then cut off.
    pub shutdown_ms: u64,
}

impl Default for Http {
    fn default() -> Self {
        Self { requests_per_minute: 60_000, burst: 2000, connections: 4096, shutdown_ms: 60_000 }
    }
}

/// The issuer whose JWTs `serve --auth` accepts beside its own tokens. These keys are read when the server starts.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct OAuth {
    /// The URL of the issuer, exactly as its tokens have it in `iss`. It needs HTTPS, except on loopback.
    pub issuer: String,
    /// Where the issuer's keys are. By default, the issuer's metadata says so, at the places of RFC 8414 or OpenID
    /// Connect.
    pub jwks_url: Option<String>,
    /// What a token's `aud` must include. Of a list, one is enough. By default it is the public URL of this server,
    /// with or without `/mcp`.
    pub audience: Option<Audience>,
    /// Further claims whose values count as scopes, such as `groups` or `realm_access.roles`. Of an object, the keys
    /// count. A text is split at spaces, but an item of a list is not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scope_claims: Vec<String>,
    /// The claims whose values are the caller's roles, by default `["roles"]`. They are read as `scope_claims` are,
    /// except that a text is one role. A role opens no tool that the scopes leave out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role_claims: Option<Vec<String>>,
    /// The scopes that clients are told to ask for, by default all of them. Leave out roles, and scopes that few
    /// callers should hold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advertised_scopes: Option<Vec<String>>,
    /// What each scope allows. A JWT gets all that the scopes in its `scope` or `scp` allow.
    pub scopes: BTreeMap<String, ToolScope>,
}

#[derive(Deserialize, Serialize)]
#[serde(untagged, expecting = "`audience` must be a text, or a list of texts")]
pub enum Audience {
    One(String),
    Several(Vec<String>),
}

impl Settings {
    /// Reads and checks them.
    pub fn of(config: &Config) -> Result<Self, ConfigError> {
        let settings: Self = config.tables()?;
        settings.check().map_err(|reason| config.error(reason))?;
        Ok(settings)
    }

    /// How long the requests under way may take, once the server is told to stop.
    pub fn shutdown(&self) -> std::time::Duration {
        std::time::Duration::from_millis(self.http.shutdown_ms)
    }

    fn check(&self) -> Result<(), String> {
        if self.http.connections == 0 || self.http.burst == 0 {
            return Err("`connections` and `burst` under [http] must be at least 1".into());
        }
        let Some(OAuth { issuer, jwks_url, scopes, advertised_scopes, audience, .. }) = &self.oauth else {
            return Ok(());
        };
        if matches!(audience, Some(Audience::Several(audiences)) if audiences.is_empty()) {
            return Err(
                "`audience` under [oauth] is empty, so no token would be taken; name one, or leave it out".into()
            );
        }
        for (key, url) in [("issuer", Some(issuer)), ("jwks_url", jwks_url.as_ref())] {
            url.map(|url| trustworthy(url)).transpose().map_err(|reason| format!("`{key}` under [oauth] {reason}"))?;
        }
        let is_scope = |scope: &str| {
            !scope.is_empty() && scope.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"\\".contains(&byte))
        };
        if let Some(scope) = scopes.keys().chain(advertised_scopes.iter().flatten()).find(|scope| !is_scope(scope)) {
            return Err(format!("`{scope}` under [oauth] is no scope; a scope has no spaces or quotes"));
        }
        for (scope, tool_scope) in scopes {
            let refusal = tool_scope.allow.iter().find_map(|pattern| ToolScope::pattern(pattern).err());
            refusal.map_or(Ok(()), |reason| Err(format!("the scope `{scope}` under [oauth.scopes]: {reason}")))?;
        }
        Ok(())
    }
}

/// Keys that came over plain HTTP from another machine could be anyone's.
pub fn trustworthy(url: &str) -> Result<Url, &'static str> {
    let is_safe = |url: &Url| url.scheme() == "https" || (url.scheme() == "http" && nexus_net::urls::is_local(url));
    Url::parse(url).ok().filter(is_safe).ok_or("must be a whole URL that starts with https://")
}
