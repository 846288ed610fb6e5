//! The one connection of a node that holds its leases, and on which it hears the other nodes.
//!
//! What nodes tell each other only saves time: whoever waits for a message also looks for itself now and then.

use std::collections::HashMap;
use std::future::poll_fn;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_postgres::types::FromSqlOwned;
use tokio_postgres::{AsyncMessage, Client, Statement};
use tokio_util::sync::CancellationToken;

use super::batcher::{Batcher, for_each_input};
use super::database::{Database, DatabaseError, Parameters, SILENCE, silent};
use super::sessions;

/// A notification holds under 8,000 bytes, and a message under 100.
const MESSAGES_PER_NOTIFICATION: usize = 75;
/// Only a lease that is held for this long is worth explaining to those who wait.
const LONG: Duration = Duration::from_millis(100);

/// The bounds on how long a node may be silent and keep its leases. Between them, that is half of `lease_ms`.
const LEAST_SILENCE: Duration = Duration::from_secs(1);
const MOST_SILENCE: Duration = Duration::from_secs(15);

/// The first letter of a message. A topic's number follows, and for `RUNNING` a tool.
pub const CHANGED: char = 'c';
pub const WANTED: char = 'w';
pub const FREED: char = 'f';
const RUNNING: char = 'r';

pub struct LockConnection {
    pub database: Arc<Database>,
    session: Mutex<Option<Arc<Session>>>,
    connecting: tokio::sync::Mutex<()>,
    topics: Mutex<HashMap<i64, Weak<Topic>>>,
    untold: Mutex<Vec<String>>,
    telling: tokio::sync::Mutex<()>,
}

/// The locks of a session end with it.
pub struct Session {
    client: Client,
    ended: CancellationToken,
    change_locks: Statement,
    lock_changes: Batcher<(i64, LockChange), Result<i32, DatabaseError>>,
    notify: Statement,
}

pub enum LockChange {
    Take { has_gate: bool },
    Release,
}

/// What this node knows of one instance, while anything here waits for it or holds it.
pub struct Topic {
    pub locks: Arc<LockConnection>,
    pub number: i64,
    /// The database would grant a session the lock that it already has, so this node's own users take turns here.
    pub turn: Arc<tokio::sync::Mutex<()>>,
    pub changed: watch::Sender<()>,
    pub freed: watch::Sender<()>,
    pub heard: Mutex<Heard>,
}

#[derive(Default)]
pub struct Heard {
    /// Since when this node has held the lease, and for which tool.
    pub ours: Option<(Instant, String)>,
    pub theirs: Option<String>,
    pub wanted: Option<Instant>,
}

impl LockConnection {
    pub fn new(database: Arc<Database>) -> Arc<Self> {
        Arc::new(Self {
            database,
            session: Mutex::default(),
            connecting: Default::default(),
            topics: Mutex::default(),
            untold: Mutex::default(),
            telling: Default::default(),
        })
    }

    pub fn topic(self: &Arc<Self>, number: i64) -> Arc<Topic> {
        let mut topics = self.topics.lock();
        topics.get(&number).and_then(Weak::upgrade).unwrap_or_else(|| {
            let (turn, changed, freed, heard) = Default::default();
            let topic = Arc::new(Topic { locks: self.clone(), number, turn, changed, freed, heard });
            topics.insert(number, Arc::downgrade(&topic));
            topic
        })
    }

    fn live_session(&self) -> Option<Arc<Session>> {
        self.session.lock().clone().filter(|session| !session.has_ended())
    }

    /// Connects anew if the last session has ended.
    pub async fn session(self: &Arc<Self>) -> Result<Arc<Session>, DatabaseError> {
        if let Some(session) = self.live_session() {
            return Ok(session);
        }
        let connect = async {
            let _alone = self.connecting.lock().await;
            match self.live_session() {
                Some(session) => Ok(session),
                None => self.connect().await.inspect(|session| *self.session.lock() = Some(session.clone())),
            }
        };
        tokio::time::timeout(SILENCE, connect).await.unwrap_or_else(|_| Err(silent()))
    }

