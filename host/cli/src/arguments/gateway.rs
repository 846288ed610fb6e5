//! The commands that manage other servers.

use std::path::PathBuf;

use clap::{ArgGroup, Args, Subcommand};
use nexus_net::HostPattern;

use super::Format;

#[derive(Subcommand)]
pub enum ServerCommand {
    /// Add a server to the config. Nothing is started
    Add(Box<AddServer>),
    /// List the servers
    List(Format),
    /// Show a server's settings, and its tools if they are known
    Info {
        /// The server's name
        name: String,
        #[command(flatten)]
        format: Format,
    },
    /// Remove a server from the config
    ///
    /// For an approved server, this takes back its approval and that of its secrets.
    Remove {
        /// The server's name
        name: String,
    },
    /// Relay a server again
    Enable {
        /// The server's name
        name: String,
    },
    /// Stop relaying a server, and keep its settings
    Disable {
        /// The server's name
        name: String,
    },
    /// Sign in to a server that uses OAuth
    ///
    /// It prints an address, opens it in your browser, and ends when you have agreed there. A running workspace uses
    /// the sign-in at once.
    Login(Box<Login>),
    /// End the sign-in to a server, and forget its tokens
    Logout {
        /// The server's name
        name: String,
    },
    /// List the servers that have a later release
    ///
    /// It exits with 1 if a registry cannot be asked.
    Outdated(Format),
    /// Move a server to its latest release, and show how its tools differ
    ///
    /// For an approved server it makes a request, and the old release runs until that is approved.
    Update {
        /// The server's name
        name: String,
        /// Only show the differences
        #[arg(long)]
        dry_run: bool,
    },
    /// Start servers and list their tools, to see that they work
    ///
    /// It refreshes their cached lists, and exits with 1 if a server is unhealthy.
    Check {
        /// The servers to check, by default all that are enabled
        names: Vec<String>,
        #[command(flatten)]
        format: Format,
    },
}

#[derive(Args)]
#[command(group = ArgGroup::new("target").required(true).multiple(true).args(["command", "npm", "url"]))]
#[command(override_usage = "nexus server add [OPTIONS] <NAME> <--npm <PACKAGE>|--url <URL>|-- <COMMAND>...>")]
#[command(after_help = "Keep secrets out of the config by naming variables: --header 'Authorization: Bearer ${TOKEN}'")]
pub struct AddServer {
    /// The server's name. Its tools are listed as NAME__TOOL
    pub name: String,
    /// After --, the command that starts the server, or with --npm the package's arguments. If a word is a relative
    /// path that exists, the server runs in the present working folder
    #[arg(last = true)]
    pub command: Vec<String>,
    /// An npm package to run with npx, pinned to the version that is current now
    #[arg(long, value_name = "PACKAGE")]
    pub npm: Option<String>,
    /// The address of a server that runs elsewhere. With several, each call goes to the least busy (repeatable)
    #[arg(long, conflicts_with_all = ["command", "npm", "env", "cwd", "sandbox", "replicas", "allow_read", "allow_write", "allow_net"])]
    pub url: Vec<String>,
    /// Where to try next when the URL cannot be reached (repeatable)
    #[arg(long, value_name = "URL", requires = "url")]
    pub fallback_url: Vec<String>,
    /// A variable for the command. Without a value, it is passed on from Nexus's own (repeatable)
    #[arg(long, value_name = "NAME[=VALUE]")]
    pub env: Vec<String>,
    /// A header to send with every request (repeatable)
    #[arg(long, value_name = "NAME: VALUE", requires = "url")]
    pub header: Vec<String>,
    /// The command's working folder
    #[arg(long, value_name = "DIR")]
    pub cwd: Option<PathBuf>,
    /// Relay only the tools that match, such as read_* (repeatable)
    #[arg(long, value_name = "PATTERN")]
    pub include: Vec<String>,
    /// Do not relay the tools that match (repeatable)
    #[arg(long, value_name = "PATTERN")]
    pub exclude: Vec<String>,
    /// How many processes of the command share its calls
    #[arg(long, value_name = "N")]
    pub replicas: Option<usize>,
    /// Confine the command to its own files, and to what is granted. Any grant implies this
    #[arg(long)]
    pub sandbox: bool,
    #[command(flatten)]
    pub grants: SandboxGrants,
    #[command(flatten)]
    pub client: OAuthClient,
}

