//! What a token or a session is good for, and for how long.

use std::future::pending;
use std::time::Duration;

use futures_util::FutureExt;
use nexus_catalog::Permissions;
use nexus_core::Caller;
use nexus_net::secrets::{random_token, sign, verify};
use nexus_reactor::{StoreError, now_ms};
use nexus_store::Records;
use nexus_web::guard::Expiry;
use tokio::sync::watch;

use super::access_tokens::{self, AccessToken};
use super::oauth::Issuer;
use super::rate_limit::RateLimiter;
use super::sessions::{Credential, Session};

/// How soon a stream that is open already learns of a revocation. A new request learns of it at once.
const POLL: Duration = Duration::from_millis(250);
/// Only an admin token that the operator chose can be shorter than this, and so be guessed.
const UNGUESSABLE_BYTES: usize = 32;
const GUESSES_PER_MINUTE: u32 = 240;
const GUESSES_AT_ONCE: u32 = 20;

pub struct Credentials {
    pub records: Records,
    /// The hash of the admin token.
    admin: Option<String>,
    pub issuer: Option<Issuer>,
    /// They are counted for all clients together, since a client can have any number of addresses.
    guesses: RateLimiter,
    revocations: watch::Receiver<u64>,
}

/// What a credential is good for.
pub struct Identity {
    pub caller: Caller,
    pub permissions: Permissions,
    pub expires: Option<u64>,
    /// The keys of the records that it ends with.
    pub token: Option<String>,
    pub session: Option<String>,
}

pub enum AuthError {
    Missing,
    Invalid(String),
    /// It is valid, and allows nothing.
    WithoutScope,
    /// Too many were wrong, and the next is looked at after this long.
    Guessing(Duration),
    /// It cannot be checked now.
    Unavailable(String),
}

impl AuthError {
    pub fn unknown() -> Self {
        Self::Invalid("is not known here, or was revoked".into())
    }
}

impl From<StoreError> for AuthError {
    fn from(error: StoreError) -> Self {
        Self::Unavailable(error.to_string())
    }
}

impl Identity {
    pub fn new(caller: Caller, permissions: Permissions, expires: Option<u64>) -> Self {
        Self { caller, permissions, expires, token: None, session: None }
    }

    fn of_admin() -> Self {
        Self::new(Caller::new("admin").operator(), Permissions::Everything, None)
    }

    pub fn is_admin(&self) -> bool {
        self.permissions == Permissions::Everything
    }
}

impl Credentials {
    pub fn new(records: Records, admin_token: Option<&str>, issuer: Option<Issuer>) -> Self {
        let (sender, revocations) = watch::channel(0);
        tokio::spawn(follow_revocations(records.clone(), sender));
        let guesses = RateLimiter::new(GUESSES_PER_MINUTE, GUESSES_AT_ONCE);
        Self { records, admin: admin_token.map(access_tokens::digest), issuer, guesses, revocations }
    }

    /// `path` is that of the request, since an issuer's token may be for one panel alone.
    pub async fn check_token(&self, secret: &str, path: &str) -> Result<Identity, AuthError> {
        let digest = access_tokens::digest(secret);
        let is_admin = self.admin.as_ref() == Some(&digest);
        if secret.len() < UNGUESSABLE_BYTES {
            // A right guess must wait like the wrong ones, or it would stand out among them.
            self.guesses.charge("short", !is_admin).map(AuthError::Guessing).map_or(Ok(()), Err)?;
            return is_admin.then(Identity::of_admin).ok_or_else(AuthError::unknown);
        } else if is_admin {
            return Ok(Identity::of_admin());
        } else if let Some(issuer) = self.issuer.as_ref().filter(|_| !secret.starts_with(access_tokens::PREFIX)) {
            return issuer.check(secret, path).await;
        }
        let wrong = || self.guesses.exceeded("long").map_or_else(AuthError::unknown, AuthError::Guessing);
        self.stored_token(digest).await?.ok_or_else(wrong)
    }

