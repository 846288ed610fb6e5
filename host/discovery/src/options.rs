//! `[server_discovery_pipeline]` in the config.

use std::collections::BTreeMap;
use std::path::{Component, PathBuf};

use nexus_core::config::{Config, ConfigError};
use serde::{Deserialize, Serialize};

use crate::source::Source;

pub(crate) const RTFS: &str = "rtfs_layout_v1";
pub(crate) const TABLE: &str = "server_discovery_pipeline";

/// The settings of discovery, which searches for servers and APIs and learns their tools. They are read anew for each
/// step.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// With `false`, searching and introspection are refused. What has been approved is still served.
    pub enabled: bool,
    /// What is done with the tools that were learned.
    pub mode: Mode,
    /// The stages of a search, in order. `registry_search` asks the sources, `llm_suggest` adds the suggestions of a
    /// model, `rank` scores the candidates, `dedupe` keeps the first of those with one name or endpoint, and `limit`
    /// cuts the list.
    pub query_pipeline_order: Vec<String>,
    /// The ways in which a URL is tried, in order: as an MCP server, as an OpenAPI spec, and as a page of
    /// documentation.
    pub introspection_order: Vec<String>,
    /// How many candidates the stage `registry_search` keeps.
    pub max_candidates: usize,
    /// How many candidates the stage `limit` keeps.
    pub max_ranked: usize,
    /// A candidate that a model scores below this, on a scale from 0 to 1, is dropped. Without a model it has no
    /// effect.
    pub threshold: f64,
    /// How long each source, call of a model or fetch may take, at most an hour. A command gets three times as long to
    /// start.
    pub timeout_ms: u64,
    /// How long the replies of the web sources are used again. 0 turns the cache off.
    pub cache_minutes: u64,
    /// More folders for the source `filesystem` to look in.
    pub folders: Vec<PathBuf>,
    /// For each source, whether it is asked. All but `mdns` are asked by default.
    sources: BTreeMap<Source, bool>,
    /// For each source that has an address, the address to use.
    endpoints: BTreeMap<Source, String>,
    /// The model that suggests and ranks candidates.
    pub model: Model,
    /// The kinds of target that may be introspected.
    pub introspection: Introspection,
    /// Where what was learned is written down.
    pub staging: Staging,
    /// How requests wait for a person's decision.
    pub approvals: Approvals,
}

/// What is done with the tools that were learned.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// They are written down, and queued for approval.
    StageAndQueue,
}

/// The model at the endpoint of the source `llm_suggest`. While that has an address, the model also ranks candidates
/// and reads pages, even if the source is turned off.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Model {
    /// The name of the model.
    pub name: Option<String>,
    /// The environment variable that holds the key for the model.
    pub api_key_env: Option<String>,
}

/// The kinds of target whose tools may be learned.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Introspection {
    /// Whether a URL may be tried as an MCP server.
    pub mcp_http: bool,
    /// Whether a command may be run as an MCP server.
    pub mcp_stdio: bool,
    /// Whether an OpenAPI spec may be read.
    pub openapi: bool,
    /// Whether a page of documentation may be read.
    pub browser: bool,
    /// The browser that renders such a page. By default, Nexus looks for Chromium or Chrome.
    pub chromium: Option<PathBuf>,
    /// Whether Chromium runs without its own sandbox, which it cannot start as root or in many containers. Set this
    /// only if you trust the pages.
    pub chromium_no_sandbox: bool,
}

/// Where and how the tools that were learned are written down, for people and other programs to read.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Staging {
    /// The folder in the home that holds what waits for approval.
    pub pending_subdir: PathBuf,
    /// How the id of a server is made from its name.
    pub server_id_strategy: IdStrategy,
    /// The format of the files. The one that is built in is the RTFS layout of CCOS.
    pub layout: String,
}

/// How the id of a server is made from its name.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum IdStrategy {
    /// The name is made safe to use as the name of a file.
    SanitizeFilename,
}

