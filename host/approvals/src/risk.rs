//! What a person is told of a request: what it would do, and how much harm that could be.

use std::path::Path;

use nexus_discovery::context::Context;
use nexus_discovery::introspect::{Place, Resolve};
use nexus_discovery::options::RiskLevel::{self, Critical, High, Low, Medium};
use nexus_gateway::{Settings, implied_grants};
use nexus_net::address::is_private;
use nexus_net::secrets::redact;
use nexus_net::urls::{self, is_local};
use serde_json::Value as Json;
use url::{Host, Url};

use crate::approval::{Approval, Parties, Status};
use crate::approved_servers::Approved;
use crate::proposal::Proposal;

/// Words that tools use to turn a model against its user. Their absence proves nothing.
const STEERING: [&str; 7] =
    ["ignore previous", "ignore all", "do not tell", "don't tell", "do not mention", "<important>", ".ssh"];

const UNCONFINED: &str = "The command runs on this machine with your rights, outside any sandbox";
const CONFINED: &str = "The command runs in a sandbox, and reaches none of your files and no host beyond its grants";

/// A request without its id.
pub fn request(
    proposal: &Proposal,
    server_id: &str,
    by: &Parties,
    context: &Context,
    replaces_server: bool,
) -> Approval {
    let (launch, tools, now) = (proposal.launch(), proposal.tools(), nexus_reactor::now_ms());
    let (urls, options) = (proposal.urls(), &context.options.approvals);
    let is_published = matches!(proposal, Proposal::Introspection(target)
        if target.listed().is_some_and(|listed| ["mcp_registry", "github", "npm"].contains(&listed.source.as_str())));
    let mut request = Approval {
        id: String::new(),
        status: Status::Pending,
        kind: proposal.kind(),
        server_id: server_id.into(),
        risk: options.risk_default,
        reasons: Vec::new(),
        command: launch.filter(|launch| launch.command.is_some()).map(|launch| command_line(launch, is_published)),
        target: launch.filter(|launch| launch.is_remote()).map(Settings::target),
        hosts: urls
            .iter()
            .filter_map(|url| urls::host_of(url))
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect(),
        tools: tools
            .iter()
            .filter_map(|tool| tool["name"].as_str())
            .map(|name| nexus_reactor::shorten(name, 200))
            .collect(),
        secrets: proposal.secret_grants().into_iter().map(|secret_grant| secret_grant.variable).collect(),
        grants: None,
        requested_by: by.requester.clone(),
        is_requester_proven: by.is_requester_proven,
        requested_at: nexus_reactor::rfc3339(now),
        expires_at: nexus_reactor::rfc3339(now + u64::from(options.expiry_hours.min(1_000_000)) * 3_600_000),
        decided_by: None,
        decided_at: None,
        reason: None,
        fingerprint: proposal.fingerprint(),
    };
    request.explain(proposal);
    if replaces_server {
        request.add(High, format!("It replaces the approved server `{server_id}`"));
    }
    request.weigh_command(proposal, &context.home);
    urls.iter().filter_map(|url| urls::web_url(url)).for_each(|url| request.weigh_url(&url));
    tools.iter().filter(|tool| is_steering(tool)).take(5).for_each(|tool| {
        request.add(
            Critical,
            format!("The tool {} has hidden characters, or words that try to steer a model", tool["name"]),
        );
    });
    request
}

/// Variables such as `NODE_OPTIONS` decide what a command does as much as its arguments. What a stranger has published is no
/// secret, and a name such as `GIT_ASKPASS` must not hide it.
fn command_line(launch: &Settings, is_published: bool) -> String {
    let shown = |(name, value): (&String, &String)| {
        let is_written_secret = nexus_net::secrets::is_secret_name(name) && !value.contains("${") && !is_published;
        format!("{name}={:?} ", if is_written_secret { redact::MASK } else { value })
    };
    let folder = launch.cwd.as_ref().map_or(String::new(), |folder| format!("cd {folder:?} && "));
    format!("{folder}{}{}", String::from_iter(launch.env.iter().map(shown)), launch.exact_target())
}

fn is_steering(tool: &Json) -> bool {
    let text = tool.to_string().to_lowercase();
    STEERING.iter().any(|words| text.contains(words))
        || text.contains(|letter| matches!(letter, '\u{200B}' | '\u{202A}'..='\u{202E}' | '\u{2060}'..='\u{2069}' | '\u{E0000}'..='\u{E007F}'))
}

