//! The server's part as an OAuth resource server: it names an issuer, and checks that issuer's JWTs.

use std::sync::Arc;

use jsonwebtoken::Validation;
use jsonwebtoken::errors::ErrorKind;
use nexus_catalog::{Permissions, ToolScope};
use nexus_core::Caller;
use nexus_reactor::shorten;
use serde_json::{Value as Json, json};

use super::credentials::{AuthError, Identity};
use super::issuer_keys::IssuerKeys;
use crate::settings::{Audience, OAuth};

const METADATA: &str = "/.well-known/oauth-protected-resource";
const CLOCK_SKEW_SECONDS: u64 = 5;

pub struct Issuer {
    settings: OAuth,
    /// This server's.
    origin: String,
    keys: IssuerKeys,
}

fn invalid(why: impl Into<String>) -> AuthError {
    AuthError::Invalid(why.into())
}

/// The path of the resource that a request is for: one panel's or server's, or else the whole endpoint's.
fn resource_path(path: &str) -> &str {
    let is_own = path.strip_prefix("/mcp/").is_some_and(nexus_nxml::is_valid_id);
    if is_own { path } else { "/mcp" }
}

/// A claim is a text of words or a list of texts. Zitadel's roles are the keys of an object.
fn values(claim: &Json) -> Vec<&str> {
    match claim {
        Json::Array(items) => items.iter().filter_map(Json::as_str).collect(),
        Json::Object(members) => members
            .iter()
            .filter(|(_, value)| !value.is_null() && **value != false)
            .map(|(key, _)| key.as_str())
            .collect(),
        other => other.as_str().unwrap_or_default().split_whitespace().collect(),
    }
}

fn has(claims: &Json, name: &str) -> bool {
    claims.get(name).is_some()
}

/// Whether it is an access token from Entra. Its ID tokens name no client.
fn is_entras(claims: &Json) -> bool {
    has(claims, "ver") && (has(claims, "azp") || has(claims, "appid"))
}

impl Issuer {
    pub fn new(settings: OAuth, origin: String) -> Self {
        super::jwt_signatures::PROVIDER.install_default().ok();
        Self { keys: IssuerKeys::new(&settings), settings, origin }
    }

    /// Changes with the settings, so that no session outlasts those that it began under.
    pub fn fingerprint(&self) -> String {
        super::access_tokens::digest(&json!(self.settings).to_string())
    }

    fn scopes(&self) -> Vec<String> {
        self.settings.advertised_scopes.clone().unwrap_or_else(|| self.settings.scopes.keys().cloned().collect())
    }

    /// The protected-resource metadata, if this path is one of its places. Whether a panel exists must not show.
    pub fn metadata(&self, path: &str) -> Option<Json> {
        let resource = path.strip_prefix(METADATA).filter(|rest| rest.is_empty() || resource_path(rest) == *rest)?;
        Some(json!({
            "resource": format!("{}{resource}", self.origin), "authorization_servers": [self.settings.issuer],
            "scopes_supported": self.scopes(), "bearer_methods_supported": ["header"],
        }))
    }

    /// The parameters of `WWW-Authenticate` by which a client that asked for this path finds the issuer.
    pub fn challenge(&self, path: &str) -> String {
        let scopes = Some(self.scopes().join(" ")).filter(|scopes| !scopes.is_empty());
        let scopes = scopes.map_or(String::new(), |scopes| format!(", scope=\"{scopes}\""));
        format!("resource_metadata=\"{}{METADATA}{}\"{scopes}", self.origin, resource_path(path))
    }

    /// A token for the whole server opens one panel too, and one for a panel opens nothing else.
    fn audiences(&self, path: &str) -> Vec<String> {
        match &self.settings.audience {
            Some(Audience::One(audience)) => vec![audience.clone()],
            Some(Audience::Several(audiences)) => audiences.clone(),
            None => {
                let resources = [resource_path(path), "/mcp", ""].map(|path| format!("{}{path}", self.origin));
                resources
                    .into_iter()
                    .flat_map(|resource| [format!("{resource}/"), resource].into_iter().rev())
                    .collect()
            }
        }
    }

