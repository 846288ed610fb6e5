//! Gives each node that shares a store the panels that were written on another.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use nexus_core::{Host, file_of, files, follow_panels, records};
use nexus_reactor::source_hash;

use crate::PipelineError;
use crate::panels::{Lineage, Text, text_at};

const POLL: Duration = Duration::from_millis(250);
/// By panel, the time of the source that this folder last had. A file that is missing after that was removed on purpose.
const PLACED: &str = ".placed.json";

/// Keeps a workspace's folder in step with the store, for ever.
pub async fn follow(host: Host, folder: PathBuf) {
    let (mut listing, mut seen) = (follow_panels(&host), None);
    loop {
        let count = records(&host).count::<Lineage>().await.ok();
        if count != seen || listing.has_changed().unwrap_or(false) {
            listing.mark_unchanged();
            place(&host, &folder)
                .await
                .unwrap_or_else(|error| tracing::warn!("the panels of other nodes are not all here: {error}"));
            seen = count;
        }
        tokio::time::sleep(POLL).await;
    }
}

/// A file that the operator has edited is never replaced or removed.
pub async fn place(host: &Host, folder: &Path) -> Result<(), PipelineError> {
    let read = std::fs::read(folder.join(PLACED)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let before: BTreeMap<String, String> = read.unwrap_or_default();
    let mut placed = before.clone();
    for lineage in records(host).all::<Lineage>().await? {
        let Some(last) = lineage.sources.last() else { continue };
        let file = file_of(host, &lineage.id).unwrap_or_else(|| folder.join(format!("{}.nxml", lineage.id)));
        let (here, is_new) = (
            text_at(&file)?.map(|text| source_hash(&text)),
            placed.insert(lineage.id.clone(), last.time.clone()).as_ref() != Some(&last.time),
        );
        let is_ours = here.as_ref().is_some_and(|hash| {
            lineage.sources.iter().any(|edition| edition.hash == *hash && edition.author.is_some())
        });
        let is_known = here.as_ref().is_none_or(|hash| lineage.sources.iter().any(|edition| edition.hash == *hash));
        if lineage.is_removed && is_ours {
            std::fs::remove_file(&file)?;
        } else if lineage.is_removed || here.as_ref() == Some(&last.hash) {
            continue;
        } else if is_new
            && is_known
            && let Some(Text(text)) = records(host).get(&last.hash).await?
        {
            files::replace(&file, text.as_bytes())?;
        } else if here.is_none() {
            withdraw(host, &lineage.id, &last.time).await?;
        }
    }
    if placed != before {
        files::replace(&folder.join(PLACED), serde_json::json!(placed).to_string().as_bytes())?;
    }
    Ok(())
}

async fn withdraw(host: &Host, id: &str, time: &str) -> Result<(), PipelineError> {
    loop {
        let mut transaction = records(host).begin().await?;
        let Some(lineage) = transaction
            .get::<Lineage>(id)
            .await?
            .filter(|own| own.sources.last().is_some_and(|last| last.time == time))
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
