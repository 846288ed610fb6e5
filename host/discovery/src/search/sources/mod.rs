//! The places that are searched.

mod github;
mod local;
mod mdns;
mod services;

use futures_util::future::join_all;
use serde_json::json;

use super::http_cache::Web;
use super::{Candidate, Search, ranking};
use crate::context::Context;
use crate::llm::Model;
use crate::source::Source;
use crate::{PipelineError, fetch};
pub use github::locate_repository;
pub use services::latest_listing;

/// A source gives no more pages than this for one word.
const MAX_PAGES: usize = 5;
const SUGGESTION_SCORE: f64 = 0.7;
const TASK: &str = "You suggest public web APIs and MCP servers that meet a need. Give \
    {\"suggestions\":[{\"name\":\"\",\"description\":\"\",\"docs_url\":\"\",\"endpoint\":\"\"}]}, with at most 8 that you know to exist.";

/// One source's part of a search. What it has found stays if it then fails.
struct SourceSearch<'a> {
    context: &'a Context,
    web: Web<'a>,
    query: &'a str,
    terms: Vec<String>,
    endpoint: Option<&'a str>,
    found: Vec<Candidate>,
    warnings: Vec<String>,
}

impl Source {
    /// Of two that find the same, the earlier counts.
    const SEARCHED: [Self; 11] = [
        Self::Overrides,
        Self::McpRegistry,
        Self::Kits,
        Self::Clients,
        Self::Filesystem,
        Self::Mdns,
        Self::KnownApis,
        Self::Npm,
        Self::Github,
        Self::ApisGuru,
        Self::WebSearch,
    ];

    async fn search(self, source_search: &mut SourceSearch<'_>) -> Result<(), PipelineError> {
        match (self, source_search.endpoint) {
            (Self::Overrides, _) => local::overrides(source_search)?,
            (Self::Kits, _) => local::kits(source_search),
            (Self::Clients, _) => local::clients(source_search).await,
            (Self::Filesystem, _) => local::filesystem(source_search).await,
            (Self::KnownApis, _) => local::known_apis(source_search),
            (Self::Mdns, _) => mdns::search(source_search).await?,
            (Self::Npm, _) => services::npm(source_search).await?,
            (Self::McpRegistry, Some(base)) => services::mcp_registry(source_search, base).await?,
            (Self::Github, Some(base)) => github::search(source_search, base).await?,
            (Self::ApisGuru, Some(base)) => services::apis_guru(source_search, base).await?,
            (Self::WebSearch, Some(base)) => services::searxng(source_search, base).await?,
            _ => {}
        }
        Ok(())
    }
}

impl SourceSearch<'_> {
    /// For a source that gives all that it has.
    fn keep_matching(&mut self, all: impl IntoIterator<Item = Candidate>) {
        let all = Vec::from_iter(all);
        let relevance = ranking::relevance(self.query, &all);
        self.found.extend(
            all.into_iter().zip(relevance).filter(|(_, relevance)| *relevance > 0.0).map(|(candidate, _)| candidate),
        );
    }

    fn has_enough(&self) -> bool {
        self.found.len() >= self.context.options.max_candidates
    }
}

/// The stage `registry_search`.
pub async fn search_all(context: &Context, search: &mut Search) {
    let Search { query, candidates, warnings, .. } = search;
    let (query, options) = (query.as_str(), &context.options);
    let searches = Source::SEARCHED.into_iter().filter(|source| options.uses(*source)).map(|source| async move {
        let (web, terms, endpoint) = (Web::new(context), ranking::terms(query), options.endpoint(source));
        let mut source_search =
            SourceSearch { context, web, query, terms, endpoint, found: Vec::new(), warnings: Vec::new() };
        let failure = fetch::within(options.timeout(), source.search(&mut source_search)).await.err();
        source_search
            .warnings
            .extend(failure.map(|error| error.to_string()).or(source_search.web.stale_warning.lock().take()));
        (source.name(), source_search)
    });
    let mut found = Vec::new();
    for (source, source_search) in join_all(Vec::from_iter(searches)).await {
        warnings.extend(source_search.warnings.iter().map(|warning| format!("{source}: {warning}")));
        let mut seen = std::collections::HashSet::new();
        let distinct = source_search.found.into_iter().filter(|candidate| seen.insert(candidate.name.clone()));
        found.extend(distinct.map(|candidate| Candidate { source: source.clone(), ..candidate }));
    }
    ranking::score_by_words(query, &mut found);
    candidates.extend(found.into_iter().take(options.max_candidates));
}

/// The stage `llm_suggest`.
pub async fn suggest(context: &Context, search: &mut Search) -> Result<(), PipelineError> {
    let Some(model) = Model::of(&context.options).filter(|_| context.options.uses(Source::LlmSuggest)) else {
        return Ok(());
    };
    let answer = model.ask(TASK, &json!({ "query": search.query, "url_hint": search.url_hint })).await?;
    let suggestions =
        answer["suggestions"].as_array().ok_or_else(|| PipelineError::failed("the model gave no suggestions"))?;
    let candidates = suggestions.iter().filter_map(|suggestion| {
        let at = |key: &str| {
            Candidate::on_the_web(
                suggestion["name"].as_str()?,
                suggestion["description"].as_str().unwrap_or_default(),
                suggestion[key].as_str()?,
            )
        };
        Some(Candidate { score: SUGGESTION_SCORE, ..at("docs_url").or_else(|| at("endpoint"))? })
    });
    search.candidates.extend(candidates.take(context.options.max_candidates));
    Ok(())
}
