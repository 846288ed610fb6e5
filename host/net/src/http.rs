//! The HTTP client behind all of Nexus's own requests.

use std::error::Error;
use std::io;
use std::sync::{Arc, OnceLock};

use encoding_rs::{Encoding, UTF_8};
use mime::Mime;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, ClientBuilder, Response, redirect, retry};
use rustls_platform_verifier::BuilderVerifierExt;

use crate::address::{self, AddressPolicy};
use crate::urls::is_local;

/// Reading the system's certificates takes time and can fail, so without `has_tls` it trusts none.
#[expect(deprecated, reason = "ring has no post-quantum key exchange, but its alternative adds minutes to a build")]
pub fn tls(has_tls: bool) -> io::Result<rustls::ClientConfig> {
    static TLS: OnceLock<Result<rustls::ClientConfig, rustls::Error>> = OnceLock::new();
    let start = || {
        rustls::ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
            .with_safe_default_protocol_versions()
    };
    let tls = match has_tls {
        true => TLS.get_or_init(|| Ok(start()?.with_platform_verifier()?.with_no_client_auth())).clone(),
        false => start().map(|tls| tls.with_root_certificates(rustls::RootCertStore::empty()).with_no_client_auth()),
    };
    tls.map_err(|error| io::Error::other(format!("cannot set up TLS: {error}")))
}

/// A client that neither repeats a request nor follows a redirect. Without `has_tls` it can use only plain HTTP.
pub fn client(has_tls: bool) -> io::Result<ClientBuilder> {
    Ok(reqwest::Client::builder()
        .tls_backend_preconfigured(tls(has_tls)?)
        .redirect(redirect::Policy::none())
        .retry(retry::never())
        .user_agent(concat!("nexus/", env!("CARGO_PKG_VERSION"))))
}

/// A [`client`] for one address. It uses the system's proxy, except for this machine.
pub fn client_for(url: &url::Url) -> io::Result<ClientBuilder> {
    let client = client(url.scheme() == "https")?.connect_timeout(std::time::Duration::from_secs(10));
    Ok(if is_local(url) { client.no_proxy() } else { client })
}

/// A [`client_for`] one site, which connects only to the addresses that a policy allows.
pub fn client_within(url: &url::Url, policy: AddressPolicy) -> io::Result<Client> {
    let refused = |error| io::Error::new(io::ErrorKind::PermissionDenied, error);
    address::literal(url).into_iter().try_for_each(|address| policy.check(address)).map_err(refused)?;
    let resolver = Arc::new(Resolver { site: url.host_str().unwrap_or_default().into(), policy });
    client_for(url)?.dns_resolver(resolver).build().map_err(io::Error::other)
}

/// Names are checked as they are resolved for the connection, so a second answer cannot differ from the first.
struct Resolver {
    site: String,
    policy: AddressPolicy,
}

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        // Any other name is a proxy's, which is usually at a private address.
        let policy = if name.as_str() == self.site { self.policy } else { AddressPolicy::Private };
        Box::pin(async move {
            let found = Vec::from_iter(tokio::net::lookup_host((name.as_str(), 0)).await?);
            found.iter().try_for_each(|address| policy.check(address.ip()))?;
            Ok(Box::new(found.into_iter()) as Addrs)
        })
    }
}

/// Why a request failed, without its URL, which may hold a secret.
pub fn cause(error: &reqwest::Error) -> String {
    std::iter::successors(error.source(), |cause| Error::source(*cause))
        .last()
        .map_or("it failed".into(), ToString::to_string)
}

/// The body, unless it is over `max_bytes`.
pub async fn body(mut response: Response, max_bytes: usize) -> io::Result<Vec<u8>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| io::Error::other(cause(&error)))? {
        if body.len() + chunk.len() > max_bytes {
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, format!("the reply is over {max_bytes} bytes")));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// The type that a response declares.
pub fn content_type(response: &Response) -> Option<Mime> {
    response.headers().get(CONTENT_TYPE)?.to_str().ok()?.parse().ok()
}

/// A body as text, by its byte order mark or the charset of its type, and otherwise as UTF-8.
pub fn text(body: &[u8], content_type: Option<&Mime>) -> String {
    let charset = content_type.and_then(|declared| declared.get_param(mime::CHARSET));
    charset.and_then(|label| Encoding::for_label(label.as_str().as_bytes())).unwrap_or(UTF_8).decode(body).0.into()
}

#[tokio::test]
async fn a_name_is_refused_for_the_address_behind_it() {
    let resolve = |policy| Resolver { site: "localhost".into(), policy }.resolve("localhost".parse().unwrap());
    assert!(resolve(AddressPolicy::Private).await.is_ok());
    assert!(resolve(AddressPolicy::Public).await.err().unwrap().to_string().contains("private address"));
}
