//! What a server offers: fetched from it, made fit for clients, and kept on disk so that it need not run to be listed.

mod repair;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use nexus_core::tool_names::SEPARATOR;
use nexus_core::upstream::{Item, Listing};
use nexus_net::exact_numbers;
use nexus_nxml::{client_safe_name, distinct_safe_name};
use nexus_reactor::shorten;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json, json};

use crate::Settings;
use crate::connection::{Connection, ConnectionError};
use crate::loop_detection::LoopDetector;
pub use repair::MAX_TOOL_DEPTH;

/// Past this or `MAX_LIST_BYTES`, the end of a list is left out, with a warning.
const MAX_ENTRIES: usize = 10_000;
const MAX_LIST_BYTES: usize = 32 << 20;
const MAX_INSTRUCTION_CHARS: usize = 20_000;
const MAX_WARNINGS: usize = 20;

/// All that was last learnt of a server.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CachedListing {
    /// A hash of the settings that it was reached with.
    launch: String,
    #[serde(rename = "offer")]
    pub listing: Listing,
    /// What was mended or left out.
    pub warnings: Vec<String>,
    /// For how many milliseconds the lists are fresh, if nothing else says when they change.
    #[serde(default)]
    pub ttl_ms: Option<u64>,
    /// The ids of the gateways behind it.
    #[serde(skip)]
    pub behind: Vec<String>,
}

fn fingerprint(settings: &Settings) -> String {
    let adapter = settings.adapter().map_or("", |adapter| adapter.fingerprint());
    nexus_reactor::sha256([json!(settings.launch()).to_string().as_bytes(), adapter.as_bytes()])
}

pub fn cache_path(home: &Path, server: &str) -> PathBuf {
    home.join("servers").join(format!("{server}.json"))
}

impl CachedListing {
    /// A cache that cannot be read, or is of other settings, is as good as none.
    pub fn cached(home: &Path, server: &str, settings: &Settings) -> Option<Self> {
        let known: Self = serde_json::from_slice(&std::fs::read(cache_path(home, server)).ok()?).ok()?;
        Some(known).filter(|known| known.launch == fingerprint(settings))
    }

    pub async fn store(&self, home: &Path, server: &str) {
        let (path, text) = (cache_path(home, server), json!(self).to_string());
        if let Ok(Err(error)) = tokio::task::spawn_blocking(move || nexus_files::replace(&path, text.as_bytes())).await
        {
            tracing::warn!("the tools of `{server}` are not cached: {error}");
        }
    }

    /// Asks for every list. Tools and prompts keep the names that they have in `earlier`.
    pub async fn fetch(
        connection: &Connection,
        server: &str,
        settings: &Settings,
        earlier: &Listing,
        loop_detector: &LoopDetector,
    ) -> Result<Self, ConnectionError> {
        let mut known = Self { launch: fingerprint(settings), ..Self::default() };
        let (tools, first) = known.list(connection, "tools", "tools/list", "tools").await?;
        known.behind = loop_detector.behind(&first).ok_or(ConnectionError::Loop)?;
        known.listing.has_resources = connection.has("resources");
        let instructions = connection.instructions.as_deref().map(str::trim).filter(|text| !text.is_empty());
        known.listing.instructions =
            instructions.map(|text| shorten(&connection.hide(text.into()), MAX_INSTRUCTION_CHARS));
        known.listing.tools = known.items(connection, server, "tool", tools, &earlier.tools);
        let prompts = known.optional_list(connection, "prompts", "prompts/list", "prompts").await?;
        known.listing.prompts = known.items(connection, server, "prompt", prompts, &earlier.prompts);
        let named = |entries: Vec<Json>, field: &str| {
            let mut seen = HashSet::new();
            let complete = |mut entry: Json| {
                let uri = entry[field].as_str().filter(|uri| seen.insert(uri.to_string()))?.to_owned();
                entry.as_object_mut()?.entry("name").or_insert(uri.into());
                Some(entry)
            };
            entries.into_iter().filter_map(complete).collect()
        };
        known.listing.resources =
            named(known.optional_list(connection, "resources", "resources/list", "resources").await?, "uri");
        let templates =
            known.optional_list(connection, "resources", "resources/templates/list", "resourceTemplates").await?;
        known.listing.templates = named(templates, "uriTemplate");
        Ok(known)
    }

