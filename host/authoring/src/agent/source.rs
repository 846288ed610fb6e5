//! `nexus_source`, and the text that a call of `nexus_put` stands for.

use std::sync::Arc;

use nexus_approvals::panel_sources::{Lineage, Text};
use nexus_catalog::Client;
use nexus_core::{CallError, Panel};
use nexus_nxml::without_private_defaults;
use nexus_reactor::{not_found, shorten};
use serde_json::{Value as Json, json};

use super::arguments::{Edit, PutArguments, SourceArguments};
use super::{AuthoringTools, require_cover};

const MAX_EDITS: usize = 200;
const MAX_NEW_CAPABILITIES: usize = 20;

fn with_missing_capability(text: &str) -> Option<String> {
    nexus_nxml::assist::Document::new(text, &Default::default()).with_missing_capability()
}

fn invalid(message: impl Into<String>) -> CallError {
    CallError::InvalidArgument(message.into().into())
}

impl AuthoringTools {
    pub(super) fn panel(&self, id: &str, client: &Client) -> Result<Panel, CallError> {
        require_cover(client, id)?;
        self.host.panel(id).ok_or_else(|| {
            let error = not_found(
                "panel",
                id,
                self.host.panels().iter().map(Panel::id).filter(|id| client.permissions.covers(id)),
            );
            CallError::NotFound(format!("{error} (one that is pending is served once a person approves it)").into())
        })
    }

    pub(super) async fn lineage(&self, id: &str) -> Result<Lineage, CallError> {
        Ok(self.host.records().get(id).await?.unwrap_or_default())
    }

    async fn earlier(&self, id: &str, hash: &str) -> Result<String, CallError> {
        let is_own = self.lineage(id).await?.sources.iter().any(|revision| revision.hash == hash);
        let text = self.host.records().get::<Text>(hash).await?.filter(|_| is_own);
        text.map(|Text(text)| text).ok_or_else(|| {
            CallError::NotFound("the panel has no source with this hash; nexus_source lists those that are kept".into())
        })
    }

    pub(super) async fn source(self: Arc<Self>, arguments: SourceArguments, client: Client) -> Result<Json, CallError> {
        let program = self.panel(&arguments.panel, &client)?.reactor().program();
        let (text, hash) = match arguments.hash.as_deref().filter(|hash| *hash != program.own_hash) {
            Some(hash) => (self.earlier(program.id(), hash).await?, hash),
            None => (program.text().into(), &*program.own_hash),
        };
        let earlier = Vec::from_iter(
            self.lineage(program.id())
                .await?
                .sources
                .into_iter()
                .rev()
                .filter(|revision| revision.hash != program.own_hash),
        );
        Ok(
            json!({ "success": true, "value": { "source": without_private_defaults(&text), "hash": hash, "earlier": earlier } }),
        )
    }

    /// Edits apply to the text without private defaults, so that they cannot be used to guess one.
    pub(super) async fn wanted_text(&self, arguments: &PutArguments, client: &Client) -> Result<String, CallError> {
        let PutArguments { source, panel, edits, restore, .. } = arguments;
        match (source, panel, edits, restore) {
            (Some(source), _, None, None) => Ok(source.into()),
            (None, Some(id), None, Some(hash)) => {
                Ok(without_private_defaults(&self.earlier(self.panel(id, client)?.id(), hash).await?))
            }
            (None, Some(id), Some(edits), None) if edits.len() <= MAX_EDITS => {
                let (text, most) = (
                    without_private_defaults(self.panel(id, client)?.reactor().program().text()),
                    self.host.limits().source_bytes,
                );
                // The tokens in the text were pinned for the code as it was. One that is withheld on purpose stays so.
                let sets_capabilities = |edit: &Edit| {
                    ["state:", "events:", "ext:", "view:", "ask:", "capabilities"]
                        .iter()
                        .any(|word| edit.old.contains(word) || edit.new.contains(word))
                };
                let rounds = if edits.iter().any(sets_capabilities) || with_missing_capability(&text).is_some() {
                    0
                } else {
                    MAX_NEW_CAPABILITIES
                };
                let text = edits.iter().enumerate().try_fold(text, |text, (index, edit)| {
                    edited(&text, edit, index + 1).map(|text| shorten(&text, most + 1))
                })?;
                let texts = std::iter::successors(Some(text), |text| with_missing_capability(text));
                Ok(texts.take(rounds + 1).last().unwrap_or_default())
            }
            _ => Err(invalid(format!(
                "give `source`; or `panel` and up to {MAX_EDITS} `edits`; or `panel` and `restore`"
            ))),
        }
    }
}

fn edited(text: &str, Edit { old, new }: &Edit, number: usize) -> Result<String, CallError> {
    // Counting the matches would miss those that overlap, as in a run of equal lines.
    match text.find(old.as_str()).zip(text.rfind(old.as_str())) {
        Some((first, last)) if first == last => Ok(text.replacen(old, new, 1)),
        None => Err(invalid(format!(
            "the `old` of edit {number} is not in the source; copy it exactly from nexus_source, where handlers have their capabilities"
        ))),
        _ => Err(invalid(format!("the `old` of edit {number} stands more than once; give more of the text around it"))),
    }
}
