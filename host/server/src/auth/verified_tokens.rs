//! The JWTs whose signatures have been verified. A client sends the same one with each request, and verifying it costs more than a call.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value as Json;

/// Of the tokens' text. Past it, all are forgotten.
const MAX_BYTES: usize = 2 << 20;

#[derive(Default)]
pub struct VerifiedTokens(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    claims_by_digest: HashMap<String, Arc<Json>>,
    bytes: usize,
}

impl VerifiedTokens {
    /// The claims of a token that was valid before, and has not expired.
    pub fn get(&self, digest: &str) -> Option<Arc<Json>> {
        let claims = self.0.lock().claims_by_digest.get(digest)?.clone();
        (claims["exp"].as_f64()? * 1000.0 > nexus_reactor::now_ms() as f64).then_some(claims)
    }

    pub fn keep(&self, digest: String, claims: Json, token_bytes: usize) -> Arc<Json> {
        let (mut entries, claims) = (self.0.lock(), Arc::new(claims));
        if entries.bytes > MAX_BYTES {
            *entries = Entries::default();
        }
        entries.bytes += token_bytes;
        entries.claims_by_digest.insert(digest, claims.clone());
        claims
    }
}
