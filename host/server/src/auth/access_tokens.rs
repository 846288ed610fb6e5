//! The tokens that an operator makes. Only their hashes are stored.

use nexus_catalog::ToolScope;
use nexus_reactor::StoreError;
use nexus_store::{Record, Records};
use serde::{Deserialize, Serialize};

/// It lets secret scanners, and this server, tell a token from other text.
pub(crate) const PREFIX: &str = "nxs_";
/// The runtime's own callers.
const RESERVED: [&str; 6] = ["admin", "browser", "cli", "nexus", "timer", "webhook"];

/// What is known of a token. Times are in milliseconds since 1970.
#[derive(Clone, Serialize, Deserialize)]
pub struct AccessToken {
    /// The caller's name.
    pub name: String,
    /// What it may use.
    #[serde(rename = "allowance")]
    pub tool_scope: ToolScope,
    /// The caller's roles.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub roles: Vec<String>,
    /// When it was made.
    pub created: u64,
    /// When it stops working.
    pub expires: Option<u64>,
    /// Its hash, under which it is kept.
    digest: String,
}

impl Record for AccessToken {
    const KIND: &str = "token";
}

/// Why a token could not be made or revoked.
#[derive(Debug, thiserror::Error)]
pub enum TokenError {
    /// The name is too long, or has other characters.
    #[error("a name has from 1 to 64 letters, digits and - _ . @ +")]
    InvalidName,
    /// No panel could name the role.
    #[error("a role has no space and no comma; give each with a --role of its own")]
    InvalidRole,
    /// The runtime has a caller of that name.
    #[error("`{0}` is the name of one of Nexus's own callers; choose another")]
    ReservedName(String),
    /// The name is taken.
    #[error("there is a token named `{0}` already; revoke it first, or choose another name")]
    Taken(String),
    /// No token has the name.
    #[error("there is no token named `{0}`; `nexus token list` shows them")]
    Unknown(String),
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The system gave no random numbers.
    #[error(transparent)]
    Random(#[from] std::io::Error),
}

/// Checks a token's name. It has no colon, and so never equals the name of an OAuth caller.
pub fn name(text: &str) -> Result<String, TokenError> {
    if RESERVED.contains(&text) {
        return Err(TokenError::ReservedName(text.into()));
    }
    let is_valid = (1..=64).contains(&text.chars().count())
        && text.chars().all(|letter| letter.is_alphanumeric() || "-_.@+".contains(letter));
    is_valid.then(|| text.into()).ok_or(TokenError::InvalidName)
}

/// Checks the name of a role.
pub fn role(text: &str) -> Result<String, TokenError> {
    nexus_nxml::is_role(text).then(|| text.into()).ok_or(TokenError::InvalidRole)
}

/// Comparing hashes tells nothing of a secret by how long it takes.
pub(crate) fn digest(secret: &str) -> String {
    nexus_reactor::sha256([secret.as_bytes()])
}

/// All tokens, expired ones too, by name.
pub async fn list(records: &Records) -> Result<Vec<AccessToken>, StoreError> {
    let mut tokens = records.all::<AccessToken>().await?;
    tokens.sort_by(|one, other| one.name.cmp(&other.name));
    Ok(tokens)
}

/// Gives the secret, which cannot be had again.
pub async fn create(
    records: &Records,
    name: &str,
    tool_scope: ToolScope,
    roles: Vec<String>,
    expires: Option<u64>,
) -> Result<String, TokenError> {
    let secret = format!("{PREFIX}{}", nexus_net::secrets::random_token()?);
    let token = AccessToken {
        name: name.into(),
        tool_scope,
        roles,
        created: nexus_reactor::now_ms(),
        expires,
        digest: digest(&secret),
    };
    loop {
        let mut transaction = records.begin().await?;
        if list(records).await?.iter().any(|other| other.name == name) {
            return Err(TokenError::Taken(name.into()));
        }
        transaction.put(&token.digest, &token)?;
        if transaction.commit().await? {
            return Ok(secret);
        }
    }
}

/// The caller's state stays, for a later token of the same name.
pub async fn revoke(records: &Records, name: &str) -> Result<(), TokenError> {
    loop {
        let mut transaction = records.begin().await?;
        let token = list(records).await?.into_iter().find(|token| token.name == name);
        transaction.remove::<AccessToken>(&token.ok_or_else(|| TokenError::Unknown(name.into()))?.digest);
        transaction.count::<AccessToken>().await?;
        if transaction.commit().await? {
            return Ok(());
        }
    }
}