    async fn connect(self: &Arc<Self>) -> Result<Arc<Session>, DatabaseError> {
        let (client, mut connection) = self.database.config.connect(self.database.tls.clone()).await?;
        let (locks, ended) = (Arc::downgrade(self), CancellationToken::new());
        let listen = async move {
            while let Some(Ok(message)) = poll_fn(|task| connection.poll_message(task)).await {
                if let (AsyncMessage::Notification(notification), Some(locks)) = (message, locks.upgrade()) {
                    notification.payload().lines().for_each(|message| locks.hear(message).unwrap_or_default());
                }
            }
        };
        tokio::spawn(ended.clone().run_until_cancelled_owned(listen));
        let backend = sessions::backend(&client, "").await?;
        client.batch_execute(&format!("{}; SET synchronous_commit = off; LISTEN nexus", sessions::SETTINGS)).await?;
        // The database ends a session that falls silent, and so frees the leases of a node that is frozen. The second
        // setting does that where it is stuck sending to such a node. Servers before PostgreSQL 14 lack the first.
        let silence = (self.database.time_limit / 2).clamp(LEAST_SILENCE, MOST_SILENCE);
        let limit = "SELECT set_config(name, $1, false) FROM pg_settings WHERE name IN ('idle_session_timeout', 'tcp_user_timeout')";
        client.execute(limit, &[&silence.as_millis().to_string()]).await?;
        // A lease in any other session than this would not be this node's.
        let change_locks = format!("SELECT array_agg(CASE WHEN has_gate IS NULL THEN pg_advisory_unlock(number)::integer
            ELSE nexus.take_lease(number, has_gate) END ORDER BY place)
            FROM unnest($1::bigint[], $2::boolean[]) WITH ORDINALITY AS given (number, has_gate, place) WHERE pg_backend_pid() = {backend}");
        let (change_locks, notify) = tokio::try_join!(
            client.prepare(&change_locks),
            client.prepare("SELECT count(pg_notify('nexus', payload)) FROM unnest($1::text[]) AS payload"),
        )?;
        let session = Arc::new(Session { client, ended, change_locks, lock_changes: Batcher::default(), notify });
        tokio::spawn(keep_alive(Arc::downgrade(&session), silence / 4));
        Ok(session)
    }

    fn hear(self: &Arc<Self>, message: &str) -> Option<()> {
        let mut words = message.splitn(3, ' ');
        let (kind, number) = (words.next()?.chars().next()?, words.next()?.parse().ok()?);
        let topic = self.topics.lock().get(&number)?.upgrade()?;
        let mut heard = topic.heard.lock();
        match (kind, &heard.ours) {
            (CHANGED, _) => topic.changed.send_replace(()),
            (FREED, _) => topic.freed.send_replace(()),
            (RUNNING, _) => heard.theirs = words.next().map(Into::into),
            (WANTED, Some((since, tool))) => {
                if since.elapsed() > LONG {
                    let (locks, message) =
                        (self.clone(), format!("{RUNNING} {number} {}", nexus_nxml::client_safe_name(tool)));
                    tokio::spawn(async move { locks.tell([message]).await });
                }
                heard.wanted = Some(Instant::now());
            }
            _ => {}
        }
        Some(())
    }

    pub async fn tell_all(&self, kind: char, topics: impl Iterator<Item = Arc<Topic>>) {
        self.tell(Vec::from_iter(topics.map(|topic| format!("{kind} {}", topic.number)))).await;
    }

    /// Messages that come up while one is on its way travel together. They are no part of a commit, since PostgreSQL
    /// syncs the commits that notify one at a time.
    async fn tell(&self, messages: impl IntoIterator<Item = String>) {
        self.untold.lock().extend(messages);
        let _alone = self.telling.lock().await;
        let messages = std::mem::take(&mut *self.untold.lock());
        if let Some(session) = self.live_session().filter(|_| !messages.is_empty()) {
            let payloads = Vec::from_iter(messages.chunks(MESSAGES_PER_NOTIFICATION).map(|chunk| chunk.join("\n")));
            drop(session.run::<i64>(&session.notify, &[&payloads]).await);
        }
    }
}

async fn keep_alive(session: Weak<Session>, interval: Duration) {
    loop {
        tokio::time::sleep(interval).await;
        let Some(session) = session.upgrade().filter(|session| !session.has_ended()) else { return };
        drop(session.run::<i64>(&session.notify, &[&Vec::<String>::new()]).await);
    }
}

impl Session {
    pub fn has_ended(&self) -> bool {
        self.ended.is_cancelled() || self.client.is_closed()
    }

    /// Taking gives how far this node has got, as `nexus.take_lease` says.
    pub async fn change_lock(self: &Arc<Self>, number: i64, change: LockChange) -> Result<i32, DatabaseError> {
        let send = |changes: Vec<(i64, LockChange)>| {
            let gate = |change| if let LockChange::Take { has_gate } = change { Some(has_gate) } else { None };
            let (numbers, gates): (Vec<_>, Vec<_>) =
                changes.into_iter().map(|(number, change)| (number, gate(change))).unzip();
            let session = self.clone();
            async move { for_each_input(numbers.len(), session.run(&session.change_locks, &[&numbers, &gates]).await) }
        };
        self.lock_changes.run((number, change), send).await.unwrap_or_else(|| Err(silent()))
    }

    /// After a failure it is not known which locks the session holds, so it ends.
    async fn run<T: FromSqlOwned>(
        &self,
        statement: &Statement,
        parameters: Parameters<'_>,
    ) -> Result<T, DatabaseError> {
        let run = async { Ok(self.client.query_one(statement, parameters).await?.try_get(0)?) };
        tokio::time::timeout(SILENCE, run).await.unwrap_or_else(|_| Err(silent())).inspect_err(|_| self.ended.cancel())
    }
}

impl Topic {
    pub async fn tell(&self, kind: char) {
        self.locks.tell([format!("{kind} {}", self.number)]).await;
    }
}

impl Drop for Topic {
    fn drop(&mut self) {
        let mut topics = self.locks.topics.lock();
        if topics.get(&self.number).is_some_and(|topic| topic.strong_count() == 0) {
            topics.remove(&self.number);
        }
    }
}
