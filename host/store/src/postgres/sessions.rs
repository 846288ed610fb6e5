//! What Nexus needs of each session with the database, which a pooler may stand in the way of.

use tokio_postgres::{Client, SimpleQueryMessage};

/// Whatever the server's defaults, an answered call is on its disk, and a node that vanishes loses its locks. A pooler
/// refuses these as options of the connection. What the URL's own `options` say stays in force.
///
/// Left to itself, PostgreSQL plans a statement anew each time that its arrays are short, which takes longer than running it.
pub const SETTINGS: &str = "SELECT set_config(name, value, false) FROM (VALUES ('synchronous_commit', 'on'), \
    ('default_transaction_isolation', 'read committed'), ('tcp_keepalives_idle', '10'), ('tcp_keepalives_interval', '3'), \
    ('tcp_keepalives_count', '3'), ('tcp_user_timeout', '19000'), ('plan_cache_mode', 'force_generic_plan')) \
    AS wanted (name, value) JOIN pg_settings USING (name) WHERE source <> 'client'";

pub const SHARED: &str = "A pooler that shares sessions between clients would let two nodes hold one lease; use its session \
    mode or the database's own address, which at Neon lacks `-pooler` and at Supabase has the port 5432";

/// The process that serves this connection now. It is asked without a prepared statement, which such a pooler would mix up.
pub async fn backend(client: &Client, before: &str) -> Result<String, tokio_postgres::Error> {
    let messages = client.simple_query(&format!("{before} SELECT pg_backend_pid()")).await?;
    let number =
        messages.iter().find_map(|message| if let SimpleQueryMessage::Row(row) = message { row.get(0) } else { None });
    Ok(number.unwrap_or_default().into())
}

/// A pooler does not say what its mode is. One that shares sessions gives the second connection the first one's process,
/// which has just become idle, or else sooner or later gives one of them another.
pub async fn are_shared(first: &Client, second: &Client) -> Result<bool, tokio_postgres::Error> {
    let own = backend(first, "").await?;
    let other = backend(second, "BEGIN;").await?;
    let is_shared = other == own || backend(first, "").await? != own;
    second.batch_execute("ROLLBACK").await?;
    Ok(is_shared || backend(second, "").await? != other || backend(first, "").await? != own)
}
