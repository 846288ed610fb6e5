//! `[servers.NAME]` in the config.

mod check;
mod error;
pub mod mask;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use nexus_core::config::{Config, ConfigError};
use nexus_net::HostPattern;
use nexus_oauth::OAuthSettings;
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use crate::{Adapter, ApprovalTerms};
pub use error::SettingsError;

const MAX_REPLICAS: usize = 64;
const CONTEXT_KEYS: [&str; 3] = nexus_nxml::Tool::CONTEXT;
/// The longest timeout that a server may have.
pub const MAX_TIMEOUT_MS: u64 = 24 * 3_600_000;

/// The servers of a config, by name.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Servers {
    /// Enabled or not.
    #[serde(default)]
    pub servers: BTreeMap<String, Settings>,
    /// The tables that name no command or URL, and only adjust an approved server of that name.
    #[serde(skip)]
    pub adjustments: BTreeMap<String, Settings>,
}

/// How to reach one relayed server, and what to take from it. A server has a `command`, a `url` or `urls`. A table that
/// has none of them adjusts the approved server of that name.
///
/// In `command`, `args`, `env`, `cwd`, the URLs and `headers`, `${NAME}` is read from the environment when the server
/// is started. `${NAME:-default}` covers a variable that is unset or empty, and `$${` stands for `${`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// A note for people on what the server is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The program to start. No shell is involved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// The arguments of the program.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<String>,
    /// The variables that the program gets. It inherits only a few basic ones, such as `HOME` and `PATH`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    /// The working folder of the program. By default it is the Nexus home, where a relative path also starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    /// Whether the program is confined to its own files and to what is granted. A program that you add is confined only
    /// if you say so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<bool>,
    /// The folders that a confined program may read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allow_read: Vec<PathBuf>,
    /// The folders in which a confined program may write, rename and remove. This does not allow reading.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allow_write: Vec<PathBuf>,
    /// The hosts that a confined program may reach, written as for a panel.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allow_net: Vec<HostPattern>,
    /// How many processes of the program share its requests, up to 64. By default there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<usize>,
    /// The `http` or `https` address of a server that runs elsewhere. Only 307 and 308 redirects within its origin are
    /// followed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// In place of `url`, up to 64 addresses that share the requests.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub urls: Vec<String>,
    /// The addresses to try, in order, when connecting to `url` fails. Each new connection starts at `url` again.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fallback_urls: Vec<String>,
    /// How to speak to the URL. By default, Streamable HTTP is tried first, and then SSE.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transport: Option<Transport>,
    /// The headers that are sent with every request, also to the fallbacks.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    /// How to sign in to the server.
    #[serde(skip_serializing_if = "OAuthSettings::is_default")]
    pub oauth: OAuthSettings,
    /// With `false`, the server is not relayed, but its settings are kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
    /// How long a request may go without an answer or a report of progress, at most a day. Progress can stretch a
    /// request to 60 times this long.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
    /// How long the server may take to start and to give its lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_timeout_ms: Option<u64>,
    /// Only the tools whose own names match one of these patterns are relayed. A pattern takes `*` and `?`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub include_tools: Option<Vec<String>>,
    /// The tools that match one of these patterns are not relayed, and cannot be called. This wins over
    /// `include_tools`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exclude_tools: Vec<String>,
    /// For each tool, by its own name, the texts that `nexus_find` searches: `coreResponsibility`, `outputContext` and
    /// `whenToUse`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub tool_context: BTreeMap<String, BTreeMap<String, String>>,
    /// For each pattern of tool names, how many milliseconds a successful result is used again. Of several patterns
    /// that match, the one that spells out the most counts, and 0 means never.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub cache_ms: BTreeMap<String, u64>,
    /// The kits that brought the server. It is removed when the last of them is unloaded.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kits: Vec<String>,
    /// Set for one that came through approval. It is no part of the config.
    #[serde(skip)]
    pub approval_terms: Option<ApprovalTerms>,
}

/// How to speak to a URL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    /// The server speaks Streamable HTTP.
    Http,
    /// The server speaks the older HTTP with server-sent events.
    Sse,
}

impl Servers {
    /// Reads and checks them.
    pub fn of(config: &Config) -> Result<Self, ConfigError> {
        let mut read: Self = config.tables()?;
        let only_adjusts = |settings: &Settings| {
            settings.launch() == Settings::default() && Settings::default().adjusted(settings) != Settings::default()
        };
        read.adjustments = read.servers.extract_if(.., |_, settings| only_adjusts(settings)).collect();
        for (name, adjustment) in &read.adjustments {
            adjustment.check_adjustable(name).map_err(|reason| config.error(format!("[servers.{name}]: {reason}")))?;
        }
        for (name, settings) in &read.servers {
            settings.check(name).map_err(|reason| config.error(format!("[servers.{name}]: {reason}")))?;
        }
        Ok(read)
    }
}

impl Settings {
    /// With all that the config may say of an approved server taken from there. Grants are added to its own.
    #[must_use]
    pub fn adjusted(self, other: &Self) -> Self {
        let Self {
            timeout_ms,
            start_timeout_ms,
            include_tools,
            exclude_tools,
            tool_context,
            cache_ms,
            replicas,
            oauth,
            ..
        } = other.clone();
        Self {
            timeout_ms,
            start_timeout_ms,
            include_tools,
            exclude_tools,
            tool_context,
            cache_ms,
            replicas,
            oauth,
            ..self
        }
        .granted(other)
    }

