//! The servers of the editors and of Claude Desktop.

use std::path::{Path, PathBuf};

use nexus_gateway::Settings;
use rusqlite::{Connection, OpenFlags};
use serde_json::Value as Json;

use super::{Reader, texts};
use crate::known_clients::Client;

pub(super) fn read(reader: &mut Reader<'_>, client: Client) {
    let layers = reader.layers(client, &[&reader.places.project]);
    let switches = if layers.is_empty() { Vec::new() } else { switches(reader, client) };
    let folder = reader.places.project.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let apply = |name: &str, server: &mut Settings| {
        let is_own = |id: &str| match client {
            Client::VsCode => id
                .strip_prefix("mcp.config.")
                .and_then(|rest| rest.split_once('.'))
                .is_some_and(|(_, listed)| listed == name),
            _ => id.strip_suffix(name).is_some_and(|scope| {
                scope == "user-" || (scope.starts_with("project-") && scope.ends_with(&format!("-{folder}-")))
            }),
        };
        if switches.iter().find(|(id, _)| is_own(id)).is_some_and(|(_, is_on)| !is_on) {
            server.enabled = Some(false);
        }
    };
    for layer in &layers {
        let older = [&layer.settings["mcp"]["servers"], &layer.settings["mcp.servers"]];
        for servers in
            [&layer.settings[client.key()]].into_iter().chain(older.into_iter().filter(|_| client == Client::VsCode))
        {
            reader.add(client, layer, servers, &apply);
        }
    }
}

/// VS Code and Cursor keep their switches in databases, one for the user and one for each folder. The first for an id counts.
fn switches(reader: &Reader<'_>, client: Client) -> Vec<(String, bool)> {
    let (folder, keys) = match client {
        Client::VsCode => (reader.places.vscode(), &["mcp.enablement"][..]),
        Client::Cursor => (
            reader.places.apps.join("Cursor/User"),
            &["cursor/disabledMcpServers", "cursor/disabledGlobalMcpServers"][..],
        ),
        _ => return Vec::new(),
    };
    let storages = workspace_storage(&folder, &reader.places.project).into_iter().chain([folder.join("globalStorage")]);
    let lists =
        storages.flat_map(|storage| keys.iter().filter_map(move |key| stored(&storage.join("state.vscdb"), key)));
    let switches = |list: Json| {
        let pairs =
            list.as_array().into_iter().flatten().filter_map(|pair| Some((pair[0].as_str()?, pair[1].as_bool()?)));
        Vec::from_iter(pairs.chain(texts(&list).map(|id| (id, false))).map(|(id, is_on)| (id.to_owned(), is_on)))
    };
    lists.flat_map(switches).collect()
}

fn workspace_storage(folder: &Path, project: &Path) -> Option<PathBuf> {
    let opens = |storage: &Path| {
        let workspace: Json = serde_json::from_slice(&std::fs::read(storage.join("workspace.json")).ok()?).ok()?;
        url::Url::parse(workspace["folder"].as_str()?).ok()?.to_file_path().ok()
    };
    let mut storages = folder.join("workspaceStorage").read_dir().ok()?.flatten().map(|entry| entry.path());
    storages.find(|storage| opens(storage).is_some_and(|opened| opened == project))
}

fn stored(database: &Path, key: &str) -> Option<Json> {
    let database = Connection::open_with_flags(database, OpenFlags::SQLITE_OPEN_READ_ONLY).ok()?;
    let value: String =
        database.query_row("SELECT CAST(value AS TEXT) FROM ItemTable WHERE key = ?", [key], |row| row.get(0)).ok()?;
    serde_json::from_str(&value).ok()
}
