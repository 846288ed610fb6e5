//! One server's entry in a client's file or in a kit, as our own settings.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use nexus_gateway::{MAX_TIMEOUT_MS, Settings, SettingsError, Transport};
use nexus_net::variables::literal;
use serde_json::Value as Json;

use crate::Places;
use crate::known_clients::Client;
use crate::variables::Use;

const INCLUDED: [&str; 2] = ["includeTools", "enabled_tools"];
const EXCLUDED: [&str; 3] = ["excludeTools", "disabled_tools", "disabledTools"];

/// Whose an entry is.
#[derive(PartialEq)]
pub enum Scope {
    User,
    /// The user's, for the project in this folder.
    Local(PathBuf),
    /// That of the project in this folder, and so anyone's.
    Project(PathBuf),
}

/// Where some entries stand.
pub struct Origin<'a> {
    /// `None` for a kit.
    pub client: Option<Client>,
    pub file: &'a Path,
    pub plugin: Option<&'a str>,
    pub scope: &'a Scope,
    pub places: &'a Places,
    /// The variables that the client itself would fill in.
    pub known: &'a [(String, String)],
}

pub struct Entry {
    pub settings: Settings,
    /// Whether the working folder has a say in what is run.
    pub is_from_project: bool,
}

/// Why an entry cannot be used. None quotes a value, which may be a secret.
#[derive(Debug, thiserror::Error)]
pub enum EntryError {
    #[error("its `{key}` must be {wanted}")]
    WrongType { key: &'static str, wanted: &'static str },
    #[error("WebSocket servers are not supported")]
    WebSocket,
    #[error(
        "its client runs it in a sandbox, which it would not have here; add it with `nexus server add` if you trust it"
    )]
    Sandboxed,
    #[error("it has neither a command nor a URL")]
    NoTransport,
    #[error(transparent)]
    Invalid(SettingsError),
}

const LIST: &str = "a list of texts";

