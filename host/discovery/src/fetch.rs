//! Requests to addresses that others have named. None goes to a link-local one, where clouds hand out credentials.

use std::net::IpAddr;
use std::sync::Arc;

use nexus_core::grants::is_private;
use nexus_core::http::{body, cause, client_for};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::LOCATION;
use reqwest::{Client, RequestBuilder, Response};
use url::{Host, Url};

use crate::PipelineError;

pub const MAX_DOCUMENT_BYTES: usize = 32 << 20;
const MAX_REDIRECTS: usize = 5;

/// Which addresses a request may go to.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// A page on the internet must not lead us into the user's own network.
    Public,
    Private,
}

impl Reach {
    /// What a URL that a person has named may lead to. A stranger can add a private address to a public name.
    pub async fn of(url: &Url) -> Self {
        let addresses = addresses(url).await;
        if !addresses.is_empty() && addresses.into_iter().all(is_private) { Self::Private } else { Self::Public }
    }

    fn check(self, address: IpAddr) -> Result<(), PipelineError> {
        let is_link_local = match address.to_canonical() {
            IpAddr::V4(address) => address.is_link_local(),
            IpAddr::V6(address) => address.is_unicast_link_local() || address.segments()[..2] == [0xfd00, 0xec2],
        };
        match is_link_local || (self == Self::Public && is_private(address)) {
            true if is_link_local => {
                Err(PipelineError::Invalid(format!("{address} is a link-local address, which is never contacted")))
            }
            true => Err(PipelineError::Invalid(format!(
                "{address} is a private address; if you mean it, name its URL yourself"
            ))),
            false => Ok(()),
        }
    }

    /// Refuses a URL whose host has an address beyond this reach now.
    pub async fn admit(self, url: &Url) -> Result<(), PipelineError> {
        addresses(url).await.into_iter().try_for_each(|address| self.check(address))
    }
}

/// Names are checked as they are resolved for the connection, so a second answer cannot differ from the first.
struct Resolver {
    site: String,
    reach: Reach,
}

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        // Any other name is a proxy's, which is usually at a private address.
        let reach = if name.as_str() == self.site { self.reach } else { Reach::Private };
        Box::pin(async move {
            let found = Vec::from_iter(tokio::net::lookup_host((name.as_str(), 0)).await?);
            found.iter().try_for_each(|address| reach.check(address.ip()))?;
            Ok(Box::new(found.into_iter()) as Addrs)
        })
    }
}

fn literal(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.into()),
        Host::Domain(_) => None,
    }
}

async fn addresses(url: &Url) -> Vec<IpAddr> {
    match (literal(url), url.host_str()) {
        (None, Some(name)) => {
            tokio::net::lookup_host((name, 0)).await.into_iter().flatten().map(|found| found.ip()).collect()
        }
        (address, _) => Vec::from_iter(address),
    }
}

/// An `http` or `https` URL.
pub fn web_url(text: &str) -> Option<Url> {
    Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// `HOST[:PORT]`.
pub fn host_of(url: &str) -> Option<String> {
    web_url(url).map(|url| url[url::Position::BeforeHost..url::Position::AfterPort].into())
}

/// A client for one site, which follows no redirect.
pub fn client(url: &Url, reach: Reach) -> Result<Client, PipelineError> {
    literal(url).into_iter().try_for_each(|address| reach.check(address))?;
    let resolver = Arc::new(Resolver { site: url.host_str().unwrap_or_default().into(), reach });
    client_for(url).map_err(PipelineError::failed)?.dns_resolver(resolver).build().map_err(PipelineError::failed)
}

pub async fn send(request: RequestBuilder) -> Result<Response, PipelineError> {
    request.send().await.map_err(|error| PipelineError::Failed(format!("it cannot be reached: {}", cause(&error))))
}

/// Where a response redirects to.
pub fn redirect(response: &Response) -> Option<Url> {
    let location = response.headers().get(LOCATION).filter(|_| response.status().is_redirection())?;
    web_url(response.url().join(location.to_str().ok()?).ok()?.as_str())
}

/// Gets a document as text, and the URL at which it was found. `key` goes only to that site, and only if it asks for one.
pub async fn document(url: &Url, reach: Reach, key: Option<&str>) -> Result<(Url, String), PipelineError> {
    let (site, mut url) = (url.origin(), url.clone());
    for _ in 0..=MAX_REDIRECTS {
        let mut response = send(client(&url, reach)?.get(url.clone())).await?;
        if let Some(key) = key.filter(|_| matches!(response.status().as_u16(), 401 | 403) && url.origin() == site) {
            response = send(client(&url, reach)?.get(url.clone()).bearer_auth(key.trim())).await?;
        }
        if let Some(next) = redirect(&response) {
            url = next;
            continue;
        }
        if !response.status().is_success() {
            return Err(PipelineError::Failed(format!("it answered with the HTTP status {}", response.status())));
        }
        let bytes = body(response, MAX_DOCUMENT_BYTES).await.map_err(PipelineError::failed)?;
        let text = nexus_nxml::decode_text(&bytes)
            .map_or_else(|_| String::from_utf8_lossy(&bytes).into(), |text| text.to_string());
        return Ok((url, text));
    }
    Err(PipelineError::failed("it redirects without end"))
}

/// Gives up on some work after a while.
pub async fn within<T>(
    patience: std::time::Duration,
    work: impl Future<Output = Result<T, PipelineError>>,
) -> Result<T, PipelineError> {
    let late = |_| Err(PipelineError::Failed(format!("it gave no answer within {} ms", patience.as_millis())));
    tokio::time::timeout(patience, work).await.unwrap_or_else(late)
}

/// A text as one part of a URL.
pub fn encoded(text: &str) -> String {
    const RESERVED: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    percent_encoding::utf8_percent_encode(text, RESERVED).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn link_local_addresses_are_refused_however_they_are_spelt() {
        let is_refused = |url: &str, reach: Reach| reach.check(literal(&web_url(url).unwrap()).unwrap()).is_err();
        for url in ["http://169.254.1.1/", "http://0xa9fe0101/", "http://[::ffff:169.254.1.1]/", "http://[fe80::1]/"] {
            assert!(is_refused(url, Reach::Private), "{url}");
        }
        assert!(!is_refused("http://10.0.0.1/", Reach::Private));
        assert!(is_refused("http://10.0.0.1/", Reach::Public));
    }

    #[tokio::test]
    async fn a_name_is_refused_for_the_address_behind_it() {
        let resolve = |reach| Resolver { site: "localhost".into(), reach }.resolve("localhost".parse().unwrap());
        assert!(resolve(Reach::Private).await.is_ok());
        assert!(resolve(Reach::Public).await.err().unwrap().to_string().contains("private address"));
    }
}
