//! The command line's grammar. The comments here are its help, from which the manual's page of commands is generated.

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
/// State and config.toml are kept in $NEXUS_HOME, by default the platform's data folder. Every command works while a
/// server is running on the same home.
///
/// A panel's file is NXML or a built panel. A folder is searched to any depth for both, leaving out hidden names,
/// `node_modules`, `target` and links to folders.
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
    ///
    /// Given one file, it serves that panel alone, and exits if the panel cannot be loaded. Given anything else, it is
    /// a workspace: it also relays the configured and approved servers, and reports and skips a panel that cannot be
    /// loaded.
    Serve(Serve),
    /// Show panels in the browser while you write them, with what the checker finds laid over the page
    ///
    /// It serves over HTTP, and keeps running if a file is broken at the start. It uses the stored state, unless you
    /// pass --memory.
    Dev(Dev),
    /// Call one tool and print its result
    ///
    /// The nexus_ tools can be called too.
    Call {
        #[command(flatten)]
        target: Target,
        /// The tool's name
        tool: String,
        /// One JSON object, or KEY=VALUE pairs. KEY=@PATH sends a file, and is repeated for a list of files
        arguments: Vec<String>,
        /// The answer to one of the tool's questions, such as sure='{"action":"accept"}' (repeatable)
        #[arg(long, value_name = "KEY=JSON")]
        answer: Vec<String>,
    },
    /// Print a panel's state, computed values, view, meta, history, jobs or rows
    ///
    /// The view is printed as Markdown, and the others as JSON.
    Read {
        #[command(flatten)]
        target: Target,
        /// One of `state`, `computed`, `view`, `meta`, `history` and `jobs`, or `db/NAME` for a collection
        #[arg(value_parser = resource)]
        resource: Resource,
    },
    /// Report every error and warning in panels, without running them
    ///
    /// Unless you pass --replay, it runs no code and opens no state. It exits with 1 if it finds an error.
    Check(Check),
    /// Start a panel from a template
    ///
    /// The panel is formatted, has a test, and passes `check --strict`. No file is overwritten.
    New(New),
    /// Run the tests in panels' files
    ///
    /// Each test runs on fresh state in memory. The command exits with 1 if a test fails, a panel has an error, or no
    /// test ran. With --json, it prints `{passed, tests: [{file, name, passed, failure}]}`.
    Test(Test),
    /// Lay panels out in the usual way
    ///
    /// It indents by two spaces, and gives each attribute a line when a tag would pass 120 columns. Code moves as a
    /// block, and is not reformatted. A file whose tags do not parse is left alone.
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
    ///
    /// The entry runs `nexus serve` with absolute paths. It is named after the panel's id, or `nexus` for a folder. The
    /// rest of the client's file stays as it was.
    Install(Install),
    /// Print the script that completes this command in a shell
    Completions {
        /// The shell that will read the script
        shell: clap_complete::Shell,
    },
    /// Put a panel, its imports and its Rust guests into one WebAssembly file, which `serve`, `call` and `read` run by
    /// itself
    Build {
        /// The panel's file
        file: PathBuf,
        /// Where to write the built panel
        #[arg(short, long, value_name = "FILE.wasm")]
        output: PathBuf,
        /// Refuse handlers that declare no capabilities
        #[arg(long)]
        strict: bool,
    },
    /// Put a panel and this program into an .mcpb bundle, which clients such as Claude Desktop install
    Pack(Pack),
    /// Take back a commit, by default the latest that is not undone yet
    ///
    /// Unlike the tool nexus_undo, it can take back anyone's commit.
    Undo {
        #[command(flatten)]
        target: Target,
        /// The version that the commit made
        version: Option<u64>,
    },
    /// Make the state what it was at an earlier version, as a new commit
    ///
    /// It also works when the stored state no longer fits the panel.
    Restore {
        #[command(flatten)]
        target: Target,
        /// A version from the panel's history, or 0
        version: u64,
    },
    /// Print a panel's whole state, private and hidden keys included
    ///
    /// The export has all rows, jobs and files too. It also works when the stored state no longer fits the panel.
    Export {
        #[command(flatten)]
        target: Target,
    },
    /// Replace a panel's state with an export
    ///
    /// It also works when the stored state no longer fits the panel.
    Import {
        #[command(flatten)]
        target: Target,
        /// The export's file, or `-` for standard input
        export: PathBuf,
    },
    /// Give every key its default again
    ///
    /// This also empties the collections and drops all jobs. It also works when the stored state no longer fits the
    /// panel.
    Reset {
        #[command(flatten)]
        target: Target,
        /// Confirm the reset
        #[arg(long, required = true)]
        yes: bool,
        /// Also remove the values from history and from the store's files, for good. Without --as, this erases those of
        /// every caller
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
    ///
    /// Without --probe or --import, it only reads files. With --json, it prints `{servers, warnings}`. A server has
    /// `name`, `source`, `file`, `prefix`, `fromWorkingFolder` and `status`, and where they apply `plugin`, `command`,
    /// `args`, `url`, `tools`, `hooks`, `message` and `template`.
    Detect(Detect),
    /// Search registries and this machine for MCP servers and APIs. None is contacted
    ///
    /// The best candidate comes first. With --json, it prints `{candidates, warnings}`. A candidate has `name`,
    /// `description`, `endpoint`, `source`, a `score` from 0 to 1, and a `category`, which is `mcp`, `openapi`,
    /// `web_doc` or `panel`.
    Discover(Discover),
    /// Learn the tools of a server, an API or a panel, and queue them for approval
    ///
    /// A command line that you give is run at once. The command of a name that `discover` gave is not run until you
    /// agree.
    ///
    /// With --json, it prints
    /// `{approval_id, server_id, source, output_dir, capability_files, server_json_path, secret_approval_ids, warnings}`.
    /// The `source` is null while a command waits for your agreement.
    Introspect(Introspect),
    /// Look at what waits for approval, and decide
    #[command(subcommand)]
    Approvals(ApprovalsCommand),
    /// Manage the tokens that `serve --auth` accepts
    #[command(subcommand)]
    Token(TokenCommand),
    /// Copy all that the home has stored into the empty database that --store names
    ///
    /// Stop the home's servers first, since later commits are not copied. The home is left as it was.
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
    /// Make a failed or waiting job due at once, with all its attempts. A running server then starts it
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
    /// Files and folders of panels, by default the `panels` folder in the home. With one file, tools have their own
    /// names. Otherwise they are named PANEL__TOOL and SERVER__TOOL
    pub paths: Vec<PathBuf>,
    /// Serve MCP, the pages, the panels' routes and the registry at an address such as 127.0.0.1:8080, in place of
    /// stdio. A port alone means 127.0.0.1, and port 0 picks a free one, which is logged
    #[arg(long, value_name = "ADDR")]
    pub http: Option<String>,
    /// List only the nexus_ tools. Agents reach the others with nexus_find and nexus_call
    #[arg(long)]
    pub compact: bool,
    /// Let agents write panels into the workspace. A panel that reaches outside itself waits for your approval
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
    /// Only print the page's address, and start no browser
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
    /// Print `{valid, diagnostics}` as JSON. Each diagnostic is `{file, severity, code, message, line, column, help?}`
    #[arg(long)]
    pub json: bool,
    /// Refuse handlers that declare no capabilities
    #[arg(long)]
    pub strict: bool,
    /// Write the inferred capabilities into the files, and change nothing else. Built panels are left alone
    #[arg(long)]
    pub fix: bool,
    /// Run the last 100 recorded calls again on each file, and list those that now go differently. Nothing is
    /// committed, and no extension is reached. With --json, the report gains `replay: {calls, different}`
    #[arg(long)]
    pub replay: bool,
    /// With --replay, the caller whose calls to run again, in a panel with scope="caller"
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
    /// Start from the defaults, and store nothing
    #[arg(long)]
    pub memory: bool,
    /// Refuse handlers that declare no capabilities
    #[arg(long)]
    pub strict: bool,
    /// The caller's name, unless a token gives one. In a panel with scope="caller", it also picks that caller's state.
    /// Without it, commands other than `serve` and `dev` call as `cli`, who sees every row
    #[arg(long = "as", value_name = "NAME")]
    pub caller: Option<String>,
    /// Give the caller that --as names this role (repeatable)
    #[arg(long = "role", value_name = "ROLE", requires = "caller", value_parser = nexus_server::auth::access_tokens::role)]
    pub roles: Vec<String>,
    /// Take over the state that another file stored under this panel's id, and the id's grants in the config
    #[arg(long)]
    pub adopt: bool,
    /// Let panels reach this host with nexus.http. *.example.com covers the names under it, and '*' covers every public
    /// address. A panel that an agent wrote gets nothing from this option or the next three (repeatable)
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
