//! All that a person can be shown of a request, with what it would change of the thing that it replaces.

use std::collections::BTreeSet;
use std::time::Duration;

use nexus_core::authorship::Authorship;
use nexus_core::source;
use nexus_discovery::PipelineError;
use nexus_net::urls;
use nexus_reactor::source_hash;
use serde_json::{Value as Json, json};
use similar::TextDiff;

use crate::Pipeline;
use crate::approved_servers::Approved;
use crate::panel_sources::SourceDraft;
use crate::proposal::Proposal;

/// After this, the rest of a diff is correct but longer than it need be.
const DIFF_PATIENCE: Duration = Duration::from_secs(1);

/// A panel or a server, as it is or as it would be.
struct Side {
    text: String,
    grants: BTreeSet<String>,
}

impl Side {
    fn of_server(server: &Approved) -> Self {
        let (urls, operations) = match &server.api {
            Some(api) => (api.base_urls().into_iter().map(String::from).collect(), api.tools()),
            None => (Vec::from_iter(server.settings.addresses().cloned()), Vec::new()),
        };
        let tools =
            server.pins.keys().map(String::as_str).chain(operations.iter().filter_map(|tool| tool["name"].as_str()));
        let hosts = urls.iter().filter_map(|url| urls::host_of(url)).map(|host| format!("host {host}"));
        let secrets =
            server.secret_grants().into_iter().map(|secret_grant| format!("secret {}", secret_grant.variable));
        let rights =
            (server.settings.command.is_some() && !server.settings.is_confined()).then(|| "all of your rights".into());
        Self {
            text: format!("{}\n", server.settings.exact_target()),
            grants: hosts
                .chain(server.settings.grants())
                .chain(rights)
                .chain(secrets)
                .chain(tools.map(|name| format!("tool {name}")))
                .collect(),
        }
    }
}

impl Pipeline {
    /// A request as JSON. While it is pending, that has its tools' `definitions` too, and a panel's `source`. One that
    /// replaces a panel or a server has a `diff` against that, and lists the grants that it `gains` and `loses`.
    pub async fn approval_details(&self, id: &str) -> Result<Json, PipelineError> {
        let mut details = json!(self.approval(id).await?);
        let Some(proposal) = self.records.get::<Proposal>(id).await? else { return Ok(details) };
        details["definitions"] = proposal.tools().into();
        let sides = match &proposal {
            Proposal::Panel { draft, .. } => {
                details["source"] = draft.source.clone().into();
                self.sides_of_panel(draft).await?
            }
            Proposal::Server { server, .. } => {
                let old = self.records.get::<Approved>(&server.id).await?;
                server.instructions.iter().for_each(|text| details["instructions"] = text.as_str().into());
                if let Some(old) = &old {
                    let changed = server
                        .pins
                        .iter()
                        .filter(|(name, pin)| old.pins.get(*name).is_some_and(|earlier| earlier != *pin));
                    details["changed_tools"] = changed.map(|(name, _)| name.as_str()).collect();
                }
                old.map(|old| [&old, server].map(Side::of_server))
            }
            _ => None,
        };
        if let Some([old, new]) = sides {
            let diff = TextDiff::configure().timeout(DIFF_PATIENCE).diff_lines(&old.text, &new.text);
            details["diff"] = diff.unified_diff().missing_newline_hint(false).to_string().into();
            (details["gains"], details["loses"]) = (json!(&new.grants - &old.grants), json!(&old.grants - &new.grants));
        }
        Ok(details)
    }

    async fn sides_of_panel(&self, draft: &SourceDraft) -> Result<Option<[Side; 2]>, PipelineError> {
        let host = self.host()?;
        let served = host.panel(&draft.id).map(|panel| panel.reactor().program().text().to_owned());
        let Some(old) = served.or_else(|| draft.replaces.clone()) else { return Ok(None) };
        let approved = self.records.get::<Authorship>(&source_hash(&old)).await?.map(|authorship| authorship.hosts);
        let side = |text: &str, hosts: Option<&[String]>| {
            let (program, _) = source::check(text.as_bytes(), &draft.file, false, host.limits());
            let grants = program.map(|program| host.describe_grants(&program, hosts)).unwrap_or_default();
            Side { text: text.lines().flat_map(|line| [line, "\n"]).collect(), grants }
        };
        Ok(Some([side(&old, approved.as_deref()), side(&draft.source, Some(&draft.hosts))]))
    }
}