    fn warn(&mut self, warning: String) {
        self.warnings.extend((self.warnings.len() < MAX_WARNINGS).then_some(warning));
    }

    /// A name, a URI or a schema that was rewritten would no longer be the server's, so only prose is masked. An entry
    /// that gives a secret away elsewhere is left out.
    fn without_secrets(&mut self, connection: &Connection, field: &str, mut entry: Json) -> Option<Json> {
        for prose in ["description", "title"] {
            if let Some(Json::String(text)) = entry.get_mut(prose) {
                *text = connection.hide(std::mem::take(text));
            }
        }
        if !connection.inbox.secrets.lock().is_given_away_by(&entry.to_string()) {
            return Some(entry);
        }
        let name = connection.hide(entry["name"].to_string());
        self.warn(format!("{name} is left out of its {field}, since it holds one of the server's secrets"));
        None
    }

    /// The entries of every page, and the rest of the first page.
    async fn list(
        &mut self,
        connection: &Connection,
        capability: &str,
        method: &str,
        field: &str,
    ) -> Result<(Vec<Json>, Json), ConnectionError> {
        let (mut entries, mut first, mut cursors, mut bytes) = (Vec::new(), None, HashSet::new(), 0);
        let mut opening = None;
        // Some servers have tools without saying so.
        let mut params = Some(Map::new()).filter(|_| connection.has(capability) || capability == "tools");
        while let Some(asked) = params.take() {
            // Some older servers mean the end by an empty cursor, and then refuse it or start over.
            let may_be_over = asked.get("cursor").is_some_and(|cursor| cursor == "");
            let mut page = match connection.request(method, asked, None).await {
                Err(ConnectionError::Refused(_)) if may_be_over => break,
                Err(ConnectionError::Refused(error)) if error["code"] == -32601 || !connection.has(capability) => break,
                page => page?,
            };
            bytes += page.to_string().len();
            let listed = page.get_mut(field).and_then(Json::as_array_mut).map(std::mem::take).unwrap_or_default();
            if may_be_over && listed.first().is_some_and(|entry| opening.as_ref() == Some(entry)) {
                break;
            }
            opening = opening.or(listed.first().cloned());
            entries.extend(listed.into_iter().filter_map(|entry| self.without_secrets(connection, field, entry)));
            // From a server that announces its changes, a time of 0 only tells others not to keep the list.
            let ttl_ms = page["ttlMs"].as_u64().filter(|ttl_ms| *ttl_ms > 0 || !connection.announces_changes());
            self.ttl_ms = self.ttl_ms.into_iter().chain(ttl_ms).min();
            let cursor = page["nextCursor"].as_str().filter(|cursor| cursors.insert(cursor.to_string()));
            params = cursor.map(|cursor| Map::from_iter([("cursor".into(), cursor.into())]));
            first.get_or_insert(page);
            if entries.len().max(cursors.len()) > MAX_ENTRIES || bytes > MAX_LIST_BYTES {
                self.warn(format!("its list of {field} is too long, and the end is left out"));
                entries.truncate(MAX_ENTRIES);
                break;
            }
        }
        Ok((entries, first.unwrap_or_default()))
    }

    /// A server whose other lists fail is still worth having for its tools.
    async fn optional_list(
        &mut self,
        connection: &Connection,
        capability: &str,
        method: &str,
        field: &str,
    ) -> Result<Vec<Json>, ConnectionError> {
        match tokio::time::timeout(std::time::Duration::from_secs(5), self.list(connection, capability, method, field))
            .await
        {
            Ok(Ok((entries, _))) => return Ok(entries.into_iter().map(exact_numbers::rounded).collect()),
            Ok(Err(fault)) if connection.is_closed() => return Err(fault),
            Ok(Err(fault)) => self.warn(format!("{method} failed: {}", connection.hide(fault.to_string()))),
            Err(_) => self.warn(format!("{method} got no answer")),
        }
        Ok(Vec::new())
    }

