//! Keeps the registry in step with what a process serves.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use nexus_approvals::Pipeline;
use nexus_approvals::approved_servers::Approved;
use nexus_approvals::panel_sources::Lineage;
use nexus_approvals::registry_entry::{Description, Entry};
use nexus_core::{Host, Panel};
use nexus_discovery::PipelineError;
use nexus_gateway::{ApprovalTerms, Gateway, Servers, Settings};
use nexus_reactor::shorten;
use nexus_store::{Records, Transaction};
use serde_json::json;
use tokio::sync::{Mutex, watch};

use crate::entry::register;

/// Changes that come together are written together, and a process that has just started answers first.
const SETTLE: Duration = Duration::from_millis(100);
const RETRY: Duration = Duration::from_secs(5);

/// The registry's side of a serving process.
pub struct Registrar {
    /// Where the tools that are held back are queued.
    pub pipeline: Pipeline,
    /// The pipeline's own, unless the process keeps nothing.
    pub(crate) records: Records,
    pub(crate) host: Host,
    /// Only a workspace has one.
    pub(crate) gateway: Option<Arc<Gateway>>,
    /// Whether other machines use the same store.
    is_shared: bool,
    /// With what this process served when it last wrote. Two that serve different sources must not keep correcting each other.
    unregistered: Mutex<(watch::Receiver<()>, BTreeMap<String, Served>)>,
}

/// Something that this process serves.
struct Served {
    facts: Description,
    file: Option<PathBuf>,
    tools: Vec<String>,
    /// False for a server whose tools are not known yet.
    is_known: bool,
}

impl Registrar {
    /// Nothing is registered until [`Registrar::run`] or a request to the registry.
    pub fn new(pipeline: Pipeline, records: Records, host: &Host, gateway: Option<Arc<Gateway>>) -> Arc<Self> {
        let mut unregistered = host.follow_panels();
        unregistered.mark_changed();
        Arc::new(Self {
            pipeline,
            records,
            host: host.clone(),
            gateway,
            is_shared: host.is_shared(),
            unregistered: (unregistered, BTreeMap::new()).into(),
        })
    }

    /// Follows the host for ever. At each change it also has the pipeline look for tools that are held back.
    pub async fn run(self: Arc<Self>) {
        let mut listing = self.host.follow_panels();
        loop {
            tokio::time::sleep(SETTLE).await;
            listing.mark_unchanged();
            let mut outcome = self.catch_up().await;
            if let Some(gateway) = &self.gateway {
                outcome = outcome.and(self.pipeline.queue_held(gateway).await);
            }
            if let Err(error) = outcome {
                tracing::warn!("the registry is not up to date: {error}");
                drop(tokio::time::timeout(RETRY, listing.changed()).await);
            } else if listing.changed().await.is_err() {
                return;
            }
        }
    }

    /// Registers what has changed here since the last time.
    pub async fn catch_up(&self) -> Result<(), PipelineError> {
        let (unregistered, registered) = &mut *self.unregistered.lock().await;
        while unregistered.has_changed().unwrap_or(false) {
            // The change counts as seen only once it is written.
            let mut seen = unregistered.clone();
            seen.mark_unchanged();
            let mut transaction = self.records.begin().await?;
            let served = self.served();
            self.compare(&mut transaction, &served, registered).await?;
            if transaction.commit().await? {
                (*unregistered, *registered) = (seen, served);
            }
        }
        Ok(())
    }

    async fn compare(
        &self,
        transaction: &mut Transaction,
        served: &BTreeMap<String, Served>,
        before: &BTreeMap<String, Served>,
    ) -> Result<(), PipelineError> {
        transaction.watch::<Lineage>();
        transaction.watch::<Approved>();
        let home = &self.pipeline.home;
        let mut entries =
            BTreeMap::from_iter(self.records.all::<Entry>().await?.into_iter().map(|entry| (entry.id.clone(), entry)));
        for (id, Served { facts, file, tools, is_known }) in served {
            let earlier = entries.remove(id);
            let change = match &earlier {
                Some(earlier) if !earlier.is_removed && (earlier.facts == *facts || !is_known) => {
                    // A file that has moved is no news, but its old place must not count as its end.
                    if earlier.file != *file && earlier.home == *home && !earlier.is_standing_panel() {
                        transaction.put(id, &Entry { file: file.clone(), ..earlier.clone() })?;
                    }
                    continue;
                }
                Some(earlier) if !earlier.is_removed && before.get(id).is_some_and(|served| served.facts == *facts) => {
                    continue;
                }
                Some(earlier) if !earlier.is_removed => "updated",
                _ => "registered",
            };
            let (versions, changes) = earlier.map(|earlier| (earlier.versions, earlier.changes)).unwrap_or_default();
            let entry = Entry {
                id: id.clone(),
                facts: facts.clone(),
                file: file.clone(),
                home: home.clone(),
                is_removed: false,
                updated_at: String::new(),
                versions,
                changes,
            };
            register(entry, transaction, change, tools).await?;
        }
        for entry in entries.into_values().filter(|entry| !entry.is_removed) {
            if self.is_gone(&entry, served).await? {
                register(Entry { is_removed: true, ..entry }, transaction, "removed", &[]).await?;
            }
        }
        Ok(())
    }

