//! The headers that the host adds, so that a panel can use a secret without seeing it.

use std::sync::Arc;

use nexus_reactor::ExtensionError;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use crate::extensions::failed;
use crate::grants::{Grants, HostPattern};
use crate::secrets::Secrets;

/// The headers for one host.
pub fn configured(
    grants: &[Arc<Grants>],
    target: &HostPattern,
    is_encrypted: bool,
    secrets: &mut Secrets,
) -> Result<HeaderMap, ExtensionError> {
    let mut headers = HeaderMap::new();
    for (pattern, configured) in
        grants.iter().flat_map(|grants| &grants.headers).filter(|(pattern, _)| pattern.covers(target))
    {
        if !is_encrypted && !pattern.admits_cleartext() {
            return Err(failed(format!(
                "the headers configured for {pattern} are sent only over https; use https, or configure them for {target}"
            )));
        }
        for (name, template) in configured {
            let invalid = || failed(format!("the header `{name}` configured for {pattern} is not a valid one"));
            let value = secrets.fill(template).map_err(|unset| failed(format!("the header `{name}` {unset}")))?;
            let mut value = HeaderValue::try_from(value).map_err(|_| invalid())?;
            value.set_sensitive(true);
            headers.insert(HeaderName::try_from(name).map_err(|_| invalid())?, value);
        }
    }
    Ok(headers)
}
