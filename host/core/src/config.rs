//! `config.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use nexus_reactor::Limits;
use serde::Deserialize;

use crate::grants::Grants;

const WHOLE: &str = "expected a whole number";
const TABLES: [&str; 2] = ["limits", "panels"];

/// The settings of a home.
#[derive(Debug, Default, Deserialize)]
pub struct Config {
    /// `[limits]`.
    #[serde(default)]
    pub limits: Limits,
    /// `[panels.ID]`.
    #[serde(default)]
    pub panels: BTreeMap<String, Grants>,
    /// What was ignored. An unknown table may be a later version's, so it is no error.
    #[serde(skip)]
    pub warnings: Vec<String>,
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
        let path = home.join("config.toml");
        let config = match fs::read(&path) {
            Ok(bytes) => Self::parse(&bytes),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(error.to_string()),
        };
        let mut config = config.map_err(|reason| ConfigError { path: path.clone(), reason })?;
        config.warnings.iter_mut().for_each(|warning| *warning = format!("{}: {warning}", path.display()));
        // A folder is taken from the home, or with `~` from the user's own, and never from the working folder.
        for folder in
            config.panels.values_mut().flat_map(|grants| grants.allow_read.iter_mut().chain(&mut grants.allow_write))
        {
            *folder = folder
                .strip_prefix("~")
                .ok()
                .zip(std::env::home_dir())
                .map_or_else(|| home.join(&folder), |(rest, user)| user.join(rest));
        }
        Ok(config)
    }

    fn parse(bytes: &[u8]) -> Result<Self, String> {
        // Old Macs end lines with a lone CR, which TOML forbids.
        let text = nexus_nxml::decode_text(bytes)?.replace("\r\n", "\n").replace('\r', "\n");
        let mut config: Self = toml::from_str(&text).map_err(|error| {
            error.to_string().trim_end().replace("expected u64", WHOLE).replace("expected usize", WHOLE)
        })?;
        config.limits.check().map_err(|error| error.to_string())?;
        for (id, grants) in &config.panels {
            if !nexus_nxml::is_valid_id(id) {
                return Err(format!("[panels.{id}] does not name a panel; use its id"));
            }
            if let Some(Err(error)) = grants.base_url.as_deref().map(url::Url::parse) {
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
        Ok(config)
    }
}
