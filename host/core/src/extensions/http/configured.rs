//! What the config adds to a request, so that a panel can use a secret without seeing it.

use std::collections::BTreeMap;
use std::sync::Arc;

use nexus_net::HostPattern;
use nexus_net::secrets::Secrets;
use nexus_reactor::ExtensionError;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use crate::config::PanelSettings;
use crate::extensions::failed;

type Table = BTreeMap<HostPattern, BTreeMap<String, String>>;

/// What is configured for one panel.
pub struct Configured {
    grants: Vec<Arc<PanelSettings>>,
    pub base_url: Option<Url>,
    pub secrets: Secrets,
}

impl Configured {
    pub fn new(grants: Vec<Arc<PanelSettings>>) -> Result<Self, ExtensionError> {
        let mut secrets = Secrets::default();
        let written = grants.iter().find_map(|grants| grants.base_url.as_deref());
        let base_url = written.map(|written| base_url(written, &mut secrets)).transpose()?;
        Ok(Self { grants, base_url, secrets })
    }

    /// The URL and the headers of one hop. What is configured replaces the handler's own of the same name.
    pub fn apply(
        &mut self,
        target: &HostPattern,
        url: &mut Url,
        headers: &mut HeaderMap,
    ) -> Result<(), ExtensionError> {
        for (name, value) in self.values(|grants| &grants.headers, "header", target, url)? {
            let invalid = || failed(format!("the header `{name}` configured for {target} is not a valid one"));
            let mut value = HeaderValue::try_from(value).map_err(|_| invalid())?;
            value.set_sensitive(true);
            headers.insert(HeaderName::try_from(&name).map_err(|_| invalid())?, value);
        }
        let mut added = self.values(|grants| &grants.query, "parameter", target, url)?;
        let base = self.base_url.iter().filter(|base| base.origin() == url.origin());
        added.extend(base.flat_map(|base| base.query_pairs().into_owned()));
        if !added.is_empty() {
            let is_replaced = |pair: &str| {
                url::form_urlencoded::parse(pair.as_bytes()).all(|(name, _)| added.iter().any(|(key, _)| *key == name))
            };
            let kept =
                Vec::from_iter(url.query().unwrap_or_default().split('&').filter(|pair| !is_replaced(pair))).join("&");
            url.set_query(Some(&kept));
            url.query_pairs_mut().extend_pairs(added);
        }
        Ok(())
    }

    fn values(
        &mut self,
        table: fn(&PanelSettings) -> &Table,
        what: &str,
        target: &HostPattern,
        url: &Url,
    ) -> Result<Vec<(String, String)>, ExtensionError> {
        let mut values = Vec::new();
        for (pattern, named) in
            self.grants.iter().flat_map(|grants| table(grants)).filter(|(pattern, _)| pattern.covers(target))
        {
            if url.scheme() != "https" && !pattern.admits_cleartext() {
                return Err(failed(format!(
                    "the {what}s configured for {pattern} are sent only over https; use https, or configure them for {target}"
                )));
            }
            for (name, template) in named {
                let value = self.secrets.fill_for(name, template);
                values.push((name.clone(), value.map_err(|unset| failed(format!("the {what} `{name}` {unset}")))?));
            }
        }
        Ok(values)
    }
}

/// The values of its query are filled one by one, since a key may hold `&` or `+`.
fn base_url(written: &str, secrets: &mut Secrets) -> Result<Url, ExtensionError> {
    let mut fill =
        |name, template| secrets.fill_for(name, template).map_err(|unset| failed(format!("base_url {unset}")));
    let (start, query) = written.split_once('?').unwrap_or((written, ""));
    let mut url = Url::parse(&fill("url", start)?)
        .map_err(|error| failed(format!("base_url is not a whole URL once its variables are filled in: {error}")))?;
    let pairs = Vec::from_iter(url::form_urlencoded::parse(query.as_bytes()));
    for (name, template) in &pairs {
        url.query_pairs_mut().append_pair(name, &fill(name, template)?);
    }
    Ok(url)
}
