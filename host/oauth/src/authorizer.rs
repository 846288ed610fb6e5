//! The access token for one server at one URL, renewed by one process at a time.

use std::sync::Arc;
use std::time::Duration;

use nexus_net::address::AddressPolicy;
use nexus_reactor::now_ms;
use parking_lot::Mutex;
use reqwest::Response;
use tokio::time::{Instant, sleep, timeout};
use url::Url;

use crate::challenge::{Challenge, joined, scopes};
use crate::client::Client;
use crate::provider::{self, Discovered, quoted};
use crate::sign_in::{Session, SignIn};
use crate::tokens::Tokens;
use crate::web::{self, Web};

use crate::{Declared, OAuthError, OAuthSettings, SignIns};

/// A renewal is given up before its lease ends, and the lease of a process that was killed ends before a start times out.
const LEASE_MS: u64 = web::TIMEOUT.as_millis() as u64 + 5000;
/// How long a request waits for a renewal while the old token still holds.
const EARLY_RENEWAL: Duration = Duration::from_millis(500);
const LEASE_POLL: Duration = Duration::from_millis(50);
/// How often the store is asked about a server that nobody has signed in to.
const LOGIN_POLL: Duration = Duration::from_millis(500);

/// Signs requests to one server at one URL.
pub struct Authorizer {
    pub(crate) url: Url,
    pub(crate) settings: OAuthSettings,
    pub(crate) declared: Option<Declared>,
    pub(crate) sign_ins: SignIns,
    pub(crate) key: String,
    command: String,
    /// Most servers have no sign-in, and their requests should not each wait for the store.
    absent_until: Mutex<Instant>,
}

impl Authorizer {
    /// For the server of this name.
    pub fn new(server: &str, url: Url, settings: &OAuthSettings, sign_ins: &SignIns) -> Self {
        Self {
            key: SignIn::key(server, &url, settings),
            command: format!("nexus server login {server}"),
            url,
            settings: settings.clone(),
            declared: None,
            sign_ins: sign_ins.clone(),
            absent_until: Instant::now().into(),
        }
    }

    /// For an API whose spec says how to sign in.
    #[must_use]
    pub fn as_declared(self, declared: Option<Declared>) -> Self {
        Self { declared, ..self }
    }

    /// For a server that is not set up yet, so that the command to sign in must give its URL.
    #[must_use]
    pub fn before_setup(self, shown_url: &str) -> Self {
        Self { command: format!("{} --url '{}'", self.command, shown_url.replace('\'', "%27")), ..self }
    }

    /// The URL that its tokens are for.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// The error for a server that wants another sign-in than there is.
    fn needs_login(&self) -> OAuthError {
        match self.settings.is_machine() {
            true => OAuthError::failed(
                "it does not take the token that its client credentials gave; check its `oauth` settings",
            ),
            false => OAuthError::NeedsLogin(self.command.clone()),
        }
    }

    /// The token to send, if anybody has signed in.
    pub async fn token(self: &Arc<Self>) -> Result<Option<String>, OAuthError> {
        if *self.absent_until.lock() > Instant::now() {
            return Ok(None);
        }
        // A server that needs no token stays usable while the store is away. Another refuses, and then the error shows.
        let sign_in = self.sign_ins.get(&self.key).await.unwrap_or_default();
        let Some(tokens) = sign_in.tokens() else {
            *self.absent_until.lock() = Instant::now() + LOGIN_POLL;
            return Ok(None);
        };
        let renewal = self.renew(Some(&tokens.access));
        if tokens.has_expired() {
            return renewal.await.map(Some).or_else(|error| if error.needs_person() { Ok(None) } else { Err(error) });
        }
        let renewed = if tokens.is_due() { timeout(EARLY_RENEWAL, renewal).await.ok() } else { None };
        Ok(renewed.and_then(Result::ok).or(Some(tokens.access.clone())))
    }

    /// Makes a request with a token. One that is refused for that has not run, so it is made once more if another token can be had.
    /// Gives the last response, and if that is such a refusal, the way out. `needed` are the scopes that the request is known to need.
    pub async fn send<E, F: Future<Output = Result<Response, E>>>(
        self: &Arc<Self>,
        token: Option<String>,
        needed: &[String],
        send: impl Fn(Option<String>) -> F,
    ) -> Result<(Response, Option<OAuthError>), E> {
        let challenge_of =
            |response: &Response| Some(Challenge::of(response.status(), response.headers())?.or_needing(needed));
        let response = send(token.clone()).await?;
        let Some(challenge) = challenge_of(&response) else { return Ok((response, None)) };
        let token = match self.recover(token.as_deref(), &challenge).await {
            Ok(token) => token,
            Err(error) => return Ok((response, Some(error))),
        };
        let response = send(Some(token.clone())).await?;
        let error = match challenge_of(&response) {
            Some(challenge) if challenge.lacks_scope => {
                self.recover(Some(&token), &challenge).await.err().or(Some(self.needs_login()))
            }
            other => other.map(|_| self.needs_login()),
        };
        Ok((response, error))
    }

