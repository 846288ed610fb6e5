//! Kits: sets of servers in `kit.d/*.json`, in the format of MAGG.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use nexus_core::files;
use serde::Deserialize;
use serde_json::Value as Json;

use crate::edit::{EditError, edit};
use crate::{Settings, Transport};

/// A kit, which goes by the stem of its file.
pub struct Kit {
    /// That stem.
    pub name: String,
    /// The file.
    pub path: PathBuf,
    /// What it is for.
    pub description: String,
    /// Words to find it by.
    pub keywords: Vec<String>,
    /// Its servers.
    pub servers: BTreeMap<String, Settings>,
    /// Why some of them were left out.
    pub warnings: Vec<String>,
}

#[derive(Deserialize)]
struct KitFile {
    description: Option<String>,
    keywords: Option<Vec<String>>,
    #[serde(default)]
    servers: BTreeMap<String, Json>,
}

#[derive(Deserialize)]
struct Entry {
    command: Option<String>,
    args: Option<Vec<Json>>,
    env: Option<BTreeMap<String, Json>>,
    cwd: Option<String>,
    #[serde(alias = "url")]
    uri: Option<String>,
    notes: Option<String>,
    enabled: Option<bool>,
    #[serde(default)]
    transport: Json,
}

/// Numbers and booleans are often written without quotes.
fn text(value: Json) -> String {
    if let Json::String(text) = value { text } else { value.to_string() }
}

impl From<Entry> for Settings {
    fn from(Entry { command, args, env, cwd, uri, notes, enabled, transport }: Entry) -> Self {
        let common = Self { description: notes, enabled: enabled.filter(|enabled| !enabled), ..Self::default() };
        let Some(command) = command else {
            let headers = BTreeMap::deserialize(&transport["headers"]).unwrap_or_default();
            let is_sse = uri.as_ref().is_some_and(|uri| uri.trim_end_matches('/').ends_with("/sse"));
            return Self { url: uri, headers, transport: is_sse.then_some(Transport::Sse), ..common };
        };
        // Some kits give the whole command line as the command.
        let is_line = args.as_ref().is_none_or(Vec::is_empty) && !Path::new(&command).exists();
        let mut words = is_line.then(|| shlex::split(&command)).flatten().unwrap_or_else(|| vec![command]).into_iter();
        Self {
            command: words.next(),
            args: words.chain(args.into_iter().flatten().map(text)).collect(),
            env: env.into_iter().flatten().map(|(name, value)| (name, text(value))).collect(),
            cwd,
            ..common
        }
    }
}

/// The names of a home's kits.
pub fn names(home: &Path) -> Vec<String> {
    let files = home.join("kit.d").read_dir().into_iter().flatten().flatten();
    let mut names =
        Vec::from_iter(files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".json")?.to_owned())));
    names.sort();
    names
}

impl Kit {
    /// Reads one of a home's kits.
    pub fn read(home: &Path, name: &str) -> Result<Self, EditError> {
        let (known, path) = (names(home), home.join("kit.d").join(format!("{name}.json")));
        if !known.iter().any(|known| known == name) {
            let unknown = nexus_reactor::not_found("kit", name, known.iter().map(String::as_str));
            return Err(EditError::Invalid(format!(
                "{unknown} (kits are the .json files in {})",
                home.join("kit.d").display()
            )));
        }
        let invalid = |reason: String| EditError::Invalid(format!("{}: {reason}", path.display()));
        let text = files::read_text(&path).map_err(|error| invalid(error.to_string()))?.unwrap_or_default();
        let file: KitFile = serde_json::from_str(&text).map_err(|error| invalid(error.to_string()))?;
        let (mut servers, mut warnings) = (BTreeMap::new(), Vec::new());
        for (own, entry) in file.servers {
            let (name, read) = (
                nexus_nxml::id_from_stem(&own),
                Entry::deserialize(entry).map_err(|_| "a field has the wrong type".into()),
            );
            match read.map(Settings::from).and_then(|settings| settings.check(&name).map(|()| settings)) {
                Ok(_) if servers.contains_key(&name) => {
                    warnings.push(format!("{}: the server `{own}` is left out: `{name}` is taken", path.display()));
                }
                Ok(settings) => drop(servers.insert(name, settings)),
                Err(reason) => warnings.push(format!("{}: the server `{own}` is left out: {reason}", path.display())),
            }
        }
        let (description, keywords) = (file.description.unwrap_or_default(), file.keywords.unwrap_or_default());
        Ok(Self { name: name.into(), path, description, keywords, servers, warnings })
    }

    /// Adds the servers that the config lacks, and gives their names. One that was added by hand stays as it is.
    pub fn load(&self, home: &Path) -> Result<Vec<String>, EditError> {
        edit(home, |draft| {
            let mut added = Vec::new();
            for (name, settings) in &self.servers {
                match draft.before.servers.get(name).map(|known| known.kits.clone()) {
                    None => {
                        draft.add(name, &Settings { kits: vec![self.name.clone()], ..settings.clone() })?;
                        added.push(name.clone());
                    }
                    Some(kits) if kits.is_empty() || kits.contains(&self.name) => {}
                    Some(kits) => {
                        draft.set(name, "kits", toml_edit::Array::from_iter(kits.iter().chain([&self.name])))?
                    }
                }
            }
            Ok(added)
        })
    }
}

/// Removes the servers that only this kit brought, and gives their names. The kit's file need not exist any more.
pub fn unload(home: &Path, kit: &str) -> Result<Vec<String>, EditError> {
    edit(home, |draft| {
        let (mut removed, mut brought) = (Vec::new(), draft.before.servers.clone());
        brought.retain(|_, settings| settings.kits.iter().any(|own| own == kit));
        if brought.is_empty() {
            Kit::read(home, kit)?;
        }
        for (name, settings) in brought {
            match toml_edit::Array::from_iter(settings.kits.iter().filter(|own| *own != kit)) {
                others if others.is_empty() => {
                    draft.remove(&name)?;
                    removed.push(name);
                }
                others => draft.set(&name, "kits", others)?,
            }
        }
        Ok(removed)
    })
}
