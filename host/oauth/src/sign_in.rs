//! Sign-ins as the store keeps them.

use std::sync::Arc;

use nexus_net::secrets::Secrets;
use nexus_reactor::StoreError;
use nexus_store::{Record, Records};
use serde::{Deserialize, Serialize};
use tokio_util::task::TaskTracker;
use url::Url;

use crate::challenge::{Challenge, Scopes, scopes};
use crate::client::Client;
use crate::provider::Provider;
use crate::tokens::Tokens;
use crate::{OAuthError, OAuthSettings};

/// The sign-ins of a store. Clones are the same.
#[derive(Clone)]
pub struct SignIns {
    open: Arc<dyn Fn() -> Result<Records, StoreError> + Send + Sync>,
    pub(crate) renewals: TaskTracker,
}

/// All that is known of signing in to one server at one URL.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct SignIn {
    pub key: String,
    /// What the server has asked for, over and above the session.
    pub wanted: Challenge,
    pub session: Option<Session>,
    /// Until when one process has the sole right to renew the tokens. Using a refresh token twice would end the session.
    pub leased_until: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Session {
    /// It is new with each login.
    pub id: String,
    pub provider: Provider,
    pub resource: Option<String>,
    /// `None` stands for the one in the config.
    pub registered: Option<Client>,
    /// Those that were asked for.
    pub scopes: Scopes,
    /// `None` once they can no longer be renewed.
    pub tokens: Option<Tokens>,
}

impl Record for SignIn {
    const KIND: &str = "sign-in";
}

impl SignIn {
    /// A server that is pointed elsewhere, or is to be used as another client or with other scopes, does not keep its tokens.
    pub fn key(server: &str, url: &Url, settings: &OAuthSettings) -> String {
        let id = settings.client_id.as_ref().and_then(|id| Secrets::default().fill(id).ok());
        let chosen = serde_json::json!([url.as_str(), settings.is_machine(), id, scopes(&settings.scopes)]);
        format!("{server} {}", nexus_reactor::sha256([chosen.to_string().as_bytes()]))
    }

    pub fn tokens(&self) -> Option<&Tokens> {
        self.session.as_ref()?.tokens.as_ref()
    }
}

impl From<Records> for SignIns {
    fn from(records: Records) -> Self {
        Self::new(move || Ok(records.clone()))
    }
}

impl Default for SignIns {
    /// In memory, and so far none.
    fn default() -> Self {
        Records::in_memory().into()
    }
}

impl SignIns {
    /// `open` is called for each use, since a store may come to exist while Nexus runs.
    pub fn new(open: impl Fn() -> Result<Records, StoreError> + Send + Sync + 'static) -> Self {
        Self { open: Arc::new(open), renewals: TaskTracker::new() }
    }

    /// Waits for the renewals under way. A process that ended during one would lose the only valid refresh token.
    pub async fn close(&self) {
        self.renewals.close();
        self.renewals.wait().await;
    }

    /// Forgets all of a server's sign-ins, at whatever URL. Gives whether there was one.
    pub async fn forget(&self, server: &str) -> Result<bool, OAuthError> {
        let (records, start) = ((self.open)()?, format!("{server} "));
        loop {
            let mut transaction = records.begin().await?;
            let all = records.starting_with::<SignIn>(&start, 1000).await?;
            all.iter().for_each(|sign_in| transaction.remove::<SignIn>(&sign_in.key));
            if transaction.commit().await? {
                return Ok(all.iter().any(|sign_in| sign_in.session.is_some()));
            }
        }
    }

    pub(crate) async fn get(&self, key: &str) -> Result<SignIn, StoreError> {
        Ok((self.open)()?.get(key).await?.unwrap_or_default())
    }

    /// Changes one, unless `change` gives `false`. Gives it as it was stored, if it was.
    pub(crate) async fn update(
        &self,
        key: &str,
        mut change: impl FnMut(&mut SignIn) -> bool,
    ) -> Result<Option<SignIn>, StoreError> {
        let records = (self.open)()?;
        loop {
            let mut transaction = records.begin().await?;
            let mut sign_in = SignIn { key: key.into(), ..transaction.get(key).await?.unwrap_or_default() };
            if !change(&mut sign_in) {
                return Ok(None);
            }
            transaction.put(key, &sign_in)?;
            if transaction.commit().await? {
                return Ok(Some(sign_in));
            }
        }
    }
}
