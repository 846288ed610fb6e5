//! Connects a confined program's sockets, to granted hosts only.
//!
//! Landlock knows only ports, and a proxy would serve only the programs that ask for one.

use std::collections::{BTreeSet, VecDeque};
use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;

use nexus_net::HostPattern;
use nexus_net::address::is_private;
use parking_lot::Mutex;
use rustix::fs::OFlags;
use rustix::net::AddressFamily;
use url::Host;

use super::seccomp::Call;
use crate::Policy;

const DNS_PORT: u16 = 53;
/// Of lookups and of connections that block, together.
const MAX_THREADS: usize = 128;
const MAX_REMEMBERED: usize = 4096;
const MAX_REPORTED: usize = 50;

pub struct Network {
    policy: Policy,
    /// The addresses that granted names were last found to have.
    resolved: Mutex<VecDeque<(IpAddr, String)>>,
    refused: Mutex<BTreeSet<String>>,
}

impl Network {
    pub fn new(policy: Policy) -> Self {
        Self { policy, resolved: Mutex::default(), refused: Mutex::default() }
    }

    pub fn has_hosts(&self) -> bool {
        !self.policy.hosts.is_empty()
    }

    /// Does work that may block, on a thread of its own.
    pub fn spawn(self: &Arc<Self>, work: impl FnOnce(&Self) + Send + 'static) -> io::Result<()> {
        // Each such thread holds a reference.
        if Arc::strong_count(self) > MAX_THREADS {
            return Err(io::Error::from_raw_os_error(libc::ENOBUFS));
        }
        let network = self.clone();
        std::thread::Builder::new().spawn(move || work(&network)).map(drop)
    }

    /// The addresses of a name, or `None` if it is not granted. Such a name is not looked up, since that would carry it out.
    pub fn resolve(&self, name: &str) -> Option<io::Result<Vec<IpAddr>>> {
        let host = Host::parse(name).ok().filter(|host| matches!(host, Host::Domain(_)) && host.to_string() == name);
        if !host.is_some_and(|host| self.policy.hosts.iter().any(|granted| granted.covers_host(&host))) {
            self.report(name.into());
            return None;
        }
        Some((name, 0).to_socket_addrs().map(|found| {
            let (found, mut resolved) = (Vec::from_iter(found.map(|address| address.ip())), self.resolved.lock());
            resolved.retain(|(address, known)| known != name || !found.contains(address));
            resolved.extend(found.iter().map(|address| (*address, name.into())));
            let excess = resolved.len().saturating_sub(MAX_REMEMBERED);
            resolved.drain(..excess);
            found
        }))
    }

    /// As for panels, a private address must be granted itself, since anyone can point a public name at one.
    fn allows(&self, address: SocketAddr) -> bool {
        let is_granted = |target: HostPattern| self.policy.hosts.iter().any(|granted| granted.covers(&target));
        let is_named = |(known, name): &(IpAddr, String)| {
            *known == address.ip() && is_granted(HostPattern::exactly(Host::Domain(name.clone()), address.port()))
        };
        let is_allowed = is_granted(HostPattern::of_address(address))
            || (address.ip().is_loopback()
                && is_granted(HostPattern::exactly(Host::Domain("localhost".into()), address.port())))
            || (!is_private(address.ip()) && self.resolved.lock().iter().any(is_named));
        is_allowed && !(self.policy.is_protected_address)(address)
    }

    fn report(&self, host: String) {
        let mut refused = self.refused.lock();
        if refused.len() < MAX_REPORTED && refused.insert(host.clone()) {
            (self.policy.on_refusal)(&host);
        }
    }

    /// Ends the call, now or later, unless it gives an error.
    pub fn connect(self: &Arc<Self>, call: &Arc<Call>) -> io::Result<()> {
        let refusal = || io::Error::from_raw_os_error(libc::EACCES);
        let address = parse_address(&call.read(1, size_of::<libc::sockaddr_in6>())?).ok_or_else(refusal)?;
        let socket = call.descriptor(0)?;
        // The only such sockets that it has are connected already, as those that stand in for a name server's are.
        if rustix::net::sockopt::socket_domain(&socket)? == AddressFamily::UNIX {
            return (address.port() == DNS_PORT).then(|| call.finish(Ok(()))).ok_or_else(refusal);
        }
        let plain = SocketAddr::new(address.ip().to_canonical(), address.port());
        if !self.allows(plain) {
            self.report(plain.to_string());
            return Err(refusal());
        }
        let (call, blocks) = (call.clone(), !rustix::fs::fcntl_getfl(&socket)?.contains(OFlags::NONBLOCK));
        let connect = move |_: &Self| call.finish(rustix::net::connect(socket, &address).map_err(Into::into));
        if blocks {
            return self.spawn(connect);
        }
        connect(self);
        Ok(())
    }
}

fn parse_address(bytes: &[u8]) -> Option<SocketAddr> {
    let ([family @ .., high, low], rest) = bytes.split_first_chunk::<4>()?;
    let address = match i32::from(u16::from_ne_bytes(*family)) {
        libc::AF_INET => IpAddr::from(*rest.first_chunk::<4>()?),
        libc::AF_INET6 => IpAddr::from(*rest.get(4..)?.first_chunk::<16>()?),
        _ => return None,
    };
    Some(SocketAddr::new(address, u16::from_be_bytes([*high, *low])))
}
