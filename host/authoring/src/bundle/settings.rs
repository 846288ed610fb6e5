//! A panel's grants and secrets, as the settings that a person fills in. Nothing is granted until they do.

use std::collections::{BTreeMap, BTreeSet};

use nexus_core::config::PanelSettings;
use nexus_core::grants::wanted_hosts;
use nexus_net::HostPattern;
use nexus_net::secrets::redact;
use nexus_net::variables::{Piece, literal, pieces};
use nexus_reactor::Program;
use serde_json::{Map, Value as Json, json};

use super::PackError;

#[derive(Default)]
pub struct Settings {
    /// The manifest's form.
    pub user_config: Map<String, Json>,
    /// These two take what the person has entered to `nexus serve-bundle`.
    pub args: Vec<String>,
    pub env: Map<String, Json>,
    /// `[panels.ID]`.
    table: toml::Table,
}

impl Settings {
    pub fn new(program: &Program, configured: &PanelSettings) -> Result<Self, PackError> {
        let mut settings = Self::default();
        let region = [("locale", &configured.locale), ("time_zone", &configured.time_zone)];
        settings.table.extend(region.into_iter().filter_map(|(key, value)| Some((key.into(), value.clone()?.into()))));
        for name in BTreeSet::from_iter(program.panel.extensions.iter().map(|extension| extension.name.as_str())) {
            match name {
                "nexus.fs" => settings.ask_for_folders(),
                "nexus.http" => {
                    let hosts = BTreeSet::from_iter(wanted_hosts(program)?);
                    settings.ask_for_hosts(&hosts);
                    settings.ask_for_secrets(configured, &hosts);
                }
                other => return Err(PackError::Extension(other.into())),
            }
        }
        Ok(settings)
    }

    pub fn config(&self, id: &str) -> String {
        let panels = toml::Table::from_iter([(id.into(), self.table.clone().into())]);
        toml::Table::from_iter([("panels".into(), panels.into())]).to_string()
    }

    /// Gives the text that a client replaces with the setting's value.
    fn add(&mut self, key: &str, setting: Json) -> String {
        self.user_config.entry(key).or_insert(setting);
        format!("${{user_config.{key}}}")
    }

    fn ask_for_folders(&mut self) {
        for (kind, verb) in [("read", "read"), ("write", "change")] {
            let setting = json!({
                "type": "directory", "multiple": true, "default": [], "title": format!("Folders to {verb}"),
                "description": format!("The app may {verb} the files in these folders, and no others."),
            });
            let value = self.add(&format!("allow_{kind}"), setting);
            self.args.extend([format!("--{kind}"), value]);
        }
    }

    fn ask_for_hosts(&mut self, wanted: &BTreeSet<String>) {
        if wanted.is_empty() {
            let description =
                "The app may send requests to these hosts, such as api.example.com. Put commas between them.";
            let setting =
                json!({ "type": "string", "default": "", "title": "Hosts to reach", "description": description });
            let value = self.add("allow_net", setting);
            self.args.push(format!("--hosts={value}"));
        }
        for host in wanted {
            let name = if host == "*" { "any public host" } else { host };
            let setting = json!({
                "type": "boolean", "default": false, "title": format!("Reach {name}"),
                "description": format!("The app may send requests, and with them its data, to {name}."),
            });
            // A client keeps a setting by its key, and a later version must not get one host's grant for another.
            let value = self.add(&format!("allow_{}", short_hash(host)), setting);
            self.args.push(format!("--host={host}={value}"));
        }
    }

    fn ask_for_secrets(&mut self, configured: &PanelSettings, hosts: &BTreeSet<String>) {
        if let Some(url) = &configured.base_url {
            // It is packed unless it has a user, a written-out query or a long word. Any of those may be a key, except
            // a host that the panel itself names.
            let unnamed = hosts.iter().fold(url.clone(), |url, host| url.replace(&format!("//{host}/"), "/"));
            let is_short =
                |piece| !matches!(piece, Piece::Literal(text) if text.split(['/', '.']).any(|word| word.len() > 11));
            let is_plain = redact::url(url) == *url && pieces(&unnamed).into_iter().all(is_short);
            let template =
                self.template(is_plain.then_some(url), "Base URL", "The address of the service that the app uses.");
            self.table.insert("base_url".into(), template.into());
        }
        for (table, kind, by_host) in
            [("headers", "header", &configured.headers), ("query", "parameter", &configured.query)]
        {
            let of_host = |(host, named): (&HostPattern, &BTreeMap<String, String>)| {
                let value = |(name, template): (&String, &String)| {
                    let is_plain = redact::value(template) == *template && template.contains("${");
                    let purpose = format!("It is sent to {host} in the {kind} {name}.");
                    (
                        name.clone(),
                        self.template(is_plain.then_some(template), &format!("{name} for {host}"), &purpose).into(),
                    )
                };
                (host.to_string(), toml::Table::from_iter(named.iter().map(value)).into())
            };
            let by_host = toml::Table::from_iter(by_host.iter().map(of_host));
            self.table.insert(table.into(), by_host.into());
        }
    }

    /// Each variable in the author's text becomes a setting. A text that may hold a secret itself is not given, and is asked for whole.
    fn template(&mut self, text: Option<&String>, title: &str, purpose: &str) -> String {
        let pieces = text.map_or(vec![Piece::Variable { name: title, default: None }], |text| pieces(text));
        let convert = |piece| match piece {
            Piece::Literal(text) => literal(text),
            Piece::Variable { name, .. } => {
                let setting =
                    json!({ "type": "string", "sensitive": true, "required": true, "title": name, "description": "" });
                // A name of the author's choosing could replace PATH.
                let variable = format!("BUNDLE_{}", short_hash(name).to_ascii_uppercase());
                let key = variable.to_ascii_lowercase();
                let value = self.add(&key, setting);
                let description = &mut self.user_config[&key]["description"];
                *description = format!("{} {purpose}", description.as_str().unwrap_or_default()).trim().into();
                self.env.insert(variable.clone(), value.into());
                format!("${{{variable}}}")
            }
        };
        pieces.into_iter().map(convert).collect()
    }
}

fn short_hash(text: &str) -> String {
    nexus_reactor::sha256([text.as_bytes()])[..16].into()
}
