//! `nexus_put`: from a text to a preview, a request for approval, or a panel that is served.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::OptionFuture;
use nexus_approvals::approval::Status;
use nexus_approvals::panel_sources::{self, Replaced, SourceDraft};
use nexus_approvals::propose_panel;
use nexus_catalog::{Answer, Catalog, Client, definition};
use nexus_core::authorship::Authorship;
use nexus_core::tool_names::{Naming, SEPARATOR};
use nexus_core::{CallError, Panel, tools_of};
use nexus_nxml::{client_safe_name, with_private_defaults};
use nexus_reactor::{Program, Replayed, StateEffects, source_hash};
use serde_json::{Value as Json, json};
use tokio::time::timeout;

use super::arguments::PutArguments;
use super::{AuthoringTools, LOAD_TIMEOUT, require_cover};

const TESTS_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_PANELS: usize = 1000;

/// Why nothing was saved.
struct PutError {
    error: Box<CallError>,
    diagnostics: Json,
}

impl<E: Into<CallError>> From<E> for PutError {
    fn from(error: E) -> Self {
        Self { error: Box::new(error.into()), diagnostics: json!([]) }
    }
}

/// A text that has passed its checks, and what it would replace.
struct Candidate {
    program: Arc<Program>,
    draft: SourceDraft,
    current: Option<Panel>,
    /// Why it is not this author's to replace. Until a person agrees, none of its code runs on stored state.
    foreign: Option<String>,
    /// The source that was accepted last, on any node, when that was decided.
    latest: Option<String>,
    warnings: Json,
}

impl AuthoringTools {
    /// It runs as a task, so that a cancellation cannot leave a source recorded and not written.
    pub(super) async fn put(self: Arc<Self>, arguments: PutArguments, client: Client) -> Answer {
        match tokio::spawn(async move { self.try_put(&arguments, &client).await }).await {
            Ok(Ok(value)) => Answer::of_value(value),
            Ok(Err(PutError { error, diagnostics })) => {
                Answer::of_error(*error).edited(|object| object["diagnostics"] = diagnostics)
            }
            Err(error) => Answer::of_error(CallError::Execution(error.to_string().into())),
        }
    }

    async fn try_put(&self, arguments: &PutArguments, client: &Client) -> Result<Json, PutError> {
        let _alone = self.writing.lock().await;
        let Candidate { program, draft, current, foreign, latest, warnings } =
            self.candidate(arguments, client).await?;
        self.test(&program).await?;
        let old = current.as_ref().map(|panel| panel.reactor().program());
        let writable =
            current.as_ref().filter(|_| foreign.is_none()).map(|panel| panel.with_caller(client.caller.clone()));
        let state = match &writable {
            Some(panel) => panel.reactor().state_effects(&program, &client.caller).await?,
            None => {
                let notices = current.as_ref().map(|panel| panel.reactor().notices_for(&program));
                let notices = OptionFuture::from(notices).await.transpose()?.unwrap_or_default();
                StateEffects { notices, ..StateEffects::between(old.as_deref(), &program) }
            }
        };
        let reasons = Vec::from_iter(foreign.into_iter().chain(reaches_outside(old.as_deref(), &program)));
        let names = tools_of(&program)
            .into_iter()
            .map(|tool| client_safe_name(&format!("{}{SEPARATOR}{}", draft.id, tool.name)));
        let mut value = json!({ "status": "live", "tools": Vec::from_iter(names), "hash": draft.hash });
        if !program.panel.tests.is_empty() {
            value["testsPassed"] = program.panel.tests.len().into();
        }
        if warnings != json!([]) {
            value["diagnostics"] = warnings;
        }
        if !state.notices.is_empty() {
            value["problems"] = json!(state.notices);
        }
        if arguments.dry_run == Some(true) {
            let replay = match &writable {
                Some(panel) => panel.reactor().replay(&program, &client.caller).await?,
                None => Replayed::default(),
            };
            let (before, after) =
                (old.as_deref().map(capabilities_by_tool).unwrap_or_default(), capabilities_by_tool(&program));
            value["capabilities"] = json!({ "added": only_in(&after, &before), "removed": only_in(&before, &after) });
            (value["status"], value["state"], value["replay"], value["needsApproval"]) =
                ("preview".into(), json!(state), json!(replay), json!(reasons));
        } else if reasons.is_empty() || old.is_some_and(|old| old.own_hash == draft.hash) {
            self.serve(&draft, latest).await?;
            if let Some(problems) = self.problems(&draft.id, client).await {
                value["problems"] = problems;
            }
            self.base_url.iter().for_each(|base| value["url"] = format!("{base}/p/{}", draft.id).into());
            if !program.panel.routes.is_empty() {
                let base = self.base_url.as_deref().unwrap_or("(served only with --http) ");
                let routes = program.panel.routes.iter();
                value["routes"] = routes
                    .map(|route| format!("{} {base}/r/{}{}", route.method, draft.id, route.path.text()))
                    .collect();
            }
        } else {
            let request = propose_panel(
                &self.registrar.pipeline,
                draft,
                tools_of(&program).into_iter().map(definition).collect(),
                [&reasons[..], &state.notices].concat(),
                &client.caller,
            )
            .await?;
            if request.status == Status::Rejected {
                let reason = request.reason.as_deref().unwrap_or("they gave no reason");
                return Err(CallError::Rejected(
                    format!("a person has rejected this source, so change it before you send it again: {reason}")
                        .into(),
                )
                .into());
            }
            (value["status"], value["approvalId"], value["needsApproval"]) =
                ("pending".into(), request.id.into(), json!(reasons));
        }
        Ok(value)
    }

