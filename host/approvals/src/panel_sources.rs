//! Panels that somebody other than the operator wrote, on their way into a workspace.

use std::path::{Path, PathBuf};

use nexus_core::authorship::Authorship;
use nexus_discovery::PipelineError;
use nexus_store::{Record, Transaction};
use serde::{Deserialize, Serialize};

use crate::audit;

/// The earlier sources of a panel that can be restored.
const KEPT_SOURCES: usize = 20;
const REPLICATION_MS: u64 = 10_000;

/// A source that is not in the workspace yet.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourceDraft {
    /// The panel's id.
    pub id: String,
    /// Its NXML.
    pub source: String,
    /// The hash of that.
    pub hash: String,
    /// Who sent it.
    pub author: String,
    /// The hosts that it asks for.
    pub hosts: Vec<String>,
    /// Where it goes.
    pub file: PathBuf,
    /// The text that it replaces there.
    pub replaces: Option<String>,
}

/// The sources that a panel has had since one was first sent, oldest first.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Lineage {
    /// The panel's id.
    pub id: String,
    /// The last is the one that was accepted last.
    pub sources: Vec<SourceRevision>,
    /// Whether its author has since removed it, or the operator has removed its file on one of several nodes.
    pub is_removed: bool,
    /// Whether a source that is no longer kept had another author than a later one.
    #[serde(default)]
    pub had_other_authors: bool,
}

/// One of those.
#[derive(Clone, Serialize, Deserialize)]
pub struct SourceRevision {
    /// Its hash, under which its [`Text`] is kept.
    pub hash: String,
    /// Who sent it. There is none for the operator's.
    pub author: Option<String>,
    /// When it was accepted, or replaced if it was the operator's.
    pub time: String,
}

/// The NXML of a [`SourceRevision`].
#[derive(Serialize, Deserialize)]
pub struct Text(pub String);

/// What [`SourceDraft::accept`] has replaced in the store.
pub struct Replaced {
    lineage: Option<Lineage>,
    /// The sources that made room, by their hashes.
    texts: Vec<(String, Text)>,
}

impl Record for Lineage {
    const KIND: &str = "lineage";
}

impl Record for Text {
    const KIND: &str = "source";
}

impl Lineage {
    /// Whether nobody else has ever written a source of it.
    pub fn is_all_by(&self, author: &str) -> bool {
        !self.had_other_authors && self.sources.iter().all(|source| source.author.as_deref() == Some(author))
    }

    /// Records that its author has removed the panel, so that other nodes remove their files too.
    pub async fn remove(self, transaction: &mut Transaction, author: &str) -> Result<(), PipelineError> {
        let (id, hash) = (self.id.clone(), self.sources.last().map(|last| last.hash.clone()).unwrap_or_default());
        transaction.put(&id, &Self { is_removed: true, ..self })?;
        transaction.count::<Self>().await?;
        Ok(audit::note(transaction, "removed", &id, author, &hash).await?)
    }

    /// Whether its latest source is so new that other nodes may not have the file yet.
    pub fn is_replicating(&self) -> bool {
        !self.is_removed
            && self
                .sources
                .last()
                .is_some_and(|last| last.time > nexus_reactor::rfc3339(nexus_reactor::now_ms() - REPLICATION_MS))
    }
}

/// The text of a panel's file, if there is one.
pub fn text_at(file: &Path) -> Result<Option<String>, PipelineError> {
    nexus_files::read_text(file)
        .map_err(|error| PipelineError::Store(format!("cannot read {}: {error}", file.display())))
}

/// Removes a panel's file, unless that has been done.
pub fn remove_file(file: &Path) -> Result<(), PipelineError> {
    match std::fs::remove_file(file) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
        removed => Ok(removed?),
    }
}

impl SourceDraft {
    pub(crate) fn has_folder(&self) -> bool {
        self.file.parent().is_some_and(Path::exists)
    }

