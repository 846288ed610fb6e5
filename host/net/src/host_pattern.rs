//! The hosts that a grant names.

use std::net::IpAddr;
use std::str::FromStr;

use url::Host;

use crate::address::is_private;

const ANY: &str = "*";

/// `HOST[:PORT]`. The host may start with `*.`, for all names under it, or be `*`, for every public one. Without a
/// port, any port matches.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct HostPattern {
    host: Host,
    is_wildcard: bool,
    port: Option<u16>,
}

/// A text that is no [`HostPattern`].
#[derive(Debug, thiserror::Error)]
#[error(
    "`{0}` is not HOST[:PORT]; write it without a scheme or a path, as in api.example.com, *.example.com, 127.0.0.1:8080, or * for every public host"
)]
pub struct InvalidHost(String);

impl FromStr for HostPattern {
    type Err = InvalidHost;

    fn from_str(text: &str) -> Result<Self, InvalidHost> {
        let invalid = || InvalidHost(text.into());
        let text = text.trim();
        let (name, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((name, port)) => (name, Some(port.parse().map_err(|_| invalid())?)),
            None => (text, None),
        };
        if name == ANY {
            return Ok(Self { host: Host::Domain(ANY.into()), is_wildcard: false, port });
        }
        let under = name.strip_prefix("*.");
        let host = Host::parse(under.unwrap_or(name).trim_end_matches('.')).map_err(|_| invalid())?;
        match &host {
            Host::Domain(name) if name.contains(['*', ',']) => Err(invalid()),
            Host::Ipv4(_) | Host::Ipv6(_) if under.is_some() => Err(invalid()),
            _ => Ok(Self { host: plain(host), is_wildcard: under.is_some(), port }),
        }
    }
}

impl TryFrom<String> for HostPattern {
    type Error = InvalidHost;

    fn try_from(text: String) -> Result<Self, InvalidHost> {
        text.parse()
    }
}

impl From<HostPattern> for String {
    fn from(pattern: HostPattern) -> Self {
        pattern.to_string()
    }
}

/// An IPv4 address is itself, however it is spelt.
fn plain(host: Host) -> Host {
    match host {
        Host::Ipv6(address) => address.to_ipv4_mapped().map_or(host, Host::Ipv4),
        Host::Domain(name) => Host::Domain(name.trim_end_matches('.').into()),
        Host::Ipv4(_) => host,
    }
}

impl HostPattern {
    /// The pattern for exactly this host and port.
    pub fn exactly(host: Host, port: u16) -> Self {
        Self { host: plain(host), is_wildcard: false, port: Some(port) }
    }

    /// The pattern for exactly this address and port.
    pub fn of_address(address: std::net::SocketAddr) -> Self {
        let host = match address.ip() {
            IpAddr::V4(address) => Host::Ipv4(address),
            IpAddr::V6(address) => Host::Ipv6(address),
        };
        Self::exactly(host, address.port())
    }

    /// Whether it is `*`.
    pub fn is_any(&self) -> bool {
        matches!(&self.host, Host::Domain(name) if name == ANY)
    }

    /// Whether this allows all that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        let is_under = |name: &str, parent: &str| name.strip_suffix(parent).is_some_and(|start| start.ends_with('.'));
        let has_host = match (&self.host, &other.host) {
            _ if self.is_any() => !other.is_near(),
            (Host::Domain(parent), Host::Domain(name)) if self.is_wildcard => {
                is_under(name, parent) || (other.is_wildcard && name == parent)
            }
            (ours, theirs) => ours == theirs && !other.is_wildcard,
        };
        has_host && (self.port.is_none() || self.port == other.port)
    }

    /// Whether this allows a host, at any port.
    pub fn covers_host(&self, host: &Host) -> bool {
        self.covers(&Self { host: plain(host.clone()), is_wildcard: false, port: self.port })
    }

    /// Whether whoever wrote this can be taken to mean plain HTTP too: it names a port other than 443, or a machine
    /// nearby.
    pub fn admits_cleartext(&self) -> bool {
        self.is_near() || self.port.is_some_and(|port| port != 443)
    }

    /// The same hosts as a content security policy names them, for a scheme such as `http` and its secure form. A policy
    /// cannot name an IPv6 address, nor tell public hosts from others.
    pub fn policy_sources(&self, scheme: &str) -> Vec<String> {
        let name = format!("{}{}", if self.is_wildcard { "*." } else { "" }, self.host);
        if !name.bytes().all(|letter| letter.is_ascii_alphanumeric() || b"*.-".contains(&letter)) {
            return Vec::new();
        }
        let port = self.port.map_or(if self.is_near() { ":*" } else { "" }.into(), |port| format!(":{port}"));
        let plain = (self.admits_cleartext() && !self.is_any()).then(|| format!("{scheme}://{name}{port}"));
        [format!("{scheme}s://{name}{port}")].into_iter().chain(plain).collect()
    }

    fn is_near(&self) -> bool {
        match &self.host {
            Host::Domain(name) => name == "localhost",
            Host::Ipv4(address) => is_private((*address).into()),
            Host::Ipv6(address) => is_private((*address).into()),
        }
    }
}

impl std::fmt::Display for HostPattern {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", if self.is_wildcard { "*." } else { "" }, self.host)?;
        self.port.iter().try_for_each(|port| write!(f, ":{port}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_covers_only_what_it_names() {
        let cases = [
            ("Example.COM", "example.com.:8443", true),
            ("example.com", "api.example.com:443", false),
            ("example.com:443", "example.com:80", false),
            ("*.example.com", "a.b.example.com:443", true),
            ("*.example.com", "example.com:443", false),
            ("*.example.com", "badexample.com:443", false),
            ("bücher.example", "xn--bcher-kva.example:443", true),
            ("127.0.0.1", "0x7f.1:80", true),
            ("127.0.0.1:80", "[::ffff:127.0.0.1]:80", true),
            ("[::1]", "[0::1]:80", true),
            ("[::1]", "127.0.0.1:80", false),
            ("*", "feeds.example.org:443", true),
            ("*", "93.184.216.34:80", true),
            ("*:443", "feeds.example.org:80", false),
            ("*", "localhost:80", false),
            ("*", "10.0.0.1:80", false),
            ("*", "169.254.0.9:80", false),
            ("*", "[::ffff:127.0.0.1]:80", false),
            ("*", "[fd00::1]:80", false),
        ];
        for (pattern, target, expected) in cases {
            let [pattern, target] = [pattern, target].map(|text| text.parse::<HostPattern>().unwrap());
            assert_eq!(pattern.covers(&target), expected, "{pattern} {target}");
        }
        for invalid in [
            "",
            "*.",
            "a.*.com",
            "a,b",
            "https://example.com",
            "example.com/x",
            "example.com:http",
            "*.10.0.0.1",
            "user@example.com",
        ] {
            assert!(invalid.parse::<HostPattern>().is_err(), "{invalid}");
        }
    }
}
