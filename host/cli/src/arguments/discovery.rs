//! The commands of the discovery pipeline.

use clap::{Args, Subcommand};

use super::{Format, SandboxGrants};

#[derive(Args)]
pub struct Discover {
    /// What you need, such as: weather forecast
    #[arg(required = true)]
    pub query: Vec<String>,
    /// A page of documentation or a spec that you think fits
    #[arg(long, value_name = "URL")]
    pub url_hint: Option<String>,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub struct Introspect {
    /// A URL, a command line in quotes, a name that discover gave, or the file of an OpenAPI spec or a panel
    pub target: String,
    /// What to call the server; its tools become NAME__TOOL
    #[arg(long)]
    pub name: Option<String>,
    /// The environment variable that holds its key
    #[arg(long, value_name = "VAR")]
    pub auth_env: Option<String>,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Subcommand)]
pub enum ApprovalsCommand {
    /// List the requests
    List(Format),
    /// Show what a request would allow
    Show {
        id: String,
        #[command(flatten)]
        format: Format,
    },
    /// Carry out a request
    Approve {
        id: String,
        #[command(flatten)]
        grants: SandboxGrants,
        /// Run its program with all of your rights
        #[arg(long, conflicts_with_all = ["allow_read", "allow_write", "allow_net"])]
        no_sandbox: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Turn down a request
    Reject {
        id: String,
        /// Why, for the record
        #[arg(long, default_value = "", hide_default_value = true)]
        reason: String,
        #[command(flatten)]
        format: Format,
    },
    /// Print the audit log
    Log(Format),
}
