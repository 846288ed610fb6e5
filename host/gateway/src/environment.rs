//! What all of a gateway's servers share.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use nexus_core::upstream::Notice;
use nexus_net::secrets::{Secrets, redact};
use nexus_oauth::{Authorizer, SignIns};
use parking_lot::Mutex;
use tokio::sync::broadcast;
use tokio_util::task::TaskTracker;

use crate::Settings;
use crate::connection::Followed;
use crate::loop_detection::LoopDetector;

pub struct Environment {
    pub home: PathBuf,
    /// Nexus's files outside the home, which no confined program may reach either.
    pub protected: Vec<PathBuf>,
    pub protected_addresses: Mutex<Vec<SocketAddr>>,
    pub sign_ins: SignIns,
    pub loop_detector: LoopDetector,
    /// Whether servers are kept listed, and their troubles logged.
    pub is_serving: AtomicBool,
    /// Those that belong to no request.
    pub notices: broadcast::Sender<Notice>,
    /// What must be let finish before the process ends.
    pub tasks: TaskTracker,
}

impl Environment {
    pub fn is_serving(&self) -> bool {
        self.is_serving.load(Ordering::Relaxed)
    }
}

/// A server in its environment: all that it takes to connect to it.
#[derive(Clone, Copy)]
pub struct Endpoint<'a> {
    pub name: &'a str,
    pub settings: &'a Settings,
    pub environment: &'a Arc<Environment>,
    pub followed: &'a Followed,
    /// Whether it is only looked at, and nothing of it is kept.
    pub is_transient: bool,
}

impl Endpoint<'_> {
    /// What signs the requests to one of its URLs, unless the settings have credentials of their own for that.
    pub fn authorizer(&self, template: &str) -> Option<Authorizer> {
        let url = nexus_net::urls::web_url(&Secrets::default().fill(template).ok()?)?;
        let is_set = |(name, value): (&String, &String)| {
            name.eq_ignore_ascii_case("authorization")
                && !matches!(Secrets::default().fill_unless_absent(name, value), Ok(None))
        };
        if self.settings.headers.iter().any(is_set) || !url.username().is_empty() {
            return None;
        }
        let declared = self.settings.adapter().and_then(|adapter| adapter.sign_in());
        let authorizer =
            Authorizer::new(self.name, url, &self.settings.oauth, &self.environment.sign_ins).as_declared(declared);
        Some(if self.is_transient { authorizer.before_setup(&redact::url(template)) } else { authorizer })
    }

    /// Those of all its URLs.
    pub fn authorizers(&self) -> Vec<Authorizer> {
        self.settings.addresses().filter_map(|url| self.authorizer(url)).collect()
    }
}
