//! The commands of the discovery pipeline.

use clap::{Args, Subcommand};

use super::{Format, SandboxGrants};

#[derive(Args)]
pub struct Discover {
    /// What you need, such as: weather forecast
    #[arg(required = true)]
    pub query: Vec<String>,
    /// A page of documentation or a spec that you think fits. It is put at the top
    #[arg(long, value_name = "URL")]
    pub url_hint: Option<String>,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub struct Introspect {
    /// A URL, a command line in quotes, a name that `discover` gave, or the file of an OpenAPI spec or a panel
    pub target: String,
    /// What to call the server, whose tools become NAME__TOOL. By default the name comes from the target. If an
    /// approved server has this name, the request is to replace it
    #[arg(long)]
    pub name: Option<String>,
    /// The environment variable that holds the key for the server or the API
    #[arg(long, value_name = "VAR")]
    pub auth_env: Option<String>,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Subcommand)]
pub enum ApprovalsCommand {
    /// List the requests, each as pending, approved, rejected, expired or superseded
    List(Format),
    /// Show what a request would allow
    ///
    /// It shows the risk and its reasons, the exact command and its grants, the hosts, the secrets, the tools or the
    /// panel's source, and who asked. For a replacement, it also shows what would change.
    Show {
        /// The request's id
        id: String,
        #[command(flatten)]
        format: Format,
    },
    /// Carry out a request
    ///
    /// If that fails, the request stays pending. An expired request cannot be approved.
    Approve {
        /// The request's id
        id: String,
        #[command(flatten)]
        grants: SandboxGrants,
        /// Run the program outside the sandbox, with all of your rights
        #[arg(long, conflicts_with_all = ["allow_read", "allow_write", "allow_net"])]
        no_sandbox: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Turn down a request
    Reject {
        /// The request's id
        id: String,
        /// Why you turn it down, for the record
        #[arg(long, default_value = "", hide_default_value = true)]
        reason: String,
        #[command(flatten)]
        format: Format,
    },
    /// Print the audit log
    Log(Format),
}
