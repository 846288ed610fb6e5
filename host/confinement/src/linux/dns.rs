//! The name server that a confined program gets in place of any UDP socket. It knows only the granted names.

use std::io;
use std::net::IpAddr;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;

use rustix::net::{AddressFamily, SendFlags, SocketFlags, SocketType};
use simple_dns::rdata::RData;
use simple_dns::{CLASS, Packet, PacketFlag, RCODE, ResourceRecord, TYPE};

use super::network::Network;
use super::seccomp::Call;

/// So many fit into an answer of 512 bytes, whatever the name.
const MAX_ADDRESSES: usize = 8;
const TTL_S: u32 = 30;

/// Ends the call with one of a pair of sockets, and answers on the other until that is closed.
pub fn open(network: &Arc<Network>, call: &Call) -> io::Result<()> {
    let (ours, theirs) =
        rustix::net::socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
    rustix::io::ioctl_fionbio(&theirs, call.arguments[1] as i32 & libc::SOCK_NONBLOCK != 0)?;
    network.spawn(move |network| serve(network, &ours))?;
    call.finish_with(theirs.as_fd())
}

fn serve(network: &Network, socket: &OwnedFd) {
    let mut query = [0; 1024];
    while let Ok(length @ 1..) = rustix::io::retry_on_intr(|| rustix::io::read(socket, &mut query)) {
        if answer(network, &query[..length])
            .is_none_or(|reply| rustix::net::send(socket, &reply, SendFlags::NOSIGNAL).is_err())
        {
            return;
        }
    }
}

fn answer(network: &Network, query: &[u8]) -> Option<Vec<u8>> {
    let query = Packet::parse(query).ok()?;
    let (question, mut reply) = (query.questions.first()?, Packet::new_reply(query.id()));
    reply.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
    reply.questions.push(question.clone());
    let record = |address| {
        let data = match address {
            IpAddr::V4(address) if question.qtype == TYPE::A.into() => RData::A(address.into()),
            IpAddr::V6(address) if question.qtype == TYPE::AAAA.into() => RData::AAAA(address.into()),
            _ => return None,
        };
        Some(ResourceRecord::new(question.qname.clone(), CLASS::IN, TTL_S, data))
    };
    match network.resolve(&question.qname.to_string().to_ascii_lowercase()) {
        Some(Ok(addresses)) => reply.answers.extend(addresses.into_iter().filter_map(record).take(MAX_ADDRESSES)),
        Some(Err(_)) | None => *reply.rcode_mut() = RCODE::NameError,
    }
    reply.build_bytes_vec_compressed().ok()
}