    /// `path` is that of the request.
    pub async fn check(&self, token: &str, path: &str) -> Result<Identity, AuthError> {
        let claims = self.verified(token).await?;
        let shown = |claim: &Json| shorten(&claim.to_string(), 200);
        if claims["iss"] != self.settings.issuer {
            return Err(invalid(format!(
                "is from another issuer, {}, and not from {}",
                shown(&claims["iss"]),
                self.settings.issuer
            )));
        }
        // Cognito's access tokens name only their client.
        let is_cognitos =
            claims.get("aud").is_none() && claims["token_use"] == "access" && self.settings.audience.is_some();
        let (audience, wanted) = (&claims[if is_cognitos { "client_id" } else { "aud" }], self.audiences(path));
        let named = audience.as_array().map_or(std::slice::from_ref(audience), Vec::as_slice);
        if !wanted.iter().any(|wanted| named.iter().any(|named| named == wanted)) {
            let wanted = wanted.first().map_or("", String::as_str);
            return Err(invalid(format!("is for another audience, {}, and not for {wanted}", shown(audience))));
        }
        if claims.get("cnf").is_some() {
            return Err(invalid("is bound to a key, as with DPoP, which this server cannot check"));
        }
        let is_entras_id_token =
            has(&claims, "ver") && has(&claims, "tid") && !is_entras(&claims) && !has(&claims, "scp");
        if claims["token_use"] == "id" || claims["typ"] == "ID" || claims["typ"] == "Refresh" || is_entras_id_token {
            return Err(invalid("is no access token"));
        }
        self.identity(&claims)
    }

    /// The claims of a token that the issuer has signed, and that is valid now.
    async fn verified(&self, token: &str) -> Result<Arc<Json>, AuthError> {
        let header = jsonwebtoken::decode_header(token)
            .map_err(|_| invalid("is not known here, and is no JWT that is signed with RSA, ES256, ES384 or EdDSA"))?;
        let keys = self.keys.with(header.kid.as_deref()).await;
        let digest = super::access_tokens::digest(token);
        if let Some(claims) = keys.verified.get(&digest) {
            return Ok(claims);
        }
        let mut validation = Validation::new(header.alg);
        validation.set_required_spec_claims(&["exp", "sub"]);
        (validation.validate_nbf, validation.validate_aud, validation.leeway) = (true, false, CLOCK_SKEW_SECONDS);
        let mut refusal = keys
            .trouble
            .clone()
            .map_or(invalid("is signed with a key that the issuer does not list"), AuthError::Unavailable);
        for (_, key) in keys.known.iter().filter(|(id, _)| header.kid.is_none() || id.is_none() || *id == header.kid) {
            refusal = match jsonwebtoken::decode(token, key, &validation).map_err(|error| error.into_kind()) {
                Ok(decoded) => return Ok(keys.verified.keep(digest, decoded.claims, token.len())),
                Err(ErrorKind::ExpiredSignature) => return Err(invalid("has expired")),
                Err(ErrorKind::ImmatureSignature) => return Err(invalid("is not valid yet")),
                Err(ErrorKind::MissingRequiredClaim(_) | ErrorKind::Json(_)) => invalid("lacks exp or sub"),
                Err(_) => invalid("has a wrong signature"),
            };
        }
        Err(refusal)
    }

    fn identity(&self, claims: &Json) -> Result<Identity, AuthError> {
        // Microsoft and Okta say `scp`.
        let mut held = [values(&claims["scope"]), values(&claims["scp"])].concat();
        // Entra gives an app `roles` in place of scopes.
        if held.is_empty() && is_entras(claims) && !has(claims, "nonce") {
            held = values(&claims["roles"]);
        }
        let claim =
            |name: &str| claims.get(name).unwrap_or_else(|| name.split('.').fold(claims, |outer, step| &outer[step]));
        held.extend(self.settings.scope_claims.iter().flat_map(|name| values(claim(name))));
        // Clients ask Entra for `api://APP/NAME`, and its tokens say `NAME`.
        let short = |scope: &'_ str| {
            scope
                .split_once("://")
                .filter(|_| is_entras(claims))
                .and_then(|(_, rest)| rest.rsplit_once('/'))
                .is_some_and(|(_, name)| held.contains(&name))
        };
        let granted = self.settings.scopes.iter().filter(|(scope, _)| held.contains(&scope.as_str()) || short(scope));
        let tool_scopes: Arc<[ToolScope]> = granted.map(|(_, tool_scope)| tool_scope.clone()).collect();
        if tool_scopes.is_empty() {
            return Err(AuthError::WithoutScope);
        }
        let (subject, expiry) =
            claims["sub"].as_str().zip(claims["exp"].as_f64()).ok_or_else(|| invalid("lacks exp or sub"))?;
        let role_claims = self.settings.role_claims.clone().unwrap_or_else(|| vec!["roles".into()]);
        // A text is one role: "former staff" must not make anyone staff.
        let roles = role_claims
            .iter()
            .map(|name| claim(name))
            .flat_map(|claim| claim.as_str().map_or_else(|| values(claim), |role| vec![role]));
        let expires = Some(((expiry + CLOCK_SKEW_SECONDS as f64) * 1000.0) as u64);
        Ok(Identity {
            caller: Caller::new(format!("oauth:{subject}")).with_roles(roles),
            permissions: Permissions::Limited(tool_scopes),
            expires,
            token: None,
            session: None,
        })
    }
}
