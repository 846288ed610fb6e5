//! Other programs' MCP settings. A scan finds the servers that the user's clients are set up with, and only reads files.
//! `install` adds Nexus to a client, and `kits` are sets of servers in the format of MAGG.

pub mod install;
pub mod kits;
pub mod known_clients;
mod places;
mod plugin_manifest;
mod plugin_registry;
mod probe;
mod readers;
mod scan;
mod server_entry;
mod variables;

use nexus_core::config::{Config, ConfigError};
use nexus_gateway::Settings;
use nexus_gateway::mask;
use nexus_net::secrets::redact;
use nexus_net::variables::variable_name;
use serde::{Deserialize, Serialize};

pub use places::Places;
pub use probe::probe;
pub use readers::scan;
pub use scan::Scan;

/// The settings of the detector, which finds the servers that your other MCP clients are set up with.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// Whether a workspace looks for such servers when it starts, and logs those that the config lacks.
    pub at_start: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { at_start: true }
    }
}

impl Options {
    /// Reads them.
    pub fn of(config: &Config) -> Result<Self, ConfigError> {
        #[derive(Deserialize)]
        struct Tables {
            #[serde(default)]
            detect: Options,
        }
        config.tables().map(|Tables { detect }| detect)
    }
}

/// Whether the user has not turned detection off in the plugin registry.
pub fn allows_detection(places: &Places) -> bool {
    plugin_registry::allows_detection(
        &Scan::default().read(&places.skills().join(plugin_registry::FILE)).unwrap_or_default(),
    )
}

/// A server that a client is set up with. It serialises without anything that may be secret.
#[derive(Serialize)]
pub struct Found {
    /// Its name there.
    pub name: String,
    /// The client, or `claude-plugin`.
    pub source: &'static str,
    /// The file that declares it.
    pub file: String,
    /// The Claude plugin that brings it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plugin: Option<String>,
    /// What its tools' names start with in Claude Code.
    pub prefix: String,
    /// How to reach it.
    #[serde(flatten, serialize_with = "shown")]
    pub settings: Settings,
    /// Whether the working folder declares it, so that a person must agree before it is used.
    #[serde(rename = "fromWorkingFolder")]
    pub is_from_project: bool,
    /// What a probe found.
    pub status: Status,
    /// Its tools, after a probe.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tools: Option<Vec<String>>,
    /// The hooks of its `plugin.yml`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hooks: Vec<Hook>,
    /// Why it is not ready, and the way out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// A `plugin.yml` to start from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template: Option<String>,
}

/// How far a server is from being used.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It was not probed.
    Found,
    /// It has tools and a `plugin.yml`.
    Ready,
    /// It has tools, but no `plugin.yml`.
    NotConfigured,
    /// It answers, but has no tools.
    NoTools,
    /// It does not answer.
    Unreachable,
}

/// A hook of a `plugin.yml`.
#[derive(Serialize)]
pub struct Hook {
    /// Its name.
    pub name: String,
    /// `available`, or `unavailable` if the server has none of its tools.
    pub status: &'static str,
}

fn shown<S: serde::Serializer>(settings: &Settings, serializer: S) -> Result<S::Ok, S::Error> {
    let Settings { command, args, url, .. } = mask::settings(settings);
    Settings { command, args, url, ..Settings::default() }.serialize(serializer)
}

impl Found {
    /// The name that it gets in the gateway.
    pub fn id(&self) -> String {
        nexus_nxml::id_from_stem(&self.name)
    }

    /// Its settings for our config. A secret that was written out is not copied: a variable is named in its place,
    /// and those names are given too.
    pub fn imported(&self) -> (Settings, Vec<String>) {
        let (mut settings, mut needed) = (self.settings.clone(), Vec::new());
        // A `${` that stands as text is for the server itself to fill in.
        let is_written = |text: &str| !text.is_empty() && !text.contains("${");
        let mut replace = |value: &mut String, variable: String| {
            let scheme = if value.to_ascii_lowercase().starts_with("bearer ") { "Bearer " } else { "" };
            *value = format!("{scheme}${{{variable}}}");
            needed.push(variable);
        };
        let variable_for = |name: &str| variable_name(&format!("{}_{name}", self.id()));
        let is_secret = |name: &str, value: &str| is_written(value) && redact::is_secret(name, value);
        // Two servers may each have an `API_KEY`.
        let distinct =
            |name: &str| if name.contains(&variable_name(&self.id())) { name.into() } else { variable_for(name) };
        settings
            .env
            .iter_mut()
            .filter(|(name, value)| is_secret(name, value))
            .for_each(|(name, value)| replace(value, distinct(name)));
        settings
            .headers
            .iter_mut()
            .filter(|(name, value)| is_secret(name, value))
            .for_each(|(name, value)| replace(value, variable_for(name)));
        let masked = mask::settings(&self.settings);
        let hidden = |(value, masked): &(&mut String, &String)| is_written(value) && masked.contains(redact::MASK);
        for (position, (value, _)) in
            settings.args.iter_mut().zip(&masked.args).enumerate().filter(|(_, pair)| hidden(pair))
        {
            replace(value, variable_for(&format!("ARG_{}", position + 1)));
        }
        settings
            .url
            .iter_mut()
            .zip(&masked.url)
            .filter(hidden)
            .for_each(|(value, _)| replace(value, variable_for("URL")));
        (settings, needed)
    }
}
