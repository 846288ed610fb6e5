//! Starts a server when it is wanted, keeps its lists fresh, and holds off after failures.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::OptionFuture;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::{Link, Replica, Server};
use crate::connection::{Connection, ConnectionError};
use crate::listing::CachedListing;
use crate::sandbox::Sandbox;
use crate::{ApprovalTerms, Settings};

/// The pause after the second failure in a row. It doubles with each further one.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// A connection that lasts this long ends a row of failures.
const STEADY: Duration = Duration::from_secs(10);
/// However often a server says that its lists have changed, they are fetched no more often.
const REFRESH_PAUSE: Duration = Duration::from_millis(100);
/// Lists whose time is over are fetched again when they are next used.
const SHORTEST_TTL: Duration = Duration::from_millis(500);
const LONGEST_TTL: Duration = Duration::from_secs(24 * 3600);

/// Why the lists are fetched.
#[derive(PartialEq)]
pub enum RefreshReason {
    Start,
    Change,
}

impl Server {
    pub(super) async fn supervise(self: Arc<Self>, index: usize) {
        let (replica, mut failures) = (&self.replicas[index], 0);
        replica.wanted.notified().await;
        loop {
            replica.status.send_modify(|status| status.link = Link::Starting);
            let session = self.session_of(replica).await;
            let fault = match self.connect(replica).await {
                Ok((connection, is_fallback)) => {
                    let since = Instant::now();
                    replica.note_attempt(Link::Up { connection: connection.clone(), is_fallback }, None);
                    let fault = self.monitor(replica, &connection).await;
                    failures = if since.elapsed() > STEADY { 0 } else { failures };
                    // The next process may have other data, and what this one announced is no longer counted.
                    self.results.lock().clear();
                    fault
                }
                Err(fault) => fault,
            };
            // The call that follows a login must not find a pause.
            let is_prompt = failures == 0 || fault.needs_person();
            let pause = if is_prompt { Duration::ZERO } else { FIRST_PAUSE * 2u32.pow((failures - 1).min(10)) };
            let retry_at =
                Some(Instant::now() + pause.min(LONGEST_PAUSE)).filter(|_| !matches!(fault, ConnectionError::Loop));
            if failures == 0 || retry_at.is_none() {
                self.warn(&format!("is down: {fault}"));
            }
            failures += 1;
            // Those who asked until now are answered by this attempt.
            replica.wanted.notified().now_or_never();
            if retry_at.is_none() {
                self.revise(|state| state.known = None);
            }
            replica.note_attempt(Link::Down { retry_at }, Some(fault.to_string()));
            let Some(retry_at) = retry_at else { return };
            // Nobody can call for a server whose tools are not known, and followers do not call.
            let is_needed = (self.known().is_none() && self.environment.is_serving())
                || self.followed.lock().values().any(|followers| !followers.is_closed());
            sleep_until(retry_at).await;
            tokio::select! {
                () = replica.wanted.notified() => {}
                () = self.login_after(replica, session), if is_needed && fault.needs_person() => {}
                () = std::future::ready(()), if is_needed && !fault.needs_person() => {}
            }
        }
    }

    async fn session_of(&self, replica: &Replica) -> Option<String> {
        self.endpoint(&self.settings()).authorizer(replica.url.as_ref()?)?.session_id().await
    }

    async fn login_after(&self, replica: &Replica, session: Option<String>) {
        match replica.url.as_ref().and_then(|url| self.endpoint(&self.settings()).authorizer(url)) {
            Some(authorizer) => authorizer.login_after(session).await,
            None => sleep(LONGEST_PAUSE).await,
        }
    }

    /// Other commands than `serve` print a report instead.
    fn warn(&self, what: &str) {
        if self.environment.is_serving() {
            tracing::warn!("the server `{}` {what}", self.name);
        }
    }

    /// Tries the command, or the replica's URL and then each fallback. Gives whether one of those answered.
    async fn connect(&self, replica: &Replica) -> Result<(Arc<Connection>, bool), ConnectionError> {
        let settings = self.settings();
        let mut opened = self.open(&settings, replica.url.as_deref()).await.map(|connection| (connection, false));
        for url in &settings.fallback_urls {
            if opened.is_err() {
                opened = self.open(&settings, Some(url)).await.map(|connection| (connection, true)).or(opened);
            }
        }
        opened
    }

