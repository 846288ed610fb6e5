//! `nexus discover` and `nexus introspect`.

use nexus_approvals::approval::Verdict;
use nexus_discovery::{Candidate, Search, Staged, Target};

use super::approvals;
use crate::arguments::{Discover, Introspect};
use crate::home::{OPERATOR, home};
use crate::terminal::{Failed, confirm, plain, print_json, print_table, print_text};

pub async fn search(Discover { query, url_hint, format }: Discover) -> Result<(), Failed> {
    let mut search = Search::new(query.join(" "));
    search.url_hint = url_hint;
    let search = home().pipeline()?.discover(search).await?;
    if format.json {
        return print_json(&search);
    }
    search.warnings.iter().for_each(|warning| tracing::warn!("{}", plain(warning)));
    let rows = search.candidates.iter().map(|Candidate { name, description, source, score, .. }| {
        vec![format!("{score:.2}"), name.clone(), source.clone(), nexus_reactor::shorten(description, 80)]
    });
    print_table(&Vec::from_iter(rows), "nothing was found; try other words")?;
    if let Some(best) = search.candidates.first() {
        tracing::info!("look closer with `nexus introspect NAME`, where NAME is for example {}", plain(&best.name));
    }
    Ok(())
}

pub async fn introspect(Introspect { target, name, auth_env, format }: Introspect) -> Result<(), Failed> {
    let (pipeline, mut target) = (home().pipeline()?, Target::new(target));
    (target.name, target.auth_env) = (name, auth_env);
    let staged = pipeline.introspect(target, OPERATOR).await?;
    let staged = offer_to_run(&pipeline, staged, &format).await?;
    if format.json { print_json(&staged) } else { print(&staged) }
}

/// Shows a request to run a command, and at a terminal asks for the word on it.
pub async fn offer_to_run(
    pipeline: &nexus_approvals::Pipeline,
    mut staged: Staged,
    format: &crate::arguments::Format,
) -> Result<Staged, Failed> {
    if let Some(id) = staged.approval_id.clone().filter(|_| staged.source.is_none()) {
        if !format.json {
            std::mem::take(&mut staged.warnings).iter().for_each(|warning| tracing::warn!("{}", plain(warning)));
        }
        approvals::summary(&pipeline.approval_details(&id).await?).lines().for_each(|line| tracing::info!("{line}"));
        if confirm("Run this command?") {
            staged = pipeline.decide(&id, Verdict::Approve, OPERATOR).await?.staged.unwrap_or(staged);
        }
    }
    Ok(staged)
}

pub fn print(
    Staged { approval_id, server_id, output_dir, capability_files, secret_approval_ids, warnings, .. }: &Staged,
) -> Result<(), Failed> {
    warnings.iter().for_each(|warning| tracing::warn!("{}", plain(warning)));
    let done = match output_dir {
        Some(folder) => format!("staged {server_id} with {} tools in {}\n", capability_files.len(), folder.display()),
        None => format!("the command of {server_id} came from a search, and was not run\n"),
    };
    let next = match approval_id {
        Some(id) => {
            format!("look at it with `nexus approvals show {id}`, and allow it with `nexus approvals approve {id}`\n")
        }
        None => "approvals are turned off, so it cannot be called\n".into(),
    };
    let secrets =
        secret_approval_ids.iter().map(|id| format!("it also asks for a secret: `nexus approvals show {id}`\n"));
    print_text(&String::from_iter([done, next].into_iter().chain(secrets)))
}