    /// The token for a request that is known to need one.
    pub async fn required_token(self: &Arc<Self>) -> Result<String, OAuthError> {
        self.recover(None, &Challenge::default()).await
    }

    /// A token in place of one that was refused. What the server asked for is kept for the next login.
    async fn recover(self: &Arc<Self>, refused: Option<&str>, challenge: &Challenge) -> Result<String, OAuthError> {
        *self.absent_until.lock() = Instant::now();
        // The config's scopes take the place of the usual ones, but not of one that a request turns out to need.
        let mut wanted = challenge.clone();
        wanted.scopes.retain(|_| challenge.lacks_scope || self.settings.scopes.is_empty());
        let is_news = self.sign_ins.update(&self.key, |sign_in| sign_in.wanted.merge(&wanted)).await?.is_some();
        if !challenge.lacks_scope || refused.is_none() || (self.settings.is_machine() && is_news) {
            return self.renew(refused).await;
        }
        let scopes = nexus_reactor::shorten(&joined(&challenge.scopes).unwrap_or("it does not say what".into()), 300);
        Err(match self.settings.is_machine() {
            true => {
                OAuthError::Failed(format!("its client credentials do not get the scopes that it needs ({scopes})"))
            }
            false => OAuthError::NeedsScopes { scopes, command: self.command.clone() },
        })
    }

    /// What tells the present sign-in from any other.
    pub async fn session_id(&self) -> Option<String> {
        Some(self.sign_ins.get(&self.key).await.ok()?.session.filter(|session| session.tokens.is_some())?.id)
    }

    /// Ends once there is another sign-in than this one.
    pub async fn login_after(&self, session: Option<String>) {
        while self.session_id().await.is_none_or(|id| Some(id) == session) {
            sleep(LOGIN_POLL).await;
        }
    }

    /// Asks the authorisation server to end the session, if it offers that.
    pub async fn revoke(&self) -> Result<(), OAuthError> {
        let Some(session) = self.sign_ins.get(&self.key).await?.session else { return Ok(()) };
        match &session.tokens {
            Some(tokens) => tokens.revoke(self.web().await, &session.provider, &self.client_of(&session)?).await,
            None => Ok(()),
        }
    }

    /// Any other token than `stale`: one that another process has got meanwhile, or else a new one.
    async fn renew(self: &Arc<Self>, stale: Option<&str>) -> Result<String, OAuthError> {
        loop {
            let seen = self.sign_ins.get(&self.key).await?;
            match seen.tokens() {
                Some(tokens) if Some(&*tokens.access) != stale && !tokens.has_expired() => {
                    return Ok(tokens.access.clone());
                }
                Some(Tokens { refresh: Some(_), .. }) => {}
                _ if self.settings.is_machine() => {}
                _ => return Err(self.needs_login()),
            }
            // It goes on when the request that needed it is cancelled, as the old refresh token may be spent by then.
            let renewal = self.sign_ins.renewals.spawn(self.clone().renew_under_lease(seen));
            match renewal.await.map_err(OAuthError::failed)?? {
                Some(token) => return Ok(token),
                None => sleep(LEASE_POLL).await,
            }
        }
    }

    /// Gives `None` if another has the lease, or has changed the tokens since they were seen.
    async fn renew_under_lease(self: Arc<Self>, seen: SignIn) -> Result<Option<String>, OAuthError> {
        let lease = |sign_in: &mut SignIn| {
            let held_until = std::mem::replace(&mut sign_in.leased_until, now_ms() + LEASE_MS);
            held_until <= now_ms() && sign_in.tokens() == seen.tokens()
        };
        let Some(leased) = self.sign_ins.update(&self.key, lease).await? else { return Ok(None) };
        let renewed = timeout(web::TIMEOUT, self.next_session(&leased)).await;
        let renewed = renewed.unwrap_or_else(|_| Err(OAuthError::failed("its authorisation server gave no answer")));
        // A login or a logout meanwhile has ended the lease, and wins.
        let keep = |sign_in: &mut SignIn| {
            sign_in.session = renewed.clone().ok().or(sign_in.session.take());
            std::mem::take(&mut sign_in.leased_until) == leased.leased_until
        };
        let mut kept = self.sign_ins.update(&self.key, keep).await;
        while kept.is_err() && renewed.is_ok() && now_ms() < leased.leased_until {
            sleep(LOGIN_POLL).await;
            kept = self.sign_ins.update(&self.key, keep).await;
        }
        let token = renewed?.tokens.map(|tokens| tokens.access);
        Ok(token.filter(|_| !matches!(kept, Ok(None))))
    }