/// Numbers and booleans are often written without quotes.
pub fn scalar(value: &Json) -> Option<String> {
    match value {
        Json::String(text) => Some(text.clone()),
        Json::Number(_) | Json::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn list(value: &Json) -> Option<Vec<String>> {
    value.as_array()?.iter().map(scalar).collect()
}

fn map(value: &Json) -> impl Iterator<Item = (String, String)> {
    value.as_object().into_iter().flatten().filter_map(|(name, value)| Some((name.clone(), scalar(value)?)))
}

fn check_types(entry: &Json) -> Result<(), EntryError> {
    let check = |keys: [&'static str; 2], fits: fn(&Json) -> bool, wanted| {
        let wrong = keys.into_iter().find(|key| !entry[key].is_null() && !fits(&entry[key]));
        wrong.map_or(Ok(()), |key| Err(EntryError::WrongType { key, wanted }))
    };
    check(["command", "cwd"], Json::is_string, "a string")?;
    check(["enabled", "disabled"], Json::is_boolean, "a boolean")?;
    check(["env", "headers"], Json::is_object, "a map")
}

/// Ignoring a filter would bring back the tools that it blocks.
fn filter(entry: &Json, keys: &[&'static str]) -> Result<Option<Vec<String>>, EntryError> {
    let given = keys.iter().filter(|key| !entry[key].is_null());
    let lists = given.map(|key| list(&entry[key]).ok_or(EntryError::WrongType { key, wanted: LIST }));
    Ok(lists.collect::<Result<Vec<_>, _>>()?.into_iter().reduce(|all, more| [all, more].concat()))
}

fn is_switched_off(entry: &Json) -> bool {
    let says = |key: &str, word: bool| {
        entry[key] == word || entry[key].as_str().and_then(nexus_nxml::boolean_word) == Some(word)
    };
    says("enabled", false) || says("disabled", true)
}

fn warn_of_unused(entry: &Json, warn: &mut dyn FnMut(String)) {
    for key in ["headersHelper", "envFile"].into_iter().filter(|key| !entry[key].is_null()) {
        warn(format!("has `{key}`, which is not used; name variables in its `headers` or `env` instead"));
    }
    for known in ["args", "env", "cwd", "headers", "includeTools", "excludeTools", "disabledTools"] {
        let keys = entry.as_object().into_iter().flat_map(|entry| entry.keys());
        keys.filter(|key| *key != known && key.trim().eq_ignore_ascii_case(known))
            .for_each(|key| warn(format!("has `{key}`, which is not used; write `{known}`")));
    }
    for key in ["env", "headers"].into_iter().filter(|key| !entry[key].is_null() && !entry[key].is_object()) {
        warn(format!("has an `{key}` that is not used; write it as an object of names and values"));
    }
}

impl Origin<'_> {
    pub fn source(&self) -> &'static str {
        self.client.map_or("kit", |client| if self.plugin.is_some() { "claude-plugin" } else { client.name() })
    }

    pub fn project(&self) -> &Path {
        match self.scope {
            Scope::User => &self.places.project,
            Scope::Local(folder) | Scope::Project(folder) => folder,
        }
    }

    pub fn read(&self, entry: &Json, warn: &mut dyn FnMut(String)) -> Result<Entry, EntryError> {
        // A client runs its server all the same. A kit is for Nexus alone, and can be mended.
        if self.client.is_none() {
            check_types(entry)?;
        }
        let (timeout_ms, start_timeout_ms) = self.timeouts(entry);
        let mut settings = Settings {
            enabled: is_switched_off(entry).then_some(false),
            timeout_ms,
            start_timeout_ms,
            include_tools: filter(entry, &INCLUDED)?,
            exclude_tools: filter(entry, &EXCLUDED)?.unwrap_or_default(),
            ..Settings::default()
        };
        // Zed once had the command as an object.
        let launch = if entry["command"].is_object() { &entry["command"] } else { entry };
        let url = ["httpUrl", "serverUrl", "url"].iter().find_map(|key| entry[key].as_str());
        let kind = entry["type"].as_str().unwrap_or_default().to_ascii_lowercase();
        let prefers_command = matches!(&*kind, "" | "stdio") && self.client != Some(Client::Gemini);
        let mut is_from_project = matches!(self.scope, Scope::Project(_));
        match (launch["command"].as_str().or(launch["path"].as_str()).filter(|_| url.is_none() || prefers_command), url)
        {
            _ if kind == "ws" => return Err(EntryError::WebSocket),
            _ if entry["sandboxEnabled"] == true => return Err(EntryError::Sandboxed),
            (Some(command), _) => {
                self.read_command(command, launch, &mut settings, warn)?;
                is_from_project |= self.read_folder(launch, &mut settings, warn);
            }
            (None, Some(url)) => {
                // VS Code tries Streamable HTTP first whatever the type, as we do without one.
                let is_sse = kind == "sse" && entry["httpUrl"].is_null() && self.client != Some(Client::VsCode);
                settings.transport = is_sse.then_some(Transport::Sse);
                settings.url = Some(self.template(url.trim(), Use::Remote, warn));
                settings.headers = self.headers(entry, warn);
            }
            (None, None) if !settings.is_enabled() && self.client.is_some() => {
                return Ok(Entry { settings, is_from_project });
            }
            (None, None) => return Err(EntryError::NoTransport),
        }
        warn_of_unused(entry, warn);
        settings.check("server").map(|()| Entry { settings, is_from_project }).map_err(EntryError::Invalid)
    }

    /// That of a request, and that of the start.
    fn timeouts(&self, entry: &Json) -> (Option<u64>, Option<u64>) {
        let number = |key: &str| scalar(&entry[key])?.trim().parse::<f64>().ok();
        let milliseconds = |key: &str, unit: f64| {
            number(key).map(|time| ((time * unit) as u64).min(MAX_TIMEOUT_MS)).filter(|time| *time > 0)
        };
        let is_short = number("timeout").is_some_and(|time| time < 1000.0);
        let general = match self.client {
            Some(Client::Gemini) => milliseconds("timeout", 1.0),
            Some(Client::ClaudeCode) if !is_short => milliseconds("timeout", 1.0),
            // Zed counted milliseconds before it counted seconds.
            Some(Client::Zed) => milliseconds("timeout", if is_short { 1e3 } else { 1.0 }),
            _ => None,
        };
        let start = milliseconds("startup_timeout_sec", 1e3).or(milliseconds("startup_timeout_ms", 1.0));
        (milliseconds("tool_timeout_sec", 1e3).or(general), start)
    }

    fn read_command(
        &self,
        command: &str,
        launch: &Json,
        settings: &mut Settings,
        warn: &mut dyn FnMut(String),
    ) -> Result<(), EntryError> {
        // Codex passes on only the variables that an entry names, each as a text or as `{name, source}`.
        let passed_on = launch["env_vars"].as_array().into_iter().flatten().filter(|item| item["source"] != "remote");
        let passed_on = passed_on.filter_map(|item| item.as_str().or(item["name"].as_str()));
        settings.env.extend(passed_on.map(|name| (name.into(), format!("${{{name}:-}}"))));
        let of_plugin = self.known.iter().filter(|(name, _)| name.starts_with("CLAUDE_PLUGIN_"));
        settings.env.extend(of_plugin.map(|(name, value)| (name.clone(), literal(value))));
        let mut set_here = Vec::new();
        for (name, value) in map(&launch["env"]) {
            let mut value = self.template(&value, Use::Local, warn);
            let is_passed_on = ["}", ":-"].iter().any(|end| value.starts_with(&format!("${{{name}{end}")));
            set_here.extend((!is_passed_on).then(|| name.clone()));
            if name == "PATH" && self.client == Some(Client::VsCode) {
                value = format!("${{PATH}}{}{value}", if cfg!(windows) { ';' } else { ':' });
            }
            settings.env.insert(name, value);
        }
        let arguments = if launch["args"].is_null() { Some(Vec::new()) } else { list(&launch["args"]) };
        let arguments = arguments.ok_or(EntryError::WrongType { key: "args", wanted: LIST })?;
        settings.command = Some(self.template(command, Use::Local, warn));
        settings.args =
            arguments.iter().map(|argument| self.template(argument, Use::Argument(&set_here), warn)).collect();
        Ok(())
    }

    /// A client starts a server in the folder that it has open, so a server of the user's has no one folder. It gets their
    /// home, unless it names a path in the working folder. Gives whether it does.
    fn read_folder(&self, launch: &Json, settings: &mut Settings, warn: &mut dyn FnMut(String)) -> bool {
        let written = launch["cwd"].as_str().map(|folder| self.template(folder, Use::Local, warn));
        if self.client.is_none() || written.as_ref().is_some_and(|folder| folder.starts_with(['$', '~'])) {
            settings.cwd = written;
            return false;
        }
        let Places { user, project, .. } = self.places;
        let is_in_project = |word: &String| {
            let word = word.rsplit('=').next().unwrap_or(word);
            let (path, start) = (Path::new(word), Path::new(word).components().next());
            let is_path = written.is_some() || word.contains(['/', '\\', '.']);
            matches!(start, Some(Component::CurDir | Component::ParentDir))
                || (is_path && path.is_relative() && project.join(path).exists() && !user.join(path).exists())
        };
        let follows_project = *self.scope == Scope::User
            && project != user
            && self.client.is_some_and(|client| !client.project_files().is_empty())
            && written
                .as_ref()
                .map_or_else(|| settings.command.iter().chain(&settings.args).any(is_in_project), is_in_project);
        let base = if *self.scope == Scope::User && !follows_project { user } else { self.project() };
        let folder = Path::new(&literal(&base.to_string_lossy())).join(written.unwrap_or_default());
        settings.cwd = Some(PathBuf::from_iter(folder.components()).display().to_string());
        if follows_project {
            warn(format!("names a relative path, so it will always start in {}", project.display()));
        }
        follows_project
    }

    fn headers(&self, entry: &Json, warn: &mut dyn FnMut(String)) -> BTreeMap<String, String> {
        let written = map(&entry["headers"])
            .chain(map(&entry["http_headers"]))
            .map(|(name, value)| (name, self.template(&value, Use::Remote, warn)));
        let named = map(&entry["env_http_headers"]).map(|(name, variable)| (name, format!("${{{variable}:-}}")));
        let bearer = entry["bearer_token_env_var"]
            .as_str()
            .map(|variable| ("Authorization".into(), format!("Bearer ${{{variable}}}")));
        written.chain(named).chain(bearer).collect()
    }
}
