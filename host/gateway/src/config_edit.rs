//! Changes the servers in `config.toml`, and leaves the rest of the file as it was written.

use std::io;
use std::path::Path;

use nexus_core::CallError;
use nexus_core::config::{Config, ConfigError};
use nexus_net::secrets::redact;
use toml_edit::{DocumentMut, Item, Table, TableLike};

use crate::settings::mask;
use crate::{OAuthSettings, Servers, Settings};

/// Why the config was not changed.
#[derive(Debug, thiserror::Error)]
pub enum EditError {
    /// It is not valid as it is.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// A file cannot be read or written.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// There is no such server or kit.
    #[error(transparent)]
    Unknown(#[from] CallError),
    /// What was asked for is not valid.
    #[error("{0}")]
    Invalid(String),
}

/// The config, while no other process can edit it.
pub struct ConfigDraft {
    document: DocumentMut,
    /// The servers as they were before the edit.
    pub before: Servers,
}

/// Makes an edit whole or not at all.
pub fn edit<T>(home: &Path, change: impl FnOnce(&mut ConfigDraft) -> Result<T, EditError>) -> Result<T, EditError> {
    let _lock = nexus_files::lock(home, "config")?;
    let config = Config::read(home)?;
    let mut draft = ConfigDraft { document: parse(&config)?, before: Servers::of(&config)? };
    let outcome = change(&mut draft)?;
    let text = draft.document.to_string();
    if text != config.text {
        Servers::of(&Config::of_text(home, &text)?)?;
        // It may come to hold secrets.
        nexus_files::create_private(&config.path, b"")?;
        let has_crlf = nexus_files::read_text(&config.path)?.is_some_and(|old| old.contains("\r\n"));
        nexus_files::replace(&config.path, if has_crlf { text.replace('\n', "\r\n") } else { text }.as_bytes())?;
    }
    Ok(outcome)
}

/// With the tables in it inline, so that a server is one table.
fn table_of(settings: &impl serde::Serialize) -> Result<Table, EditError> {
    let text = toml::to_string(settings).map_err(|error| EditError::Invalid(error.to_string()))?;
    let written: DocumentMut =
        text.parse().map_err(|_| EditError::Invalid("the settings cannot be written as TOML".into()))?;
    let mut table: Table =
        written.into_table().into_iter().filter_map(|(key, item)| Some((key, item.into_value().ok()?))).collect();
    table.fmt();
    Ok(table)
}

fn parse(config: &Config) -> Result<DocumentMut, ConfigError> {
    config.text.parse().map_err(|error: toml_edit::TomlError| config.error(error.message().into()))
}

impl ConfigDraft {
    /// Adds a server under a name that is free.
    pub fn add(&mut self, name: &str, settings: &Settings) -> Result<(), EditError> {
        settings.check(name).map_err(|error| EditError::Invalid(error.to_string()))?;
        let mut table = table_of(settings)?;
        // Comments at the end of the file would otherwise come to stand under the new table.
        let last = self.document.trailing().as_str().unwrap_or_default().trim_end().to_owned();
        let gap = if self.document.is_empty() && last.is_empty() { "" } else { "\n" };
        if !self.document.get("servers").is_some_and(Item::is_inline_table) {
            table.decor_mut().set_prefix(if last.is_empty() { gap.into() } else { format!("{last}\n\n") });
            table.set_position(Some(isize::MAX));
            self.document.set_trailing("");
        }
        let servers = self.servers();
        if servers.contains_key(name) {
            return Err(EditError::Invalid(format!(
                "there is a server `{name}` already; choose another name, or remove that one first"
            )));
        }
        servers.insert(name, Item::Table(table));
        Ok(())
    }

    /// Removes a server. The comments above it stay, as they may speak of more than it.
    pub fn remove(&mut self, name: &str) -> Result<(), EditError> {
        self.server(name)?;
        let Some(Item::Table(removed)) = self.servers().remove(name) else { return Ok(()) };
        let Some(comments) =
            removed.decor().prefix().and_then(|prefix| prefix.as_str()).filter(|text| text.contains('#'))
        else {
            return Ok(());
        };
        let mut next = None;
        for_each_table(&mut self.document, &mut |table| {
            next =
                next.into_iter().chain(table.position().filter(|position| Some(*position) > removed.position())).min()
        });
        let before = |text: Option<&str>| format!("{comments}{}", text.unwrap_or_default());
        match next {
            Some(_) => for_each_table(&mut self.document, &mut |table| {
                if table.position() == next {
                    let prefix = before(table.decor().prefix().and_then(|prefix| prefix.as_str()));
                    table.decor_mut().set_prefix(prefix);
                }
            }),
            None => {
                let trailing = format!("{}\n", before(self.document.trailing().as_str()).trim_end());
                self.document.set_trailing(trailing);
            }
        }
        Ok(())
    }

