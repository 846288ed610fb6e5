//! `plugin.yml`: what an orchestrating skill knows of one server.

use std::path::PathBuf;

use serde_json::{Value as Json, json};

use crate::{Found, Places, Scan};

pub struct Metadata {
    pub path: PathBuf,
    pub folder: String,
    pub fields: Json,
}

impl Metadata {
    /// All that can be read, by folder.
    pub fn all(places: &Places, scan: &mut Scan) -> Vec<Self> {
        let mut folders =
            Vec::from_iter(places.skills().read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name()));
        folders.sort();
        let read = |folder: std::ffi::OsString| {
            let path = places.skills().join(&folder).join("plugin.yml");
            let fields = nexus_files::read_text(&path)
                .map_err(|error| error.to_string())
                .transpose()?
                .and_then(|text| parse(&text));
            let fields = fields.map_err(|reason| scan.warn(&path, format!("{reason}; the file is skipped"))).ok()?;
            Some(Self { path, folder: folder.to_string_lossy().into(), fields })
        };
        folders.into_iter().filter_map(read).collect()
    }

    /// The folder's name counts only where the file names no server.
    pub fn is_of(&self, server: &str) -> bool {
        self.fields["mcp_config"]["server_name"]
            .as_str()
            .map_or(self.folder.strip_prefix("mcp-") == Some(server), |named| named == server)
    }

    pub fn name(&self) -> &str {
        self.fields["name"].as_str().unwrap_or(&self.folder)
    }
}

/// Published files open with a comment in the style of C, which is not YAML.
fn parse(text: &str) -> Result<Json, String> {
    let (comment, rest) =
        text.split_once("*/").filter(|(comment, _)| comment.trim_start().starts_with("/*")).unwrap_or(("", text));
    let yaml = "\n".repeat(comment.matches('\n').count()) + rest;
    match serde_saphyr::from_str::<Json>(&yaml) {
        Ok(fields @ Json::Object(_)) => Ok(fields),
        Ok(_) => Err("it has no fields".into()),
        Err(error) => Err(format!(
            "{}this is not valid YAML",
            error.location().map_or(String::new(), |at| format!("line {}: ", at.line()))
        )),
    }
}

/// Texts are quoted as JSON, which is YAML too.
pub fn template(server: &Found, tools: &[String]) -> String {
    let (name, server_name, prefix) = (json!(format!("mcp-{}", server.id())), json!(server.name), json!(server.prefix));
    format!(
        "name: {name}\ntype: mcp\ndescription: What it is for\nmcp_config:\n  server_name: {server_name}\n  prefix: {prefix}\n  auto_detect: true\n\
        hooks:\n  - name: use\n    mcp_tools: {}\n",
        json!(tools)
    )
}
