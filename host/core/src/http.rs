//! What all of the host's own HTTP requests share.

use std::error::Error;
use std::io;
use std::sync::OnceLock;

use reqwest::{ClientBuilder, Response, redirect, retry};
use rustls_platform_verifier::BuilderVerifierExt;

/// Reading the system's certificates takes time and can fail, so without `has_tls` it trusts none.
#[expect(deprecated, reason = "ring has no post-quantum key exchange, but its alternative adds minutes to a build")]
pub(crate) fn tls(has_tls: bool) -> io::Result<rustls::ClientConfig> {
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

/// Whether a URL names this machine.
pub fn is_local(url: &url::Url) -> bool {
    match url.host() {
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        other => other == Some(url::Host::Domain("localhost")),
    }
}

/// A [`client`] for one address. It uses the system's proxy, except for this machine.
pub fn client_for(url: &url::Url) -> io::Result<ClientBuilder> {
    let client = client(url.scheme() == "https")?.connect_timeout(std::time::Duration::from_secs(10));
    Ok(if is_local(url) { client.no_proxy() } else { client })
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
            return Err(io::Error::other(format!("the reply is over {max_bytes} bytes")));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}
