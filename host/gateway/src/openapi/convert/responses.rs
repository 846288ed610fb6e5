//! What an operation's responses say of its request, and of what a caller needs from them.

use std::collections::{BTreeSet, HashSet};

use mime::Mime;
use nexus_net::response::is_json;
use serde_json::Value as Json;

use super::{Source, items, members, text};
use crate::openapi::references::resolved;

const MAX_MEDIA_TYPES: usize = 10;
const MAX_HEADERS: usize = 30;

impl<'d> Source<'d> {
    fn responses(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<&'d Json> {
        let wanted = members(&self.operation["responses"]).filter(|(status, _)| is_wanted(status));
        wanted.filter_map(|(_, response)| resolved(self.document, response).ok()).collect()
    }

    /// The types in which it succeeds, JSON first.
    pub(super) fn accept(&self, declared: &[&Json]) -> Option<String> {
        // Some APIs are told their version so.
        let header = declared.iter().find(|parameter| text(&parameter["name"]).eq_ignore_ascii_case("accept"));
        if let Some(Json::String(fixed)) = header.and_then(|parameter| self.fixed_value(parameter, true)) {
            return Some(fixed);
        }
        let successes = Some(self.responses(|status| status.starts_with('2'))).filter(|found| !found.is_empty());
        let successes = successes.unwrap_or_else(|| self.responses(|status| status == "default"));
        let offered =
            successes.into_iter().flat_map(|response| members(&response["content"])).map(|(name, _)| name.as_str());
        let produced =
            items(self.operation.get("produces").unwrap_or(&self.document["produces"])).filter_map(Json::as_str);
        let mut seen = HashSet::new();
        let valid = offered
            .chain(produced)
            .filter(|name| name.len() < 200 && seen.insert(*name))
            .filter_map(|name| Some((name, name.parse::<Mime>().ok()?)));
        let (json, others): (Vec<_>, Vec<_>) =
            valid.take(MAX_MEDIA_TYPES).partition(|(_, media_type)| is_json(media_type));
        let weight = if json.is_empty() { "" } else { ";q=0.9" };
        let ranges = json
            .iter()
            .map(|(name, _)| name.to_string())
            .chain(others.iter().map(|(name, _)| format!("{name}{weight}")));
        Some(Vec::from_iter(ranges).join(", ")).filter(|accept| !accept.is_empty())
    }

    pub(super) fn response_headers(&self) -> BTreeSet<String> {
        let declared = self.responses(|_| true).into_iter().flat_map(|response| members(&response["headers"]));
        let mut names = BTreeSet::new();
        for (name, _) in declared.filter(|(name, _)| name.len() < 100) {
            names.extend((names.len() < MAX_HEADERS).then(|| name.to_ascii_lowercase()));
        }
        names
    }
}
