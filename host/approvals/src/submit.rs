//! From a target to a request: introspecting, staging and queueing.

use nexus_core::Caller;
use nexus_discovery::context::Context;
use nexus_discovery::introspect::{self, Found, Place, Resolve};
use nexus_discovery::stages::Stages;
use nexus_discovery::{PipelineError, Staged, Target, search};
use nexus_gateway::{Settings, pin};
use serde_json::{Value as Json, json};

use crate::approval::{Approval, Parties};
use crate::approved_servers::{Approved, SecretGrant};
use crate::panel_sources::{self, SourceDraft};
use crate::proposal::Proposal;
use crate::{Pipeline, audit};

/// How far a person has agreed that a target's command is run.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Consent {
    Lacking,
    /// Only confined, and without any grant.
    ToTrial,
    /// They have seen it as it is now.
    Given,
}

impl Pipeline {
    /// Learns a target's tools, stages them, and queues them for approval. `by` is the operator's name in the audit log.
    ///
    /// A command line is run, so it must be the operator's own. A candidate's command is not: it is queued instead.
    pub async fn introspect(&self, target: Target, by: &str) -> Result<Staged, PipelineError> {
        let stages = self.stages()?;
        let target = target.resolved(&self.home, true)?;
        let consent = if target.is_operators() { Consent::Given } else { Consent::Lacking };
        self.proceed(&stages, target, consent, &Parties::named(by)).await
    }

    /// Asks a person to allow a target to be introspected. It runs, fetches and reads nothing.
    ///
    /// Asking again for what is pending gives the same request. If `by` starts with `agent:`, so does asking for what was
    /// rejected, and with 200 such requests pending the error is [`PipelineError::Conflict`]. Others have no limit.
    pub async fn request(&self, target: Target, by: &str) -> Result<Approval, PipelineError> {
        self.request_for(target, &Parties::named(by)).await
    }

    pub(crate) async fn request_for(&self, target: Target, by: &Parties) -> Result<Approval, PipelineError> {
        let stages = self.stages()?;
        Ok(self.ask_first(&stages.context, target.resolved(&self.home, false)?, by).await?.0)
    }

    async fn ask_first(
        &self,
        context: &Context,
        mut target: Target,
        by: &Parties,
    ) -> Result<(Approval, Vec<String>), PipelineError> {
        require_approvals(context)?;
        // Every command that the operator did not type comes this way.
        if let Some(Place::Launch(launch)) = target.place_mut()
            && launch.command.is_some()
        {
            launch.sandbox.get_or_insert(true);
        }
        let id = self.server_id(context, &target, None).await?;
        self.propose(Proposal::Introspection(target), &id, by).await
    }

    pub(crate) async fn ask_to_run(
        &self,
        context: &Context,
        target: Target,
        by: &Parties,
    ) -> Result<Staged, PipelineError> {
        let (request, secret_approval_ids) = self.ask_first(context, target, by).await?;
        let mut staged = Staged::default();
        (staged.approval_id, staged.server_id) = (Some(request.id), request.server_id);
        staged.secret_approval_ids = secret_approval_ids;
        Ok(staged)
    }

    pub(crate) async fn proceed(
        &self,
        stages: &Stages,
        mut target: Target,
        mut consent: Consent,
        parties: &Parties,
    ) -> Result<Staged, PipelineError> {
        let by = &parties.actor;
        if let Some(Place::Repository(name)) = target.place() {
            let locator = nexus_discovery::fetch::within(
                stages.context.options.timeout() * 4,
                search::locate_repository(&stages.context, name),
            )
            .await?;
            (target, consent) = (target.located(locator)?, Consent::Lacking);
        }
        if consent == Consent::Lacking && target.launch().is_some_and(|launch| launch.command.is_some()) {
            return self.ask_to_run(&stages.context, target, parties).await;
        }
        // A name that cannot be had is no reason to run anything.
        let likely_id = self.server_id(&stages.context, &target, None).await?;
        let introspected = async {
            let mut limited = self.without_unapproved_secrets(&target, by).await?;
            // A sign-in is kept under the server's name.
            limited.name = Some(likely_id);
            if let (Some(Place::Launch(launch)), Consent::ToTrial) = (limited.place_mut(), consent) {
                **launch = Settings { sandbox: Some(true), ..launch.launch() };
            }
            stages.introspect(&limited).await
        };
        let mut found = match (introspected.await, target.fallback()) {
            // A listing cannot say that its remote wants a sign-in.
            (Err(error), Some(package)) => {
                let mut staged = self.ask_to_run(&stages.context, package, parties).await?;
                staged
                    .warnings
                    .push(format!("{error}. Its listing also has a package, and the request is to run that"));
                return Ok(staged);
            }
            (found, _) => found?,
        };
        let id = match introspect::found_in(&mut found) {
            Found::Panel { id, .. } => id.clone(),
            Found::Mcp { launch, .. } => {
                target.launch().into_iter().for_each(|whole| **launch = whole.clone());
                self.server_id(&stages.context, &target, None).await?
            }
            Found::Api(api) => {
                let id = self.server_id(&stages.context, &target, Some(&api.title)).await?;
                api.name_variables(&id, target.auth_env.as_deref());
                id
            }
        };
        let mut staged = stages.stage(&id, &found)?;
        let shown = target.launch().map_or_else(|| target.text.clone(), Settings::target);
        audit::note_alone(&self.records, "introspected", &id, by, &shown).await?;
        audit::note_alone(&self.records, "staged", &id, by, &format!("{} tools", staged.capability_files.len()))
            .await?;
        if stages.context.options.approvals.enabled {
            let (request, secrets) = self.propose(self.proposal(&id, found.into(), &target, by)?, &id, parties).await?;
            if let Some(folder) = staged.output_dir.as_ref().filter(|folder| folder.exists()) {
                let link = json!({ "approval_id": request.id, "created_at": request.requested_at });
                nexus_files::replace(&folder.join("approval_link.json"), format!("{link:#}\n").as_bytes())?;
            }
            (staged.approval_id, staged.secret_approval_ids) = (Some(request.id), secrets);
        }
        Ok(staged)
    }

