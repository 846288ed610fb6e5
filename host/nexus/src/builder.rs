//! Setting up a host.

use std::path::PathBuf;

use crate::{BuildError, Extension, Host, Limits};

/// The rare options of a [`Host`].
#[derive(Default)]
#[must_use]
pub struct HostBuilder(nexus_core::HostBuilder);

impl Host {
    /// Starts to configure a host.
    pub fn builder() -> HostBuilder {
        HostBuilder::default()
    }
}

impl HostBuilder {
    /// Replaces the default limits.
    pub fn limits(self, limits: Limits) -> Self {
        Self(self.0.limits(limits))
    }

    /// Keeps machine code in this folder, which saves a few seconds at each later start. Only the user who runs the
    /// host may be able to write there.
    pub fn cache(self, folder: impl Into<PathBuf>) -> Self {
        Self(self.0.cache(folder))
    }

    /// Refuses handlers that declare no capabilities.
    pub fn strict(self, strict: bool) -> Self {
        Self(self.0.strict(strict))
    }

    /// Keeps state in this folder, which any number of processes may share. Otherwise it is kept in memory.
    #[cfg(feature = "sqlite")]
    pub fn sqlite(self, home: impl Into<PathBuf>) -> Self {
        Self(self.0.sqlite(home))
    }

    /// Keeps state in the PostgreSQL database at this URL, which any number of machines may share. It is contacted, and
    /// its schema `nexus` is made or migrated, when the first panel loads.
    #[cfg(feature = "postgres")]
    pub fn postgres(self, url: impl Into<String>) -> Self {
        Self(self.0.postgres(url))
    }

    /// Offers an extension to the panels that declare `<Extension name="NAME"/>`. It replaces a built-in one of
    /// that name.
    pub fn extension(self, name: &str, extension: Extension) -> Self {
        Self(self.0.extension(name, extension))
    }

    /// Lets every panel reach `HOST[:PORT]` with `nexus.http`. `*.example.com` covers the names under it, and `*`
    /// every public host.
    #[cfg(feature = "http")]
    pub fn allow_net(self, host: &str) -> Self {
        Self(self.0.allow_net(host))
    }

    /// Lets every panel read in this folder with `nexus.fs`.
    pub fn allow_read(self, folder: impl Into<PathBuf>) -> Self {
        Self(self.0.allow_read(folder))
    }

    /// Lets every panel write, rename and remove in this folder with `nexus.fs`. It does not let them read.
    pub fn allow_write(self, folder: impl Into<PathBuf>) -> Self {
        Self(self.0.allow_write(folder))
    }

    /// Sets the secret of the panel's routes that have this `path` and a `verify`. Without one, they refuse everyone.
    #[cfg(feature = "web")]
    pub fn route_secret(self, panel: &str, path: &str, secret: &str) -> Self {
        Self(self.0.route_secret(panel, path, secret))
    }

    /// Makes calls cheaper on Linux, by restoring only the pages of the sandbox's memory that each one wrote. It learns those by
    /// making the pages read-only and handling `SIGSEGV`, which can stop a debugger or set off a crash reporter. So it is off by default.
    pub fn page_tracking(self, tracks_pages: bool) -> Self {
        Self(self.0.page_tracking(tracks_pages))
    }

    /// Opens the store. With a cache, the engine starts to load in the background; otherwise at the first call.
    pub fn build(self) -> Result<Host, BuildError> {
        self.0.build().map(Host)
    }
}
