//! `registry.json`: the orchestrating skill's list of plugins. It is not ours, so all else in it is kept.

use std::path::Path;

use serde_json::{Value as Json, json};

use crate::plugin_manifest::Metadata;
use crate::{Places, Scan};

pub const FILE: &str = "registry.json";
const FIRST_PRIORITY: i64 = 10;

pub fn allows_detection(registry: &Json) -> bool {
    registry["mcp_config"]["auto_detect"] != false
}

/// Gives how many of the plugins it has afterwards.
pub fn register(ready: &[&Metadata], places: &Places, home: &Path, scan: &mut Scan) -> usize {
    let (path, _lock) = (places.skills().join(FILE), nexus_files::lock(home, "plugin-registry"));
    let before = if path.exists() { scan.read(&path) } else { Some(json!({ "version": "1.0.0" })) };
    let Some(mut registry) = before.clone().filter(allows_detection) else { return 0 };
    let plugins = registry.as_object_mut().map(|fields| fields.entry("plugins").or_insert_with(|| json!([])));
    let Some(Json::Array(plugins)) = plugins else {
        scan.warn(&path, "it has no list of `plugins`, and is left as it is");
        return 0;
    };
    for metadata in ready {
        let description = metadata.fields["description"].as_str().unwrap_or_default();
        if let Some(known) = plugins.iter_mut().find(|known| known["name"] == metadata.name()) {
            known["description"] = description.into();
            continue;
        }
        let priorities =
            plugins.iter().filter(|known| known["type"] == "mcp").filter_map(|known| known["priority"].as_i64());
        let priority = priorities.max().map_or(FIRST_PRIORITY, |last| last.saturating_add(1).max(FIRST_PRIORITY));
        let file =
            metadata.path.strip_prefix(&places.user).map_or(metadata.path.clone(), |rest| Path::new("~").join(rest));
        plugins.push(json!({
            "name": metadata.name(), "path": file.to_string_lossy(), "type": "mcp", "enabled": true, "priority": priority,
            "description": description, "auto_inject": metadata.fields["mcp_config"]["auto_detect"] != false,
        }));
    }
    if before.as_ref() != Some(&registry) {
        registry["last_updated"] = format!("{:.0}", jiff::Timestamp::now()).into();
        if let Err(error) = nexus_files::replace(&path, format!("{registry:#}\n").as_bytes()) {
            scan.warnings.push(error.to_string());
            return 0;
        }
    }
    ready.len()
}
