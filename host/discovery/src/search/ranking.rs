//! Scores candidates, by their words or by a model, and drops duplicates.

use std::collections::HashSet;

use nexus_catalog::ranking::{self, Document};
use serde_json::json;

use super::{Candidate, Search};
use crate::PipelineError;
use crate::llm::Model;
use crate::options::Options;

/// The source of the candidate that the user named. It stays first.
pub const HINT: &str = "url_hint";
/// The words that say what kind of thing is looked for, and so match nearly everything.
const GENERIC: [&str; 9] = ["api", "apis", "mcp", "server", "servers", "service", "tool", "tools", "want"];
const TASK: &str = "You rank candidates for a user who needs a tool or an API. Give {\"scores\":[{\"index\":0,\"score\":0.9}]}, \
    with a score from 0 to 1 for each candidate, for how well it meets the query.";

/// The words of a query that tell candidates apart.
pub fn terms(query: &str) -> Vec<String> {
    let all = ranking::keywords(query);
    let telling = Vec::from_iter(all.iter().filter(|word| !GENERIC.contains(&word.as_str())).cloned());
    if telling.is_empty() { all } else { telling }
}

/// How well each candidate's words match, where the best has 1 and one without a match 0.
pub fn relevance(query: &str, candidates: &[Candidate]) -> Vec<f64> {
    let documents = candidates
        .iter()
        .map(|candidate| Document { name: &candidate.name, text: vec![&candidate.description, &candidate.keywords] });
    let (ranked, mut scores) = (ranking::rank(&terms(query).join(" "), documents), vec![0.0; candidates.len()]);
    ranked.iter().for_each(|(index, score)| scores[*index] = score / ranked[0].1);
    scores
}

/// The words count most. Being official and having many tools decide between those that match alike.
pub fn score_by_words(query: &str, candidates: &mut [Candidate]) {
    for (relevance, candidate) in relevance(query, candidates).into_iter().zip(candidates.iter_mut()) {
        let score = 0.85 * relevance
            + 0.1 * f64::from(candidate.is_official)
            + 0.05 * candidate.tool_count.min(20) as f64 / 20.0;
        // A stage that gave a score knew more than the words tell.
        candidate.score = if candidate.source == "llm_suggest" || candidate.score >= 1.0 {
            candidate.score
        } else {
            (score * 1000.0).round() / 1000.0
        };
    }
    sort(candidates);
}

fn sort(candidates: &mut [Candidate]) {
    candidates.sort_by(|ours, theirs| theirs.score.total_cmp(&ours.score));
}

/// If the model fails, the order by words stands.
pub async fn rank(options: &Options, search: &mut Search) -> Result<(), PipelineError> {
    let Search { query, candidates, .. } = search;
    score_by_words(query, candidates);
    let Some(model) = Model::of(options).filter(|_| !candidates.is_empty()) else { return Ok(()) };
    let shown = candidates.iter().enumerate().map(
        |(index, candidate)| json!({ "index": index, "name": candidate.name, "description": candidate.description }),
    );
    let answer = model.ask(TASK, &json!({ "query": query, "candidates": Vec::from_iter(shown) })).await?;
    let scores = answer["scores"].as_array().into_iter().flatten();
    let scores =
        scores.filter_map(|given| Some((given["index"].as_u64()? as usize, given["score"].as_f64()?.clamp(0.0, 1.0))));
    let scores = Vec::from_iter(scores.filter(|(index, _)| *index < candidates.len()));
    if scores.is_empty() {
        return Err(PipelineError::failed("the model gave no scores"));
    }
    for (index, score) in scores {
        candidates[index].score = if candidates[index].source == HINT { 1.0 } else { score };
    }
    candidates.retain(|candidate| candidate.score >= options.threshold);
    sort(candidates);
    Ok(())
}

/// Of those with one name or one endpoint, the first stays.
pub fn dedupe(candidates: &mut Vec<Candidate>) {
    let (mut names, mut endpoints) = (HashSet::new(), HashSet::new());
    candidates.retain(|candidate| {
        let (name, endpoint) = (candidate.name.to_lowercase(), candidate.endpoint.trim_end_matches('/').to_owned());
        let is_new = !names.contains(&name) && (endpoint.is_empty() || !endpoints.contains(&endpoint));
        if is_new {
            names.insert(name);
            endpoints.insert(endpoint);
        }
        is_new
    });
}
