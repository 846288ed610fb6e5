//! One server's entry in a client's file, as our own settings. Variables stay variables: no secret is read here.

use std::collections::BTreeMap;
use std::path::Path;

use nexus_gateway::{Settings, SettingsError, Transport};
use nexus_net::variables::{Piece, literal, pieces, variable_name};
use serde_json::Value as Json;

use crate::Places;

/// Claude Code sends these to no remote server, whatever a plugin asks for.
const WITHHELD: [&str; 6] =
    ["ANTHROPIC_", "CLAUDE_CODE_OAUTH", "AWS_SECRET", "AWS_SESSION", "AWS_BEARER", "NEXUS_ADMIN"];

/// How a client's files name variables.
#[derive(Clone, Copy, PartialEq)]
pub enum Variables {
    None,
    /// As in the config, so texts stay as they are.
    Nexus,
    /// `${X}` and `${X:-default}`.
    Claude,
    /// `${env:X}`, `${input:id}` and `${workspaceFolder}`.
    Editor,
    /// `$X` and `${X}`.
    Shell,
}

/// Where some entries stand.
pub struct Origin<'a> {
    pub source: &'static str,
    pub file: &'a Path,
    pub plugin: Option<&'a str>,
    pub is_from_project: bool,
    pub variables: Variables,
    pub places: &'a Places,
    /// The variables that the client itself would fill in.
    pub known: &'a [(String, String)],
}

/// Why an entry cannot be used. None quotes a value, which may be a secret.
#[derive(Debug, thiserror::Error)]
pub enum EntryError {
    #[error("its `{key}` must be {wanted}")]
    WrongType { key: &'static str, wanted: &'static str },
    #[error("WebSocket servers are not supported")]
    WebSocket,
    #[error("it has neither a command nor a URL")]
    NoTransport,
    #[error(transparent)]
    Invalid(SettingsError),
}

const LIST: &str = "a list of texts";

