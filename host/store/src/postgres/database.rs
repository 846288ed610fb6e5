//! Connections to the database, and trying again while it is away.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use deadpool_postgres::{Hook, HookError, Manager, Object, Pool, PoolError};
use nexus_reactor::StoreError;
use tokio::sync::OnceCell;
use tokio_postgres::config::Host;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::ToSql;
use tokio_postgres::{Config, Row};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::append::{Append, AppendResult};
use super::batcher::Batcher;
use super::connection_url::ConnectionUrl;
use super::sessions;

/// Each takes the schema from the format before it to the next.
const MIGRATIONS: [&str; 2] = [include_str!("migrations/1.sql"), include_str!("migrations/2.sql")];
pub const FORMAT: i32 = MIGRATIONS.len() as i32;
const CONNECTIONS: usize = 8;
const PAUSE: Duration = Duration::from_millis(100);
/// How long a statement may take before its connection counts as lost.
pub const SILENCE: Duration = Duration::from_secs(30);

pub type Parameters<'a> = &'a [&'a (dyn ToSql + Sync)];

pub struct Database {
    pub config: Config,
    pub tls: MakeRustlsConnect,
    /// For messages. It has no password in it.
    pub name: String,
    pool: Pool,
    pub time_limit: Duration,
    migrated: OnceCell<()>,
    is_away: AtomicBool,
    pub appends: Batcher<Append, AppendResult>,
    pub loads: Lookups<(Vec<u8>, (u64, u64))>,
    pub receipts: Lookups<[Vec<u8>; 3]>,
}

type Lookups<Key> = Batcher<Key, Result<Row, StoreError>>;

/// Why one attempt failed.
#[derive(Clone)]
pub enum DatabaseError {
    /// The database is away. What was sent may have run.
    Lost(String),
    Refused(String),
    /// It says the way out itself, as when a newer Nexus has migrated the schema.
    Explained(String),
}

impl From<tokio_postgres::Error> for DatabaseError {
    fn from(error: tokio_postgres::Error) -> Self {
        let Some(refusal) = error.as_db_error() else {
            let cause = std::error::Error::source(&error).map_or(String::new(), |cause| format!(": {cause}"));
            let way_out = match () {
                () if cause.contains("UnknownIssuer") || cause.contains("CaUsedAsEndEntity") => {
                    "; if it has an authority of its own, add sslrootcert=FILE to its URL"
                }
                () if cause.contains("UnsupportedCertVersion") => "; issue its certificate anew, with a subjectAltName",
                () if cause.contains("password missing") => "; give one in its URL, in PGPASSWORD or in ~/.pgpass",
                () => "",
            };
            return Self::Lost(format!("{error}{cause}{way_out}"));
        };
        if refusal.message().contains("pooling mode") {
            return Self::Explained(format!("{}. {}", refusal.message(), sessions::SHARED));
        }
        if *refusal.code() == SqlState::RAISE_EXCEPTION {
            return Self::Explained(refusal.message().into());
        }
        // The classes for connections, rollbacks and shutdowns; too many connections; and a standby not yet promoted.
        let is_passing =
            ["08", "40", "57P", "53300", "25006"].iter().any(|start| refusal.code().code().starts_with(start));
        (if is_passing { Self::Lost } else { Self::Refused })(refusal.message().into())
    }
}

/// An answer, and whether an earlier attempt may have run too.
pub struct QueryResult {
    pub rows: Vec<Row>,
    pub is_repeated: bool,
}

impl Database {
    /// Nothing is contacted yet.
    pub fn new(url: &str, time_limit: Duration) -> Result<Self, StoreError> {
        let ConnectionUrl { config, trust, identity } =
            ConnectionUrl::parse(url).map_err(|reason| StoreError::Failed(format!("the store's URL {reason}")))?;
        let port = |at: usize| config.get_ports().get(at).or(config.get_ports().first()).unwrap_or(&5432);
        let places = config.get_hosts().iter().enumerate().map(|(at, host)| match host {
            Host::Tcp(host) => format!("{host}:{}", port(at)),
            #[cfg(unix)]
            Host::Unix(_) => "this machine".into(),
        });
        let place = Vec::from_iter(places).join(" or ");
        let name =
            format!("the database `{}` at {place}", config.get_dbname().or(config.get_user()).unwrap_or_default());
        let failed = |error: &dyn std::error::Error| StoreError::Failed(format!("{name} cannot be used: {error}"));
        let identity = identity.as_ref().map(|(certificate, key)| (certificate.as_path(), key.as_path()));
        let tls = MakeRustlsConnect::new(nexus_net::tls::config(&trust, identity).map_err(|error| failed(&error))?);
        let set_up = Hook::async_fn(|client, _| {
            Box::pin(async { client.batch_execute(sessions::SETTINGS).await.map_err(HookError::Backend) })
        });
        let pool =
            Pool::builder(Manager::new(config.clone(), tls.clone())).post_create(set_up).max_size(CONNECTIONS).build();
        let pool = pool.map_err(|error| failed(&error))?;
        let (migrated, is_away, appends, loads, receipts) = Default::default();
        Ok(Self { config, tls, name, pool, time_limit, migrated, is_away, appends, loads, receipts })
    }

    pub fn is_away(&self) -> bool {
        self.is_away.load(Ordering::Relaxed)
    }

    pub fn failure(&self, fault: &DatabaseError) -> StoreError {
        StoreError::Failed(match fault {
            DatabaseError::Lost(reason) => {
                format!("{} cannot be reached: {reason}; check that it runs, and its URL", self.name)
            }
            DatabaseError::Explained(reason) => format!("{} refused: {reason}", self.name),
            DatabaseError::Refused(reason) => {
                format!("{} refused: {reason}; check its log, and the user's rights", self.name)
            }
        })
    }

    pub fn damaged(&self, reason: impl std::fmt::Display) -> StoreError {
        StoreError::Unreadable(format!(
            "{} is corrupt ({reason}), and was left as it is; restore it from a backup",
            self.name
        ))
    }

    /// Brings the schema up to date, once. A database that has never answered is not waited for: its URL may be wrong.
    pub async fn ready(&self) -> Result<(), StoreError> {
        let migrate =
            async || match tokio::time::timeout(SILENCE, self.migrate()).await.unwrap_or_else(|_| Err(silent())) {
                Ok(format) if format > MIGRATIONS.len() => Err(StoreError::Unreadable(format!(
                    "{} has format {format}, which a newer Nexus wrote; upgrade Nexus, or use another database",
                    self.name
                ))),
                migrated => migrated.map(drop).map_err(|fault| self.failure(&fault)),
            };
        self.migrated.get_or_try_init(migrate).await.copied()
    }

    /// Gives the format that it found.
    async fn migrate(&self) -> Result<usize, DatabaseError> {
        let mut connection = self.connection().await?;
        if sessions::are_shared(&connection, &*self.connection().await?).await? {
            return Err(DatabaseError::Explained(format!(
                "it is behind a pooler in transaction mode. {}",
                sessions::SHARED
            )));
        }
        let transaction = connection.transaction().await?;
        // Nodes that start together take turns. The numbers spell "NXUS" and 0.
        // One that freezes here must not keep the others from starting.
        let take_turn =
            "SET LOCAL idle_in_transaction_session_timeout = '10s'; SELECT pg_advisory_xact_lock(1314411859, 0)";
        transaction.batch_execute(take_turn).await?;
        let query = "SELECT (SELECT count(*) FROM pg_namespace WHERE nspname = 'nexus'), \
            (SELECT count(*) FROM pg_tables WHERE (schemaname, tablename) = ('nexus', 'format'))";
        let found = transaction.query_one(query, &[]).await?;
        if found.try_get::<_, i64>(0)? == 0 {
            transaction.batch_execute("CREATE SCHEMA nexus").await?;
        }
        if found.try_get::<_, i64>(1)? == 0 {
            transaction.batch_execute("CREATE TABLE nexus.format AS SELECT 0 AS number").await?;
        }
        let format =
            transaction.query_one("SELECT number FROM nexus.format", &[]).await?.try_get::<_, i32>(0)? as usize;
        for migration in MIGRATIONS.iter().skip(format) {
            transaction.batch_execute(migration).await?;
            transaction.batch_execute("UPDATE nexus.format SET number = number + 1").await?;
        }
        transaction.commit().await?;
        Ok(format)
    }

    pub async fn connection(&self) -> Result<Object, DatabaseError> {
        self.pool.get().await.map_err(|error| match error {
            PoolError::Backend(error) | PoolError::PostCreateHook(HookError::Backend(error)) => error.into(),
            other => DatabaseError::Lost(other.to_string()),
        })
    }

    /// Runs a statement that changes nothing that anyone can see.
    pub async fn read(&self, query: &str, parameters: Parameters<'_>) -> Result<Vec<Row>, StoreError> {
        self.write(query, parameters).await.map(|answer| answer.rows).map_err(|error| match error {
            StoreError::Unknown(reason) => StoreError::Failed(reason),
            other => other,
        })
    }

    /// Runs a statement that is safe to repeat, until the database answers or patience ends.
    pub async fn write(&self, query: &str, parameters: Parameters<'_>) -> Result<QueryResult, StoreError> {
        self.ready().await?;
        let (deadline, mut attempts_sent) = (Instant::now() + self.time_limit, 0);
        loop {
            let is_repeated = attempts_sent > 0;
            let fault = match self.attempt(query, parameters, &mut attempts_sent).await {
                Ok(rows) => {
                    if self.is_away.swap(false, Ordering::Relaxed) {
                        tracing::info!("{} is back", self.name);
                    }
                    return Ok(QueryResult { rows, is_repeated });
                }
                Err(fault) => fault,
            };
            let is_lost = matches!(fault, DatabaseError::Lost(_));
            if !is_lost || Instant::now() >= deadline {
                let (failure, may_have_run) = (self.failure(&fault), is_repeated || (is_lost && attempts_sent > 0));
                return Err(if may_have_run { StoreError::Unknown(failure.to_string()) } else { failure });
            }
            if !self.is_away.swap(true, Ordering::Relaxed) {
                tracing::warn!("{}", self.failure(&fault));
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    async fn attempt(
        &self,
        query: &str,
        parameters: Parameters<'_>,
        sent: &mut usize,
    ) -> Result<Vec<Row>, DatabaseError> {
        let connection = tokio::time::timeout(SILENCE, self.connection()).await.map_err(|_| silent())??;
        let run = async {
            let statement = connection.prepare_cached(query).await?;
            *sent += 1;
            Ok(connection.query(&statement, parameters).await?)
        };
        let answer = tokio::time::timeout(SILENCE, run).await.unwrap_or_else(|_| Err(silent()));
        if let Err(DatabaseError::Lost(_)) = answer {
            drop(Object::take(connection));
        }
        answer
    }
}

pub fn shutting_down() -> StoreError {
    StoreError::Failed("the host is shutting down".into())
}

pub fn silent() -> DatabaseError {
    DatabaseError::Lost(format!("it was silent for {} s", SILENCE.as_secs()))
}
