//! The command line's grammar. The comments here are its help.

mod authoring;
mod discovery;
mod gateway;
mod teams;

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use nexus_core::Caller;
use nexus_core::resource::Resource;

pub use authoring::*;
pub use discovery::*;
pub use gateway::*;
pub use teams::*;

/// Runs NXML panels: MCP apps with lasting state and sandboxed tools.
///
/// State and config.toml are kept in $NEXUS_HOME, by default the platform's data folder.
#[derive(Parser)]
#[command(name = "nexus", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Keep state, tokens and approvals in this PostgreSQL database, in place of the home [env: NEXUS_STORE]
    #[arg(long, global = true, value_name = "URL", display_order = 100)]
    pub store: Option<String>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Serve panels over MCP, and reload them when they are edited
    Serve(Serve),
    /// Show panels in the browser while you write them, with what the checker finds laid over the page
    Dev(Dev),
    /// Call one tool and print its result
    Call {
        #[command(flatten)]
        target: Target,
        /// The tool's name
        tool: String,
        /// One JSON object, or key=value pairs
        arguments: Vec<String>,
        /// The answer to one of its questions, such as sure='{"action":"accept"}' (repeatable)
        #[arg(long, value_name = "KEY=JSON")]
        answer: Vec<String>,
    },
    /// Print a panel's state, computed values, view, meta, history, jobs or rows
    Read {
        #[command(flatten)]
        target: Target,
        /// state, computed, view, meta, history, jobs, or db/NAME for a collection
        #[arg(value_parser = resource)]
        resource: Resource,
    },
    /// Report every error and warning in panels, without running them
    Check(Check),
    /// Start a panel from a template
    New(New),
    /// Run the tests in panels' files
    Test(Test),
    /// Lay panels out in the usual way
    Fmt(Fmt),
    /// Serve an editor, with the Language Server Protocol on stdio
    Lsp {
        /// Report handlers that declare no capabilities
        #[arg(long)]
        strict: bool,
        /// Some editors pass it; there is no other transport
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Add a panel to the settings of an MCP client
    Install(Install),
    /// Print the script that completes this command in a shell
    Completions { shell: clap_complete::Shell },
    /// Put a panel and its Rust guests into one WebAssembly file, which serve, call and read run by itself
    Build {
        /// The panel's file
        file: PathBuf,
        /// Where to write it
        #[arg(short, long, value_name = "FILE.wasm")]
        output: PathBuf,
        /// Refuse handlers that declare no capabilities
        #[arg(long)]
        strict: bool,
    },
    /// Put a panel and this program into an .mcpb bundle, which clients such as Claude Desktop install
    Pack(Pack),
    /// Take back a commit, by default the latest that is not undone yet
    Undo {
        #[command(flatten)]
        target: Target,
        /// The version that the commit made
        version: Option<u64>,
    },
    /// Make the state what it was at an earlier version, as a new commit
    Restore {
        #[command(flatten)]
        target: Target,
        /// A version from the panel's history, or 0
        version: u64,
    },
    /// Print a panel's whole state, private and hidden keys included
    Export {
        #[command(flatten)]
        target: Target,
    },
    /// Replace a panel's state with an export
    Import {
        #[command(flatten)]
        target: Target,
        /// The export's file, or - for standard input
        export: PathBuf,
    },
    /// Give every key its default again
    Reset {
        #[command(flatten)]
        target: Target,
        /// Confirm it
        #[arg(long, required = true)]
        yes: bool,
        /// Also remove the values from history and from the store's files, for good. Without --as, those of every caller
        #[arg(long)]
        erase: bool,
    },
    /// Look at the jobs of a panel, and retry or cancel one
    #[command(subcommand)]
    Jobs(JobsCommand),
    /// Manage the other MCP servers that a workspace relays
    #[command(subcommand)]
    Server(ServerCommand),
    /// Add and remove sets of servers, from the kit.d folder in the home
    #[command(subcommand)]
    Kit(KitCommand),
    /// Show the config
    #[command(subcommand)]
    Config(ConfigCommand),
    /// Find the servers that your other MCP clients and Claude plugins are set up with
    Detect(Detect),
    /// Search registries and this machine for MCP servers and APIs. None is contacted
    Discover(Discover),
    /// Learn the tools of a server, an API or a panel, and queue them for approval
    Introspect(Introspect),
    /// Look at what waits for approval, and decide
    #[command(subcommand)]
    Approvals(ApprovalsCommand),
    /// Manage the tokens that serve --auth accepts
    #[command(subcommand)]
    Token(TokenCommand),
    /// Copy all that the home has stored into the empty database that --store names
    Migrate,
    /// Serve the panel of a bundle, with the settings that its client passes
    #[command(hide = true)]
    ServeBundle(ServeBundle),
    /// Be the host behind the Python or the Node package
    #[command(hide = true)]
    Embed,
    /// The same as detect --probe
    #[command(hide = true)]
    TestMcpDetection(Detect),
}

