//! From some words to candidates. Searching never contacts a candidate, and runs none.

mod http_cache;
mod ranking;
mod recent;
mod server_json;
mod sources;

use std::sync::Arc;

use nexus_gateway::Settings;
use nexus_net::urls;
use nexus_reactor::shorten;
use serde::Serialize;

use crate::context::{Context, Named};
use crate::{PipelineError, Running};
pub use recent::recall;
pub use server_json::{OFFICIAL_META, OWN_META};
pub(crate) use server_json::{launches, short_name};
pub use sources::{latest_listing, locate_repository};

const MAX_QUERY_CHARS: usize = 500;

/// A search, as it goes from stage to stage.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Search {
    /// What is looked for.
    #[serde(skip)]
    pub query: String,
    /// The address of a page or a spec that the user thinks fits.
    #[serde(skip)]
    pub url_hint: Option<String>,
    /// What was found so far.
    pub candidates: Vec<Candidate>,
    /// The sources and stages that failed.
    pub warnings: Vec<String>,
}

/// Something that may be what was looked for.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Candidate {
    /// What to give to introspection.
    pub name: String,
    /// What its source says of it.
    pub description: String,
    /// A URL, a command line or a file. A built-in source may mask secrets in it and keep the real one to itself, so to
    /// lead elsewhere, make a new candidate.
    pub endpoint: String,
    /// Where it was found.
    pub source: String,
    /// `mcp`, `openapi`, `web_doc` or `panel`.
    pub category: String,
    /// From 0 to 1.
    pub score: f64,
    #[serde(skip)]
    pub(crate) lead: Option<Locator>,
    /// Words to match that are not shown.
    #[serde(skip)]
    keywords: String,
    #[serde(skip)]
    is_official: bool,
    #[serde(skip)]
    tool_count: u64,
}

/// How to reach a candidate, where its endpoint does not say all.
#[derive(Clone, Debug, Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Locator {
    /// A command or a URL.
    Launch(Box<Settings>),
    /// The name, the version, the remotes and the packages of a `server.json`.
    Listing(serde_json::Value),
    /// `OWNER/NAME` on GitHub.
    Repository(String),
    /// Why it cannot be introspected.
    Unusable(String),
}

impl Search {
    /// A search that has not begun.
    pub fn new(query: impl Into<String>) -> Self {
        Self { query: query.into(), url_hint: None, candidates: Vec::new(), warnings: Vec::new() }
    }
}

impl Candidate {
    /// An MCP server with the score 0. Its source is the stage that adds it, unless you set one.
    pub fn new(name: &str, description: &str, endpoint: &str) -> Self {
        let line = |text: &str, most| shorten(&Vec::from_iter(text.split_whitespace().take(most)).join(" "), most);
        Self {
            name: line(name, 200),
            description: line(description, 300),
            endpoint: shorten(endpoint.trim(), 2000),
            source: String::new(),
            category: "mcp".into(),
            score: 0.0,
            lead: None,
            keywords: String::new(),
            is_official: false,
            tool_count: 0,
        }
    }

    fn launched(name: &str, description: &str, launch: Settings) -> Self {
        let candidate = Self::new(name, description, &launch.target());
        Self { lead: Some(Locator::Launch(launch.into())), ..candidate }
    }

    /// A spec or a page of documentation. What a stranger calls its URL must not turn out to be a command.
    fn on_the_web(name: &str, description: &str, url: &str) -> Option<Self> {
        let parsed = urls::web_url(url)?;
        let url = if url.trim().contains(char::is_whitespace) { parsed.as_str() } else { url };
        let path = parsed.path().to_ascii_lowercase();
        let category = match path.trim_end_matches('/') {
            path if [".json", ".yaml", ".yml"].iter().any(|end| path.ends_with(end)) => "openapi",
            path if path.ends_with("/mcp") || path.ends_with("/sse") => "mcp",
            _ => "web_doc",
        };
        Some(Self { category: category.into(), ..Self::new(name, description, url) })
    }
}

#[derive(Clone, Copy)]
enum Step {
    RegistrySearch,
    Suggest,
    Rank,
    Dedupe,
    Limit,
}

struct BuiltinStage(Step, Arc<Context>);

pub(crate) fn stages(context: &Arc<Context>) -> Named<dyn DiscoveryStage> {
    let steps = [
        ("registry_search", Step::RegistrySearch),
        ("llm_suggest", Step::Suggest),
        ("rank", Step::Rank),
        ("dedupe", Step::Dedupe),
        ("limit", Step::Limit),
    ];
    steps.map(|(name, step)| (name.into(), Arc::new(BuiltinStage(step, context.clone())) as _)).into()
}

impl DiscoveryStage for BuiltinStage {
    fn run<'a>(&'a self, search: &'a mut Search) -> Running<'a, ()> {
        let Self(step, context) = self;
        Box::pin(async move {
            match step {
                Step::RegistrySearch => sources::search_all(context, search).await,
                Step::Suggest => sources::suggest(context, search).await?,
                Step::Rank => ranking::rank(&context.options, search).await?,
                Step::Dedupe => ranking::dedupe(&mut search.candidates),
                Step::Limit => search.candidates.truncate(context.options.max_ranked),
            }
            Ok(())
        })
    }
}

/// A step of a search, named in `query_pipeline_order`.
pub trait DiscoveryStage: Send + Sync + 'static {
    /// Adds, drops or reorders candidates. An error becomes a warning, and the search goes on.
    fn run<'a>(&'a self, search: &'a mut Search) -> Running<'a, ()>;
}

/// Runs the stages of a search, and remembers the candidates.
pub async fn run(
    context: &Context,
    stages: &[(String, Arc<dyn DiscoveryStage>)],
    mut search: Search,
) -> Result<Search, PipelineError> {
    if !search.query.contains(char::is_alphanumeric) || search.query.chars().count() > MAX_QUERY_CHARS {
        return Err(PipelineError::Invalid(format!(
            "the query must be some words, of at most {MAX_QUERY_CHARS} characters"
        )));
    }
    if let Some(hint) = &search.url_hint {
        let candidate = urls::host_of(hint)
            .and_then(|host| Candidate::on_the_web(&host, "The address that was given as a hint", hint));
        let candidate = candidate
            .ok_or_else(|| PipelineError::Invalid("the URL hint must start with http:// or https://".into()))?;
        search.candidates.push(Candidate { source: ranking::HINT.into(), score: 1.0, ..candidate });
    }
    for (name, stage) in stages {
        if let Err(error) = stage.run(&mut search).await {
            search.warnings.push(format!("{name}: {error}"));
        }
        search.candidates.iter_mut().filter(|new| new.source.is_empty()).for_each(|new| new.source.clone_from(name));
    }
    if let Err(error) = recent::remember(&context.home, &search.candidates) {
        search.warnings.push(format!("the candidates cannot be introspected by name: {error}"));
    }
    Ok(search)
}
