//! The MCP clients, and where each keeps its servers.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use crate::server_entry::{Origin, Variables};
use crate::{Places, Scan};

/// An app that can use MCP servers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is named after its app")]
pub enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    VsCode,
    Windsurf,
    Codex,
    Gemini,
    Zed,
}

impl Client {
    /// In the order in which they are scanned.
    pub const ALL: [Self; 8] = [
        Self::ClaudeCode,
        Self::ClaudeDesktop,
        Self::Cursor,
        Self::VsCode,
        Self::Windsurf,
        Self::Codex,
        Self::Gemini,
        Self::Zed,
    ];

    /// What it is called on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::ClaudeDesktop => "claude-desktop",
            Self::Cursor => "cursor",
            Self::VsCode => "vscode",
            Self::Windsurf => "windsurf",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Zed => "zed",
        }
    }

    /// The key under which its files have the servers.
    pub fn key(self) -> &'static str {
        match self {
            Self::VsCode => "servers",
            Self::Codex => "mcp_servers",
            Self::Zed => "context_servers",
            _ => "mcpServers",
        }
    }

    /// The user's files, the usual one first.
    pub fn user_files(self, Places { user, apps, claude, .. }: &Places) -> Vec<PathBuf> {
        match self {
            Self::ClaudeCode if *claude == user.join(".claude") => vec![user.join(".claude.json")],
            Self::ClaudeCode => vec![claude.join(".claude.json"), user.join(".claude.json")],
            Self::ClaudeDesktop => {
                ["Claude", "claude"].map(|folder| apps.join(folder).join("claude_desktop_config.json")).into()
            }
            Self::Cursor => vec![user.join(".cursor/mcp.json")],
            Self::VsCode => ["mcp.json", "settings.json"].map(|file| apps.join("Code/User").join(file)).into(),
            Self::Windsurf => vec![user.join(".codeium/windsurf/mcp_config.json")],
            Self::Codex => vec![user.join(".codex/config.toml")],
            Self::Gemini => vec![user.join(".gemini/settings.json")],
            Self::Zed => vec![user.join(".config/zed/settings.json"), apps.join("zed/settings.json")],
        }
    }

    /// Its files in a project's folder, the usual one first.
    pub fn project_files(self) -> &'static [&'static str] {
        match self {
            Self::ClaudeCode => &[".mcp.json"],
            Self::Cursor => &[".cursor/mcp.json"],
            Self::VsCode => &[".vscode/mcp.json", ".vscode/settings.json"],
            Self::Codex => &[".codex/config.toml"],
            Self::Gemini => &[".gemini/settings.json"],
            Self::Zed => &[".zed/settings.json"],
            Self::ClaudeDesktop | Self::Windsurf => &[],
        }
    }

    fn variables(self) -> Variables {
        match self {
            Self::ClaudeCode => Variables::Claude,
            Self::Cursor | Self::VsCode | Self::Windsurf => Variables::Editor,
            Self::Gemini => Variables::Shell,
            Self::ClaudeDesktop | Self::Codex | Self::Zed => Variables::None,
        }
    }
}

/// As in the clients themselves, a project's entry comes before the user's.
pub(crate) fn scan(places: &Places, scan: &mut Scan) {
    // The working folder may be the user's home, and file names may not tell case apart.
    let mut seen = HashSet::new();
    let mut read = |scan: &mut Scan, file: PathBuf| {
        Some((seen.insert(file.canonicalize().ok()?).then(|| scan.read(&file))??, file))
    };
    for client in Client::ALL {
        let users = Vec::from_iter(client.user_files(places).into_iter().filter_map(|file| read(scan, file)));
        let projects =
            Vec::from_iter(client.project_files().iter().filter_map(|file| read(scan, places.project.join(file))));
        let locals = users
            .iter()
            .map(|(settings, file)| (&settings["projects"][&*places.project.to_string_lossy()], file, false));
        let locals = locals.filter(|_| client == Client::ClaudeCode);
        let all = locals
            .chain(projects.iter().map(|(settings, file)| (settings, file, true)))
            .chain(users.iter().map(|(settings, file)| (settings, file, false)));
        for (settings, file, is_from_project) in all {
            warn_of_misspelt_key(settings, client, file, scan);
            let origin = Origin {
                source: client.name(),
                file,
                plugin: None,
                is_from_project,
                variables: client.variables(),
                places,
                known: &[],
            };
            let older = [&settings["mcp"]["servers"], &settings["mcp.servers"]]
                .into_iter()
                .filter(|_| client == Client::VsCode);
            [&settings[client.key()]].into_iter().chain(older).for_each(|servers| scan.add_all(servers, &origin));
        }
    }
}

/// The client does not read those servers, so neither do we.
fn warn_of_misspelt_key(settings: &Json, client: Client, file: &Path, scan: &mut Scan) {
    let (key, letters) = (client.key(), |name: &str| name.replace(['_', '-'], "").to_ascii_lowercase());
    for (name, _) in settings.as_object().into_iter().flatten() {
        if name != key && letters(name) == letters(key) {
            scan.warn(file, format!("the servers under `{name}` are skipped; {} reads only `{key}`", client.name()));
        }
    }
}
