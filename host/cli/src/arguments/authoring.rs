//! The commands for writing panels.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser};
use nexus_authoring::templates::TEMPLATES;
use nexus_clients::known_clients::Client;

use super::Format;

#[derive(Args)]
pub struct New {
    /// The panel's id. It is written to NAME.nxml, or with the typescript template to NAME/NAME.nxml
    pub name: PathBuf,
    /// What to start from
    #[arg(long, default_value = "list", value_parser = PossibleValuesParser::new(TEMPLATES.map(|(name, shows)| PossibleValue::new(name).help(shows))))]
    pub template: String,
}

#[derive(Args)]
pub struct Test {
    /// Files, and folders to search
    #[arg(required = true)]
    pub paths: Vec<PathBuf>,
    /// Run only the tests whose names hold this text
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    pub filter: String,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub struct Fmt {
    /// Files, and folders to search
    #[arg(default_value = ".")]
    pub paths: Vec<PathBuf>,
    /// Change nothing. Name the files that would change, and exit with 1 if there are any
    #[arg(long)]
    pub check: bool,
}

#[derive(Args)]
pub struct Install {
    /// The app that should start the panel
    #[arg(value_parser = PossibleValuesParser::new(Client::ALL.map(Client::name)))]
    pub client: String,
    /// A panel's file, or a folder of panels
    pub path: PathBuf,
    /// Only show the entry
    #[arg(long)]
    pub print: bool,
    /// Write to the working folder's settings, in place of the user's. Claude Desktop and Windsurf have no such
    /// settings
    #[arg(long)]
    pub project: bool,
    /// Replace another program's entry of the same name. An entry of Nexus's own is updated without this
    #[arg(long)]
    pub force: bool,
    /// After --, the options for `serve`, such as `--allow-net HOST`
    #[arg(last = true)]
    pub options: Vec<String>,
}

#[derive(Args)]
pub struct Pack {
    /// The panel's file
    pub file: PathBuf,
    /// Where to write the bundle, in place of ID.mcpb
    #[arg(short, long, value_name = "FILE.mcpb")]
    pub output: Option<PathBuf>,
    /// Pack this `nexus` of the same release, such as one for macOS, in place of the running one (repeatable)
    #[arg(long, value_name = "FILE")]
    pub binary: Vec<PathBuf>,
}

#[derive(Args)]
pub struct ServeBundle {
    /// Where the bundle is unpacked
    pub folder: PathBuf,
    /// The name of the folder for its data
    #[arg(long)]
    pub home: String,
    /// A host that the panel wants, as HOST=true or HOST=false
    #[arg(long)]
    pub host: Vec<String>,
    /// The hosts that the person has typed
    #[arg(long, default_value = "")]
    pub hosts: String,
    /// The folders that it may read
    #[arg(long, num_args = 0..)]
    pub read: Vec<String>,
    /// The folders that it may change
    #[arg(long, num_args = 0..)]
    pub write: Vec<String>,
}