    async fn next_session(&self, sign_in: &SignIn) -> Result<Session, OAuthError> {
        let Some(session) = sign_in.session.clone().filter(|_| !self.settings.is_machine()) else {
            return self.sign_in_as_machine(sign_in).await;
        };
        let refresh = session.tokens.as_ref().and_then(|tokens| tokens.refresh.clone());
        let form = vec![
            ("grant_type", Some("refresh_token".into())),
            ("refresh_token", refresh.clone()),
            ("resource", session.resource.clone()),
        ];
        let tokens = match Tokens::request(self.web().await, &session.provider, &self.client_of(&session)?, form).await
        {
            Ok(mut tokens) => {
                tokens.refresh = tokens.refresh.or(refresh);
                Some(tokens)
            }
            // A wrong secret in the config is no reason to give up the session.
            Err(OAuthError::Refused { code, .. })
                if ["invalid_grant", "bad_refresh_token", "invalid_refresh_token", "invalid_token"]
                    .contains(&&*code)
                    || (code.ends_with("_client") && session.registered.is_some()) =>
            {
                None
            }
            Err(error) => return Err(OAuthError::Failed(format!("{error}; if that lasts, run `{}`", self.command))),
        };
        Ok(Session { tokens, ..session })
    }

    pub(crate) async fn sign_in_as_machine(&self, sign_in: &SignIn) -> Result<Session, OAuthError> {
        let mut session = self.plan_session(sign_in, &sign_in.wanted).await?;
        let form = vec![
            ("grant_type", Some("client_credentials".into())),
            ("scope", joined(&session.scopes)),
            ("resource", session.resource.clone()),
        ];
        session.tokens =
            Some(Tokens::request(self.web().await, &session.provider, &self.client_of(&session)?, form).await?);
        Ok(session)
    }

    /// A session without tokens. Its scopes include those of the last one, so that asking for more loses none.
    pub(crate) async fn plan_session(&self, sign_in: &SignIn, challenge: &Challenge) -> Result<Session, OAuthError> {
        let (web, issuer) = (self.web().await, self.settings.issuer.as_deref());
        web::secure_url(self.url.as_str())?;
        let Discovered { provider, resource, scopes: usual } = match &self.declared {
            Some(declared) => declared.discover(web).await?,
            None => provider::discover(web, &self.url, challenge, issuer).await?,
        };
        let mut asked = Some(scopes(&self.settings.scopes)).filter(|chosen| !chosen.is_empty()).unwrap_or(usual);
        match &sign_in.session {
            Some(last) if last.provider.issuer == provider.issuer => asked.extend(last.scopes.clone()),
            // Otherwise a server could have the client's secret sent wherever it likes.
            Some(last) if last.registered.is_none() && self.settings.client_id.is_some() && issuer.is_none() => {
                return Err(OAuthError::Failed(format!(
                    "its authorisation server is now {}, and its `client_id` is of {}; set a new id and the `issuer`",
                    quoted(&provider.issuer),
                    quoted(&last.provider.issuer)
                )));
            }
            _ => {}
        }
        asked.extend(sign_in.wanted.scopes.clone());
        let id = nexus_net::secrets::random_token().map_err(OAuthError::failed)?;
        Ok(Session { id, provider, resource, registered: None, scopes: asked, tokens: None })
    }

    pub(crate) fn client_of(&self, session: &Session) -> Result<Client, OAuthError> {
        match &session.registered {
            Some(registered) => Ok(registered.clone()),
            None => Client::configured(&self.settings)?.ok_or_else(|| self.needs_login()),
        }
    }

    /// An issuer that the operator has named may be on their own network.
    pub(crate) async fn web(&self) -> Web {
        Web(if self.settings.issuer.is_some() { AddressPolicy::Private } else { AddressPolicy::of(&self.url).await })
    }
}
