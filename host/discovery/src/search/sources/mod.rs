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
pub use github::launch_of_repository;

/// A source gives no more pages than this for one word.
const MAX_PAGES: usize = 5;
const SUGGESTION_SCORE: f64 = 0.7;
const TASK: &str = "You suggest public web APIs and MCP servers that meet a need. Give \
    {\"suggestions\":[{\"name\":\"\",\"description\":\"\",\"docs_url\":\"\",\"endpoint\":\"\"}]}, with at most 8 that you know to exist.";

/// One source's part of a search. What it has found stays if it then fails.
struct Hunt<'a> {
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

    async fn search(self, hunt: &mut Hunt<'_>) -> Result<(), PipelineError> {
        match (self, hunt.endpoint) {
            (Self::Overrides, _) => local::overrides(hunt)?,
            (Self::Kits, _) => local::kits(hunt),
            (Self::Clients, _) => local::clients(hunt).await,
            (Self::Filesystem, _) => local::filesystem(hunt).await,
            (Self::KnownApis, _) => local::known_apis(hunt),
            (Self::Mdns, _) => mdns::search(hunt).await?,
            (Self::Npm, _) => services::npm(hunt).await?,
            (Self::McpRegistry, Some(base)) => services::mcp_registry(hunt, base).await?,
            (Self::Github, Some(base)) => github::search(hunt, base).await?,
            (Self::ApisGuru, Some(base)) => services::apis_guru(hunt, base).await?,
            (Self::WebSearch, Some(base)) => services::searxng(hunt, base).await?,
            _ => {}
        }
        Ok(())
    }
}

impl Hunt<'_> {
    /// For a source that gives all that it has.
    fn keep_matching(&mut self, all: impl IntoIterator<Item = Candidate>) {
        let all = Vec::from_iter(all);
        let relevance = ranking::relevance(self.query, &all);
        self.found.extend(all.into_iter().zip(relevance).filter(|(_, relevance)| *relevance > 0.0).map(|(own, _)| own));
    }

    fn has_enough(&self) -> bool {
        self.found.len() >= self.context.options.max_candidates
    }
}

/// The stage `registry_search`.
pub async fn search_all(context: &Context, search: &mut Search) {
    let Search { query, candidates, warnings, .. } = search;
    let (query, options) = (query.as_str(), &context.options);
    let hunts = Source::SEARCHED.into_iter().filter(|source| options.uses(*source)).map(|source| async move {
        let (web, terms, endpoint) = (Web::new(context), ranking::terms(query), options.endpoint(source));
        let mut hunt = Hunt { context, web, query, terms, endpoint, found: Vec::new(), warnings: Vec::new() };
        let failure = fetch::within(options.timeout(), source.search(&mut hunt)).await.err();
        hunt.warnings.extend(failure.map(|error| error.to_string()).or(hunt.web.trouble.lock().take()));
        (source.name(), hunt)
    });
    let mut found = Vec::new();
    for (source, hunt) in join_all(Vec::from_iter(hunts)).await {
        warnings.extend(hunt.warnings.iter().map(|warning| format!("{source}: {warning}")));
        let mut seen = std::collections::HashSet::new();
        let distinct = hunt.found.into_iter().filter(|own| seen.insert(own.name.clone()));
        found.extend(distinct.map(|own| Candidate { source: source.clone(), ..own }));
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
    let candidates = suggestions.iter().filter_map(|own| {
        let at = |key: &str| {
            Candidate::on_the_web(
                own["name"].as_str()?,
                own["description"].as_str().unwrap_or_default(),
                own[key].as_str()?,
            )
        };
        Some(Candidate { score: SUGGESTION_SCORE, ..at("docs_url").or_else(|| at("endpoint"))? })
    });
    search.candidates.extend(candidates.take(context.options.max_candidates));
    Ok(())
}