    async fn valid(&self, text: &str) -> Result<(Program, Json), PutError> {
        let (program, findings) = self.pinned(text).await?;
        let diagnostics = json!(findings.diagnostics);
        let error =
            || CallError::InvalidArgument("the source has errors, and nothing was saved; see `diagnostics`".into());
        program
            .map(|program| (program, diagnostics.clone()))
            .ok_or_else(|| PutError { error: error().into(), diagnostics })
    }

    async fn candidate(&self, arguments: &PutArguments, client: &Client) -> Result<Candidate, PutError> {
        let (mut program, warnings) = self.valid(&self.wanted_text(arguments, client).await?).await?;
        let (id, author) = (program.id().to_owned(), client.caller.name());
        let refuse = |kind: fn(nexus_core::Failure) -> CallError, message: String| Err(kind(message.into()).into());
        if id == "panel" || arguments.panel.as_deref().is_some_and(|named| named != id) {
            return refuse(
                CallError::InvalidArgument,
                "give <NexusPanel> an `id` other than `panel`, and keep it in an edit".into(),
            );
        }
        require_cover(client, &id)?;
        let current = self.host.panel(&id);
        let old = current.as_ref().map(|panel| panel.reactor().program());
        let file = self.host.file_of(&id).unwrap_or_else(|| self.folder.join(format!("{id}.nxml")));
        if arguments
            .if_hash
            .as_deref()
            .is_some_and(|hash| old.as_ref().is_none_or(|old| old.own_hash != hash && old.hash != hash))
        {
            return refuse(
                CallError::Conflict,
                format!("the source of `{id}` no longer has this hash; read it again with nexus_source"),
            );
        } else if Catalog::new(&self.host, Naming::Prefixed).only(&id).only_server().is_some() {
            return refuse(CallError::Conflict, format!("`{id}` is the name of a server; choose another id"));
        } else if nexus_core::source::is_built(&file) || (current.is_none() && self.host.panels().len() >= MAX_PANELS) {
            return refuse(
                CallError::Conflict,
                format!(
                    "`{id}` is a built panel, or would be one more than {MAX_PANELS}; only the operator can put it in place"
                ),
            );
        }
        let replaces = panel_sources::text_at(&file)?;
        let is_as_served = replaces.as_deref().map(source_hash) == old.as_ref().map(|old| old.own_hash.clone());
        let lineage = self.lineage(&id).await?;
        let sources = &lineage.sources;
        let is_latest_foreign =
            sources.last().is_some_and(|last| last.author.as_deref().is_some_and(|writer| writer != author));
        let foreign = match &old {
            _ if is_latest_foreign => Some(format!("It replaces `{id}`, which somebody else wrote")),
            Some(old) => {
                match self.host.records().get::<Authorship>(&old.own_hash).await? {
                    Some(authorship) if authorship.author == author && is_as_served => {
                        let has_others = !lineage.is_all_by(author);
                        (has_others && (old.panel.state.iter().any(|key| key.private) || old.has_owners()))
                        .then(|| format!("`{id}` has private keys or rows with owners, and somebody else has written a source of it"))
                    }
                    _ => Some(format!("It replaces `{id}`, which somebody else wrote")),
                }
            }
            None => (replaces.is_some() || self.host.is_id_used(&id).await?)
                .then(|| format!("The id `{id}` has a file, stored state or grants already")),
        };
        // Somebody else's private defaults go into the file, but not into anything that runs or reports before approval.
        let source =
            old.as_ref().map_or_else(|| program.text().into(), |old| with_private_defaults(program.text(), old.text()));
        if foreign.is_none() && source != program.text() {
            program = self.valid(&source).await?.0;
        }
        let draft = SourceDraft {
            hash: source_hash(&source),
            hosts: nexus_core::grants::wanted_hosts(&program)
                .map_err(|error| CallError::InvalidArgument(error.to_string().into()))?,
            id,
            source,
            author: author.into(),
            file,
            replaces,
        };
        Ok(Candidate {
            program: program.into(),
            draft,
            current,
            foreign,
            latest: sources.last().map(|last| last.hash.clone()),
            warnings,
        })
    }

