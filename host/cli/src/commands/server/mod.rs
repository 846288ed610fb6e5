//! `nexus server`.

mod add;
mod sign_in;
mod update;

use std::collections::BTreeMap;

use futures_util::StreamExt;
use nexus_approvals::approved_servers::{self, Action};
use nexus_gateway::config_edit::edit;
use nexus_gateway::mask;
use nexus_gateway::{Gateway, Health, Report, Settings};
use serde_json::{Value as Json, json};

use crate::arguments::{Format, ServerCommand};
use crate::home::OPERATOR;
use crate::terminal::{Failed, print_json, print_table};
pub use add::panel_ids;

const CHECKS_AT_ONCE: usize = 8;
const NONE_YET: &str = "there is no server yet; add one with `nexus server add`, or `nexus detect --import`";

pub async fn run(command: ServerCommand) -> Result<(), Failed> {
    let (home, config) = (crate::home::home().folder()?.to_owned(), crate::home::home().config()?);
    let records = crate::home::home().records_if_any()?;
    let (gateway, servers) =
        (crate::home::home().gateway(records.clone())?, nexus_server::Home::servers(&config, &records).await?);
    let is_approved = |name: &str| servers.get(name).is_some_and(|settings| settings.approval_terms.is_some());
    let named = |name: &str| {
        servers.get(name).ok_or_else(|| nexus_reactor::not_found("server", name, servers.keys().map(String::as_str)))
    };
    // What is known of a disabled server is shown too, and it can be checked by name.
    gateway.configure(
        &servers
            .iter()
            .map(|(name, settings)| (name.clone(), Settings { enabled: None, ..settings.clone() }))
            .collect(),
    );
    match command {
        ServerCommand::Add(server) if is_approved(&server.name) => {
            return Err(format!(
                "there is a server `{}` already; choose another name, or remove that one first",
                server.name
            )
            .into());
        }
        ServerCommand::Add(server) => add::run(&home, &config, *server).await?,
        ServerCommand::List(Format { json: true }) => {
            print_json(&Vec::from_iter(
                servers.iter().map(|(name, settings)| describe(name, settings, gateway.report(name))),
            ))?;
        }
        ServerCommand::List(_) => {
            let row = |(name, settings): (&String, &Settings)| {
                vec![
                    name.clone(),
                    if settings.is_enabled() { "enabled" } else { "disabled" }.into(),
                    tool_count(gateway.report(name).as_ref()),
                    settings.target(),
                ]
            };
            print_table(&Vec::from_iter(servers.iter().map(row)), NONE_YET)?;
        }
        ServerCommand::Info { name, format } => info(&describe(&name, named(&name)?, gateway.report(&name)), format)?,
        ServerCommand::Login(login) => {
            let unset = login.url.clone().map(|url| Settings { url: Some(url), ..Settings::default() });
            let settings = unset.map_or_else(|| named(&login.name).cloned(), Ok)?;
            sign_in::login(&home, settings, *login).await?
        }
        ServerCommand::Logout { name } => match sign_in::logout(&gateway, &records, &name, servers.get(&name)).await? {
            true => tracing::info!("signed out of {name}"),
            false => named(&name).map(|_| tracing::info!("nobody was signed in to {name}"))?,
        },
        ServerCommand::Outdated(format) => update::outdated(&servers, format).await?,
        ServerCommand::Update { name, dry_run } => update::run(&home, &gateway, &name, named(&name)?, dry_run).await?,
        ServerCommand::Remove { name } => {
            match is_approved(&name) {
                true => approved_servers::change(&records, &name, Action::Remove, OPERATOR).await?,
                false => edit(&home, |draft| draft.remove(&name))?,
            }
            sign_in::logout(&gateway, &records, &name, servers.get(&name)).await?;
            match gateway.forget(&name)? {
                Some(kept) => tracing::info!("removed {name}; the files of its sandbox are kept in {}", kept.display()),
                None => tracing::info!("removed {name}"),
            }
        }
        ServerCommand::Enable { ref name } | ServerCommand::Disable { ref name } => {
            let is_on = matches!(command, ServerCommand::Enable { .. });
            match is_approved(name) {
                true => {
                    approved_servers::change(
                        &records,
                        name,
                        if is_on { Action::Enable } else { Action::Disable },
                        OPERATOR,
                    )
                    .await?
                }
                false => edit(&home, |draft| draft.set(name, "enabled", is_on))?,
            }
            tracing::info!("{} {name}", if is_on { "enabled" } else { "disabled" });
        }
        ServerCommand::Check { names, format } => {
            names.iter().try_for_each(|name| named(name).map(drop))?;
            let chosen = servers
                .iter()
                .filter(|(name, settings)| if names.is_empty() { settings.is_enabled() } else { names.contains(name) });
            check(&gateway, chosen.collect(), format).await?;
        }
    }
    Ok(())
}

