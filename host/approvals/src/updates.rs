//! Later releases of servers, in npm, PyPI and the MCP registry.

use nexus_discovery::introspect::{Place, Resolve};
use nexus_discovery::search::{self, Locator};
use nexus_discovery::{PipelineError, Staged, Target};
use nexus_gateway::Settings;
use nexus_gateway::package::{Package, is_later};
use serde::Serialize;

use crate::Pipeline;
use crate::approval::Parties;
use crate::approved_servers::Approved;
use crate::submit::Consent;

/// A later release of a server.
#[derive(Serialize)]
pub struct Update {
    /// The server's name.
    pub name: String,
    /// Its package, or its entry in the MCP registry.
    pub package: String,
    /// The release that it is held to or has installed, if there is one.
    pub current: Option<String>,
    /// The newest.
    pub latest: String,
    #[serde(skip)]
    target: Target,
}

impl Update {
    /// The server's settings with that release.
    pub fn settings(&self) -> Option<&Settings> {
        self.target.launch()
    }
}

impl Pipeline {
    /// Whether a server has a release that could be followed.
    pub async fn has_releases(&self, name: &str, settings: &Settings) -> Result<bool, PipelineError> {
        Ok(Package::of(settings).is_some()
            || self.approved(name, settings).await?.is_some_and(|server| server.release.is_some()))
    }

    async fn approved(&self, name: &str, settings: &Settings) -> Result<Option<Approved>, PipelineError> {
        Ok(self.records.get(name).await?.filter(|_| settings.approval_terms.is_some()))
    }

    /// Asks the MCP registry about a server that came from there, and otherwise its package's registry. Nothing is run.
    pub async fn find_update(&self, name: &str, settings: &Settings) -> Result<Option<Update>, PipelineError> {
        let (context, approved) = (self.context()?, self.approved(name, settings).await?);
        let (settings, name) = (approved.as_ref().map_or(settings, |server| &server.settings), name.to_owned());
        if let Some(release) = approved.as_ref().and_then(|server| server.release.as_ref()) {
            let listing = search::latest_listing(&context, &release.name).await?;
            let latest = nexus_reactor::shorten(listing["version"].as_str().unwrap_or_default(), 255);
            if latest == release.version || is_later(&release.version, &latest) {
                return Ok(None);
            }
            let target = Target::of_later_listing(release, listing)?;
            let target = target.fallback().filter(|_| settings.command.is_some()).unwrap_or(target);
            return Ok(Some(Update {
                name,
                package: release.name.clone(),
                current: Some(release.version.clone()),
                latest,
                target,
            }));
        }
        let Some(package) = Package::of(settings) else { return Ok(None) };
        let latest = package
            .latest_release(settings, context.options.npm_registry())
            .await
            .map_err(|error| PipelineError::Failed(error.to_string()))?;
        let current = package.version_in_use(&context.home, &name, settings);
        if current.as_ref().is_some_and(|current| !is_later(&latest, current)) {
            return Ok(None);
        }
        let updated = package.at_version(settings, &latest);
        let target = Target::new(updated.target()).located(Locator::Launch(updated.into()))?;
        Ok(Some(Update { name, current, package: package.name, latest, target }))
    }

    /// Queues the update of an approved server, which stays as it is until that is approved.
    ///
    /// The new release is first tried where it can reach nothing, so that the request can show its tools. If it does not start
    /// there, the request is to run it.
    pub async fn request_update(
        &self,
        Update { name, mut target, .. }: Update,
        by: &str,
    ) -> Result<Staged, PipelineError> {
        let (stages, parties) = (self.stages()?, Parties::named(by));
        let old: Approved = self
            .records
            .get(&name)
            .await?
            .ok_or_else(|| PipelineError::NotFound(format!("no server `{name}` is approved")))?;
        // The new release gets no key before a person has agreed.
        (target.name, target.auth_env) = (Some(name), None);
        let mut consent = Consent::Lacking;
        if let Some(Place::Launch(launch)) = target.place_mut() {
            launch.enabled = old.settings.enabled;
            if launch.command.is_some() {
                let sandbox = Some(old.settings.is_confined() || old.settings.command.is_none());
                (**launch, consent) = (Settings { sandbox, ..launch.clone().granted(&old.settings) }, Consent::ToTrial);
            }
        }
        match self.proceed(&stages, target.clone(), consent, &parties).await {
            Err(_) if consent == Consent::ToTrial => self.ask_to_run(&stages.context, target, &parties).await,
            other => other,
        }
    }
}
