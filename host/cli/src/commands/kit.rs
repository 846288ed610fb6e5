//! `nexus kit`.

use nexus_clients::kits::{self, Kit};
use nexus_gateway::Servers;
use nexus_gateway::mask;
use serde_json::{Value as Json, json};

use crate::arguments::KitCommand;
use crate::terminal::{Failed, print_json, print_table};

pub fn run(command: KitCommand) -> Result<(), Failed> {
    let (home, Servers { servers, .. }) =
        (crate::home::home().folder()?.to_owned(), Servers::of(&crate::home::home().config()?)?);
    let read = |name: &str| {
        Kit::read(&home, name).inspect(|kit| kit.warnings.iter().for_each(|warning| tracing::warn!("{warning}")))
    };
    let is_loaded = |kit: &Kit| servers.values().any(|server| server.kits.contains(&kit.name));
    let describe = |kit: &Kit| {
        let servers =
            Json::from_iter(kit.servers.iter().map(|(name, settings)| (name.clone(), json!(mask::settings(settings)))));
        json!({ "name": kit.name, "description": kit.description, "loaded": is_loaded(kit), "path": kit.path.to_string_lossy(), "servers": servers })
    };
    let said = |names: Vec<String>| if names.is_empty() { "no server".into() } else { names.join(", ") };
    match command {
        KitCommand::List(format) => {
            let kits = kits::names(&home)
                .into_iter()
                .filter_map(|name| read(&name).inspect_err(|error| tracing::warn!("{error}")).ok());
            if format.json {
                return print_json(&Vec::from_iter(kits.map(|kit| describe(&kit))));
            }
            let row = |kit: Kit| {
                let state = if is_loaded(&kit) { "loaded" } else { "not loaded" };
                vec![kit.name, state.into(), said(kit.servers.into_keys().collect()), kit.description]
            };
            print_table(
                &Vec::from_iter(kits.map(row)),
                &format!("there is no kit in {}", home.join("kit.d").display()),
            )?;
        }
        KitCommand::Info { name, format } if format.json => print_json(&describe(&read(&name)?))?,
        KitCommand::Info { name, .. } => {
            let kit = read(&name)?;
            let servers = kit.servers.iter().map(|(name, settings)| vec![format!("  {name}"), settings.target()]);
            print_table(
                &Vec::from_iter([vec![kit.name.clone(), kit.description.clone()]].into_iter().chain(servers)),
                "",
            )?;
        }
        KitCommand::Load { name } => tracing::info!("added {}", said(read(&name)?.load(&home)?)),
        KitCommand::Unload { name } => tracing::info!("removed {}", said(kits::unload(&home, &name)?)),
    }
    Ok(())
}
