//! The sources of a search, as the config names them.

use nexus_net::urls;
use serde::{Deserialize, Serialize};

/// A place that a search looks in. Its name is a key under `sources` and `endpoints`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// The servers that you list in `overrides.json` in the home.
    Overrides,
    /// The official MCP registry, or another Nexus. It matches only names, one word at a time.
    McpRegistry,
    /// The servers of the kits in the home.
    Kits,
    /// The servers that your other MCP clients are set up with.
    Clients,
    /// Panels, `server.json` files, and folders with a `server.json` or a `package.json`. It looks one level deep in
    /// `~/.mcp/servers`, `/usr/local/lib/mcp-servers`, `./mcp-servers` and `folders`.
    Filesystem,
    /// The servers that announce `_mcp._tcp.local.` within two seconds. Its endpoint is the IP address of the interface
    /// to use, and by default all are used.
    Mdns,
    /// A small catalogue of APIs that is built in.
    KnownApis,
    /// The npm packages that mention MCP. By default it asks the registry that your own `npm search` does.
    Npm,
    /// The repositories that have the topic `mcp-server`. It sends `$GITHUB_TOKEN` if that is set.
    Github,
    /// The APIs.guru list of OpenAPI specs.
    ApisGuru,
    /// A SearXNG instance that has the JSON format enabled. It is skipped until it has an endpoint.
    WebSearch,
    /// A model at an OpenAI-compatible endpoint. It is skipped until it has an endpoint.
    LlmSuggest,
}

impl Source {
    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().into()
    }

    pub fn default_endpoint(self) -> Option<&'static str> {
        match self {
            Self::McpRegistry => Some("https://registry.modelcontextprotocol.io"),
            Self::Github => Some("https://api.github.com"),
            Self::ApisGuru => Some("https://api.apis.guru"),
            _ => None,
        }
    }

    /// What its endpoint must be, if this address is not that.
    pub fn wanted_instead_of(self, address: &str) -> Option<&'static str> {
        match self {
            Self::Overrides | Self::Kits | Self::Clients | Self::Filesystem | Self::KnownApis => {
                Some("left out, as that source has no address")
            }
            Self::Mdns => address
                .trim()
                .parse::<std::net::IpAddr>()
                .is_err()
                .then_some("the IP address of one of this machine's interfaces"),
            _ => urls::web_url(address).is_none().then_some("a URL that starts with http:// or https://"),
        }
    }
}
