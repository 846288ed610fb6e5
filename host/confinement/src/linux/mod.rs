//! What happens between `fork` and `exec`, and the hand-over to the supervisor.
#![expect(unsafe_code, reason = "there is no safe way to act between fork and exec")]

mod dns;
mod metadata;
mod network;
mod paths;
mod program;
mod ruleset;
mod seccomp;
mod supervisor;
mod syscalls;

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixDatagram;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
};

use crate::{ConfinementError, Policy};
use network::Network;
use paths::Paths;
pub use paths::implied_files;
use supervisor::Supervisor;

/// Fails if the kernel lacks what confinement needs.
pub fn check_support() -> Result<(), ConfinementError> {
    ruleset::empty().map(drop)
}

/// Works on files in a thread that reaches only these folders, so that no link which a program has made there leads elsewhere.
pub fn within<T: Send>(folders: &[&Path], work: impl FnOnce() -> io::Result<T> + Send) -> Result<T, ConfinementError> {
    let private = folders.iter().map(|folder| folder.canonicalize()).collect::<Result<_, _>>()?;
    let ruleset = ruleset::build(&Paths { private, ..Paths::default() })?;
    let confined = || {
        drop_privileges()?;
        ruleset::restrict(ruleset.as_fd())?;
        work()
    };
    let ended = std::thread::scope(|scope| scope.spawn(confined).join());
    Ok(ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
}

/// A command that is ready to be started. Until it is supervised, its program waits at its first supervised system call.
pub struct Confined {
    supervisor: Supervisor,
    /// The child sends the filter's listener here.
    from_child: UnixDatagram,
}

impl Confined {
    /// Has a command confine itself as it starts. Its arguments, its folder and its `PATH` must be set already.
    pub fn new(command: &mut Command, policy: Policy) -> Result<Self, ConfinementError> {
        let paths = Paths::of(&policy, command)?;
        let (ruleset, filter) = (ruleset::build(&paths)?, seccomp::compile(&syscalls::rules(!policy.hosts.is_empty())));
        let (from_child, to_parent) = UnixDatagram::pair()?;
        // Names are looked up as they are written, which is how grants name them.
        command.env("LOCALDOMAIN", "");
        let confine = move || {
            drop_privileges()?;
            close_on_exec()?;
            ruleset::enter(ruleset.as_fd())?;
            send(&to_parent, seccomp::install(&filter)?.as_fd())
        };
        // SAFETY: the closure only makes system calls, and neither allocates nor takes a lock.
        unsafe { command.pre_exec(confine) };
        Ok(Self { supervisor: Supervisor { paths, network: Network::new(policy).into() }, from_child })
    }

    /// Serves the process that was started, and its descendants, until the last has ended.
    pub fn supervise(self, process: u32) -> Result<(), ConfinementError> {
        self.supervisor.start(receive(&self.from_child)?, process)
    }
}

/// The result of a system call that gives -1 when it fails.
fn checked(result: libc::c_long) -> io::Result<libc::c_long> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Root's capabilities would lead past Landlock. This applies to the calling thread.
fn drop_privileges() -> io::Result<()> {
    const CAPABILITY_VERSION: u32 = 0x2008_0522;
    let (header, no_capabilities) = ([CAPABILITY_VERSION, 0], [0u32; 6]);
    // SAFETY: the pointers are to arrays of the sizes that `capset` reads, and the other call takes none.
    unsafe {
        checked(libc::syscall(libc::SYS_prctl, libc::PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize))?;
        checked(libc::syscall(libc::SYS_capset, header.as_ptr(), no_capabilities.as_ptr())).map(drop)
    }
}

/// So would a descriptor that Nexus itself has inherited.
fn close_on_exec() -> io::Result<()> {
    // SAFETY: it takes no pointer.
    checked(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) }).map(drop)
}

fn send(socket: &UnixDatagram, descriptor: BorrowedFd<'_>) -> io::Result<()> {
    let (mut space, descriptors) = ([MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))], [descriptor]);
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    rustix::net::sendmsg(socket, &[IoSlice::new(&[0])], &mut control, SendFlags::empty())?;
    Ok(())
}

fn receive(socket: &UnixDatagram) -> io::Result<OwnedFd> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let flags = RecvFlags::CMSG_CLOEXEC | RecvFlags::DONTWAIT;
    rustix::net::recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut control, flags)?;
    let received = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    received.ok_or_else(|| io::Error::other("it did not report that it is confined"))
}
