//! Why a home cannot be opened, or a server cannot start.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

use nexus_core::BuildError;
use nexus_core::config::ConfigError;
use nexus_reactor::StoreError;

/// Why a home cannot be opened, or a server cannot start.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says it")]
pub enum ServerError {
    #[error("this user has no data folder; set NEXUS_HOME")]
    NoHome,
    #[error("there is no file or folder {}", .0.display())]
    MissingPath(PathBuf),
    #[error("{0} could be reached from other machines; use 127.0.0.1, or serve with --auth")]
    OpenAddress(SocketAddr),
    #[error("{0} could be reached from other machines; add --auth")]
    OpenUrl(Box<url::Url>),
    #[error("cannot listen at {0}: {1}; choose another port")]
    Listen(SocketAddr, #[source] io::Error),
    #[error("{place} has under {least} characters, and could be guessed; make it longer, or remove it and one is made")]
    ShortAdminToken { place: &'static str, least: usize },
    #[error("{} is empty; remove it, and a new token is made", .0.display())]
    EmptyAdminToken(PathBuf),
    #[error("cannot {verb} {}: {error}", path.display())]
    File { verb: &'static str, path: PathBuf, error: io::Error },
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Build(#[from] BuildError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Io(#[from] io::Error),
}
