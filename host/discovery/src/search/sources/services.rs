//! The MCP registry, npm, APIs.guru and SearXNG.

use nexus_gateway::npm;
use nexus_net::address::AddressPolicy;
use nexus_net::urls;
use nexus_reactor::shorten;
use serde_json::Value as Json;

use super::{MAX_PAGES, SourceSearch};
use crate::context::Context;
use crate::search::{Candidate, server_json};
use crate::source::Source;
use crate::{PipelineError, fetch};

/// The registry matches names one word at a time, so only the first words are asked for.
const MAX_REGISTRY_TERMS: usize = 4;
const NPM_PAGE: usize = 50;
/// npm refuses a longer text.
const NPM_TEXT_CHARS: usize = 64;

pub fn items(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().into_iter().flatten()
}

pub fn words(list: &Json) -> String {
    shorten(&Vec::from_iter(items(list).filter_map(Json::as_str)).join(" "), 500)
}

/// It matches one word against names, so each word is a search of its own.
pub async fn mcp_registry(source_search: &mut SourceSearch<'_>, base: &str) -> Result<(), PipelineError> {
    // The official registry refuses a shorter one.
    let is_long = |term: &String| term.chars().count() >= 3;
    let has_long = source_search.terms.iter().any(is_long);
    for term in source_search.terms.iter().filter(|term| is_long(term) || !has_long).take(MAX_REGISTRY_TERMS) {
        let mut cursor = String::new();
        for _ in 0..MAX_PAGES {
            let query = [("search", term.as_str()), ("version", "latest"), ("limit", "100"), ("cursor", &cursor)];
            let page = source_search
                .web
                .get(&format!("{base}/v0.1/servers"), &query[..if cursor.is_empty() { 3 } else { 4 }], "servers")
                .await?;
            for row in items(&page["servers"]) {
                let official = &row["_meta"][crate::search::OFFICIAL_META];
                if official["status"] != "deleted" && official["isLatest"] != false {
                    let is_official = official["status"] != "deprecated";
                    source_search.found.extend(
                        server_json::candidate(row.get("server").unwrap_or(row))
                            .map(|candidate| Candidate { is_official, ..candidate }),
                    );
                }
            }
            match page["metadata"]["nextCursor"].as_str().filter(|next| !next.is_empty() && *next != cursor) {
                Some(next) => cursor = next.into(),
                None => break,
            }
        }
    }
    Ok(())
}

/// The newest `server.json` of a name in the MCP registry. It is never taken from the cache.
pub async fn latest_listing(context: &Context, name: &str) -> Result<Json, PipelineError> {
    let base = context.options.endpoint(Source::McpRegistry).filter(|_| context.options.uses(Source::McpRegistry));
    let base = base.ok_or_else(|| PipelineError::failed("the source mcp_registry is turned off"))?;
    let url = url::Url::parse(&format!("{base}/v0.1/servers/{}/versions/latest", urls::encoded(name)))
        .map_err(PipelineError::failed)?;
    let (_, text) =
        fetch::within(context.options.timeout(), fetch::document(&url, AddressPolicy::of(&url).await, None)).await?;
    let row: Json =
        nexus_net::json::parse(&text).map_err(|_| PipelineError::failed("the registry's answer is not JSON"))?;
    let server = row.get("server").unwrap_or(&row);
    match row["_meta"][crate::search::OFFICIAL_META]["status"] == "deleted" || server["name"] != name {
        true => Err(PipelineError::failed("the registry no longer lists it")),
        false => Ok(server.clone()),
    }
}

