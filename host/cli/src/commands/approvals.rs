//! `nexus approvals`.

use nexus_approvals::Pipeline;
use nexus_approvals::approval::{Approval, Confinement, Kind, Status, Verdict, word};
use nexus_approvals::audit::Step;
use serde_json::Value as Json;

use crate::arguments::{ApprovalsCommand, Format};
use crate::home::{OPERATOR, home};
use crate::terminal::{Failed, plain, print_json, print_table, print_text};

const SHOWN: [(&str, &str); 18] = [
    ("id", "request"),
    ("kind", "kind"),
    ("server_id", "for"),
    ("status", "status"),
    ("requested_by", "asked by"),
    ("expires_at", "expires"),
    ("decided_by", "decided by"),
    ("reason", "because"),
    ("risk", "risk"),
    ("reasons", ""),
    ("command", "command"),
    ("target", "target"),
    ("grants", "grants"),
    ("hosts", "hosts"),
    ("secrets", "secrets"),
    ("gains", "gains"),
    ("loses", "loses"),
    ("changed_tools", "changes"),
];

pub async fn run(command: ApprovalsCommand) -> Result<(), Failed> {
    let pipeline = home().pipeline()?;
    match command {
        ApprovalsCommand::List(Format { json: true }) => print_json(&pipeline.approvals().await?),
        ApprovalsCommand::List(_) => {
            let row = |approval: Approval| {
                let subject = approval
                    .secrets
                    .first()
                    .filter(|_| approval.kind == Kind::Secret)
                    .cloned()
                    .or(approval.command)
                    .or(approval.target);
                vec![
                    approval.id,
                    word(approval.status),
                    word(approval.kind),
                    approval.server_id,
                    word(approval.risk),
                    subject.unwrap_or_default(),
                ]
            };
            print_table(
                &Vec::from_iter(pipeline.approvals().await?.into_iter().map(row)),
                "there is no request; `nexus introspect` makes one",
            )
        }
        ApprovalsCommand::Show { id, format } => {
            let details = pipeline.approval_details(&id).await?;
            if format.json { print_json(&details) } else { print_text(&(summary(&details) + &contents(&details))) }
        }
        ApprovalsCommand::Approve { id, grants, no_sandbox, format } => {
            let mut confinement = Confinement::default();
            (confinement.allow_read, confinement.allow_write, confinement.no_sandbox) =
                (grants.allow_read, grants.allow_write, no_sandbox);
            confinement.allow_net = grants.allow_net.into_iter().map(String::from).collect();
            decide(&pipeline, &id, Verdict::ApproveWith(confinement), format).await
        }
        ApprovalsCommand::Reject { id, reason, format } => {
            decide(&pipeline, &id, Verdict::Reject(reason), format).await
        }
        ApprovalsCommand::Log(format) => {
            let steps = home().records()?.all::<Step>().await?;
            if format.json {
                return print_json(&steps);
            }
            let rows = steps
                .into_iter()
                .map(|Step { time, action, server_id, by, detail }| vec![time, by, action, server_id, detail]);
            print_table(&Vec::from_iter(rows), "the log is empty")
        }
    }
}

async fn decide(pipeline: &Pipeline, id: &str, verdict: Verdict, format: Format) -> Result<(), Failed> {
    let decided = pipeline.decide(id, verdict, OPERATOR).await?;
    if format.json {
        return print_json(&decided);
    }
    let Approval { status, kind, server_id, .. } = &decided.approval;
    tracing::info!("{} the {} request for {server_id}", word(status), word(kind));
    if let Some(staged) = &decided.staged {
        return super::discover::print(staged);
    }
    for other in pipeline
        .approvals()
        .await?
        .iter()
        .filter(|other| other.server_id == *server_id && other.status == Status::Pending)
    {
        tracing::info!("its {} request {} is still pending", word(other.kind), other.id);
    }
    Ok(())
}

fn texts(value: &Json) -> impl Iterator<Item = &str> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter_map(Json::as_str)
}

/// All of a request but its tools.
pub fn summary(details: &Json) -> String {
    let lines = SHOWN.iter().flat_map(|(key, label)| {
        texts(&details[key]).enumerate().map(|(at, text)| (if at == 0 { *label } else { "" }, text))
    });
    let is_claimed = |label| label == "asked by" && details["is_requester_proven"] == false;
    let remark = |label| if is_claimed(label) { " (a name that nothing proves)" } else { "" };
    lines.map(|(label, text)| format!("{label:11}{}{}\n", plain(text), remark(label))).collect()
}

/// Whole definitions, since a tool can address a model anywhere in its schema.
fn contents(details: &Json) -> String {
    let indented = |text: &str| String::from_iter(text.lines().map(|line| format!("    {}\n", plain(line))));
    let Some(definitions) = details["definitions"].as_array() else {
        return texts(&details["tools"]).map(|name| format!("{:11}{}\n", "tool", plain(name))).collect();
    };
    let tool = |tool: &Json| {
        let rest = tool.as_object().into_iter().flatten().filter(|(key, _)| *key != "name" && *key != "description");
        let rest = String::from_iter(rest.map(|(key, value)| indented(&format!("{key}: {value}"))));
        format!(
            "\ntool {}\n{}{rest}",
            plain(tool["name"].as_str().unwrap_or_default()),
            indented(tool["description"].as_str().unwrap_or_default())
        )
    };
    definitions
        .iter()
        .map(tool)
        .chain(
            ["instructions", "source", "diff"]
                .iter()
                .filter_map(|key| Some(format!("\n{key}\n{}", indented(details[key].as_str()?)))),
        )
        .collect()
}
