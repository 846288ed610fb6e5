//! Which addresses a request may go to. None goes to a link-local one unasked, where clouds hand out credentials.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use url::{Host, Url};

/// The addresses that a request to a URL which others have named may go to.
#[derive(Clone, Copy, PartialEq)]
pub enum AddressPolicy {
    /// Only the internet's. A page there must not lead us into the user's own network.
    Public,
    /// The user's own network too.
    Private,
}

/// An address that a policy refuses.
#[derive(Debug, thiserror::Error)]
pub enum RefusedAddress {
    /// No policy allows it.
    #[error("{0} is a link-local address, which is never contacted")]
    LinkLocal(IpAddr),
    /// It is beyond [`AddressPolicy::Public`].
    #[error("{0} is a private address; if you mean it, name its URL yourself")]
    Private(IpAddr),
}

impl AddressPolicy {
    /// Refuses an address that is beyond it.
    pub fn check(self, address: IpAddr) -> Result<(), RefusedAddress> {
        if is_link_local(address) {
            Err(RefusedAddress::LinkLocal(address))
        } else if self == Self::Public && is_private(address) {
            Err(RefusedAddress::Private(address))
        } else {
            Ok(())
        }
    }
}

#[cfg(feature = "http")]
impl AddressPolicy {
    /// What a URL that a person has named may lead to. A stranger can add a private address to a public name.
    pub async fn of(url: &Url) -> Self {
        let addresses = resolve(url).await.unwrap_or_default();
        if !addresses.is_empty() && addresses.into_iter().all(is_private) { Self::Private } else { Self::Public }
    }

    /// Refuses a URL whose host has an address beyond it now.
    pub async fn admit(self, url: &Url) -> Result<(), RefusedAddress> {
        resolve(url).await.into_iter().flatten().try_for_each(|address| self.check(address))
    }
}

/// The addresses of a URL's host.
#[cfg(feature = "http")]
pub async fn resolve(url: &Url) -> std::io::Result<Vec<IpAddr>> {
    match (literal(url), url.host_str()) {
        (None, Some(name)) => Ok(tokio::net::lookup_host((name, 0)).await?.map(|found| found.ip()).collect()),
        (address, _) => Ok(Vec::from_iter(address)),
    }
}

/// The address that a URL has in place of a name.
pub fn literal(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.into()),
        Host::Domain(_) => None,
    }
}

/// Whether a connection to an address would arrive at a listener of this machine.
pub fn reaches(address: SocketAddr, listener: SocketAddr) -> bool {
    let ip = address.ip().to_canonical();
    // Only an address of this machine can be bound to. Nothing is sent.
    let is_local = || ip.is_loopback() || std::net::UdpSocket::bind((ip, 0)).is_ok();
    listener.port() == address.port()
        && (listener.ip() == ip || ip.is_unspecified() || (listener.ip().is_unspecified() && is_local()))
}

fn is_link_local(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local() || address.segments()[..2] == [0xfd00, 0xec2],
    }
}

/// Whether an address is anything but a machine on the public internet.
pub fn is_private(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => {
            let is_reserved =
                matches!(v4.octets(), [0 | 224.., ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]);
            is_reserved || v4.is_private() || v4.is_loopback() || v4.is_link_local()
        }
        IpAddr::V6(v6) => {
            let embedded =
                |high: u16, low: u16| is_private(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)).into());
            match v6.segments() {
                // NAT64 and 6to4 carry an IPv4 address inside.
                [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => embedded(high, low),
                [first, ..] => !(0x2000..0x4000).contains(&first),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn link_local_addresses_are_refused_however_they_are_spelt() {
        let is_refused =
            |url: &str, policy: AddressPolicy| policy.check(literal(&url.parse().unwrap()).unwrap()).is_err();
        for url in ["http://169.254.1.1/", "http://0xa9fe0101/", "http://[::ffff:169.254.1.1]/", "http://[fe80::1]/"] {
            assert!(is_refused(url, AddressPolicy::Private), "{url}");
        }
        assert!(!is_refused("http://10.0.0.1/", AddressPolicy::Private));
        assert!(is_refused("http://10.0.0.1/", AddressPolicy::Public));
    }

    #[test]
    fn only_the_public_internet_is_not_private() {
        let private = "0.0.0.0 10.1.2.3 100.64.0.1 127.9.9.9 169.254.0.7 172.16.0.1 192.168.0.1 255.255.255.255 :: ::1 fe80::1 fd00::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:7f00:1::";
        for (addresses, expected) in [(private, true), ("192.0.2.1 172.32.0.1 2001:db8::1 64:ff9b::c000:201", false)] {
            addresses
                .split(' ')
                .for_each(|address| assert_eq!(is_private(address.parse().unwrap()), expected, "{address}"));
        }
    }
}
