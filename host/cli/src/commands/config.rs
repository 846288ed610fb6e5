//! `nexus config`.

use nexus_core::config::Config;
use nexus_gateway::config_edit;

use crate::arguments::{ConfigCommand, Format};
use crate::home::home;
use crate::terminal::{Failed, print_json, print_text};

pub fn run(command: &ConfigCommand) -> Result<(), Failed> {
    match command {
        ConfigCommand::Path => print_text(&format!("{}\n", Config::path(home().folder()?).display())),
        ConfigCommand::Show(Format { json: false }) => print_text(&config_edit::masked(&checked()?)?.to_string()),
        ConfigCommand::Show(_) | ConfigCommand::Export(_) => print_json(&config_edit::masked(&checked()?)?),
    }
}

/// Other commands read only the tables that they need.
fn checked() -> Result<Config, Failed> {
    let config = home().config()?;
    nexus_server::Settings::of(&config)?;
    nexus_discovery::options::Options::of(&config)?;
    nexus_clients::Options::of(&config)?;
    Ok(config)
}
