//! Confines a program to the files and hosts that it was granted, without a container or any privilege.
//!
//! Landlock limits what it can open. A seccomp filter refuses the system calls that lead out in other ways, and hands those
//! that depend on an address or a path to a supervisor in this process, which judges each and then makes it itself.
//!
//! A confined program has no `/dev/shm` and no terminal, and cannot list network interfaces. Its children cannot read
//! `/proc/self`.

#[cfg_attr(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")), path = "linux/mod.rs")]
mod system;

use std::net::SocketAddr;
use std::path::PathBuf;

use nexus_net::HostPattern;
pub use system::{Confined, check_support, implied_files, within};

/// All that a program may reach besides the system's files, its own package, and the files that its command names.
pub struct Policy {
    /// Folders or files that it may read.
    pub readable: Vec<PathBuf>,
    /// Those that it may change. That does not let it read them.
    pub writable: Vec<PathBuf>,
    /// Its own folders, which it may read and change even where they are inside a protected one.
    pub private: Vec<PathBuf>,
    /// Programs that it runs, besides those that its command leads to.
    pub programs: Vec<PathBuf>,
    /// What no grant reaches.
    pub protected: Vec<PathBuf>,
    /// The hosts that it may connect to.
    pub hosts: Vec<HostPattern>,
    /// Whether no grant reaches an address.
    pub is_protected_address: Box<dyn Fn(SocketAddr) -> bool + Send + Sync>,
    /// Hears once of each host that it was refused.
    pub on_refusal: Box<dyn Fn(&str) + Send + Sync>,
}

/// Why a program was not started.
#[derive(Debug, thiserror::Error)]
pub enum ConfinementError {
    /// The system lacks something.
    #[error("this system cannot confine it: {0}")]
    Unsupported(String),
    /// A grant cannot be given.
    #[error("{} cannot be granted: {reason}", path.display())]
    Grant {
        /// As it was given.
        path: PathBuf,
        /// Why not.
        reason: String,
    },
    /// Starting it failed for an ordinary reason.
    #[error(transparent)]
    Start(#[from] std::io::Error),
}