    /// That this process does not serve something says nothing: another may.
    async fn is_gone(&self, entry: &Entry, served: &BTreeMap<String, Served>) -> Result<bool, PipelineError> {
        let is_ours = entry.home == self.pipeline.home;
        if entry.facts.is_panel {
            if self.is_shared
                && self.records.get::<Lineage>(&entry.id).await?.is_some_and(|lineage| lineage.is_replicating())
            {
                return Ok(false);
            }
            return Ok(is_ours && (!entry.is_standing_panel() || served.values().any(|other| other.file == entry.file)));
        }
        if let Some(approved) = self.pipeline.records.get::<Approved>(&entry.id).await? {
            return Ok(!approved.settings.is_enabled());
        }
        let servers = nexus_core::config::Config::read(&self.pipeline.home).and_then(|config| Servers::of(&config));
        Ok(is_ours && servers.is_ok_and(|config| !config.servers.get(&entry.id).is_some_and(Settings::is_enabled)))
    }

    fn served(&self) -> BTreeMap<String, Served> {
        let servers = self.gateway.iter().flat_map(|gateway| {
            gateway.settings().into_iter().map(move |(id, settings)| {
                let server = of_server(gateway, &id, &settings);
                (id, server)
            })
        });
        servers.chain(self.host.panels().iter().map(|panel| (panel.id().into(), self.of_panel(panel)))).collect()
    }

    fn of_panel(&self, panel: &Panel) -> Served {
        let program = panel.reactor().program();
        let (meta, tools) = (
            &program.panel.meta,
            Vec::from_iter(program.public_tools().map(|(_, tool)| nexus_nxml::client_safe_name(&tool.name))),
        );
        let is_plain = |version: &String| {
            version.len() <= 100 && version.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte))
        };
        let facts = Description {
            title: shorten(&meta.title, 100),
            description: shorten(meta.description.as_ref().unwrap_or(&meta.title), 1000),
            version: meta.version.clone().filter(|version| !version.is_empty() && is_plain(version)),
            digest: program.hash.clone(),
            tool_count: tools.len(),
            capabilities: capabilities([!tools.is_empty(), true, !program.panel.prompts.is_empty()]),
            is_panel: true,
        };
        Served { facts, file: self.host.file_of(panel.id()), tools, is_known: true }
    }
}

fn capabilities(has: [bool; 3]) -> Vec<String> {
    crate::entry::CAPABILITIES.into_iter().zip(has).filter(|(_, has)| *has).map(|(name, _)| name.into()).collect()
}

fn of_server(gateway: &Gateway, id: &str, settings: &Settings) -> Served {
    let known = gateway.report(id).and_then(|report| report.listing);
    let listing = known.clone().unwrap_or_default();
    let context = |name: &String| settings.tool_context.get(name).cloned().unwrap_or_default();
    // What was approved is known before the server has started.
    let pins: BTreeMap<String, _> = match &settings.approval_terms {
        Some(ApprovalTerms::Adapter(adapter)) if known.is_none() => {
            adapter.tools().iter().filter_map(|tool| Some((tool["name"].as_str()?.into(), String::new()))).collect()
        }
        Some(ApprovalTerms::Adapter(_)) => {
            listing.tools.iter().map(|tool| (tool.name.clone(), String::new())).collect()
        }
        Some(ApprovalTerms::Pins(pins, _)) if known.is_none() => pins.clone(),
        _ => listing.tools.iter().map(|tool| (tool.name.clone(), nexus_gateway::pin(tool))).collect(),
    };
    let adapter = if let Some(ApprovalTerms::Adapter(adapter)) = &settings.approval_terms {
        adapter.fingerprint().split(' ').next()
    } else {
        None
    };
    let described = json!([adapter, Vec::from_iter(pins.iter().map(|(name, pin)| (name, pin, context(name))))]);
    let facts = Description {
        title: id.into(),
        description: settings
            .description
            .as_ref()
            .map_or_else(|| format!("The server {id}"), |text| shorten(text, 1000)),
        version: None,
        digest: nexus_reactor::sha256([described.to_string().as_bytes()]),
        tool_count: pins.len(),
        capabilities: capabilities([
            known.is_none() || !pins.is_empty(),
            !listing.resources.is_empty(),
            !listing.prompts.is_empty(),
        ]),
        is_panel: false,
    };
    Served { facts, file: None, tools: pins.keys().map(|name| shorten(name, 100)).collect(), is_known: known.is_some() }
}