    /// The variables that the operator named are allowed for this one look. Those that a listing or an agent named are not.
    async fn without_unapproved_secrets(&self, target: &Target, by: &str) -> Result<Target, PipelineError> {
        let mut limited = target.clone();
        let Some(Place::Launch(launch)) = limited.place_mut().filter(|_| !target.is_operators()) else {
            return Ok(limited);
        };
        for secret_grant in SecretGrant::all_of(launch) {
            if Some(&secret_grant.variable) != target.auth_env.as_ref()
                && !secret_grant.is_approved(&self.records).await?
            {
                let names_it = |value: &String| {
                    Settings { args: vec![value.clone()], ..Settings::default() }
                        .variables()
                        .contains(&*secret_grant.variable)
                };
                launch.env.retain(|_, value| !names_it(value));
                launch.headers.retain(|_, value| !names_it(value));
                if launch.variables().contains(&*secret_grant.variable) {
                    return Err(PipelineError::Conflict(format!(
                        "it cannot start without {0}; approve that secret first, or add --auth-env {0}",
                        secret_grant.variable
                    )));
                }
                audit::note_alone(&self.records, "withheld", &target.text, by, &secret_grant.variable).await?;
            }
        }
        Ok(limited)
    }

    fn proposal(&self, id: &str, found: Found, target: &Target, by: &str) -> Result<Proposal, PipelineError> {
        let description = target.listed().map(|listed| listed.description.clone()).filter(|text| !text.is_empty());
        let server = |settings, pins, instructions, api| Approved {
            instructions,
            release: target.release().cloned(),
            id: id.into(),
            approval_id: String::new(),
            origin: target.origin(),
            settings,
            pins,
            api,
        };
        Ok(match found {
            Found::Mcp { launch, tools, instructions } => {
                let pins = tools.iter().map(|tool| (tool.name.clone(), pin(tool))).collect();
                Proposal::Server {
                    server: server(
                        Settings { description: description.or(launch.description.clone()), ..*launch },
                        pins,
                        instructions,
                        None,
                    ),
                    tools,
                }
            }
            Found::Api(api) => {
                let description =
                    [&api.description, &api.title].into_iter().find(|text| !text.is_empty()).cloned().or(description);
                let settings =
                    Settings { description, url: Some(api.operations[0].base_url.clone()), ..Settings::default() };
                Proposal::Server { server: server(settings, Default::default(), None, Some(api)), tools: Vec::new() }
            }
            Found::Panel { id, source, hash, hosts, tools, .. } => {
                nexus_files::make_private_folder(&self.home.join("panels"))?;
                let file = self.home.join(format!("panels/{id}.nxml"));
                let draft = SourceDraft {
                    replaces: panel_sources::text_at(&file)?,
                    id,
                    source,
                    hash,
                    author: by.into(),
                    hosts,
                    file,
                };
                Proposal::Panel { draft, tools, reasons: Vec::new() }
            }
        })
    }
}

/// Queues a panel's source, with the definitions of its tools and the reasons why it needs a person.
pub async fn propose_panel(
    pipeline: &Pipeline,
    draft: SourceDraft,
    tools: Vec<Json>,
    reasons: Vec<String>,
    author: &Caller,
) -> Result<Approval, PipelineError> {
    require_approvals(&pipeline.context()?)?;
    let (id, by) = (draft.id.clone(), Parties::agent(author));
    Ok(pipeline.propose(Proposal::Panel { draft, tools, reasons }, &id, &by).await?.0)
}

fn require_approvals(context: &Context) -> Result<(), PipelineError> {
    let refusal = || {
        context
            .config
            .error(
                "this needs a person's approval; set enabled = true under [server_discovery_pipeline.approvals]".into(),
            )
            .into()
    };
    context.options.approvals.enabled.then_some(()).ok_or_else(refusal)
}