    async fn open(&self, settings: &Settings, url: Option<&str>) -> Result<Arc<Connection>, ConnectionError> {
        if let Some(ApprovalTerms::Lacks(secret)) = &settings.approval_terms {
            return Err(ConnectionError::NotSent(format!(
                "its secret {secret} is not approved; see `nexus approvals list`, or introspect it again"
            )));
        }
        // Installing a package has a time limit of its own.
        let (endpoint, is_confined) = (self.endpoint(settings), settings.is_confined() && url.is_none());
        let sandbox = OptionFuture::from(is_confined.then(|| Sandbox::prepare(endpoint))).await.transpose();
        let sandbox = sandbox.map_err(|error| ConnectionError::NotSent(error.to_string()))?;
        let opening = async {
            let connection = Connection::open(endpoint, url, sandbox).await?;
            self.refresh(&connection, RefreshReason::Start).await.map(|()| connection.into())
        };
        let late = format!(
            "it did not start within {} ms; if it needs longer, raise its `start_timeout_ms`",
            settings.start_timeout().as_millis()
        );
        timeout(settings.start_timeout(), opening).await.unwrap_or(Err(ConnectionError::NotSent(late)))
    }

    pub(super) async fn refresh(
        &self,
        connection: &Connection,
        occasion: RefreshReason,
    ) -> Result<(), ConnectionError> {
        let (_alone, earlier) = (self.refreshing.lock().await, self.known().unwrap_or_default());
        let changes = connection.inbox.changes.load(Ordering::Acquire);
        if occasion == RefreshReason::Change && !connection.is_stale() {
            return Ok(());
        }
        let known = match CachedListing::fetch(
            connection,
            &self.name,
            &self.settings(),
            &earlier.listing,
            &self.environment.loop_detector,
        )
        .await
        {
            Ok(known) => known,
            Err(fault) if matches!(fault, ConnectionError::Loop) || fault.needs_person() => return Err(fault),
            Err(fault) => {
                return Err(ConnectionError::NotSent(connection.hide(format!("its tools cannot be listed: {fault}"))));
            }
        };
        let lasts = |ttl_ms| Duration::from_millis(ttl_ms).clamp(SHORTEST_TTL, LONGEST_TTL);
        *connection.expires.lock() = known.ttl_ms.map(|ttl_ms| Instant::now() + lasts(ttl_ms));
        if known != *earlier {
            for warning in known.warnings.iter().filter(|warning| !earlier.warnings.contains(warning)) {
                self.warn(&format!("has a fault: {warning}"));
            }
            if self.list_changes.is_some() {
                known.store(&self.environment.home, &self.name).await;
            }
            self.revise(|state| state.known = Some(known.into()));
        }
        connection.listed.store(changes, Ordering::Release);
        Ok(())
    }

    /// Follows a connection until it ends, and says why it did.
    async fn monitor(&self, replica: &Replica, connection: &Connection) -> ConnectionError {
        let refreshing = async {
            loop {
                connection.inbox.went_stale.notified().await;
                let start = Instant::now();
                match timeout(self.settings().timeout(), self.refresh(connection, RefreshReason::Change)).await {
                    Ok(Err(ConnectionError::Loop)) => return ConnectionError::Loop,
                    Ok(Ok(())) => {}
                    // The lists stay as they were, and the next request shows whether it is still there.
                    _ => {
                        tracing::debug!("the lists of `{}` could not be fetched again", self.name);
                        *connection.expires.lock() = Some(Instant::now() + STEADY);
                    }
                }
                sleep(REFRESH_PAUSE.max(start.elapsed())).await;
            }
        };
        let following = async {
            loop {
                let uris = Vec::from_iter(self.followed.lock().keys().cloned());
                tokio::select! {
                    () = connection.follow(uris) => {}
                    () = replica.resubscribe.notified() => {}
                }
            }
        };
        tokio::select! {
            fault = refreshing => fault,
            fault = following => fault,
            () = connection.inbox.retiring.cancelled() => ConnectionError::Lost(connection.hide(connection.inbox.reason())),
        }
    }
}
