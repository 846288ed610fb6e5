//! `nexus migrate`.

use nexus_store::{PostgresStore, SqliteStore};

use crate::home::home;
use crate::terminal::Failed;

pub async fn run() -> Result<(), Failed> {
    let url = home()
        .store_url
        .clone()
        .ok_or(Failed::Usage("name the database to copy to, with --store postgres://...".into()))?;
    let folder = home().folder()?.to_owned();
    if !SqliteStore::exists(&folder) {
        return Err(format!("{} has no store to copy; set NEXUS_HOME to the home that has", folder.display()).into());
    }
    let states = PostgresStore::open(&url, &home().config()?.limits)?.import(&folder).await?;
    tracing::info!("copied {states} states with their history, and all tokens and records; the home is as it was");
    tracing::info!("from now on, give every command this --store, or set NEXUS_STORE");
    Ok(())
}
