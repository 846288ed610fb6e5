//! Gemini CLI's servers, and the lists and the file that switch them and their tools off.

use nexus_gateway::Settings;
use serde_json::Value as Json;

use super::{Reader, texts};
use crate::known_clients::Client;
use crate::places::system;
use crate::server_entry::Scope;

const CLIENT: Client = Client::Gemini;

pub(super) fn read(reader: &mut Reader<'_>) {
    let places = reader.places;
    let of_system = |variable, file| {
        (places.variable)(variable)
            .unwrap_or_else(|| system(["gemini-cli", "GeminiCli", r"C:\ProgramData\gemini-cli"]).join(file))
    };
    let mut layers = Vec::from_iter(reader.layer(
        CLIENT,
        of_system("GEMINI_CLI_SYSTEM_SETTINGS_PATH", "settings.json"),
        Scope::User,
    ));
    layers.extend(reader.layers(CLIENT, &[&places.project]));
    layers.extend(reader.layer(
        CLIENT,
        of_system("GEMINI_CLI_SYSTEM_DEFAULTS_PATH", "system-defaults.json"),
        Scope::User,
    ));
    // `gemini mcp disable` writes this one.
    let enablement_file = places.gemini().join("mcp-server-enablement.json");
    let enablement = reader.scan.read(&enablement_file);
    // If it is broken, nobody can tell what it switches off.
    let is_off = |name: &str| {
        enablement.as_ref().map_or(enablement_file.exists(), |all| all[name.trim().to_lowercase()]["enabled"] == false)
    };
    // Each list had another name in the first releases.
    let lists = |pointers: [&'static str; 2]| {
        Vec::from_iter(
            layers.iter().flat_map(|layer| pointers.map(|pointer| layer.settings.pointer(pointer))).flatten(),
        )
    };
    let (allowed, excluded) =
        (lists(["/mcp/allowed", "/allowMCPServers"]), lists(["/mcp/excluded", "/excludeMCPServers"]));
    let excluded_tools = lists(["/tools/exclude", "/excludeTools"]);
    let apply = |name: &str, server: &mut Settings| {
        let has_it = |list: &&Json| texts(list).any(|listed| listed.trim().eq_ignore_ascii_case(name.trim()));
        let is_allowed = allowed.iter().all(|list| texts(list).next().is_none() || has_it(list));
        if !is_allowed || excluded.iter().any(has_it) || is_off(name) {
            server.enabled = Some(false);
        }
        let without_prefix = |tool: &str| {
            [format!("mcp_{name}_"), format!("{name}__")]
                .iter()
                .find_map(|prefix| tool.strip_prefix(prefix.as_str()))
                .unwrap_or(tool)
                .to_owned()
        };
        server.exclude_tools.extend(
            excluded_tools.iter().flat_map(|list| texts(list)).filter(|tool| !tool.contains('(')).map(without_prefix),
        );
        // `search(anything)` stands for `search`.
        server.include_tools.iter_mut().flatten().for_each(|tool| tool.truncate(tool.find('(').unwrap_or(tool.len())));
    };
    for layer in &layers {
        reader.add(CLIENT, layer, &layer.settings[CLIENT.key()], &apply);
    }
}
