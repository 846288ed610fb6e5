//! Checks the signature of a webhook, in the way that its sender makes it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use nexus_core::route::Request;
use nexus_net::secrets::is_same_secret;
use nexus_nxml::Signer;
use nexus_reactor::hex;
use sha2::Sha256;

/// What the senders' own libraries allow.
const TOLERANCE_SECONDS: u64 = 300;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum SignatureError {
    #[error("the header {0} is missing")]
    Missing(&'static str),
    #[error("the signature does not fit the body; check that both sides have the same secret")]
    Wrong,
    #[error("the signature's time is over five minutes from now; send it again with a new one, and check both clocks")]
    Old,
}

/// Gives what tells this delivery from others. A sender's retry has the same, though it may be signed anew.
pub fn verify(signer: Signer, secret: &str, request: &Request<'_>, now: u64) -> Result<String, SignatureError> {
    let header = |name| request.header(name).map(str::trim).ok_or(SignatureError::Missing(name));
    let sign = |key: &[u8], start: String| {
        let mac = Hmac::<Sha256>::new_from_slice(key).map_err(|_| SignatureError::Wrong)?;
        Ok(mac.chain_update(start).chain_update(&request.body).finalize().into_bytes())
    };
    let in_hex = |start| sign(secret.as_bytes(), start).map(|mac| hex(&mac));
    let (given, expected, time): (Vec<&str>, _, _) = match signer {
        Signer::StandardWebhooks => {
            // Svix, which the standard comes from, has its own name in place of `webhook`.
            let header = |name: &'static str| {
                header(name).or_else(|missing| request.header(&name.replace("webhook", "svix")).ok_or(missing))
            };
            let (id, time, list) = (header("webhook-id")?, header("webhook-timestamp")?, header("webhook-signature")?);
            let key = BASE64_STANDARD
                .decode(secret.strip_prefix("whsec_").unwrap_or(secret))
                .unwrap_or_else(|_| secret.into());
            let expected = BASE64_STANDARD.encode(sign(&key, format!("{id}.{time}."))?);
            (list.split(' ').filter_map(|one| one.strip_prefix("v1,")).collect(), expected, Some(time))
        }
        Signer::GitHub => {
            (Vec::from_iter(header("x-hub-signature-256")?.strip_prefix("sha256=")), in_hex(String::new())?, None)
        }
        Signer::Stripe => {
            let parts = header("stripe-signature")?.split(',').map(str::trim);
            let time = parts.clone().find_map(|part| part.strip_prefix("t=")).ok_or(SignatureError::Wrong)?;
            (parts.filter_map(|part| part.strip_prefix("v1=")).collect(), in_hex(format!("{time}."))?, Some(time))
        }
        Signer::Slack => {
            let time = header("x-slack-request-timestamp")?;
            (
                Vec::from_iter(header("x-slack-signature")?.strip_prefix("v0=")),
                in_hex(format!("v0:{time}:"))?,
                Some(time),
            )
        }
    };
    if !given.into_iter().any(|one| is_same_secret(&expected, one)) {
        return Err(SignatureError::Wrong);
    }
    if time.is_some_and(|time| !time.parse().is_ok_and(|time: u64| time.abs_diff(now) <= TOLERANCE_SECONDS)) {
        return Err(SignatureError::Old);
    }
    Ok(delivery_id(signer, request).unwrap_or(expected))
}

/// It is among what is signed, so nobody can make a repeat look new.
fn delivery_id(signer: Signer, request: &Request<'_>) -> Option<String> {
    let in_body = |name| serde_json::from_slice(nexus_net::json::member(&request.body, name)?).ok();
    match signer {
        Signer::StandardWebhooks => {
            request.header("webhook-id").or(request.header("svix-id")).map(|id| id.trim().into())
        }
        // GitHub signs neither a time nor an id, so only the signature can identify a delivery.
        Signer::GitHub => None,
        Signer::Stripe => in_body("id"),
        Signer::Slack => in_body("event_id"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(headers: &[(&str, &str)], body: &str) -> Request<'static> {
        let headers = headers.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        Request { method: "POST", target: "/", headers, body: body.into() }
    }

    #[test]
    fn the_example_of_github_is_accepted() {
        let signature =
            [("x-hub-signature-256", "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17")];
        let check =
            |body| verify(Signer::GitHub, "It's a Secret to Everybody", &request(&signature, body), 0).map(drop);
        assert_eq!([check("Hello, World!"), check("Hello, World?")], [Ok(()), Err(SignatureError::Wrong)]);
    }

    #[test]
    fn the_example_of_standard_webhooks_is_accepted_for_five_minutes() {
        let headers = [
            ("svix-id", "msg_p5jXN8AQM9LWM0D4loKWxJek"),
            ("svix-timestamp", "1614265330"),
            ("svix-signature", "v1,b2xk v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="),
        ];
        let sent = request(&headers, r#"{"test": 2432232314}"#);
        let check = |age: u64| {
            verify(Signer::StandardWebhooks, "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", &sent, 1_614_265_330 + age)
        };
        assert_eq!([check(300), check(301)], [Ok(headers[0].1.into()), Err(SignatureError::Old)]);
    }
}