#[derive(Subcommand)]
pub enum JobsCommand {
    /// List the schedules, and the jobs that run, have failed or wait
    List {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        format: Format,
    },
    /// Make a job due at once, with all its attempts. A serve runs it
    Retry {
        #[command(flatten)]
        target: Target,
        /// The job's id
        id: String,
    },
    /// Remove a job. One that is running then commits nothing
    Cancel {
        #[command(flatten)]
        target: Target,
        /// The job's id
        id: String,
    },
}

#[derive(Args, Default)]
pub struct Serve {
    /// One file: that panel, its tools under their own names. Folders or several paths: all their panels and the
    /// configured servers, with tools named PANEL__TOOL and SERVER__TOOL. None: the home's panels folder
    pub paths: Vec<PathBuf>,
    /// Serve MCP and the pages at an address such as 127.0.0.1:8080, in place of stdio
    #[arg(long, value_name = "ADDR")]
    pub http: Option<String>,
    /// List only the nexus_ tools. Agents reach the others with nexus_find and nexus_call
    #[arg(long)]
    pub compact: bool,
    /// Let agents write panels into the workspace. One that reaches outside itself waits for your approval
    #[arg(long)]
    pub author: bool,
    /// Log one JSON object on each line
    #[arg(long)]
    pub log_json: bool,
    #[command(flatten)]
    pub exposure: Exposure,
    #[command(flatten)]
    pub hosting: Hosting,
}

#[derive(Args)]
pub struct Dev {
    /// A panel's file, or a folder of panels
    pub path: PathBuf,
    /// Serve at this loopback address, in place of a free port
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0", hide_default_value = true)]
    pub http: String,
    /// Only print the page's address
    #[arg(long)]
    pub no_open: bool,
    #[command(flatten)]
    pub hosting: Hosting,
}

#[derive(Args)]
pub struct Check {
    /// Files, and folders to search
    #[arg(required = true)]
    pub paths: Vec<PathBuf>,
    /// Print the findings as JSON
    #[arg(long)]
    pub json: bool,
    /// Refuse handlers that declare no capabilities
    #[arg(long)]
    pub strict: bool,
    /// Write the inferred capabilities into the files
    #[arg(long)]
    pub fix: bool,
    /// Run the last 100 recorded calls again on each file, and list those that now go differently
    #[arg(long)]
    pub replay: bool,
    /// With --replay, whose calls, for a panel with scope="caller"
    #[arg(long = "as", value_name = "NAME", requires = "replay")]
    pub caller: Option<String>,
}

#[derive(Args)]
pub struct Target {
    /// The panel's file
    pub file: PathBuf,
    #[command(flatten)]
    pub hosting: Hosting,
}

#[derive(Args, Default)]
pub struct Hosting {
    /// Keep state in memory only
    #[arg(long)]
    pub memory: bool,
    /// Refuse handlers that declare no capabilities
    #[arg(long)]
    pub strict: bool,
    /// The caller's name, for handlers and history
    #[arg(long = "as", value_name = "NAME")]
    pub caller: Option<String>,
    /// A role of that caller (repeatable)
    #[arg(long = "role", value_name = "ROLE", requires = "caller", value_parser = nexus_server::auth::access_tokens::role)]
    pub roles: Vec<String>,
    /// Take over the state that another file stored under this panel's id
    #[arg(long)]
    pub adopt: bool,
    /// Let panels reach this host with nexus.http; *.example.com covers the names under it, and '*' every public host (repeatable)
    #[arg(long, value_name = "HOST[:PORT]", value_parser = host_pattern)]
    pub allow_net: Vec<String>,
    /// Let panels read in this folder with nexus.fs (repeatable)
    #[arg(long, value_name = "DIR")]
    pub allow_read: Vec<PathBuf>,
    /// Let panels write, rename and remove in this folder with nexus.fs (repeatable)
    #[arg(long, value_name = "DIR")]
    pub allow_write: Vec<PathBuf>,
    /// Let panels call this server's tools with nexus.mcp (repeatable)
    #[arg(long, value_name = "SERVER")]
    pub allow_mcp: Vec<String>,
}

#[derive(Args, Clone, Copy)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

impl Hosting {
    /// The one that `--as` names.
    pub fn named_caller(&self) -> Option<Caller> {
        Some(Caller::new(self.caller.as_ref()?).with_roles(&self.roles))
    }
}

fn resource(text: &str) -> Result<Resource, String> {
    Resource::named(text).map_err(|error| error.to_string())
}

fn host_pattern(text: &str) -> Result<String, nexus_net::InvalidHost> {
    text.parse::<nexus_net::HostPattern>().map(|_| text.into())
}