/// How requests wait for a person's decision.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Approvals {
    /// With `false`, discovery stops once the tools are written down. It never approves anything by itself.
    pub enabled: bool,
    /// How long a request can be approved. With 0, it expires at once.
    pub expiry_hours: u32,
    /// The risk that a request shows, unless something in it calls for a higher one.
    pub risk_default: RiskLevel,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            enabled: true,
            mode: Mode::StageAndQueue,
            query_pipeline_order: ["registry_search", "llm_suggest", "rank", "dedupe", "limit"]
                .map(String::from)
                .into(),
            introspection_order: ["mcp", "openapi", "browser"].map(String::from).into(),
            max_candidates: 30,
            max_ranked: 15,
            threshold: 0.65,
            timeout_ms: 20_000,
            cache_minutes: 60,
            folders: Vec::new(),
            sources: BTreeMap::new(),
            endpoints: BTreeMap::new(),
            model: Model::default(),
            introspection: Introspection::default(),
            staging: Staging::default(),
            approvals: Approvals::default(),
        }
    }
}

impl Default for Introspection {
    fn default() -> Self {
        Self {
            mcp_http: true,
            mcp_stdio: true,
            openapi: true,
            browser: true,
            chromium: None,
            chromium_no_sandbox: false,
        }
    }
}

impl Default for Staging {
    fn default() -> Self {
        Self {
            pending_subdir: "capabilities/servers/pending".into(),
            server_id_strategy: IdStrategy::SanitizeFilename,
            layout: RTFS.into(),
        }
    }
}

impl Default for Approvals {
    fn default() -> Self {
        Self { enabled: true, expiry_hours: 168, risk_default: RiskLevel::Medium }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tables {
    server_discovery_pipeline: Options,
    missing_capabilities: MissingCapabilities,
}

/// Another place for one switch of discovery.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct MissingCapabilities {
    /// Whether the source `web_search` is asked, unless `sources` under `[server_discovery_pipeline]` says so itself.
    web_search: Option<bool>,
}

impl Options {
    /// Reads and checks them. The names of stages are checked by the pipeline, which knows those of an app too.
    pub fn of(config: &Config) -> Result<Self, ConfigError> {
        let Tables { server_discovery_pipeline: mut options, missing_capabilities } = config.tables()?;
        if let Some(is_on) = missing_capabilities.web_search {
            options.sources.entry(Source::WebSearch).or_insert(is_on);
        }
        options.check().map_err(|reason| config.error(format!("[{TABLE}]: {reason}")))?;
        Ok(options)
    }

    fn check(&self) -> Result<(), String> {
        let pending = &self.staging.pending_subdir;
        let is_inside = pending.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        // Staging replaces the folder that has a server's name.
        let is_own = ["panels", "locks", "kit.d"]
            .iter()
            .any(|folder| std::path::Path::new(".").join(pending).starts_with(format!("./{folder}")));
        if !is_inside || is_own || pending.file_name().is_none_or(|name| name == "approved" || name == "rejected") {
            return Err(
                "staging.pending_subdir must be a folder of its own in the home, such as capabilities/servers/pending"
                    .into(),
            );
        }
        if !(0.0..=1.0).contains(&self.threshold) {
            return Err("threshold must be from 0 to 1".into());
        }
        if !(1..=3_600_000).contains(&self.timeout_ms) {
            return Err("timeout_ms must be from 1 to 3600000".into());
        }
        let wrong =
            self.endpoints.iter().find_map(|(source, address)| Some((source, source.wanted_instead_of(address)?)));
        wrong.map_or(Ok(()), |(source, wanted)| Err(format!("endpoints.{} must be {wanted}", source.name())))
    }

    pub(crate) fn uses(&self, source: Source) -> bool {
        self.sources.get(&source).copied().unwrap_or(source != Source::Mdns)
    }

    pub(crate) fn endpoint(&self, source: Source) -> Option<&str> {
        self.endpoints.get(&source).map(|address| address.trim().trim_end_matches('/')).or(source.default_endpoint())
    }

    /// The npm registry to use in place of the user's own.
    pub fn npm_registry(&self) -> Option<&str> {
        self.endpoint(Source::Npm)
    }

    /// `timeout_ms`.
    pub fn timeout(&self) -> std::time::Duration {
        std::time::Duration::from_millis(self.timeout_ms)
    }
}

/// How much harm something could do, in rising order. It is a hint for whoever decides, and no guarantee.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum RiskLevel {
    /// Nothing in particular speaks against the request.
    Low,
    /// An example is an API that can change data, or a host on the private network.
    Medium,
    /// An example is a command that runs outside the sandbox, or a secret that is handed over.
    High,
    /// An example is a secret that is sent without encryption, or a tool that tries to steer a model.
    Critical,
}
