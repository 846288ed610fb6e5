//! The grammar of what a team needs.

use std::time::Duration;

use clap::{Args, Subcommand};
use nexus_server::auth::access_tokens;
use url::Url;

#[derive(Subcommand)]
pub enum TokenCommand {
    /// Make a token and print it. Only its hash is kept
    Create {
        /// The caller's name, as history and handlers see it. The names `admin`, `browser`, `cli`, `nexus`, `timer` and
        /// `webhook` are reserved
        #[arg(value_parser = access_tokens::name)]
        name: String,
        /// The tools that the token may use, such as 'tasks__*' or '*' (repeatable)
        #[arg(long, value_name = "PATTERN", required = true, num_args = 1.., value_parser = nexus_catalog::ToolScope::pattern)]
        allow: Vec<String>,
        /// Allow only looking, and the tools that change nothing. For a relayed server, Nexus takes that server's word
        /// on which those are
        #[arg(long)]
        read_only: bool,
        /// Give the caller a role, for tools and collections that have `roles`. Its name has no space or comma
        /// (repeatable)
        #[arg(long = "role", value_name = "ROLE", value_parser = access_tokens::role)]
        roles: Vec<String>,
        /// When the token stops working: after a time such as 12h or 30d, or at a date such as 2030-01-31 (UTC)
        #[arg(long, value_name = "WHEN", value_parser = expiry)]
        expires: Option<u64>,
    },
    /// List the tokens with their patterns, expiry and roles, but without their secrets
    List {
        /// Print them as JSON
        #[arg(long)]
        json: bool,
    },
    /// Make a token stop working, at once
    ///
    /// Its open streams and pages end within a second, on every node. The caller's state stays, for a later token of
    /// that name.
    Revoke {
        /// The name that the token was made with
        name: String,
    },
}

#[derive(Args, Default)]
pub struct Exposure {
    /// Require a token everywhere but at /healthz and signed webhooks. An address other than loopback needs this
    #[arg(long, requires = "http")]
    pub auth: bool,
    /// Where a proxy offers this server, such as https://tools.example.com. It needs --auth
    #[arg(long, value_name = "URL", requires = "http", value_parser = public_url)]
    pub public_url: Option<Url>,
}

fn public_url(text: &str) -> Result<Url, &'static str> {
    let is_origin = |url: &Url| {
        matches!(url.scheme(), "http" | "https") && url.as_str() == format!("{}/", url.origin().ascii_serialization())
    };
    Url::parse(text)
        .ok()
        .filter(is_origin)
        .ok_or("give a scheme and a host, such as https://tools.example.com, and no path")
}

/// In milliseconds since 1970.
fn expiry(text: &str) -> Result<u64, &'static str> {
    let now = jiff::Timestamp::now();
    let after = || {
        now.checked_add(text.parse::<jiff::Span>().ok()?.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?)
            .ok()
    };
    let at = || text.parse().ok().or_else(|| format!("{text}T00:00:00Z").parse().ok());
    let time = after().or_else(at).ok_or("give a time such as 90s, 12h or 30d, or a date such as 2030-01-31")?;
    Duration::try_from(time.duration_since(now))
        .map(|_| time.as_millisecond() as u64)
        .map_err(|_| "that is in the past")
}