    async fn test(&self, program: &Arc<Program>) -> Result<(), PutError> {
        let mut failures = Vec::new();
        let running = async {
            for (index, test) in program.panel.tests.iter().enumerate() {
                if let Err(error) = self.host.run_test(program, index).await {
                    // A diagnostic's place is in the panel's own text, so one in a package goes into the message.
                    let (message, location) = match error.failure() {
                        failure if failure.file.is_some() => (error.to_string(), None),
                        failure => (failure.message.clone(), failure.location),
                    };
                    let (line, column) = location.map_or((1, 1), |at| (at.line, at.column));
                    failures.push(json!({ "severity": "error", "code": "TEST_FAILED", "message": format!("{}: {message}", test.name), "line": line, "column": column }));
                }
            }
        };
        timeout(TESTS_TIMEOUT, running)
            .await
            .map_err(|_| CallError::Timeout("the tests took over a minute; make them shorter".into()))?;
        let error = CallError::Rejected("a test failed, and nothing was saved; see `diagnostics`".into());
        if failures.is_empty() { Ok(()) } else { Err(PutError { error: error.into(), diagnostics: failures.into() }) }
    }

    /// Such as a mount that failed. One that is still waiting for something is not waited for.
    async fn problems(&self, id: &str, client: &Client) -> Option<Json> {
        let panel = self.host.panel(id)?.with_caller(client.caller.clone());
        let (_, meta) = timeout(Duration::from_secs(6), panel.reactor().meta(&client.caller)).await.ok()?.ok()?;
        Some(meta.to_json()["problems"].take()).filter(|problems| *problems != json!([]))
    }

    /// Records and writes the source, and waits until the workspace has it.
    async fn serve(&self, draft: &SourceDraft, latest: Option<String>) -> Result<(), CallError> {
        let is_served =
            || self.host.panel(&draft.id).is_some_and(|panel| panel.reactor().program().own_hash == draft.hash);
        let mut listing = self.host.follow_panels();
        while !is_served() {
            let mut transaction = self.host.records().begin().await?;
            if self.lineage(&draft.id).await?.sources.pop().map(|last| last.hash) != latest {
                return Err(CallError::Conflict(
                    format!("`{}` has just been written elsewhere; read it, and send yours again", draft.id).into(),
                ));
            }
            let replaced = draft.accept(&mut transaction).await?;
            if transaction.commit().await? {
                if let Err(error) = draft.write() {
                    self.retract(draft, &replaced).await?;
                    return Err(error.into());
                }
                break;
            }
        }
        if timeout(LOAD_TIMEOUT, listing.wait_for(|()| is_served())).await.is_err() {
            draft.take_back()?;
            return Err(CallError::Conflict(
                "the workspace did not take the file, which is as it was again; the server's log says why".into(),
            ));
        }
        Ok(self.registrar.catch_up().await?)
    }

    /// Otherwise other nodes would place a source whose author was told that it was not saved.
    async fn retract(&self, draft: &SourceDraft, replaced: &Replaced) -> Result<(), CallError> {
        loop {
            let mut transaction = self.host.records().begin().await?;
            draft.retract(&mut transaction, replaced).await?;
            if transaction.commit().await? {
                return Ok(());
            }
        }
    }
}

/// Why a person must see it, if it or the source that it replaces uses an extension or a widget.
fn reaches_outside(old: Option<&Program>, new: &Program) -> Option<String> {
    let panels = || [new].into_iter().chain(old).map(|program| &program.panel);
    // A module that is missing now may be there later.
    let modules = panels().flat_map(|panel| panel.view.walk()).filter(|component| component.prop("module").is_some());
    let widgets = modules.map(|_| "a widget, whose code runs in the browser");
    let extensions = panels().flat_map(|panel| &panel.extensions).map(|extension| extension.name.as_str());
    let names = BTreeSet::from_iter(extensions.chain(widgets));
    (!names.is_empty())
        .then(|| format!("It uses, or replaces a source that uses, {}", Vec::from_iter(names).join(" and ")))
}

type CapabilitiesByTool = BTreeMap<String, BTreeSet<String>>;

fn capabilities_by_tool(program: &Program) -> CapabilitiesByTool {
    let lifecycle = [("(mount)", program.panel.mount), ("(unmount)", program.panel.unmount)]
        .into_iter()
        .filter_map(|(name, handler)| Some((name, handler?)));
    let mut all = CapabilitiesByTool::new();
    for (name, handler) in program.panel.tools.iter().map(|tool| (tool.name.as_str(), tool.handler)).chain(lifecycle) {
        all.entry(name.into()).or_default().extend(program.capabilities(handler).iter().map(ToString::to_string));
    }
    all
}

fn only_in(ours: &CapabilitiesByTool, theirs: &CapabilitiesByTool) -> CapabilitiesByTool {
    let lacking = |(tool, capabilities): (&String, &BTreeSet<String>)| {
        (tool.clone(), capabilities - theirs.get(tool).unwrap_or(&BTreeSet::new()))
    };
    ours.iter().map(lacking).filter(|(_, capabilities)| !capabilities.is_empty()).collect()
}
