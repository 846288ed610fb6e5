//! The sessions of people who have signed in. They are kept in the store, so that every node knows them and any can end them.

use nexus_catalog::ToolScope;
use nexus_reactor::{StoreError, now_ms};
use nexus_store::{Record, Records};
use serde::{Deserialize, Serialize};

use super::access_tokens::digest;

const LIFE_MS: u64 = 30 * 24 * 3_600_000;
/// One more sign-in ends the caller's oldest.
const MAX_FOR_CALLER: usize = 50;

/// What a session rests on. It ends with that.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Credential {
    /// The key of a token's record.
    Token(String),
    /// A hash of the admin token with the session's secret.
    Admin(String),
    /// What the issuer's token allowed, under the `[oauth]` that has this hash.
    Oauth {
        settings: String,
        #[serde(rename = "allowances")]
        tool_scopes: Vec<ToolScope>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        roles: Vec<String>,
    },
}

/// It is kept under the hash of its secret, which only the browser has.
#[derive(Serialize, Deserialize)]
pub struct Session {
    pub key: String,
    pub caller: String,
    pub credential: Credential,
    created: u64,
    pub expires: u64,
}

impl Record for Session {
    const KIND: &str = "session";
}

impl Session {
    pub fn new(secret: &str, caller: &str, credential: Credential, expires: Option<u64>) -> Self {
        let created = now_ms();
        let expires = expires.unwrap_or(u64::MAX).min(created + LIFE_MS);
        Self { key: digest(secret), caller: caller.into(), credential, created, expires }
    }

    pub async fn find(records: &Records, secret: &str) -> Result<Option<Self>, StoreError> {
        Ok(records.get::<Self>(&digest(secret)).await?.filter(|session| session.expires > now_ms()))
    }

    pub async fn begin(&self, records: &Records) -> Result<(), StoreError> {
        loop {
            let (mut transaction, mut all) = (records.begin().await?, records.all::<Self>().await?);
            all.sort_by_key(|other| std::cmp::Reverse(other.created));
            let surplus = all.iter().filter(|other| other.caller == self.caller).skip(MAX_FOR_CALLER - 1);
            for ended in all.iter().filter(|other| other.expires <= self.created).chain(surplus) {
                transaction.remove::<Self>(&ended.key);
            }
            transaction.put(&self.key, self)?;
            transaction.count::<Self>().await?;
            if transaction.commit().await? {
                return Ok(());
            }
        }
    }

    pub async fn end(records: &Records, secret: &str) -> Result<(), StoreError> {
        loop {
            let mut transaction = records.begin().await?;
            if let Some(session) = Self::find(records, secret).await? {
                transaction.remove::<Self>(&session.key);
                transaction.count::<Self>().await?;
            }
            if transaction.commit().await? {
                return Ok(());
            }
        }
    }
}