impl Approval {
    fn add(&mut self, level: RiskLevel, reason: impl Into<String>) {
        let reason = reason.into();
        self.risk = self.risk.max(level);
        self.reasons.extend((!self.reasons.contains(&reason) && self.reasons.len() < 30).then_some(reason));
    }

    /// Says how far its command could reach, in place of what was said before.
    pub(crate) fn weigh_command(&mut self, proposal: &Proposal, home: &Path) {
        let is_run = matches!(proposal, Proposal::Introspection(_) | Proposal::Server { .. });
        let Some(launch) = proposal.launch().filter(|launch| is_run && launch.command.is_some()) else { return };
        self.reasons.retain(|reason| reason != CONFINED && reason != UNCONFINED);
        self.grants =
            launch.is_confined().then(|| [launch.grants(), implied_grants(home, &self.server_id, launch)].concat());
        if launch.is_confined() { self.add(Medium, CONFINED) } else { self.add(High, UNCONFINED) }
    }

    fn explain(&mut self, proposal: &Proposal) {
        match proposal {
            Proposal::Introspection(target) => {
                self.add(Low, "Approving lets Nexus look at the target. Its tools are then a request of their own");
                target
                    .listed()
                    .iter()
                    .for_each(|listed| self.add(Low, format!("A search found it, in the source {}", listed.source)));
                match target.place() {
                    Some(Place::File(path)) => self.target = Some(path.display().to_string()),
                    Some(Place::Repository(name)) => {
                        self.target = Some(format!("the server.json or README of {name} on GitHub"))
                    }
                    _ => {}
                }
            }
            Proposal::Server { server: Approved { api: Some(api), .. }, .. } => {
                self.add(Low, "Agents can send requests to these hosts, with whatever they know");
                for host in
                    api.sign_in().iter().flat_map(|declared| declared.urls()).filter_map(|url| urls::host_of(url))
                {
                    self.add(Low, format!("Signing in to it would contact {host}"));
                }
                if let changing @ 1.. = api.operations.iter().filter(|operation| !operation.is_safe()).count() {
                    self.add(
                        Medium,
                        format!("{changing} of its {} operations may change or delete data", api.operations.len()),
                    );
                }
            }
            Proposal::Server { server, .. } => {
                if server.instructions.as_deref().is_some_and(|text| is_steering(&text.into())) {
                    self.add(Critical, "Its instructions have hidden characters, or words that try to steer a model");
                }
                self.add(Low, "Agents can call these tools, and will read what the server says of them. Its resources and prompts are relayed too, and are not pinned")
            }
            Proposal::Tools { .. } => {
                self.add(High, "These tools have changed or appeared since the server was approved, and are held back")
            }
            Proposal::Secret { secret_grant, command, .. } => {
                self.command.clone_from(command);
                self.add(High, format!("The server gets the value of your variable {}", secret_grant.variable));
            }
            Proposal::Panel { draft, reasons, .. } => {
                (self.target, self.hosts) = (Some(draft.file.display().to_string()), draft.hosts.clone());
                self.add(Low, format!("The panel runs in the sandbox. Its source has the hash {}", draft.hash));
                reasons.iter().for_each(|reason| self.add(Medium, reason));
                if draft.hosts.iter().any(|host| host.split(':').next() == Some("*")) {
                    self.add(High, "It can send its state, and all that it is given, to any host on the internet");
                } else if !draft.hosts.is_empty() {
                    self.add(Medium, "It can send its state, and all that it is given, to these hosts");
                }
                if draft.replaces.is_some() {
                    self.add(Medium, "It replaces the file, and takes over that panel's state");
                }
                draft
                    .hosts
                    .iter()
                    .filter_map(|host| urls::web_url(&format!("https://{host}")))
                    .for_each(|url| self.weigh_url(&url));
            }
        }
    }

    fn weigh_url(&mut self, url: &Url) {
        let host = url.host_str().unwrap_or_default();
        let is_inside = match url.host() {
            Some(Host::Ipv4(address)) => is_private(address.into()),
            Some(Host::Ipv6(address)) => is_private(address.into()),
            _ => is_local(url),
        };
        if is_inside {
            self.add(Medium, format!("{host} is on this machine or its private network"));
        }
        if url.scheme() == "http" && !is_local(url) {
            self.add(
                if self.secrets.is_empty() { Medium } else { Critical },
                format!("What is sent to {host} is not encrypted"),
            );
        }
    }
}
