//! Other programs' MCP settings. A scan finds the servers that the user's clients are set up with, and only reads files.
//! `install` adds Nexus to a client, and `kits` are sets of servers in the format of MAGG.

mod claude_plugins;
pub mod install;
pub mod kits;
pub mod known_clients;
mod plugin_manifest;
mod plugin_registry;
mod probe;
mod server_entry;

use std::path::{Path, PathBuf};

use nexus_core::config::{Config, ConfigError};
use nexus_gateway::Settings;
use nexus_gateway::mask;
use nexus_net::secrets::redact;
use nexus_net::variables::{Piece, pieces, variable_name};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

pub use probe::probe;

/// `[detect]` in the config.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// Whether a workspace scans when it starts.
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

/// The folders in which clients keep their settings.
pub struct Places {
    /// The user's home folder.
    pub user: PathBuf,
    /// Where desktop apps keep theirs.
    pub apps: PathBuf,
    /// Claude Code's own.
    pub claude: PathBuf,
    /// The working folder, whose files may have come from anyone.
    pub project: PathBuf,
}

impl Places {
    /// Those of this user and this working folder.
    pub fn here() -> Self {
        let user = dirs::home_dir().unwrap_or_default();
        let claude = std::env::var_os("CLAUDE_CONFIG_DIR").filter(|folder| !folder.is_empty());
        Self {
            apps: dirs::config_dir().unwrap_or_else(|| user.join(".config")),
            claude: claude.map_or_else(|| user.join(".claude"), PathBuf::from),
            project: std::env::current_dir().unwrap_or_default(),
            user,
        }
    }

    /// Whether the user has not turned detection off in the plugin registry.
    pub fn allow_detection(&self) -> bool {
        plugin_registry::allows_detection(
            &Scan::default().read(&self.skills().join(plugin_registry::FILE)).unwrap_or_default(),
        )
    }

    /// Where each server's `plugin.yml` and their registry are.
    fn skills(&self) -> PathBuf {
        self.claude.join("skills/nexus/plugins")
    }
}

/// What a scan found.
#[derive(Default, Serialize)]
pub struct Scan {
    /// No two have one name.
    pub servers: Vec<Found>,
    /// What could not be read or used.
    pub warnings: Vec<String>,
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
        let is_written =
            |text: &str| !text.is_empty() && pieces(text).iter().all(|piece| matches!(piece, Piece::Literal(_)));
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

/// Reads every client's settings, and then the Claude plugins.
pub fn scan(places: &Places) -> Scan {
    let mut scan = Scan::default();
    known_clients::scan(places, &mut scan);
    claude_plugins::scan(places, &mut scan);
    scan
}

impl Scan {
    fn warn(&mut self, path: &Path, what: impl std::fmt::Display) {
        let warning = format!("{}: {what}", path.display());
        self.warnings.extend((!self.warnings.contains(&warning)).then_some(warning));
    }

    /// A file of TOML, or of JSON with or without comments. One that is broken is a warning.
    fn read(&mut self, path: &Path) -> Option<Json> {
        let parse = |text: String| match path.extension() {
            Some(extension) if extension == "toml" => {
                nexus_core::config::read_toml(&text.replace("\r\n", "\n").replace('\r', "\n"))
            }
            _ => serde_json::from_str(&text).or_else(|_| {
                let lenient = jsonc_parser::parse_to_serde_value::<Json>(&text, &Default::default());
                lenient.map_err(|error| {
                    let (line, column) = (error.line_display(), error.column_display());
                    format!(
                        "line {line}, column {column}: this is not valid JSON{}",
                        nexus_files::typos::in_json(&text, line)
                    )
                })
            }),
        };
        let read = nexus_files::read_text(path).map_err(|error| error.to_string()).transpose()?.and_then(parse);
        read.map_err(|reason| self.warn(path, format!("{reason}; the file is skipped"))).ok()
    }

    /// Adds the servers of one map. Of two with one name, the first wins.
    fn add_all(&mut self, servers: &Json, origin: &server_entry::Origin<'_>) {
        if !servers.is_object() && !servers.is_null() {
            self.warn(origin.file, "its servers are not an object of names and entries");
        }
        for (name, entry) in servers.as_object().into_iter().flatten() {
            let shown = name.escape_debug().to_string();
            let settings = match origin.read(entry, &mut |what| self.warn(origin.file, format!("`{shown}` {what}"))) {
                Ok(settings) if settings.is_enabled() => settings,
                Ok(_) => continue,
                Err(reason) => {
                    self.warn(origin.file, format!("`{shown}` is skipped: {reason}"));
                    continue;
                }
            };
            let is_same = |earlier: &&Found| {
                let reaches =
                    |settings: &Settings| (settings.command.clone(), settings.args.clone(), settings.url.clone());
                earlier.name == *name
                    || (origin.plugin.is_some()
                        && earlier.plugin.is_none()
                        && reaches(&earlier.settings) == reaches(&settings))
            };
            if let Some(earlier) = self.servers.iter().find(is_same).map(|earlier| earlier.file.clone()) {
                self.warn(
                    origin.file,
                    format!(
                        "`{shown}` is a duplicate of a server in {earlier}, which is the one used; keep one of them"
                    ),
                );
                continue;
            }
            let scoped = origin.plugin.map_or_else(|| name.clone(), |plugin| format!("plugin_{plugin}_{name}"));
            self.servers.push(Found {
                name: name.clone(),
                source: origin.source,
                file: origin.file.display().to_string(),
                plugin: origin.plugin.map(String::from),
                prefix: format!(
                    "mcp__{}__",
                    scoped.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-', "_")
                ),
                settings,
                is_from_project: origin.is_from_project,
                status: Status::Found,
                tools: None,
                hooks: Vec::new(),
                message: None,
                template: None,
            });
        }
    }
}
