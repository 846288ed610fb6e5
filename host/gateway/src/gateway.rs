//! The set of servers, kept in step with the config.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use nexus_core::upstream::{Listing, Notice, Refusal, Request, Upstreams};
use nexus_oauth::{Authorizer, SignIns};
use parking_lot::RwLock;
use serde_json::{Map, Value as Json};
use tokio::sync::{broadcast, watch};
use tokio_util::task::TaskTracker;

use crate::environment::Environment;
use crate::loop_detection::LoopDetector;
use crate::upstream::Server;
use crate::{Report, Settings};

/// A client that falls further behind misses some.
const NOTICE_BACKLOG: usize = 256;

/// The enabled servers of a home.
pub struct Gateway {
    environment: Arc<Environment>,
    servers: RwLock<BTreeMap<String, Arc<Server>>>,
    list_changes: watch::Sender<()>,
}

impl Gateway {
    /// A gateway without servers. `cache` is the folder of Nexus's compiled code, which no confined server may reach.
    pub fn new(home: &Path, cache: Option<PathBuf>, sign_ins: SignIns) -> Self {
        let home = std::path::absolute(home).unwrap_or_else(|_| home.into());
        let environment = Environment {
            loop_detector: LoopDetector::new(&home),
            home,
            protected: cache.into_iter().collect(),
            protected_addresses: Default::default(),
            sign_ins,
            notices: broadcast::Sender::new(NOTICE_BACKLOG),
            is_serving: false.into(),
            tasks: TaskTracker::new(),
        };
        Self { environment: environment.into(), servers: RwLock::default(), list_changes: watch::Sender::default() }
    }

    /// Makes the servers these. Only those that are reached differently now are stopped, and none is started.
    pub fn configure(&self, wanted: &BTreeMap<String, Settings>) {
        let mut servers = self.servers.write();
        let mut earlier = std::mem::take(&mut *servers);
        let mut has_changed = false;
        for (name, settings) in
            wanted.iter().filter(|(_, settings)| settings.is_enabled() && !self.environment.loop_detector.is_nested())
        {
            let kept = earlier.get(name).is_some_and(|server| server.settings().connection() == settings.connection());
            let kept = kept.then(|| earlier.remove(name)).flatten().inspect(|server| server.adjust(settings));
            has_changed |= kept.is_none();
            servers.insert(
                name.clone(),
                kept.unwrap_or_else(|| Server::new(name, settings, &self.environment, &self.list_changes)),
            );
        }
        earlier.values().for_each(|server| server.stop());
        if has_changed || !earlier.is_empty() {
            self.list_changes.send_replace(());
        }
    }

    /// Starts, in the background, the servers whose tools are not known, and from now on logs what goes wrong.
    pub fn serve(&self) {
        self.environment.is_serving.store(true, std::sync::atomic::Ordering::Relaxed);
        // No call would ever start one that last offered nothing. Lists that expire are cheap to ask a URL for.
        let is_unknown = |server: &&Arc<Server>| {
            server.known().is_none_or(|known| {
                Listing { has_resources: false, instructions: None, ..known.listing.clone() } == Listing::default()
                    || (known.ttl_ms.is_some() && server.settings().is_remote())
            })
        };
        self.servers.read().values().filter(is_unknown).for_each(Server::wake);
    }

    fn server(&self, name: &str) -> Option<Arc<Server>> {
        self.servers.read().get(name).cloned()
    }

    /// The settings of the enabled servers.
    pub fn settings(&self) -> BTreeMap<String, Arc<Settings>> {
        self.servers.read().iter().map(|(name, server)| (name.clone(), server.settings())).collect()
    }

    /// What is known of an enabled server.
    pub fn report(&self, name: &str) -> Option<Report> {
        self.server(name).map(|server| server.report())
    }

    /// The same, once it has been started.
    pub async fn check(&self, name: &str) -> Option<Report> {
        let server = self.server(name)?;
        server.start_all().await;
        Some(server.report())
    }

    /// Starts a server that need not be in the config, learns what it offers, and stops it. Nothing is cached.
    pub async fn probe(&self, name: &str, settings: &Settings) -> Report {
        let server = Server::transient(name, settings, &self.environment);
        server.start_all().await;
        let report = server.report();
        server.stop();
        report
    }

    /// What signs in to a server, for each of its URLs. It need not be in the config.
    pub fn authorizers(&self, name: &str, settings: &Settings) -> Vec<Authorizer> {
        let followed = &Default::default();
        crate::environment::Endpoint { name, settings, environment: &self.environment, followed, is_transient: false }
            .authorizers()
    }

    /// Forgets what a server that has been removed offered. Gives the folder that its private files were moved to, if it had any.
    pub fn forget(&self, name: &str) -> std::io::Result<Option<PathBuf>> {
        drop(std::fs::remove_file(crate::listing::cache_path(&self.environment.home, name)));
        crate::sandbox::set_aside(&self.environment.home, name)
    }

    /// Stops all servers, and gives them a moment to end by themselves.
    pub async fn close(&self) {
        std::mem::take(&mut *self.servers.write()).values().for_each(|server| server.stop());
        self.environment.tasks.close();
        drop(tokio::time::timeout(Duration::from_secs(1), self.environment.tasks.wait()).await);
        self.environment.sign_ins.close().await;
    }
}

/// The names of the others are not a panel's business.
fn unknown_server(name: &str) -> nexus_core::CallError {
    let name = nexus_reactor::shorten(name, 100);
    nexus_core::CallError::NotFound(format!("no server `{name}` is enabled; add it with `nexus server add`").into())
}

impl Upstreams for Gateway {
    fn listings(&self) -> BTreeMap<String, Arc<Listing>> {
        let servers = self.servers.read();
        servers.values().for_each(|server| server.check_expiry());
        servers.iter().map(|(name, server)| (name.clone(), server.listing())).collect()
    }

    fn listing(&self, server: &str) -> Option<Arc<Listing>> {
        self.servers.read().get(server).map(|server| server.listing())
    }

    fn has(&self, server: &str) -> bool {
        self.servers.read().contains_key(server)
    }

    fn list_changes(&self) -> watch::Sender<()> {
        self.list_changes.clone()
    }

    fn request(&self, server: &str, request: Request) -> BoxFuture<'static, Result<Json, Refusal>> {
        match self.server(server) {
            Some(server) => Box::pin(server.relay_with_questions(request)),
            None => Box::pin(std::future::ready(Err(unknown_server(server).into()))),
        }
    }

    fn follow(&self, server: &str, uri: &str) -> Result<watch::Receiver<()>, nexus_core::CallError> {
        self.server(server).ok_or_else(|| unknown_server(server))?.follow(uri)
    }

    fn notices(&self) -> broadcast::Receiver<Notice> {
        self.environment.notices.subscribe()
    }

    fn protect_address(&self, address: SocketAddr) {
        self.environment.protected_addresses.lock().push(address);
    }

    fn marks(&self) -> Map<String, Json> {
        self.environment.loop_detector.marks(
            self.servers.read().values().filter_map(|server| server.known()).flat_map(|known| known.behind.clone()),
        )
    }
}
