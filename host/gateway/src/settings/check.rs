//! Finds what is wrong with a server's settings.

use std::collections::BTreeMap;

use super::{CONTEXT_KEYS, MAX_REPLICAS, MAX_TIMEOUT_MS, Settings, SettingsError};

fn demand(holds: bool, error: SettingsError) -> Result<(), SettingsError> {
    if holds { Ok(()) } else { Err(error) }
}

impl Settings {
    /// Says what is wrong with a server's name or settings.
    pub fn check(&self, name: &str) -> Result<(), SettingsError> {
        self.check_adjustable(name)?;
        match (&self.command, &self.url, &self.urls[..]) {
            (Some(command), None, []) => self.check_program(command),
            (None, Some(_), []) | (None, None, [_, ..]) => self.check_remote(),
            _ => Err(SettingsError::CommandOrUrl),
        }
    }

    /// The part of that which holds for any kind of server.
    pub(super) fn check_adjustable(&self, name: &str) -> Result<(), SettingsError> {
        demand(nexus_nxml::is_valid_id(name), SettingsError::Name(name.into()))?;
        let mut timeouts = self.timeout_ms.into_iter().chain(self.start_timeout_ms);
        demand(timeouts.all(|ms| (1..=MAX_TIMEOUT_MS).contains(&ms)), SettingsError::Timeout)?;
        demand(self.cache_ms.values().all(|ms| *ms <= MAX_TIMEOUT_MS), SettingsError::CacheTime)?;
        let replicas = self.replicas.unwrap_or(self.urls.len().max(1));
        demand((1..=MAX_REPLICAS).contains(&replicas), SettingsError::Replicas)?;
        if let Some(fault) = self.oauth.fault() {
            return Err(SettingsError::OAuth(fault));
        }
        let mut context_keys = self.tool_context.values().flat_map(BTreeMap::keys);
        context_keys
            .find(|key| !CONTEXT_KEYS.contains(&key.as_str()))
            .map_or(Ok(()), |key| Err(SettingsError::ContextKey(key.clone())))
    }

    fn check_program(&self, command: &String) -> Result<(), SettingsError> {
        demand(!command.trim().is_empty(), SettingsError::EmptyCommand)?;
        demand(
            ![command].into_iter().chain(&self.cwd).any(|path| path.contains(char::is_control)),
            SettingsError::MangledCommand,
        )?;
        let mut texts = self.args.iter().chain(self.env.values());
        demand(!texts.any(|text| nexus_files::typos::is_mangled_path(text)), SettingsError::MangledArgument)?;
        let has_web_keys = !self.headers.is_empty() || !self.fallback_urls.is_empty() || self.transport.is_some();
        demand(!has_web_keys && self.oauth.is_default(), SettingsError::KeysOfUrl)?;
        demand(self.sandbox.is_some() || self.grants().is_empty(), SettingsError::GrantsWithoutSandbox)?;
        let variable = self.env.keys().find(|name| name.is_empty() || name.contains(['=', '\0']));
        variable.map_or(Ok(()), |name| Err(SettingsError::HeaderOrVariable(name.clone())))
    }

    fn check_remote(&self) -> Result<(), SettingsError> {
        demand(self.args.is_empty() && self.env.is_empty() && self.cwd.is_none(), SettingsError::KeysOfCommand)?;
        demand(
            !self.is_confined() && self.grants().is_empty() && self.replicas.is_none(),
            SettingsError::KeysOfProcess,
        )?;
        // What a variable holds is checked when it is used.
        let is_web = |url: &String| {
            url.contains("${") || url::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
        };
        demand(self.addresses().all(is_web), SettingsError::Url)?;
        let header = self.headers.keys().find(|name| reqwest::header::HeaderName::try_from(*name).is_err());
        header.map_or(Ok(()), |name| Err(SettingsError::HeaderOrVariable(name.clone())))
    }
}