fn tool_count(report: Option<&Report>) -> String {
    match report.and_then(|report| report.listing.as_ref()).map(|listing| listing.tools.len()) {
        Some(1) => "1 tool".into(),
        Some(count) => format!("{count} tools"),
        None => "tools unknown".into(),
    }
}

fn describe(name: &str, settings: &Settings, report: Option<Report>) -> Json {
    let mut described = json!({ "name": name, "enabled": settings.is_enabled() });
    if settings.approval_terms.is_some() {
        described["approved"] = true.into();
    }
    json!(mask::settings(settings))
        .as_object()
        .into_iter()
        .flatten()
        .for_each(|(key, value)| described[key] = value.clone());
    if let Some(Report { health, error, listing, held, warnings }) = report {
        let members = [
            ("health", (health != Health::Idle).then(|| json!(health))),
            ("error", error.map(Json::from)),
            ("tools", listing.map(|listing| listing.tools.iter().map(|tool| tool.listed.clone()).collect())),
            ("held", (!held.is_empty()).then(|| held.iter().map(|tool| tool.name.clone()).collect())),
            ("warnings", (!warnings.is_empty()).then(|| warnings.into())),
        ];
        members
            .into_iter()
            .filter_map(|(key, value)| Some((key, value?)))
            .for_each(|(key, value)| described[key] = value);
    }
    described
}

fn info(described: &Json, format: Format) -> Result<(), Failed> {
    if format.json {
        return print_json(described);
    }
    let text = |value: &Json| value.as_str().map_or_else(|| value.to_string(), String::from);
    let rows = described.as_object().into_iter().flatten().flat_map(|(key, value)| {
        let lines = match value {
            Json::Array(items) => items.iter().map(text).collect(),
            Json::Object(members) => members.iter().map(|(name, value)| format!("{name} = {}", text(value))).collect(),
            _ => vec![text(value)],
        };
        lines
            .into_iter()
            .enumerate()
            .map(move |(at, line)| vec![if at == 0 { key.clone() } else { String::new() }, line])
    });
    print_table(&Vec::from_iter(rows), "")
}

async fn check(gateway: &Gateway, servers: BTreeMap<&String, &Settings>, format: Format) -> Result<(), Failed> {
    let checks = futures_util::stream::iter(servers.keys()).map(|name| gateway.check(name));
    // A token that is being renewed must be kept, even after Ctrl-C.
    let reports: Option<Vec<Option<Report>>> = tokio::select! {
        reports = checks.buffered(CHECKS_AT_ONCE).collect() => Some(reports),
        Ok(()) = tokio::signal::ctrl_c() => None,
    };
    gateway.close().await;
    let reports = reports.ok_or("the check was interrupted")?;
    let checked = Vec::from_iter(
        servers.iter().zip(&reports).map(|((name, settings), report)| describe(name, settings, report.clone())),
    );
    if format.json {
        print_json(&checked)?;
    } else {
        let row = |(entry, report): (&Json, &Option<Report>)| {
            let text = |key: &str| entry[key].as_str().map(String::from);
            report
                .iter()
                .flat_map(|report| &report.warnings)
                .for_each(|warning| tracing::warn!("{}: {warning}", text("name").unwrap_or_default()));
            [text("name"), text("health"), text("error").or(Some(tool_count(report.as_ref())))]
                .map(Option::unwrap_or_default)
                .into()
        };
        print_table(&Vec::from_iter(checked.iter().zip(&reports).map(row)), NONE_YET)?;
    }
    if reports.iter().flatten().any(|report| report.health == Health::Unhealthy) {
        Err(Failed::Reported)
    } else {
        Ok(())
    }
}
