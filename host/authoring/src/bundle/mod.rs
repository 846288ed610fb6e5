//! Packs a panel as an MCP Bundle: a zip file that a client such as Claude Desktop installs, with all that it takes to run.

mod settings;

use std::collections::BTreeMap;
use std::io::{Cursor, Write};

use nexus_core::config::PanelSettings;
use nexus_core::tools_of;
use nexus_reactor::Program;
use serde_json::{Value as Json, json};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use settings::Settings;

/// The built panel, in a bundle.
pub const PANEL: &str = "panel.wasm";
/// The panel's part of the config, in a bundle. It names secrets, and holds none.
pub const CONFIG: &str = "config.toml";

/// Why a panel cannot be packed.
#[derive(Debug, thiserror::Error)]
pub enum PackError {
    /// A bundle has only `nexus.http` and `nexus.fs`.
    #[error("the panel uses `{0}`, which a bundle does not have; it has only nexus.http and nexus.fs")]
    Extension(String),
    /// The panel lists a host that cannot be granted.
    #[error(transparent)]
    Host(#[from] nexus_net::InvalidHost),
    /// The zip file cannot be written.
    #[error(transparent)]
    Zip(#[from] zip::result::ZipError),
}

/// A system that a bundle can run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "they are the systems' names")]
pub enum Platform {
    Linux,
    MacOs,
    Windows,
}

impl Platform {
    /// The one that a program is for.
    pub fn of(binary: &[u8]) -> Option<Self> {
        match binary {
            [0x7f, b'E', b'L', b'F', ..] => Some(Self::Linux),
            [0xcf, 0xfa, 0xed, 0xfe, ..] | [0xca, 0xfe, 0xba, 0xbe, ..] => Some(Self::MacOs),
            [b'M', b'Z', ..] => Some(Self::Windows),
            _ => None,
        }
    }

    /// What manifests call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Linux => "linux",
            Self::MacOs => "darwin",
            Self::Windows => "win32",
        }
    }

    fn entry_point(self) -> String {
        format!("server/{}/nexus{}", self.name(), if self == Self::Windows { ".exe" } else { "" })
    }
}

/// What goes into a bundle.
pub struct Bundle<'a> {
    /// The panel.
    pub program: &'a Program,
    /// The same, built.
    pub built: &'a [u8],
    /// What the author's config has for it.
    pub configured: &'a PanelSettings,
    /// The `nexus` command, for one system or more.
    pub binaries: &'a BTreeMap<Platform, Vec<u8>>,
}

impl Bundle<'_> {
    /// Gives the zip file, and the titles of the settings that a person is asked for.
    pub fn pack(&self) -> Result<(Vec<u8>, Vec<String>), PackError> {
        let settings = Settings::new(self.program, self.configured)?;
        let (manifest, config) = (format!("{:#}\n", self.manifest(&settings)), settings.config(self.program.id()));
        let files = [("manifest.json", manifest.as_bytes()), (PANEL, self.built), (CONFIG, config.as_bytes())];
        let files = files.map(|(name, bytes)| (name.to_owned(), bytes, 0o644));
        let programs = self.binaries.iter().map(|(platform, bytes)| (platform.entry_point(), &bytes[..], 0o755));
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        for (name, bytes, mode) in files.into_iter().chain(programs) {
            zip.start_file(name, SimpleFileOptions::default().unix_permissions(mode))?;
            zip.write_all(bytes).map_err(zip::result::ZipError::from)?;
        }
        let titles = settings.user_config.values().filter_map(|setting| setting["title"].as_str().map(String::from));
        Ok((zip.finish()?.into_inner(), titles.collect()))
    }

    fn manifest(&self, settings: &Settings) -> Json {
        let meta = &self.program.panel.meta;
        let author = meta.author.as_deref().unwrap_or("Unknown");
        // Clients tell bundles apart by name and author, so their data is kept apart by those too.
        let home = format!("{}-{}", meta.id, &nexus_reactor::sha256([author.as_bytes()])[..8]);
        let args = ["serve-bundle".into(), "${__dirname}".into(), format!("--home={home}")];
        let command = |platform: &Platform| format!("${{__dirname}}/{}", platform.entry_point());
        let platforms = Vec::from_iter(self.binaries.keys());
        let overrides =
            platforms.iter().skip(1).map(|platform| (platform.name(), json!({ "command": command(platform) })));
        let tools = tools_of(self.program)
            .into_iter()
            .map(|tool| json!({ "name": tool.name, "description": tool.description }));
        json!({
            "manifest_version": "0.3",
            "name": meta.id,
            "display_name": meta.title,
            "version": semantic_version(meta.version.as_deref().unwrap_or("1")),
            "description": meta.description.as_ref().unwrap_or(&meta.title),
            "author": { "name": author },
            "keywords": meta.tags,
            "server": {
                "type": "binary",
                "entry_point": platforms.first().map(|platform| platform.entry_point()),
                "mcp_config": {
                    "command": platforms.first().copied().map(command),
                    "args": Vec::from_iter(args.iter().chain(&settings.args)),
                    "env": settings.env,
                    "platform_overrides": Json::from_iter(overrides),
                },
            },
            "tools": Json::from_iter(tools),
            "tools_generated": true,
            "prompts_generated": !self.program.panel.prompts.is_empty(),
            "compatibility": { "platforms": Json::from_iter(platforms.iter().map(|platform| platform.name())) },
            "user_config": settings.user_config,
        })
    }
}

/// Clients compare versions of three numbers, so `2.1` becomes `2.1.0`.
fn semantic_version(version: &str) -> String {
    let version = version.strip_prefix('v').unwrap_or(version);
    let is_numbers = version.split('.').all(|part| part.parse::<u64>().is_ok());
    let missing = if is_numbers { 3_usize.saturating_sub(version.split('.').count()) } else { 0 };
    version.to_owned() + &".0".repeat(missing)
}
