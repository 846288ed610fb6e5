//! `config.toml`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use nexus_reactor::Limits;
use serde::Deserialize;

const TABLES: [&str; 1] = ["limits"];

/// The settings of a home.
#[derive(Debug, Default, Deserialize)]
pub struct Config {
    /// `[limits]`.
    #[serde(default)]
    pub limits: Limits,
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
        Ok(config)
    }

    fn parse(bytes: &[u8]) -> Result<Self, String> {
        // Old Macs end lines with a lone CR, which TOML forbids.
        let text = nexus_nxml::decode_text(bytes)?.replace("\r\n", "\n").replace('\r', "\n");
        let mut config: Self = toml::from_str(&text).map_err(|error| error.to_string().trim_end().to_owned())?;
        config.limits.check().map_err(|error| error.to_string())?;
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