    async fn stored_token(&self, key: String) -> Result<Option<Identity>, AuthError> {
        let Some(AccessToken { name, tool_scope, roles, expires, .. }) = self.records.get(&key).await? else {
            return Ok(None);
        };
        if expires.is_some_and(|time| time <= now_ms()) {
            return Err(AuthError::Invalid("has expired".into()));
        }
        Ok(Some(Identity {
            token: Some(key),
            ..Identity::new(Caller::new(name).with_roles(roles), Permissions::Limited([tool_scope].into()), expires)
        }))
    }

    /// Gives the secret of a new session, with the rights of this identity.
    pub async fn begin_session(&self, identity: &Identity) -> Result<String, AuthError> {
        let secret = random_token().map_err(|error| AuthError::Unavailable(error.to_string()))?;
        let credential = match (&identity.token, &identity.permissions, &self.issuer) {
            (Some(key), ..) => Credential::Token(key.clone()),
            (None, Permissions::Limited(tool_scopes), Some(issuer)) => {
                let roles = identity.caller.roles().map(String::from).collect();
                Credential::Oauth { settings: issuer.fingerprint(), tool_scopes: tool_scopes.to_vec(), roles }
            }
            _ => {
                let admin = self.admin.as_deref().filter(|_| identity.is_admin()).ok_or(AuthError::Missing)?;
                Credential::Admin(sign(admin, &[secret.as_str()]))
            }
        };
        Session::new(&secret, identity.caller.name(), credential, identity.expires).begin(&self.records).await?;
        Ok(secret)
    }

    /// Pages go on asking with a session that has ended, so that does not count as a guess.
    pub async fn check_session(&self, secret: &str) -> Result<Identity, AuthError> {
        let Session { key, caller, credential, expires, .. } =
            Session::find(&self.records, secret).await?.ok_or(AuthError::Missing)?;
        let identity = match credential {
            Credential::Token(key) => self.stored_token(key).await?,
            Credential::Admin(proof) => {
                self.admin.as_deref().is_some_and(|admin| verify(admin, &[secret], &proof)).then(Identity::of_admin)
            }
            Credential::Oauth { settings, tool_scopes, roles } => {
                (self.issuer.as_ref().map(Issuer::fingerprint) == Some(settings)).then(|| {
                    Identity::new(Caller::new(caller).with_roles(roles), Permissions::Limited(tool_scopes.into()), None)
                })
            }
        };
        Ok(Identity { expires: Some(expires), session: Some(key), ..identity.ok_or_else(AuthError::unknown)? })
    }

    /// Ends when the identity is no longer good.
    pub fn expiry(&self, identity: &Identity) -> Expiry {
        let (records, mut revocations) = (self.records.clone(), self.revocations.clone());
        let (expires, token, session) = (identity.expires, identity.token.clone(), identity.session.clone());
        let revoked = async move {
            if token.is_none() && session.is_none() {
                return pending().await;
            }
            // Most streams are one answer, and have ended by then.
            tokio::time::sleep(POLL).await;
            loop {
                match stands(&records, token.as_deref(), session.as_deref()).await {
                    Ok(true) if revocations.changed().await.is_ok() => {}
                    Ok(_) => return,
                    Err(_) => tokio::time::sleep(POLL).await,
                }
            }
        };
        let expiry = async move {
            let left = expires.map_or(Duration::MAX, |time| Duration::from_millis(time.saturating_sub(now_ms())));
            drop(tokio::time::timeout(left, revoked).await);
        };
        Expiry(expiry.boxed().shared())
    }
}

async fn stands(records: &Records, token: Option<&str>, session: Option<&str>) -> Result<bool, StoreError> {
    if let Some(key) = token
        && records.get::<AccessToken>(key).await?.is_none()
    {
        return Ok(false);
    }
    let Some(key) = session else { return Ok(true) };
    Ok(records.get::<Session>(key).await?.is_some())
}

async fn follow_revocations(records: Records, revocations: watch::Sender<u64>) {
    while !revocations.is_closed() {
        // Every stream with a token has a receiver, beside the server's own.
        if revocations.receiver_count() > 1
            && let (Ok(tokens), Ok(sessions)) = (records.count::<AccessToken>().await, records.count::<Session>().await)
        {
            revocations.send_if_modified(|seen| std::mem::replace(seen, tokens + sessions) != tokens + sessions);
        }
        tokio::time::sleep(POLL).await;
    }
}
