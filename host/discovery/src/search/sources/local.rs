//! What is on this machine: overrides, kits, other clients' servers, folders, and our own small catalogue.

use std::path::{Path, PathBuf};

use nexus_clients::kits::{self, Kit};
use nexus_core::{Limits, source};
use nexus_gateway::Settings;
use nexus_net::variables::literal;
use serde_json::Value as Json;
use wildmatch::WildMatch;

use super::SourceSearch;
use super::services::{items, words};
use crate::PipelineError;
use crate::search::{Candidate, server_json};

const MAX_ENTRIES: usize = 1000;

fn read_json(path: &Path) -> Result<Option<Json>, String> {
    let text = nexus_files::read_text(path).map_err(|error| format!("{}: {error}", path.display()))?;
    let parse = |text: String| {
        jsonc_parser::parse_to_serde_value(&text, &Default::default())
            .map_err(|error| format!("{}: {error}", path.display()))
    };
    text.map(parse).transpose()
}

/// Servers that the operator lists for certain words. They come first.
pub fn overrides(source_search: &mut SourceSearch<'_>) -> Result<(), PipelineError> {
    let path = source_search.context.home.join("overrides.json");
    let Some(file) = read_json(&path).map_err(PipelineError::Failed)? else { return Ok(()) };
    let entries = file["entries"]
        .as_array()
        .ok_or_else(|| PipelineError::Failed(format!("{} needs a list `entries`", path.display())))?;
    for (index, entry) in entries.iter().enumerate() {
        let matches = |pattern: &str| {
            source_search
                .terms
                .iter()
                .map(String::as_str)
                .chain([source_search.query])
                .any(|text| WildMatch::new_case_insensitive(pattern).matches(text))
        };
        match server_json::candidate(&entry["server"]) {
            Some(candidate) if items(&entry["matches"]).filter_map(Json::as_str).any(matches) => {
                source_search.found.push(Candidate { score: 1.0, ..candidate })
            }
            Some(candidate) => source_search.keep_matching([candidate]),
            None => source_search.warnings.push(format!(
                "{}: entry {} needs a `server` with a `name`",
                path.display(),
                index + 1
            )),
        }
    }
    Ok(())
}

pub fn kits(source_search: &mut SourceSearch<'_>) {
    let home = &source_search.context.home;
    for name in kits::names(home) {
        match Kit::read(home, &name) {
            Ok(Kit { description, keywords, servers, .. }) => {
                source_search.keep_matching(servers.into_iter().map(|(server, settings)| {
                    let found = Candidate::launched(
                        &format!("{name}/{server}"),
                        settings.description.as_ref().unwrap_or(&description),
                        settings.launch(),
                    );
                    Candidate { keywords: format!("{description} {}", keywords.join(" ")), ..found }
                }))
            }
            Err(error) => source_search.warnings.push(error.to_string()),
        }
    }
}

pub async fn clients(source_search: &mut SourceSearch<'_>) {
    let scan =
        tokio::task::spawn_blocking(|| nexus_clients::scan(&nexus_clients::Places::here())).await.unwrap_or_default();
    source_search.keep_matching(scan.servers.iter().map(|server| {
        let found =
            Candidate::launched(&server.name, &format!("Set up in {}", server.source), server.imported().0.launch());
        Candidate { keywords: found.endpoint.clone(), ..found }
    }));
}

pub fn known_apis(source_search: &mut SourceSearch<'_>) {
    let catalogue: Json = serde_json::from_str(include_str!("known_apis.json")).unwrap_or_default();
    source_search.keep_matching(catalogue.as_object().into_iter().flatten().flat_map(|(category, apis)| {
        items(apis).filter_map(|api| {
            let found = Candidate::on_the_web(api[0].as_str()?, api[1].as_str()?, api[2].as_str()?)?;
            Some(Candidate { keywords: category.clone(), ..found })
        })
    }));
}

pub async fn filesystem(source_search: &mut SourceSearch<'_>) {
    let (home, limits) = (&source_search.context.home, source_search.context.config.limits.clone());
    let usual = ["~/.mcp/servers", "/usr/local/lib/mcp-servers"].map(PathBuf::from);
    let folders = usual
        .iter()
        .chain(&source_search.context.options.folders)
        .map(|folder| nexus_core::config::resolve(home, folder));
    let folders = Vec::from_iter(folders.chain(std::path::absolute("mcp-servers")));
    let scan = tokio::task::spawn_blocking(move || {
        let entries =
            folders.iter().flat_map(|folder| folder.read_dir().into_iter().flatten().flatten().take(MAX_ENTRIES));
        let mut paths = Vec::from_iter(entries.map(|entry| entry.path()));
        paths.sort();
        Vec::from_iter(paths.iter().filter_map(|path| described(path, &limits).transpose()))
    });
    let mut found = Vec::new();
    for entry in scan.await.unwrap_or_default() {
        entry.map_or_else(|warning| source_search.warnings.push(warning), |candidate| found.push(candidate));
    }
    source_search.keep_matching(found);
}

/// A panel, a `server.json` under any name, or a folder with one of those or a `package.json`.
fn described(path: &Path, limits: &Limits) -> Result<Option<Candidate>, String> {
    if path.is_dir() {
        if let Some(listed) = read_json(&path.join("server.json"))?.as_ref().and_then(server_json::candidate) {
            return Ok(Some(listed));
        }
        return Ok(read_json(&path.join("package.json"))?.and_then(|package| installed(path, &package)));
    }
    Ok(match path.extension().and_then(|extension| extension.to_str()).filter(|_| path.is_file()) {
        Some("json") => read_json(path)?.as_ref().and_then(server_json::candidate),
        Some("nxml") => source::read(path, limits)
            .ok()
            .and_then(|bytes| source::check(&bytes, path, false, limits).0)
            .map(|program| {
                let meta = &program.panel.meta;
                let found =
                    Candidate::new(&meta.id, meta.description.as_ref().unwrap_or(&meta.title), &path.to_string_lossy());
                Candidate {
                    category: "panel".into(),
                    keywords: meta.tags.join(" "),
                    tool_count: program.panel.tools.len() as u64,
                    ..found
                }
            }),
        _ => None,
    })
}

fn installed(folder: &Path, package: &Json) -> Option<Candidate> {
    let first = package["bin"].as_object().and_then(|programs| programs.values().next()).unwrap_or(&package["bin"]);
    let script = folder.join(first.as_str().or(package["main"].as_str()).unwrap_or("index.js"));
    let launch =
        Settings { command: Some("node".into()), args: vec![literal(script.to_str()?)], ..Settings::default() };
    let found =
        Candidate::launched(package["name"].as_str()?, package["description"].as_str().unwrap_or_default(), launch);
    Some(Candidate { keywords: words(&package["keywords"]), ..found })
}
