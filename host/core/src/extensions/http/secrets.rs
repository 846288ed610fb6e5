//! The headers that the host adds, so that a panel can use a secret without seeing it.

use nexus_reactor::ExtensionError;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value as Json;

use crate::extensions::failed;
use crate::grants::{Grants, HostPattern};

const MASK: &str = "[secret]";
/// Hiding a shorter value would garble ordinary text.
const MIN_SECRET_BYTES: usize = 4;

/// The values that one request took from the environment. A server may echo them, so they are hidden in its reply.
#[derive(Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// The headers for one host.
    pub fn headers<'a>(
        &mut self,
        grants: impl Iterator<Item = &'a Grants>,
        target: &HostPattern,
        is_encrypted: bool,
    ) -> Result<HeaderMap, ExtensionError> {
        let mut headers = HeaderMap::new();
        for (pattern, configured) in
            grants.flat_map(|grants| &grants.headers).filter(|(pattern, _)| pattern.covers(target))
        {
            if !is_encrypted && !pattern.admits_cleartext() {
                return Err(failed(format!(
                    "the headers configured for {pattern} are sent only over https; use https, or configure them for {target}"
                )));
            }
            for (name, template) in configured {
                let invalid = || failed(format!("the header `{name}` configured for {pattern} is not a valid one"));
                let mut value = HeaderValue::try_from(self.fill(template, name)?).map_err(|_| invalid())?;
                value.set_sensitive(true);
                headers.insert(HeaderName::try_from(name).map_err(|_| invalid())?, value);
            }
        }
        Ok(headers)
    }

    fn fill(&mut self, template: &str, header: &str) -> Result<String, ExtensionError> {
        let (mut filled, mut rest) = (String::new(), template);
        while let Some((before, (variable, after))) =
            rest.split_once("${").and_then(|(before, after)| Some((before, after.split_once('}')?)))
        {
            let unset = |_| {
                failed(format!(
                    "the header `{header}` needs the environment variable {variable}; set it where Nexus starts"
                ))
            };
            let secret = std::env::var(variable).map_err(unset)?.trim().to_owned();
            filled.extend([before, &secret]);
            if secret.len() >= MIN_SECRET_BYTES {
                // As it is, in a URL, and inside JSON text.
                let in_url: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
                let in_json = Json::from(secret.as_str()).to_string().trim_matches('"').to_owned();
                self.0.extend([in_url, in_json.replace('/', "\\/"), in_json, secret]);
                // For most secrets they are all the same, and each costs a pass over the reply.
                self.0.dedup();
            }
            rest = after;
        }
        Ok(filled + rest)
    }

    pub fn hide(&self, text: String) -> String {
        self.0.iter().fold(text, |text, secret| if text.contains(secret) { text.replace(secret, MASK) } else { text })
    }

    pub fn hide_in(&self, value: Json) -> Json {
        match value {
            _ if self.0.is_empty() => value,
            Json::String(text) => self.hide(text).into(),
            Json::Number(number) if self.0.contains(&number.to_string()) => MASK.into(),
            Json::Array(items) => items.into_iter().map(|item| self.hide_in(item)).collect(),
            Json::Object(members) => {
                members.into_iter().map(|(key, member)| (self.hide(key), self.hide_in(member))).collect()
            }
            other => other,
        }
    }
}
