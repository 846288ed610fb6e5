//! One server: what is known of it, and whether it runs.

mod cache;
mod questions;
mod replicas;
mod requests;
mod results;
mod supervisor;

use std::sync::Arc;

use nexus_core::CallError;
use nexus_core::upstream::{Item, Listing};
use parking_lot::{Mutex, RwLock};
use serde::Serialize;
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;

use crate::Settings;
use crate::connection::Followed;
use crate::environment::{Endpoint, Environment};
use crate::listing::{self, CachedListing};
use replicas::{Link, Replica};

const MAX_UNDER_WAY: usize = 1024;
const MAX_FOLLOWED: usize = 1000;

/// How a server has fared in this process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    /// It has not been needed yet.
    Idle,
    /// It answered when it was last asked.
    Healthy,
    /// It runs, but its last request got no answer, a fallback stands in for it, or one of its replicas is down.
    Degraded,
    /// It has ended, or could not be started.
    Unhealthy,
}

/// What is known of a server.
#[derive(Clone, Debug)]
pub struct Report {
    /// How it has fared.
    pub health: Health,
    /// What last went wrong, unless it is healthy.
    pub error: Option<String>,
    /// What it offers and the settings let through, if it has ever said.
    pub listing: Option<Arc<Listing>>,
    /// The tools that differ from those that were approved.
    pub held: Vec<Item>,
    /// What was mended or left out.
    pub warnings: Vec<String>,
}

pub struct Server {
    name: String,
    environment: Arc<Environment>,
    /// Pulses when its offer changes. A transient server has none.
    list_changes: Option<watch::Sender<()>>,
    state: RwLock<State>,
    replicas: Vec<Replica>,
    followed: Followed,
    under_way: Semaphore,
    parked: Mutex<questions::Parked>,
    results: Mutex<cache::Results>,
    /// Held while the lists are fetched.
    refreshing: tokio::sync::Mutex<()>,
    stopping: CancellationToken,
}

struct State {
    settings: Arc<Settings>,
    known: Option<Arc<CachedListing>>,
    listing: Arc<Listing>,
}

impl Server {
    pub fn new(
        name: &str,
        settings: &Settings,
        environment: &Arc<Environment>,
        list_changes: &watch::Sender<()>,
    ) -> Arc<Self> {
        Self::with(
            name,
            settings,
            environment,
            Some(list_changes.clone()),
            CachedListing::cached(&environment.home, name, settings),
        )
    }

    /// One that is only looked at. It is not listed, cached or logged.
    pub fn transient(name: &str, settings: &Settings, environment: &Arc<Environment>) -> Arc<Self> {
        Self::with(name, settings, environment, None, None)
    }

    fn with(
        name: &str,
        settings: &Settings,
        environment: &Arc<Environment>,
        list_changes: Option<watch::Sender<()>>,
        known: Option<CachedListing>,
    ) -> Arc<Self> {
        let listing =
            Arc::new(known.as_ref().map(|known| listing::filtered(&known.listing, settings)).unwrap_or_default());
        Arc::new(Self {
            name: name.into(),
            environment: environment.clone(),
            list_changes,
            state: State { settings: settings.clone().into(), known: known.map(Arc::new), listing }.into(),
            replicas: Replica::all_of(settings),
            followed: Followed::default(),
            under_way: Semaphore::new(MAX_UNDER_WAY),
            refreshing: tokio::sync::Mutex::default(),
            parked: Mutex::default(),
            results: Mutex::default(),
            stopping: CancellationToken::new(),
        })
    }

    fn endpoint<'a>(&'a self, settings: &'a Settings) -> Endpoint<'a> {
        let Self { name, environment, followed, .. } = self;
        Endpoint { name, settings, environment, followed, is_transient: self.list_changes.is_none() }
    }

    pub fn settings(&self) -> Arc<Settings> {
        self.state.read().settings.clone()
    }

    pub fn listing(&self) -> Arc<Listing> {
        self.state.read().listing.clone()
    }

    /// Has its lists fetched again, without waiting for that, if it runs and their time is over.
    pub fn check_expiry(&self) {
        self.replicas.iter().filter_map(Replica::connection).take(1).for_each(|connection| connection.check_expiry());
    }

    pub fn known(&self) -> Option<Arc<CachedListing>> {
        self.state.read().known.clone()
    }

    pub fn report(&self) -> Report {
        let (state, (health, error)) = (self.state.read(), self.health());
        let trouble = state.settings.adapter().and_then(|adapter| adapter.trouble());
        let health = if trouble.is_some() { Health::Unhealthy } else { health };
        let (listing, warnings) =
            state.known.as_ref().map(|known| (state.listing.clone(), known.warnings.clone())).unzip();
        let tools = state.known.iter().flat_map(|known| &known.listing.tools);
        let held = tools.filter(|tool| listing::is_held(tool, &state.settings)).cloned().collect();
        let mut warnings = warnings.unwrap_or_default();
        if state.known.as_ref().is_some_and(|known| known.listing.instructions != state.listing.instructions) {
            warnings.push(
                "its instructions are not the ones that were approved, and are held back; introspect it again".into(),
            );
        }
        Report { health, error: trouble.or(error), listing, held, warnings }
    }

    /// Takes over settings that need no new connection.
    pub fn adjust(&self, settings: &Settings) {
        if *self.settings() != *settings {
            self.revise(|state| state.settings = settings.clone().into());
        }
    }

    fn revise(&self, change: impl FnOnce(&mut State)) {
        let offered = || (self.listing(), self.report().held);
        let before = offered();
        {
            let state = &mut *self.state.write();
            change(state);
            let known = state.known.as_ref();
            state.listing =
                known.map(|known| listing::filtered(&known.listing, &state.settings)).unwrap_or_default().into();
        }
        self.results.lock().clear();
        if let Some(list_changes) = self.list_changes.as_ref().filter(|_| before != offered()) {
            list_changes.send_replace(());
        }
    }

    /// Has it started, without waiting for that. One process is enough for its lists, but any URL may be the one that answers.
    pub fn wake(self: &Arc<Self>) {
        let is_remote = self.settings().is_remote();
        self.replicas
            .iter()
            .take(if is_remote { usize::MAX } else { 1 })
            .for_each(|replica| self.wake_replica(replica));
    }

    /// Starts every replica, and waits for that one attempt.
    pub async fn start_all(self: &Arc<Self>) {
        futures_util::future::join_all(self.replicas.iter().map(|replica| self.connection(replica))).await;
    }

    /// Requests under way keep their connections until they have their answers.
    pub fn stop(&self) {
        self.stopping.cancel();
        self.replicas
            .iter()
            .for_each(|replica| replica.note_attempt(Link::Down { retry_at: None }, Some("it was stopped".into())));
    }

    pub fn follow(self: &Arc<Self>, uri: &str) -> Result<watch::Receiver<()>, CallError> {
        let mut followed = self.followed.lock();
        followed.retain(|_, followers| !followers.is_closed());
        if !followed.contains_key(uri) {
            if followed.len() >= MAX_FOLLOWED {
                let message = format!(
                    "clients follow {MAX_FOLLOWED} resources of `{}`, which is the limit; end some subscriptions first",
                    self.name
                );
                return Err(CallError::ResourceLimit(message.into()));
            }
            self.replicas.iter().for_each(|replica| replica.resubscribe.notify_one());
        }
        let updates = followed.entry(uri.into()).or_default().subscribe();
        drop(followed);
        self.wake();
        Ok(updates)
    }
}
