//! Reads each client's files as that client does: which of them count, in what order, and what switches a server off.
//!
//! It does not find the servers of extensions, of Codex's plugins, of VS Code's other profiles and Insiders, of
//! Copilot's CLI or of Devin Desktop. Nor does it read whether a client trusts a project: the user is asked.

mod claude_code;
mod claude_plugins;
mod codex;
mod editors;
mod gemini;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use nexus_gateway::Settings;
use serde_json::Value as Json;

use crate::known_clients::Client;
use crate::server_entry::{Origin, Scope};
use crate::{Places, Scan};

/// Reads every client's settings, and then the Claude plugins.
pub fn scan(places: &Places) -> Scan {
    let mut reader = Reader { places, scan: Scan::default(), seen: HashSet::new() };
    let claude = claude_code::read(&mut reader);
    for client in Client::ALL {
        match client {
            Client::ClaudeCode => {}
            Client::Codex => codex::read(&mut reader),
            Client::Gemini => gemini::read(&mut reader),
            _ => editors::read(&mut reader, client),
        }
    }
    claude_plugins::scan(places, &claude, &mut reader.scan);
    reader.scan
}

struct Reader<'a> {
    places: &'a Places,
    scan: Scan,
    /// The working folder may be the user's home, and file names may not tell case apart.
    seen: HashSet<PathBuf>,
}

/// One of a client's files.
struct Layer {
    file: PathBuf,
    settings: Json,
    scope: Scope,
}

fn texts(list: &Json) -> impl Iterator<Item = &str> + Clone {
    list.as_array().into_iter().flatten().filter_map(Json::as_str)
}

impl Reader<'_> {
    fn layer(&mut self, client: Client, file: PathBuf, scope: Scope) -> Option<Layer> {
        let settings = self.seen.insert(file.canonicalize().ok()?).then(|| self.scan.read(&file))??;
        self.warn_of_misspelt_key(&settings, client, &file);
        Some(Layer { file, settings, scope })
    }

    /// The files of these folders and then the user's. As in the clients themselves, the first has precedence.
    fn layers(&mut self, client: Client, folders: &[&Path]) -> Vec<Layer> {
        let users = Vec::from_iter(
            client.user_files(self.places).into_iter().filter_map(|file| self.layer(client, file, Scope::User)),
        );
        let files = folders.iter().flat_map(|folder| client.project_files().iter().map(move |file| (folder, file)));
        let mut layers = Vec::from_iter(
            files.filter_map(|(folder, file)| self.layer(client, folder.join(file), Scope::Project(folder.into()))),
        );
        layers.extend(users);
        layers
    }

    fn add(&mut self, client: Client, layer: &Layer, servers: &Json, adjust: &dyn Fn(&str, &mut Settings)) {
        let origin = Origin {
            client: Some(client),
            file: &layer.file,
            plugin: None,
            scope: &layer.scope,
            places: self.places,
            known: &[],
        };
        self.scan.add_all(servers, &origin, adjust);
    }

    /// The client does not read those servers, so neither do we.
    fn warn_of_misspelt_key(&mut self, settings: &Json, client: Client, file: &Path) {
        let (key, letters) = (client.key(), |name: &str| name.replace(['_', '-'], "").to_ascii_lowercase());
        for (name, _) in settings.as_object().into_iter().flatten() {
            if name != key && letters(name) == letters(key) {
                self.scan.warn(
                    file,
                    format!("the servers under `{name}` are skipped; {} reads only `{key}`", client.name()),
                );
            }
        }
    }
}