/// Numbers and booleans are often written without quotes.
fn scalar(value: &Json) -> Option<String> {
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

/// Gives `$X` its braces.
fn braced(text: &str) -> String {
    let brace = |(at, part): (usize, &str)| {
        let length = part.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').unwrap_or(part.len());
        match (at, length) {
            (0, _) => part.to_owned(),
            (_, 0) => format!("${part}"),
            _ => format!("${{{}}}{}", &part[..length], &part[length..]),
        }
    };
    text.split('$').enumerate().map(brace).collect()
}

impl Origin<'_> {
    fn template(&self, text: &str, is_sent_away: bool, warn: &mut dyn FnMut(String)) -> String {
        let text = match self.variables {
            Variables::None => return literal(text),
            Variables::Nexus => return text.into(),
            Variables::Shell => braced(text),
            _ => text.into(),
        };
        let mut piece = |piece| match piece {
            Piece::Literal(text) => literal(text),
            Piece::Variable { name, default } => match (self.value_of(name), name.strip_prefix("env:").unwrap_or(name))
            {
                (Some(value), _) => literal(&value),
                (_, variable)
                    if is_sent_away
                        && self.variables == Variables::Claude
                        && WITHHELD.iter().any(|start| variable.starts_with(start)) =>
                {
                    String::new()
                }
                (_, variable) => {
                    let asked =
                        variable.strip_prefix("input:").or(variable.strip_prefix("user_config.")).map(variable_name);
                    asked.iter().for_each(|name| {
                        warn(format!("takes a value that its client asks for; here it comes from the variable {name}"))
                    });
                    format!(
                        "${{{}{}}}",
                        asked.as_deref().unwrap_or(variable),
                        default.map_or(String::new(), |default| format!(":-{default}"))
                    )
                }
            },
        };
        pieces(&text).into_iter().map(&mut piece).collect()
    }

    fn value_of(&self, name: &str) -> Option<String> {
        let Places { user, project, .. } = self.places;
        match name {
            "userHome" => Some(user.display().to_string()),
            "workspaceFolder" | "workspaceRoot" | "CLAUDE_PROJECT_DIR" => Some(project.display().to_string()),
            "workspaceFolderBasename" => Some(project.file_name()?.to_string_lossy().into()),
            "pathSeparator" | "/" => Some(std::path::MAIN_SEPARATOR.into()),
            _ => self.known.iter().find(|(known, _)| known == name).map(|(_, value)| value.clone()),
        }
    }

    pub fn read(&self, entry: &Json, warn: &mut dyn FnMut(String)) -> Result<Settings, EntryError> {
        // A client runs its server all the same. A kit is for Nexus alone, and can be mended.
        if self.variables == Variables::Nexus {
            check_types(entry)?;
        }
        let first =
            |keys: &[&str]| keys.iter().map(|key| &entry[key]).find(|value| !value.is_null()).unwrap_or(&Json::Null);
        let milliseconds =
            |key: &str, unit: f64| entry[key].as_f64().map(|time| (time * unit) as u64).filter(|time| *time > 0);
        // Ignoring a filter would bring back the tools that it blocks.
        let filter = |keys: &[&'static str]| match first(keys) {
            Json::Null => Ok(None),
            given => list(given).map(Some).ok_or(EntryError::WrongType { key: keys[0], wanted: LIST }),
        };
        let mut settings = Settings {
            enabled: ([("enabled", false), ("disabled", true)].iter().any(|(key, off)| {
                entry[key] == *off || entry[key].as_str().and_then(nexus_nxml::boolean_word) == Some(*off)
            }))
            .then_some(false),
            timeout_ms: milliseconds("tool_timeout_sec", 1e3)
                .or(milliseconds("timeout", 1.0).filter(|_| self.variables == Variables::Shell)),
            start_timeout_ms: milliseconds("startup_timeout_sec", 1e3),
            include_tools: filter(&["includeTools", "enabled_tools"])?,
            exclude_tools: filter(&["excludeTools", "disabled_tools", "disabledTools"])?.unwrap_or_default(),
            ..Settings::default()
        };
        // Zed once had the command as an object.
        let launch = if entry["command"].is_object() { &entry["command"] } else { entry };
        let (command, url) =
            (launch["command"].as_str().or(launch["path"].as_str()), first(&["httpUrl", "serverUrl", "url"]).as_str());
        let kind = entry["type"].as_str().unwrap_or_default().to_ascii_lowercase();
        match (command.filter(|_| url.is_none() || matches!(&*kind, "" | "stdio")), url) {
            _ if kind == "ws" => return Err(EntryError::WebSocket),
            (Some(command), _) => self.read_command(command, launch, &mut settings, warn)?,
            (None, Some(url)) => {
                let is_bare_gemini =
                    self.variables == Variables::Shell && kind.is_empty() && entry["httpUrl"].is_null();
                settings.transport = (kind == "sse" || is_bare_gemini).then_some(Transport::Sse);
                settings.url = Some(self.template(url.trim(), true, warn));
                settings.headers = self.headers(entry, warn);
            }
            (None, None) => return Err(EntryError::NoTransport),
        }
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
        settings.check("server").map(|()| settings).map_err(EntryError::Invalid)
    }

    fn read_command(
        &self,
        command: &str,
        launch: &Json,
        settings: &mut Settings,
        warn: &mut dyn FnMut(String),
    ) -> Result<(), EntryError> {
        let arguments = if launch["args"].is_null() { Some(Vec::new()) } else { list(&launch["args"]) };
        let mut template = |text: &str| self.template(text, false, warn);
        settings.command = Some(template(command));
        settings.args = arguments
            .ok_or(EntryError::WrongType { key: "args", wanted: LIST })?
            .iter()
            .map(|argument| template(argument))
            .collect();
        settings.env = map(&launch["env"]).map(|(name, value)| (name, template(&value))).collect();
        settings.env.extend(
            list(&launch["env_vars"]).into_iter().flatten().map(|name| (name.clone(), format!("${{{name}:-}}"))),
        );
        let folder = launch["cwd"].as_str().map(template).or(self.is_from_project.then(String::new));
        let base = if self.is_from_project { &self.places.project } else { &self.places.user };
        settings.cwd =
            folder.map(|folder| match folder.starts_with(['$', '~']) || self.variables == Variables::Nexus {
                true => folder,
                false => Path::new(&literal(&base.to_string_lossy()))
                    .join(folder)
                    .components()
                    .collect::<std::path::PathBuf>()
                    .display()
                    .to_string(),
            });
        Ok(())
    }

    fn headers(&self, entry: &Json, warn: &mut dyn FnMut(String)) -> BTreeMap<String, String> {
        let written = map(&entry["headers"])
            .chain(map(&entry["http_headers"]))
            .map(|(name, value)| (name, self.template(&value, true, warn)));
        let named = map(&entry["env_http_headers"]).map(|(name, variable)| (name, format!("${{{variable}}}")));
        let bearer = entry["bearer_token_env_var"]
            .as_str()
            .map(|variable| ("Authorization".into(), format!("Bearer ${{{variable}}}")));
        written.chain(named).chain(bearer).collect()
    }
}
