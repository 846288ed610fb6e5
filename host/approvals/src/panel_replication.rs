//! Gives each node that shares a store the panels that were written on another.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use nexus_core::Host;
use nexus_discovery::PipelineError;
use nexus_reactor::source_hash;
use serde::{Deserialize, Serialize};

use crate::panel_sources::{Lineage, Text, remove_file, text_at};

const POLL: Duration = Duration::from_millis(250);
const PLACED: &str = ".placed.json";

/// What this folder last had of a panel. A file that is missing after that was removed on purpose.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Placed {
    time: String,
    file: PathBuf,
}

/// Keeps a workspace's folder in step with the store, for ever. What fails is tried again.
pub async fn follow(host: Host, folder: PathBuf) {
    let (mut listing, mut seen, mut reported) = (host.follow_panels(), None, None);
    loop {
        tokio::time::sleep(POLL).await;
        let count = host.records().count::<Lineage>().await.ok();
        if seen.is_some() && count == seen && !listing.has_changed().unwrap_or(false) {
            continue;
        }
        listing.mark_unchanged();
        let failure = try_place(&host, &folder).await.err().map(|error| error.to_string());
        seen = count.filter(|_| failure.is_none());
        failure.iter().filter(|_| failure != reported).for_each(warn);
        reported = failure;
    }
}

fn warn(reason: impl std::fmt::Display) {
    tracing::warn!("the panels of other nodes are not all here: {reason}");
}

/// Does so once. The workspace must have been scanned, since a file need not be named after its panel.
pub async fn place(host: &Host, folder: &Path) {
    try_place(host, folder).await.unwrap_or_else(warn);
}

/// A file that the operator has edited is never replaced, and one that they first wrote is never removed.
async fn try_place(host: &Host, folder: &Path) -> Result<(), PipelineError> {
    let read = std::fs::read(folder.join(PLACED)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let before: BTreeMap<String, Placed> = read.unwrap_or_default();
    let mut placed = before.clone();
    for Lineage { id, sources, is_removed, .. } in host.records().all::<Lineage>().await? {
        let (Some(last), earlier) = (sources.last(), before.get(&id)) else { continue };
        let known_file = host.file_of(&id).or_else(|| earlier.map(|earlier| earlier.file.clone()));
        let file = known_file.unwrap_or_else(|| folder.join(format!("{id}.nxml")));
        let (here, is_new) =
            (text_at(&file)?.map(|text| source_hash(&text)), earlier.is_none_or(|earlier| earlier.time != last.time));
        let is_known = here.as_ref().is_none_or(|hash| sources.iter().any(|edition| edition.hash == *hash));
        if is_removed {
            if here.is_some() && is_known && sources.iter().all(|edition| edition.author.is_some()) {
                remove_file(&file)?;
            }
        } else if is_new
            && is_known
            && here.as_ref() != Some(&last.hash)
            && let Some(Text(text)) = host.records().get(&last.hash).await?
        {
            nexus_files::replace(&file, text.as_bytes())?;
        } else if here.is_none() && host.panel(&id).is_none() {
            withdraw(host, &id, &last.time).await?;
        }
        placed.insert(id, Placed { time: last.time.clone(), file });
    }
    if placed != before {
        nexus_files::replace(&folder.join(PLACED), &serde_json::to_vec(&placed).map_err(std::io::Error::other)?)?;
    }
    Ok(())
}

async fn withdraw(host: &Host, id: &str, time: &str) -> Result<(), PipelineError> {
    loop {
        let mut transaction = host.records().begin().await?;
        let Some(lineage) = transaction
            .get::<Lineage>(id)
            .await?
            .filter(|lineage| lineage.sources.last().is_some_and(|last| last.time == time))
        else {
            return Ok(());
        };
        transaction.put(id, &Lineage { is_removed: true, ..lineage })?;
        transaction.count::<Lineage>().await?;
        if transaction.commit().await? {
            return Ok(());
        }
    }
}
