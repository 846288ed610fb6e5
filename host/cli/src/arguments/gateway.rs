//! The commands that manage other servers.

use clap::{ArgGroup, Args, Subcommand};

use super::Format;

#[derive(Subcommand)]
pub enum ServerCommand {
    /// Add a server to the config. Nothing is started
    Add(Box<AddServer>),
    /// List the servers
    List(Format),
    /// Show a server's settings, and its tools if they are known
    Info {
        name: String,
        #[command(flatten)]
        format: Format,
    },
    /// Remove a server from the config
    Remove { name: String },
    /// Relay a server again
    Enable { name: String },
    /// Stop relaying a server, and keep its settings
    Disable { name: String },
    /// Start servers and list their tools, to see that they work
    Check {
        /// By default, all that are enabled
        names: Vec<String>,
        #[command(flatten)]
        format: Format,
    },
}

#[derive(Args)]
#[command(group = ArgGroup::new("target").required(true).multiple(true).args(["command", "npm", "url"]))]
#[command(after_help = "Keep secrets out of the config by naming variables: --header 'Authorization: Bearer ${TOKEN}'")]
pub struct AddServer {
    /// Its tools are listed as NAME__TOOL
    pub name: String,
    /// The command that starts it; with --npm, the package's arguments
    #[arg(last = true)]
    pub command: Vec<String>,
    /// An npm package to run with npx, pinned to the version that is current now
    #[arg(long, value_name = "PACKAGE")]
    pub npm: Option<String>,
    /// The address of a server that runs elsewhere
    #[arg(long, conflicts_with_all = ["command", "npm", "env", "cwd"])]
    pub url: Option<String>,
    /// Where to try next when the URL cannot be reached (repeatable)
    #[arg(long, value_name = "URL", requires = "url")]
    pub fallback_url: Vec<String>,
    /// A variable for the command. Without a value, it is passed on from Nexus's own (repeatable)
    #[arg(long, value_name = "NAME[=VALUE]")]
    pub env: Vec<String>,
    /// A header for every request (repeatable)
    #[arg(long, value_name = "NAME: VALUE", requires = "url")]
    pub header: Vec<String>,
    /// The command's working folder
    #[arg(long, value_name = "DIR")]
    pub cwd: Option<std::path::PathBuf>,
    /// Relay only the tools that match, such as read_* (repeatable)
    #[arg(long, value_name = "PATTERN")]
    pub include: Vec<String>,
    /// Do not relay the tools that match (repeatable)
    #[arg(long, value_name = "PATTERN")]
    pub exclude: Vec<String>,
}

#[derive(Subcommand)]
pub enum KitCommand {
    /// List the kits
    List(Format),
    /// Show a kit's servers
    Info {
        name: String,
        #[command(flatten)]
        format: Format,
    },
    /// Add a kit's servers to the config
    Load { name: String },
    /// Remove the servers that only this kit brought
    Unload { name: String },
}

#[derive(Subcommand)]
pub enum ConfigCommand {
    /// Print the settings, with secrets masked
    Show(Format),
    /// The same as JSON
    Export(Format),
    /// Print where the file is
    Path,
}

#[derive(Args)]
pub struct Detect {
    /// Start or contact each server, list its tools, and update the plugin registry
    #[arg(long)]
    pub probe: bool,
    /// Add these servers, or all, to the config
    #[arg(long, value_name = "NAME", num_args = 0..)]
    pub import: Option<Vec<String>>,
    /// Use what the working folder declares without asking
    #[arg(long)]
    pub yes: bool,
    #[command(flatten)]
    pub format: Format,
}
