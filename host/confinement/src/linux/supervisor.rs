//! The thread that serves a confined program's system calls.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

use super::network::Network;
use super::paths::Paths;
use super::seccomp::Call;
use super::{dns, metadata};
use crate::ConfinementError;

pub struct Supervisor {
    pub paths: Paths,
    pub network: Arc<Network>,
}

impl Supervisor {
    pub fn start(self, listener: OwnedFd, process: u32) -> Result<(), ConfinementError> {
        if self.network.has_hosts() && sockets_are_out_of_reach(process) {
            let reason = "it does not let Nexus connect a child's sockets; allow `pidfd_getfd`, which a container does with \
                the capability SYS_PTRACE, and keep kernel.yama.ptrace_scope below 2";
            return Err(ConfinementError::Unsupported(reason.into()));
        }
        // Landlock's rule is for this folder's inode, which the kernel would otherwise forget and make anew.
        let own_folder = File::open(format!("/proc/{process}"));
        let serve = move || {
            let (listener, _own_folder) = (Arc::new(listener), own_folder);
            std::iter::from_fn(|| Call::next(&listener)).for_each(|call| self.serve(call.into()));
        };
        std::thread::Builder::new().name("confinement".into()).spawn(serve)?;
        Ok(())
    }

    fn serve(&self, call: Arc<Call>) {
        let started = match call.number {
            libc::SYS_connect => self.network.connect(&call),
            libc::SYS_socket => dns::open(&self.network, &call),
            _ => return call.finish(metadata::change(&call, &self.paths)),
        };
        started.unwrap_or_else(|error: io::Error| call.finish(Err(error)));
    }
}

fn sockets_are_out_of_reach(process: u32) -> bool {
    let Some(process) = Pid::from_raw(process as i32) else { return true };
    let input =
        pidfd_open(process, PidfdFlags::empty()).and_then(|found| pidfd_getfd(found, 0, PidfdGetfdFlags::empty()));
    matches!(input, Err(Errno::PERM | Errno::ACCESS | Errno::NOSYS))
}