    /// Records who wrote it. That must be committed before [`SourceDraft::write`], or the file would count as the operator's.
    pub async fn accept(&self, transaction: &mut Transaction) -> Result<Replaced, PipelineError> {
        if self.has_folder() && text_at(&self.file)? != self.replaces {
            return Err(PipelineError::Conflict(format!(
                "{} has changed since this source was sent; send it again",
                self.file.display()
            )));
        }
        transaction.put(&self.hash, &Authorship { author: self.author.clone(), hosts: self.hosts.clone() })?;
        let before = transaction.get::<Lineage>(&self.id).await?;
        let mut lineage = before.clone().unwrap_or(Lineage { id: self.id.clone(), ..Lineage::default() });
        let replaced = self.replaces.iter().map(|text| (nexus_reactor::source_hash(text), text));
        for (hash, text) in replaced.chain([(self.hash.clone(), &self.source)]) {
            if lineage.sources.last().is_none_or(|last| last.hash != hash) {
                let author = transaction.get::<Authorship>(&hash).await?.map(|authorship| authorship.author);
                transaction.put(&hash, &Text(text.clone()))?;
                lineage.sources.retain(|earlier| earlier.hash != hash);
                lineage.sources.push(SourceRevision { hash, author, time: audit::now() });
            }
        }
        let excess = lineage.sources.len().saturating_sub(KEPT_SOURCES);
        lineage.had_other_authors |= excess > 0 && !lineage.is_all_by(&self.author);
        let mut texts = Vec::new();
        for oldest in lineage.sources.drain(..excess) {
            let text = transaction.get::<Text>(&oldest.hash).await?;
            transaction.remove::<Text>(&oldest.hash);
            texts.extend(text.map(|text| (oldest.hash, text)));
        }
        transaction.put(&self.id, &Lineage { is_removed: false, ..lineage })?;
        transaction.count::<Lineage>().await?;
        audit::note(transaction, "written", &self.id, &self.author, &self.hash).await?;
        Ok(Replaced { lineage: before, texts })
    }

    /// Undoes [`SourceDraft::accept`], unless a later source has been accepted, so that other nodes do not place this one.
    ///
    /// The authorship stays, or a copy that a node has placed meanwhile would count as the operator's.
    pub async fn retract(&self, transaction: &mut Transaction, replaced: &Replaced) -> Result<(), PipelineError> {
        let sources = transaction.get::<Lineage>(&self.id).await?.unwrap_or_default().sources;
        if sources.last().is_none_or(|last| last.hash != self.hash) {
            return Ok(());
        }
        for source in &sources {
            if !replaced.lineage.iter().flat_map(|lineage| &lineage.sources).any(|kept| kept.hash == source.hash) {
                transaction.remove::<Text>(&source.hash);
            }
        }
        for (hash, text) in &replaced.texts {
            transaction.put(hash, text)?;
        }
        match &replaced.lineage {
            Some(lineage) => transaction.put(&self.id, lineage)?,
            None => transaction.remove::<Lineage>(&self.id),
        }
        transaction.count::<Lineage>().await?;
        Ok(())
    }

    /// Makes the file what it was before [`SourceDraft::write`].
    pub fn take_back(&self) -> Result<(), PipelineError> {
        Ok(self.replaces.as_ref().map_or_else(
            || std::fs::remove_file(&self.file),
            |text| nexus_files::replace(&self.file, text.as_bytes()),
        )?)
    }

    /// Puts it into the workspace, which then loads it.
    pub fn write(&self) -> Result<(), PipelineError> {
        Ok(nexus_files::replace(&self.file, self.source.as_bytes())?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn draft(number: usize) -> SourceDraft {
        let (id, author, file) = ("p".into(), "ann".into(), "no such folder/p.nxml".into());
        SourceDraft {
            id,
            source: String::new(),
            hash: number.to_string(),
            author,
            hosts: Vec::new(),
            file,
            replaces: None,
        }
    }

    #[tokio::test]
    async fn a_retracted_source_leaves_the_lineage_as_it_was() {
        let mut transaction = nexus_store::Records::in_memory().begin().await.unwrap();
        for number in 0..=KEPT_SOURCES {
            let replaced = draft(number).accept(&mut transaction).await.unwrap();
            draft(number).retract(&mut transaction, &replaced).await.unwrap();
            let sources = transaction.get::<Lineage>("p").await.unwrap().unwrap_or_default().sources;
            assert_eq!(sources.len(), number);
            for kept in 0..=number {
                assert_eq!(transaction.get::<Text>(&kept.to_string()).await.unwrap().is_some(), kept < number);
            }
            draft(number).accept(&mut transaction).await.unwrap();
        }
    }
}
