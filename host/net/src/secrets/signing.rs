//! Signatures for what a client is given and brings back, such as the id of a session.

use hmac::{Hmac, KeyInit, Mac};
use nexus_reactor::{hex, sha256};
use sha2::Sha256;

/// 128 bits of an HMAC-SHA256 over the parts, in hexadecimal.
pub fn sign(key: &str, parts: &[&str]) -> String {
    let mac = Hmac::<Sha256>::new_from_slice(key.as_bytes()).expect("HMAC takes a key of any length");
    let message = sha256(parts.iter().map(|part| part.as_bytes()));
    hex(&mac.chain_update(message).finalize().into_bytes()[..16])
}

/// Whether [`sign`] gives this signature.
pub fn verify(key: &str, parts: &[&str], signature: &str) -> bool {
    is_same_secret(&sign(key, parts), signature)
}

/// It compares digests, so the time that it takes says nothing of how good a guess was.
pub fn is_same_secret(expected: &str, given: &str) -> bool {
    sha256([expected.as_bytes()]) == sha256([given.as_bytes()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signature_holds_only_for_its_key_and_its_parts() {
        let signature = sign("key", &["a", "bc"]);
        assert!(verify("key", &["a", "bc"], &signature));
        assert!(!verify("other", &["a", "bc"], &signature));
        assert!(!verify("key", &["ab", "c"], &signature));
        assert!(!verify("key", &["a", "bc"], ""));
    }
}
