//! `config.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use nexus_files::typos;
use nexus_net::HostPattern;
use nexus_reactor::Limits;
use serde::Deserialize;
use serde::de::DeserializeOwned;

const WHOLE: &str = "expected a whole number";
/// The top-level tables that Nexus reads.
pub const TABLES: [&str; 8] =
    ["limits", "panels", "servers", "http", "oauth", "detect", "server_discovery_pipeline", "missing_capabilities"];

/// The settings of a home.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Config {
    /// `[limits]`.
    #[serde(default)]
    pub limits: Limits,
    /// `[panels.ID]`.
    #[serde(default)]
    pub panels: BTreeMap<String, PanelSettings>,
    /// What was ignored. An unknown table may be a later version's, so it is no error.
    #[serde(skip)]
    pub warnings: Vec<String>,
    /// The file.
    #[serde(skip)]
    pub path: PathBuf,
    /// Its text, with plain line ends.
    #[serde(skip)]
    pub text: String,
}

/// What a panel may reach outside itself, and its other settings. Nothing is granted by default.
///
/// These are the keys under `[panels.ID]` in the config. The `--allow-` options add grants for every panel.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PanelSettings {
    /// The hosts that `nexus.http` may reach, each as `HOST` or `HOST:PORT`. Without a port, any port is allowed.
    /// `*.example.com` covers the names under `example.com`, but not that name itself. `*` covers every public address,
    /// and no private one.
    pub allow_net: Vec<HostPattern>,
    /// The folders that `nexus.fs` may read, to any depth. In the config, `~` is the user's own folder, and a relative
    /// path starts at the Nexus home.
    pub allow_read: Vec<PathBuf>,
    /// The folders in which `nexus.fs` may write, rename and remove. This does not allow reading.
    pub allow_write: Vec<PathBuf>,
    /// The relayed servers whose tools `nexus.mcp` may call.
    pub allow_mcp: Vec<String>,
    /// The URL that the panel's relative URLs are resolved against. It grants nothing. Its query goes with every
    /// request to its origin. `${NAME}` in it is read from the environment.
    pub base_url: Option<String>,
    /// For each host, the headers that Nexus adds to the panel's requests, so that the panel can use a key without
    /// holding it. The host is written as in `allow_net`, cannot be `*`, and still needs its grant. `${NAME}` in a
    /// value is read from the environment.
    pub headers: BTreeMap<HostPattern, BTreeMap<String, String>>,
    /// For each host, the parameters that Nexus adds to the query of the panel's requests. They are written as
    /// `headers` are.
    pub query: BTreeMap<HostPattern, BTreeMap<String, String>>,
    /// The panel's locale, in place of the one in its file.
    pub locale: Option<String>,
    /// The panel's time zone, in place of the one in its file.
    pub time_zone: Option<String>,
    /// The settings of each route that checks signatures, by its `path`.
    pub routes: BTreeMap<String, RouteSettings>,
}

/// The settings of a route that has `verify`. The route is named by its `path`, as the panel writes it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RouteSettings {
    /// The secret that the sender signs with. The panel never sees it. `${NAME}` in it is read from the environment.
    pub secret: String,
}

/// Why the config cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{}: {reason}", path.display())]
pub struct ConfigError {
    path: PathBuf,
    reason: String,
}

impl Config {
    /// Reads the config of a home. Without a file, everything has its default.
    pub fn read(home: &Path) -> Result<Self, ConfigError> {
        let path = Self::path(home);
        let text = nexus_files::read_text(&path).map_err(|error| ConfigError { path, reason: error.to_string() })?;
        Self::of_text(home, &text.unwrap_or_default())
    }

    /// Where the config of a home is.
    pub fn path(home: &Path) -> PathBuf {
        home.join("config.toml")
    }

    /// Reads tables that are another crate's business.
    pub fn tables<T: DeserializeOwned>(&self) -> Result<T, ConfigError> {
        read_toml(&self.text).map_err(|reason| self.error(reason.to_string()))
    }

    /// An error that names the file.
    pub fn error(&self, reason: String) -> ConfigError {
        ConfigError { path: self.path.clone(), reason }
    }