pub async fn npm(source_search: &mut SourceSearch<'_>) -> Result<(), PipelineError> {
    let text = String::from_iter(format!("mcp {}", source_search.terms.join(" ")).chars().take(NPM_TEXT_CHARS));
    let Some(base) = source_search.endpoint else {
        let asked = async {
            let printed = npm::run(&["search", &text], None).await.map_err(PipelineError::failed)?;
            Some(printed)
                .filter(Json::is_array)
                .ok_or_else(|| PipelineError::failed("`npm search --json` printed no list"))
        };
        let packages = source_search.web.cached(&format!("npm search {text}"), asked).await?;
        source_search.found.extend(items(&packages).filter_map(package));
        return Ok(());
    };
    let mut seen = 0;
    for _ in 0..MAX_PAGES {
        let query = [("text", text.as_str()), ("size", &NPM_PAGE.to_string()), ("from", &seen.to_string())];
        let page = source_search.web.get(&format!("{base}/-/v1/search"), &query, "objects").await?;
        source_search.found.extend(items(&page["objects"]).filter_map(|object| package(&object["package"])));
        let count = items(&page["objects"]).count() as u64;
        seen += count;
        if count == 0 || source_search.has_enough() || seen >= page["total"].as_u64().unwrap_or(0) {
            break;
        }
    }
    Ok(())
}

fn package(package: &Json) -> Option<Candidate> {
    let (name, description) = (package["name"].as_str()?, package["description"].as_str().unwrap_or_default());
    let (keywords, launch) =
        (words(&package["keywords"]), server_json::npm_launch(name, package["version"].as_str()?)?);
    let said = format!("{name} {description} {keywords}").to_lowercase();
    let is_server = ["mcp", "modelcontextprotocol", "model context protocol"].iter().any(|word| said.contains(word));
    let is_official = name.starts_with("@modelcontextprotocol/");
    is_server.then(|| Candidate { keywords, is_official, ..Candidate::launched(name, description, launch) })
}

pub async fn apis_guru(source_search: &mut SourceSearch<'_>, base: &str) -> Result<(), PipelineError> {
    let all = source_search.web.get(&format!("{}/v2/list.json", base.trim_end_matches("/v2")), &[], "").await?;
    source_search.keep_matching(all.as_object().into_iter().flatten().filter_map(|(name, api)| {
        let versions = api["versions"].as_object()?;
        let version = api["preferred"]
            .as_str()
            .and_then(|preferred| versions.get(preferred))
            .or(versions.values().next_back())?;
        let text = |key: &str| version["info"][key].as_str().unwrap_or_default();
        let description =
            Vec::from_iter([text("title"), text("description")].into_iter().filter(|text| !text.is_empty())).join(": ");
        let found = Candidate::on_the_web(
            name,
            &description,
            version["swaggerUrl"].as_str().or(version["swaggerYamlUrl"].as_str())?,
        )?;
        Some(Candidate {
            category: "openapi".into(),
            keywords: words(&version["info"]["x-apisguru-categories"]),
            ..found
        })
    }));
    Ok(())
}

pub async fn searxng(source_search: &mut SourceSearch<'_>, base: &str) -> Result<(), PipelineError> {
    let text = format!("{} API documentation", source_search.terms.join(" "));
    for number in 1..=MAX_PAGES {
        let query = [("q", text.as_str()), ("format", "json"), ("pageno", &number.to_string())];
        let page = source_search
            .web
            .get_sound(&format!("{base}/search"), &query, "results", if number == 1 { has_engines } else { |_| Ok(()) })
            .await
            .map_err(|error| match error.to_string() {
                reason if reason.contains("403") => {
                    PipelineError::Failed(format!("{reason}; the instance must have the json format enabled"))
                }
                _ => error,
            })?;
        let new = items(&page["results"]).filter_map(|result| {
            Candidate::on_the_web(
                result["title"].as_str()?,
                result["content"].as_str().unwrap_or_default(),
                result["url"].as_str()?,
            )
        });
        let new = Vec::from_iter(new.filter(|new| source_search.found.iter().all(|old| old.endpoint != new.endpoint)));
        let is_last = new.is_empty();
        source_search.found.extend(new);
        if is_last || source_search.has_enough() {
            break;
        }
    }
    Ok(())
}

fn has_engines(page: &Json) -> Result<(), PipelineError> {
    let have_all_failed =
        items(&page["results"]).next().is_none() && items(&page["unresponsive_engines"]).next().is_some();
    if have_all_failed { Err(PipelineError::failed("its search engines did not answer")) } else { Ok(()) }
}
