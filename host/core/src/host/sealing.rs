//! The key with which a host seals what a client must bring back unchanged.

use nexus_reactor::StoreError;
use nexus_store::Record;
use serde::{Deserialize, Serialize};

use crate::Host;

#[derive(Serialize, Deserialize)]
struct SealingKey(String);

impl Record for SealingKey {
    const KIND: &str = "seal";
}

impl Host {
    /// Every process that shares the store has the same.
    pub async fn sealing_key(&self) -> Result<String, StoreError> {
        loop {
            let mut transaction = self.records().begin().await?;
            if let Some(SealingKey(key)) = transaction.get("").await? {
                return Ok(key);
            }
            let key = nexus_net::secrets::random_token().map_err(|error| StoreError::Failed(error.to_string()))?;
            transaction.put("", &SealingKey(key))?;
            transaction.commit().await?;
        }
    }
}
