//! `nexus server outdated` and `update`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use futures_util::StreamExt;
use nexus_approvals::Update;
use nexus_core::upstream::{Item, Listing};
use nexus_gateway::config_edit::edit;
use nexus_gateway::{Gateway, Settings};

use super::CHECKS_AT_ONCE;
use crate::arguments::Format;
use crate::commands::{approvals, discover};
use crate::home::{OPERATOR, home};
use crate::terminal::{Failed, plain, print_json, print_table, print_text};

pub async fn outdated(servers: &BTreeMap<String, Settings>, format: Format) -> Result<(), Failed> {
    let (pipeline, mut updates, mut has_failed) = (home().pipeline()?, Vec::new(), false);
    let lookups = futures_util::stream::iter(servers).map(|(name, settings)| pipeline.find_update(name, settings));
    for (name, found) in servers.keys().zip(lookups.buffered(CHECKS_AT_ONCE).collect::<Vec<_>>().await) {
        match found {
            // Any other gets the newest release when it starts.
            Ok(update) => updates.extend(update.filter(|update| update.current.is_some())),
            Err(error) => {
                tracing::error!("the releases of {name} cannot be learnt: {}", plain(&error.to_string()));
                has_failed = true;
            }
        }
    }
    let row = |Update { name, package, current, latest, .. }: Update| {
        vec![name, package, current.unwrap_or_default(), latest]
    };
    match format.json {
        true => print_json(&updates)?,
        false => print_table(&Vec::from_iter(updates.into_iter().map(row)), "no later release was found")?,
    }
    if has_failed { Err(Failed::Reported) } else { Ok(()) }
}

pub async fn run(
    folder: &Path,
    gateway: &Gateway,
    name: &str,
    settings: &Settings,
    is_dry: bool,
) -> Result<(), Failed> {
    let pipeline = home().pipeline()?;
    if !pipeline.has_releases(name, settings).await? {
        return Err(format!(
            "`{name}` is no package of npm or PyPI, and did not come from the MCP registry; update it yourself"
        )
        .into());
    }
    let Some(update) = pipeline.find_update(name, settings).await? else {
        tracing::info!("{name} is at its latest release");
        return Ok(());
    };
    let step = plain(&format!(
        "{} from {} to {}",
        update.package,
        update.current.as_deref().unwrap_or("any release"),
        update.latest
    ));
    if settings.approval_terms.is_some() {
        if is_dry {
            return Err(Failed::Usage(format!(
                "`{name}` was approved, so `update` only makes a request; leave out --dry-run"
            )));
        }
        tracing::info!("{name} stays as it is until a request to move {step} is approved");
        let staged = discover::offer_to_run(
            &pipeline,
            pipeline.request_update(update, OPERATOR).await?,
            &Format { json: false },
        )
        .await?;
        if let Some(id) = staged.approval_id.as_ref().filter(|_| staged.source.is_some()) {
            print_text(&approvals::summary(&pipeline.approval_details(id).await?))?;
        }
        return discover::print(&staged);
    }

    let updated = update.settings().ok_or("the new release has no command")?;
    let (old, new) = tokio::join!(gateway.check(name), gateway.probe(name, updated));
    gateway.close().await;
    let reason = plain(&new.error.unwrap_or_default());
    let new = new
        .listing
        .ok_or_else(|| format!("{name} stays as it is, since {} does not start: {reason}", update.latest))?;
    match old.and_then(|old| old.listing) {
        Some(old) => print_table(&differences(&old, &new), "its tools are the same")?,
        None => tracing::warn!("the present release does not start, so its tools cannot be compared"),
    }
    if is_dry {
        tracing::info!("without --dry-run, this would move {step}");
        return Ok(());
    }
    edit(folder, |draft| draft.replace_arguments(name, &settings.args, &updated.args))?;

    tracing::info!("updated {name}: {step}");
    Ok(())
}

/// A row for each tool that is not the same.
fn differences(old: &Listing, new: &Listing) -> Vec<Vec<String>> {
    let find = |listing: &Listing, name: &str| listing.tools.iter().find(|tool| tool.name == name).cloned();
    let about = |tool: &Item| {
        nexus_reactor::shorten(
            tool.definition.get("description").and_then(|text| text.as_str()).unwrap_or_default(),
            100,
        )
    };
    let row = |name: &String| {
        let (change, detail) = match (find(old, name), find(new, name)) {
            (Some(old), Some(new)) => {
                let keys = BTreeSet::from_iter(old.definition.keys().chain(new.definition.keys()).map(String::as_str));
                let changed =
                    Vec::from_iter(keys.into_iter().filter(|key| old.definition.get(*key) != new.definition.get(*key)));
                ("changed", Some(changed.join(", ")).filter(|_| !changed.is_empty())?)
            }
            (None, new) => ("added", about(&new?)),
            (Some(old), None) => ("removed", about(&old)),
        };
        Some(vec![change.into(), name.clone(), detail])
    };
    let names = BTreeSet::from_iter(old.tools.iter().chain(&new.tools).map(|tool| &tool.name));
    let instructions =
        (old.instructions != new.instructions).then(|| vec!["changed".into(), "its instructions".into()]);
    names.into_iter().filter_map(row).chain(instructions).collect()
}