#[derive(Args)]
pub struct SandboxGrants {
    /// Let the confined program read in this folder (repeatable)
    #[arg(long, value_name = "DIR", value_parser = existing_path)]
    pub allow_read: Vec<PathBuf>,
    /// Let the confined program write, rename and remove in this folder (repeatable)
    #[arg(long, value_name = "DIR", value_parser = existing_path)]
    pub allow_write: Vec<PathBuf>,
    /// Let the confined program reach this host. *.example.com covers the names under it (repeatable)
    #[arg(long, value_name = "HOST[:PORT]")]
    pub allow_net: Vec<HostPattern>,
}

fn existing_path(text: &str) -> std::io::Result<PathBuf> {
    std::fs::canonicalize(text)
}

#[derive(Args)]
pub struct OAuthClient {
    /// The id that was registered for Nexus with the server's authorisation server, or the URL of its metadata
    #[arg(long, value_name = "ID")]
    pub client_id: Option<String>,
    /// The secret that goes with that id, best as '${VARIABLE}'
    #[arg(long, value_name = "SECRET")]
    pub client_secret: Option<String>,
    /// Sign in with that id and secret alone, as a machine does
    #[arg(long)]
    pub client_credentials: bool,
    /// The redirect that was registered with that id
    #[arg(long, value_name = "URL")]
    pub redirect_uri: Option<String>,
}

#[derive(Args)]
#[command(after_help = "Over SSH, open the printed address in any browser, and paste the one that it ends at.")]
pub struct Login {
    /// The server's name
    pub name: String,
    /// Ask for this scope too, beside those of the last sign-in (repeatable)
    #[arg(long)]
    pub scope: Vec<String>,
    /// The address of a server that is not set up yet, so that it can be introspected
    #[arg(long)]
    pub url: Option<String>,
    /// Only print the address to sign in at. Otherwise $BROWSER chooses the browser to open
    #[arg(long)]
    pub no_open: bool,
    #[command(flatten)]
    pub client: OAuthClient,
}

#[derive(Subcommand)]
pub enum KitCommand {
    /// List the kits
    List(Format),
    /// Show a kit's servers
    Info {
        /// The kit's name
        name: String,
        #[command(flatten)]
        format: Format,
    },
    /// Add a kit's servers to the config, unless it has servers of those names
    Load {
        /// The kit's name
        name: String,
    },
    /// Remove the servers that only this kit brought. One that you added yourself stays
    Unload {
        /// The kit's name
        name: String,
    },
}

#[derive(Subcommand)]
pub enum ConfigCommand {
    /// Print the settings as TOML, without comments and with secrets masked
    Show(Format),
    /// Print the settings as JSON, with secrets masked
    Export(Format),
    /// Print where config.toml is
    Path,
}

#[derive(Args)]
pub struct Detect {
    /// Start or contact each server, list its tools, and update the plugin registry
    #[arg(long)]
    pub probe: bool,
    /// Add these servers, or all, to the config. A value that looks like a secret is replaced by a variable, which a
    /// warning names. Nexus itself is skipped, and so is a name that is taken
    #[arg(long, value_name = "NAME", num_args = 0..)]
    pub import: Option<Vec<String>>,
    /// Probe or import what the working folder declares without asking. Otherwise Nexus asks first, and with no
    /// terminal it leaves such a server out
    #[arg(long)]
    pub yes: bool,
    #[command(flatten)]
    pub format: Format,
}
