//! A person's sign-in: the authorisation code grant, with PKCE.

use std::collections::HashMap;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use nexus_net::secrets::random_token;
use reqwest::header::{ACCEPT, HeaderValue};
use ring::digest::{SHA256, digest};
use url::Url;

use crate::challenge::{Challenge, joined, scopes};
use crate::client::Client;
use crate::provider::quoted;
use crate::redirect::Listener;
use crate::sign_in::{Session, SignIn};
use crate::tokens::Tokens;
use crate::web::{self, secure_url};
use crate::{Authorizer, OAuthError};

const OFFLINE: &str = "offline_access";

/// A sign-in that waits for a person.
pub struct Login<'a> {
    authorizer: &'a Authorizer,
    session: Session,
    listener: Listener,
    state: String,
    verifier: String,
    page: Url,
}

impl Authorizer {
    /// Starts to sign in, with these scopes besides the usual ones. With client credentials that is all, and it gives `None`.
    pub async fn login(&self, more_scopes: &[String]) -> Result<Option<Login<'_>>, OAuthError> {
        let (mut sign_in, challenge) = (self.sign_ins.get(&self.key).await?, self.provoke_challenge().await?);
        if self.settings.is_machine() {
            sign_in.wanted.metadata_url = challenge.metadata_url.or(sign_in.wanted.metadata_url);
            sign_in.wanted.scopes.extend(challenge.scopes.into_iter().filter(|_| self.settings.scopes.is_empty()));
            sign_in.wanted.scopes.extend(scopes(more_scopes));
            return self.keep(self.sign_in_as_machine(&sign_in).await?).await.map(|()| None);
        }
        let metadata_url = challenge.metadata_url.clone().or(sign_in.wanted.metadata_url.clone());
        let mut session = self.plan_session(&sign_in, &Challenge { metadata_url, ..challenge }).await?;
        session.scopes.extend(scopes(more_scopes));
        // By itself, it would take the place of the scopes that are given by default.
        if !session.scopes.is_empty()
            && session.provider.scopes_supported.iter().flatten().any(|scope| scope == OFFLINE)
        {
            session.scopes.insert(OFFLINE.into());
        }
        Login::start(self, session).await.map(Some)
    }

    /// What the server says to a request without a token.
    async fn provoke_challenge(&self) -> Result<Challenge, OAuthError> {
        if self.declared.is_some() {
            return Ok(Challenge::default());
        }
        let message = r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#;
        let mut request = web::post(self.url.as_str(), "application/json", message.into())?;
        request.headers_mut().insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        let response = web::Web(nexus_net::address::AddressPolicy::Private).send(request).await?;
        Ok(Challenge::of(response.status(), response.headers()).unwrap_or_default())
    }

    async fn keep(&self, session: Session) -> Result<(), OAuthError> {
        let replace = |sign_in: &mut SignIn| {
            (sign_in.session, sign_in.leased_until) = (Some(session.clone()), 0);
            true
        };
        Ok(self.sign_ins.update(&self.key, replace).await.map(drop)?)
    }
}

impl<'a> Login<'a> {
    async fn start(authorizer: &'a Authorizer, mut session: Session) -> Result<Self, OAuthError> {
        let (provider, is_registered) = (&session.provider, authorizer.settings.client_id.is_some());
        let no_page = "its authorisation server has no page for people; use --client-credentials";
        let mut page =
            secure_url(provider.authorization_endpoint.as_ref().ok_or_else(|| OAuthError::failed(no_page))?)?;
        // Some that have PKCE do not say so, and an operator who has registered there can know that.
        let methods = provider.code_challenge_methods_supported.as_ref();
        if !methods
            .map_or(is_registered || provider.is_from_spec, |methods| methods.iter().any(|method| method == "S256"))
        {
            return Err(OAuthError::failed(
                "its authorisation server does not offer PKCE with S256, without which a sign-in is not safe",
            ));
        }
        let listener = Listener::bind(authorizer.settings.redirect_uri.as_deref()).await?;
        if !is_registered {
            let registered = Client::register(authorizer.web().await, provider, &listener.uri, joined(&session.scopes));
            session.registered = Some(registered.await?);
        }
        let (state, verifier) =
            (random_token().map_err(OAuthError::failed)?, random_token().map_err(OAuthError::failed)?);
        let parameters = [
            ("response_type", Some("code".into())),
            ("client_id", Some(authorizer.client_of(&session)?.client_id)),
            ("redirect_uri", Some(listener.uri.clone())),
            ("state", Some(state.clone())),
            ("code_challenge", Some(BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, verifier.as_bytes())))),
            ("code_challenge_method", Some("S256".into())),
            ("resource", session.resource.clone()),
            ("scope", joined(&session.scopes)),
            // OpenID Connect gives no refresh token without this.
            ("prompt", session.scopes.contains(OFFLINE).then(|| "consent".into())),
        ];
        page.query_pairs_mut().extend_pairs(parameters.into_iter().filter_map(|(name, value)| Some((name, value?))));
        Ok(Self { authorizer, session, listener, state, verifier, page })
    }

    /// The page on which the person signs in.
    pub fn page(&self) -> &Url {
        &self.page
    }

    /// Waits until their browser has come back to this machine, and gives the address that it was sent to.
    pub async fn redirect(&mut self) -> String {
        self.listener.next_with(&self.state).await
    }

    /// Whether an address is the one that this sign-in ends at.
    pub fn ends_at(&self, redirect: &str) -> bool {
        crate::redirect::parameters(redirect).get("state") == Some(&self.state)
    }

    /// Trades the code in that address for tokens, and stores them.
    pub async fn finish(self, redirect: &str) -> Result<(), OAuthError> {
        let code = self.code_in(crate::redirect::parameters(redirect))?;
        let Self { authorizer, mut session, listener, verifier, .. } = self;
        let form = vec![
            ("grant_type", Some("authorization_code".into())),
            ("code", Some(code)),
            ("redirect_uri", Some(listener.uri.clone())),
            ("code_verifier", Some(verifier)),
            ("resource", session.resource.clone()),
        ];
        let client = authorizer.client_of(&session)?;
        session.tokens = Some(Tokens::request(authorizer.web().await, &session.provider, &client, form).await?);
        authorizer.keep(session).await
    }

    fn code_in(&self, mut given: HashMap<String, String>) -> Result<String, OAuthError> {
        let provider = &self.session.provider;
        // RFC 9207: a code that another issuer gave must not be shown to this one.
        let is_from_provider = match given.get("iss") {
            Some(issuer) => *issuer == provider.issuer || provider.is_from_spec,
            None => provider.authorization_response_iss_parameter_supported != Some(true),
        };
        if given.get("state") != Some(&self.state) || !is_from_provider {
            return Err(OAuthError::Failed(format!(
                "the answer does not come from {}, and is not used",
                quoted(&provider.issuer)
            )));
        }
        given.remove("code").ok_or_else(|| {
            let reason = given
                .get("error_description")
                .or(given.get("error"))
                .map_or("no reason was given".into(), |text| quoted(text));
            OAuthError::Failed(format!("the sign-in was turned down: {reason}"))
        })
    }
}