    /// With another's grants too, and its word on `sandbox` if it has one.
    #[must_use]
    pub fn granted(mut self, other: &Self) -> Self {
        fn add<T: Clone + PartialEq>(own: &mut Vec<T>, more: &[T]) {
            own.extend(Vec::from_iter(more.iter().filter(|grant| !own.contains(grant)).cloned()));
        }
        self.sandbox = other.sandbox.or(self.sandbox);
        if other.sandbox == Some(false) {
            (self.allow_read, self.allow_write, self.allow_net) = Default::default();
        }
        add(&mut self.allow_read, &other.allow_read);
        add(&mut self.allow_write, &other.allow_write);
        add(&mut self.allow_net, &other.allow_net);
        self
    }

    /// Whether it is a program that must be confined.
    pub fn is_confined(&self) -> bool {
        self.sandbox == Some(true)
    }

    /// Its grants, each in a few words.
    pub fn grants(&self) -> Vec<String> {
        let folders = [("reading", &self.allow_read), ("writing", &self.allow_write)];
        let folders = folders
            .into_iter()
            .flat_map(|(verb, all)| all.iter().map(move |path| format!("{verb} {}", path.display())));
        self.allow_net.iter().map(|host| format!("host {host}")).chain(folders).collect()
    }

    /// Whether it is served.
    pub fn is_enabled(&self) -> bool {
        self.enabled != Some(false)
    }

    /// All of its URLs, with the fallbacks last.
    pub fn addresses(&self) -> impl Iterator<Item = &String> {
        self.url.iter().chain(&self.urls).chain(&self.fallback_urls)
    }

    /// Whether it runs elsewhere.
    pub fn is_remote(&self) -> bool {
        self.url.is_some() || !self.urls.is_empty()
    }

    /// Its URL, or its command line, with what may be secret masked.
    pub fn target(&self) -> String {
        crate::settings::mask::settings(self).exact_target()
    }

    /// The same with nothing masked, for a person who is asked to agree to it.
    pub fn exact_target(&self) -> String {
        let is_plain = |letter: char| letter.is_ascii_graphic() && !"\"'\\".contains(letter);
        let quoted = |word: &String| {
            if word.is_empty() || !word.chars().all(is_plain) { format!("{word:?}") } else { word.clone() }
        };
        Vec::from_iter(self.url.iter().chain(&self.urls).chain(&self.command).chain(&self.args).map(quoted)).join(" ")
    }

    /// The names of the environment variables that it would be given.
    pub fn variables(&self) -> std::collections::BTreeSet<&str> {
        let texts = self
            .command
            .iter()
            .chain(&self.args)
            .chain(self.env.values())
            .chain(&self.cwd)
            .chain(self.addresses())
            .chain(self.headers.values());
        let name =
            |piece| if let nexus_net::variables::Piece::Variable { name, .. } = piece { Some(name) } else { None };
        texts.flat_map(|text| nexus_net::variables::pieces(text)).filter_map(name).collect()
    }

    /// Only the settings that say which server it is.
    pub fn launch(&self) -> Self {
        let Self { command, args, env, cwd, url, urls, fallback_urls, transport, headers, .. } = self.clone();
        let approval_terms = self.adapter().cloned().map(ApprovalTerms::Adapter);
        Self {
            command,
            args,
            env,
            cwd,
            url,
            urls,
            fallback_urls,
            transport,
            headers,
            approval_terms,
            ..Self::default()
        }
    }

    /// Only those whose change calls for new connections.
    pub fn connection(&self) -> Self {
        Self { replicas: self.replicas, oauth: self.oauth.clone(), ..self.launch() }.granted(self)
    }

    pub(crate) fn adapter(&self) -> Option<&Arc<dyn Adapter>> {
        if let Some(ApprovalTerms::Adapter(adapter)) = &self.approval_terms { Some(adapter) } else { None }
    }

    pub(crate) fn timeout(&self) -> Duration {
        Duration::from_millis(self.timeout_ms.unwrap_or(60_000))
    }

    pub(crate) fn start_timeout(&self) -> Duration {
        Duration::from_millis(self.start_timeout_ms.unwrap_or(30_000))
    }

    /// Of the patterns that match, the one that spells out the most counts.
    pub(crate) fn cache_time(&self, tool: &str) -> Option<Duration> {
        let matching = self.cache_ms.iter().filter(|(pattern, _)| WildMatch::new(pattern).matches(tool));
        let (_, ms) = matching.max_by_key(|(pattern, _)| (*pattern == tool, pattern.replace(['*', '?'], "").len()))?;
        (*ms > 0).then(|| Duration::from_millis(*ms))
    }

    pub(crate) fn relays(&self, tool: &str) -> bool {
        let matches = |patterns: &Vec<String>| patterns.iter().any(|pattern| WildMatch::new(pattern).matches(tool));
        self.include_tools.as_ref().is_none_or(matches) && !matches(&self.exclude_tools)
    }
}