    /// Sets one key of a server, and keeps any comment beside it.
    pub fn set(&mut self, name: &str, key: &str, value: impl Into<toml_edit::Value>) -> Result<(), EditError> {
        let (server, mut value) = (self.server(name)?, value.into());
        match server.get_mut(key).and_then(Item::as_value_mut) {
            Some(old) => {
                *value.decor_mut() = old.decor().clone();
                *old = value;
            }
            None => drop(server.insert(key, value.into())),
        }
        Ok(())
    }

    /// Changes the arguments that differ, unless the server has been edited since it had the `old` ones.
    pub fn replace_arguments(&mut self, name: &str, old: &[String], new: &[String]) -> Result<(), EditError> {
        let is_as_read = self.before.servers.get(name).is_some_and(|server| server.args == old);
        let written = self.server(name)?.get_mut("args").and_then(Item::as_array_mut).filter(|_| is_as_read);
        let written = written.ok_or_else(|| EditError::Invalid(format!("`{name}` was edited meanwhile; try again")))?;
        for (at, (_, word)) in old.iter().zip(new).enumerate().filter(|(_, (old, new))| old != new) {
            written.replace(at, word);
        }
        Ok(())
    }

    /// Sets how to sign in. For a server that is not in the config, this adds a table that adjusts the approved one.
    pub fn set_oauth(&mut self, name: &str, oauth: &OAuthSettings) -> Result<(), EditError> {
        let value = table_of(oauth)?.into_inline_table();
        self.servers().entry(name).or_insert(Table::new().into());
        self.set(name, "oauth", value)
    }

    fn servers(&mut self) -> &mut dyn TableLike {
        let servers = self.document.entry("servers").or_insert(Item::None);
        if !servers.is_table_like() {
            let mut table = Table::new();
            table.set_implicit(true);
            *servers = table.into();
        }
        servers.as_table_like_mut().expect("it was made a table just now")
    }

    fn server(&mut self, name: &str) -> Result<&mut dyn TableLike, EditError> {
        let unknown = nexus_reactor::not_found("server", name, self.before.servers.keys().map(String::as_str));
        Ok(self.servers().get_mut(name).and_then(Item::as_table_like_mut).ok_or(unknown)?)
    }
}

fn for_each_table(table: &mut Table, visit: &mut dyn FnMut(&mut Table)) {
    for inner in table.iter_mut().filter_map(|(_, item)| item.as_table_mut()) {
        if !inner.is_implicit() && !inner.is_dotted() {
            visit(inner);
        }
        for_each_table(inner, visit);
    }
}

/// The whole config without its comments, and with what may be secret masked.
pub fn masked(config: &Config) -> Result<toml::Table, ConfigError> {
    fn hide(value: &mut toml::Value, is_secret: bool) {
        match value {
            toml::Value::String(text) => {
                *text = if is_secret { redact::value(text) } else { redact::argument("", text) }
            }
            toml::Value::Array(items) => items.iter_mut().for_each(|item| hide(item, is_secret)),
            toml::Value::Table(members) => members.iter_mut().for_each(|(key, member)| {
                let holds_secret =
                    nexus_net::secrets::is_secret_name(key) && !key.ends_with("_env") && !member.is_table();
                hide(member, is_secret || key == "headers" || key == "query" || holds_secret);
            }),
            _ => {}
        }
    }
    let mut all: toml::Table = config.tables()?;
    // In a table that is not known, such as a misspelt one, any text may be a secret.
    all.iter_mut().for_each(|(name, table)| hide(table, !nexus_core::config::TABLES.contains(&name.as_str())));
    for (name, settings) in Servers::of(config)?.servers {
        all["servers"][&name] =
            toml::Value::try_from(mask::settings(&settings)).map_err(|error| config.error(error.to_string()))?;
    }
    Ok(all)
}