    /// The config that a home would have with this text.
    pub fn of_text(home: &Path, text: &str) -> Result<Self, ConfigError> {
        let path = Self::path(home);
        let mut config = Self::parse(text).map_err(|reason| ConfigError { path: path.clone(), reason })?;
        config.warnings.iter_mut().for_each(|warning| *warning = format!("{}: {warning}", path.display()));
        config.path = path;
        for folder in
            config.panels.values_mut().flat_map(|grants| grants.allow_read.iter_mut().chain(&mut grants.allow_write))
        {
            *folder = resolve(home, folder);
        }
        Ok(config)
    }

    fn parse(text: &str) -> Result<Self, String> {
        // Old Macs end lines with a lone CR, which TOML forbids.
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let mut config: Self = read_toml(&text).map_err(|error| error.to_string())?;
        config.limits.check().map_err(|error| error.to_string())?;
        for (id, grants) in &config.panels {
            if !nexus_nxml::is_valid_id(id) {
                return Err(format!("[panels.{id}] does not name a panel; use its id"));
            }
            if grants
                .allow_read
                .iter()
                .chain(&grants.allow_write)
                .any(|path| typos::is_mangled_path(&path.to_string_lossy()))
            {
                return Err(format!(
                    "a folder under [panels.{id}] holds a tab or a line break; put a path with backslashes in single quotes"
                ));
            }
            nexus_reactor::Region::new(grants.locale.as_deref(), grants.time_zone.as_deref())
                .map_err(|error| format!("under [panels.{id}], {error}"))?;
            if grants.headers.keys().chain(grants.query.keys()).any(HostPattern::is_any) {
                return Err(format!(
                    "[panels.{id}] would send its headers or its query to every host; name one in place of `*`"
                ));
            }
            if let Some(Err(error)) = grants.base_url.as_deref().filter(|url| !url.contains("${")).map(url::Url::parse)
            {
                return Err(format!(
                    "base_url under [panels.{id}] is not a whole URL, such as https://api.example.com/v1/: {error}"
                ));
            }
        }
        for (name, value) in toml::from_str::<toml::Table>(&text).unwrap_or_default() {
            if !value.is_table() && !value.is_array() {
                return Err(format!("the key `{name}` stands outside any table; put it under one, such as [limits]"));
            }
            if !TABLES.contains(&name.as_str()) {
                let hint = nexus_nxml::did_you_mean(&name, TABLES).map_or(String::new(), |hint| format!("; {hint}"));
                config.warnings.push(format!("the unknown table [{name}] is ignored{hint}"));
            }
        }
        Ok(Self { text, ..config })
    }
}

/// A path in the config is taken from the home, or with `~` from the user's own, and never from the working folder.
pub fn resolve(home: &Path, path: &Path) -> PathBuf {
    path.strip_prefix("~")
        .ok()
        .zip(std::env::home_dir())
        .map_or_else(|| home.join(path), |(rest, user)| user.join(rest))
}

/// The error names the line and its key, but does not quote it, as it may hold a secret.
pub fn read_toml<T: DeserializeOwned>(text: &str) -> Result<T, SyntaxError> {
    toml::from_str(text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let line = before.rsplit('\n').next().unwrap_or_default();
        let key = line.split_once('=').map(|(key, _)| key.trim().into());
        let mut message = error.message().replace("expected u64", WHOLE).replace("expected usize", WHOLE);
        if let Some((found, (_, expected))) =
            message.split_once("string \"").and_then(|(found, rest)| Some((found, rest.rsplit_once('"')?)))
        {
            message = format!("{found}a text{expected}");
        }
        message += &typos::in_toml(text.lines().nth(before.matches('\n').count()).unwrap_or_default());
        let (line, column) = (before.matches('\n').count() + 1, line.chars().count() + 1);
        SyntaxError { line, column, key, message: message.trim_end().into() }
    })
}

/// Where a text of TOML or JSON cannot be read, and why.
#[derive(Debug, thiserror::Error)]
#[error("line {line}, column {column}{}: {message}", key.as_ref().map_or(String::new(), |key| format!(", `{key}`")))]
pub struct SyntaxError {
    /// From 1.
    pub line: usize,
    /// From 1.
    pub column: usize,
    /// The key that the line sets.
    pub key: Option<String>,
    /// It quotes no value, since that may be a secret.
    pub message: String,
}