    fn items(
        &mut self,
        connection: &Connection,
        server: &str,
        kind: &str,
        entries: Vec<Json>,
        earlier: &[Item],
    ) -> Vec<Item> {
        let (mut items, mut seen) = (Vec::new(), HashSet::new());
        for entry in entries {
            let Json::Object(mut definition) = entry else { continue };
            let Some(Json::String(name)) = definition.shift_remove("name").filter(|name| name != "") else {
                self.warn(format!("a {kind} without a name is left out"));
                continue;
            };
            let (given, shown) = (definition.clone(), shorten(&name, 100).escape_debug().to_string());
            let renamed = if kind == "tool" {
                repair::tool(&mut definition, connection.mirrors_arguments())
            } else {
                Ok(Default::default())
            };
            match renamed
                .and_then(|renamed| if seen.insert(name.clone()) { Ok(renamed) } else { Err("it is listed twice") })
            {
                Ok(renamed) => {
                    let differs = |key: &&String| given.get(*key) != definition.get(*key) && *key != "execution";
                    if let Some(part) = definition.keys().chain(given.keys()).find(differs) {
                        self.warn(format!(
                            "the {part} of the {kind} `{shown}` was mended, as some clients would refuse it"
                        ));
                    }
                    let (definition, exact_definition) = rounded(definition);
                    let (listed, context) = Default::default();
                    items.push(Item { listed, name, definition, exact_definition, renamed, context });
                }
                Err(reason) => self.warn(format!("the {kind} `{shown}` is left out: {reason}")),
            }
        }
        name_all(server, &mut items, earlier);
        items
    }
}

/// A definition that can be stored and hashed, and its exact text if that differs.
fn rounded(mut definition: Map<String, Json>) -> (Map<String, Json>, Option<String>) {
    let exact =
        definition.values().any(exact_numbers::are_in).then(|| exact_numbers::restore(json!(definition).to_string()));
    definition.values_mut().for_each(|member| exact_numbers::replace(member, &exact_numbers::nearest));
    (definition, exact)
}

/// A name stays with whichever had it. Then come those that are safe as they are, and then the rest by their own names,
/// so that the order of the list decides nothing.
fn name_all(server: &str, items: &mut [Item], earlier: &[Item]) {
    let earlier: HashMap<&str, &str> = earlier.iter().map(|item| (&*item.name, &*item.listed)).collect();
    let full = |item: &Item| format!("{server}{SEPARATOR}{}", item.name);
    let (mut order, mut taken) = (Vec::from_iter(items), HashSet::new());
    order.sort_by_cached_key(|item| {
        (!earlier.contains_key(&*item.name), client_safe_name(&full(item)) != full(item), item.name.clone())
    });
    for item in order {
        let full_name = full(item);
        let hashed = (0..).map(|attempt| distinct_safe_name(&format!("{full_name}{}", "_".repeat(attempt))));
        let mut names = earlier
            .get(&*item.name)
            .map(|name| name.to_string())
            .into_iter()
            .chain([client_safe_name(&full_name)])
            .chain(hashed);
        item.listed = names.find(|name| taken.insert(name.clone())).unwrap_or(full_name);
    }
}

/// Whether a tool is not the one that was approved.
pub fn is_held(tool: &Item, settings: &Settings) -> bool {
    settings.approval_terms.as_ref().is_some_and(|approval_terms| !approval_terms.allows(tool))
}

/// The part of an offer that the settings let through, with what they say of each tool.
pub fn filtered(listing: &Listing, settings: &Settings) -> Listing {
    let mut listing = listing.clone();
    listing.tools.retain(|tool| settings.relays(&tool.name) && !is_held(tool, settings));
    listing
        .instructions
        .take_if(|text| settings.approval_terms.as_ref().is_some_and(|terms| !terms.allows_instructions(text)));
    listing
        .tools
        .iter_mut()
        .for_each(|tool| tool.context = settings.tool_context.get(&tool.name).cloned().unwrap_or_default());
    listing
}
