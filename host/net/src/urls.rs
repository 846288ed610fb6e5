//! Small questions about URLs.

use url::Url;

/// An `http` or `https` URL.
pub fn web_url(text: &str) -> Option<Url> {
    Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// `HOST[:PORT]`.
pub fn host_of(url: &str) -> Option<String> {
    web_url(url).map(|url| url[url::Position::BeforeHost..url::Position::AfterPort].into())
}

/// Whether a URL names this machine.
pub fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        other => other == Some(url::Host::Domain("localhost")),
    }
}

/// A text as one part of a URL.
pub fn encoded(text: &str) -> String {
    const RESERVED: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    percent_encoding::utf8_percent_encode(text, RESERVED).to_string()
}
