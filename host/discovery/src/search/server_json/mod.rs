//! A `server.json`, as the MCP registry has it, and how to reach the server that it describes.

mod inputs;
mod packages;
mod runners;

use nexus_gateway::{Settings, SettingsError, Transport, npm};
use serde_json::Value as Json;

use super::{Candidate, Locator};
use inputs::{Inputs, Usage};
pub use packages::is_exact;

/// The key under which a registry says whether an entry is current.
pub const OFFICIAL_META: &str = "io.modelcontextprotocol.registry/official";
/// The key under which our own registry adds what it knows.
pub const OWN_META: &str = "io.nexus/registry";
/// Of a listing's remotes and packages together.
const MAX_LISTING_BYTES: usize = 64 << 10;
/// Many publishers end their names so.
const GENERIC_NAMES: [&str; 4] = ["mcp", "server", "mcp-server", "mcp_server"];

/// Why a listing, or one of its remotes or packages, cannot be started.
#[derive(Debug, thiserror::Error)]
pub enum Unusable {
    #[error("its listing has no remote address, and no package")]
    Empty,
    #[error("its listing is over {MAX_LISTING_BYTES} bytes")]
    TooLarge,
    #[error("its package has no exact version; introspect the command that starts one version of it")]
    NoVersion,
    #[error("its package serves HTTP, and not stdio; start it yourself, and introspect its URL")]
    NotStdio,
    #[error("its package is of the type `{0}`; install it yourself, and introspect its command")]
    UnknownType(String),
    #[error("its listing has no valid name for its package, or no valid address")]
    InvalidName,
    #[error("its listing cannot be used: {0}")]
    Invalid(#[from] SettingsError),
}

/// The ways to a listed server.
pub struct Launches {
    /// A remote comes first, as it runs nothing here.
    pub first: Settings,
    /// The package, beside a remote.
    pub fallback: Option<Settings>,
}

pub fn candidate(server: &Json) -> Option<Candidate> {
    let (name, description) = (server["name"].as_str()?, server["description"].as_str().unwrap_or_default());
    let listing = Json::from_iter(["name", "version", "remotes", "packages"].map(|key| (key, server[key].clone())));
    let found = match launches(&listing, None) {
        Ok(launches) => Candidate {
            lead: Some(Locator::Listing(listing)),
            ..Candidate::new(name, description, &launches.first.target())
        },
        Err(reason) => {
            let site =
                server["repository"]["url"].as_str().or(member(server, "websiteUrl").as_str()).unwrap_or_default();
            Candidate { lead: Some(Locator::Unusable(reason.to_string())), ..Candidate::new(name, description, site) }
        }
    };
    let keywords = nexus_reactor::shorten(server["title"].as_str().unwrap_or_default(), 200);
    Some(Candidate { keywords, tool_count: server["_meta"][OWN_META]["toolCount"].as_u64().unwrap_or(0), ..found })
}

/// The part of a listed name that tells its server from others: `stripe` of `com.stripe/mcp`.
pub fn short_name(name: &str) -> &str {
    let (namespace, last) = name.rsplit_once('/').unwrap_or(("", name));
    let publisher = namespace.rsplit(['.', '/', '@']).next().filter(|publisher| !publisher.is_empty());
    publisher.filter(|_| GENERIC_NAMES.contains(&last)).unwrap_or(last)
}

/// `key` is the variable that holds the user's key for it.
pub fn launches(server: &Json, key: Option<&str>) -> Result<Launches, Unusable> {
    if ["remotes", "packages"].iter().map(|key| server[key].to_string().len()).sum::<usize>() > MAX_LISTING_BYTES {
        return Err(Unusable::TooLarge);
    }
    let id = nexus_nxml::id_from_stem(short_name(server["name"].as_str().unwrap_or_default()));
    let mut reason = Unusable::Empty;
    let mut first_of = |entries: Vec<&Json>, read: fn(&Json, &mut Inputs) -> Result<Settings, Unusable>| {
        let launch = |entry| {
            Inputs::fill(&id, key, |inputs| read(entry, inputs))
                .and_then(|launch| Ok(launch.check(&id).map(|()| launch)?))
        };
        // That one package serves HTTP does not say why the one for stdio cannot start.
        let mut note = |error| {
            if !matches!(error, Unusable::NotStdio) || matches!(reason, Unusable::Empty) {
                reason = error;
            }
        };
        entries.into_iter().map(launch).find_map(|launch| launch.map_err(&mut note).ok())
    };
    let mut remotes = Vec::from_iter(list(server, "remotes"));
    remotes.sort_by_key(|entry| is_sse(entry));
    match (first_of(remotes, remote), first_of(list(server, "packages").collect(), packages::launch)) {
        (Some(first), fallback) | (fallback @ None, Some(first)) => Ok(Launches { first, fallback }),
        (None, None) => Err(reason),
    }
}

/// Drafts of the format had their keys in snake_case.
fn member<'a>(object: &'a Json, key: &str) -> &'a Json {
    let snake = || {
        String::from_iter(
            key.chars()
                .flat_map(|letter| letter.is_uppercase().then_some('_').into_iter().chain(letter.to_lowercase())),
        )
    };
    object.get(key).unwrap_or_else(|| &object[snake()])
}

fn list<'a>(object: &'a Json, key: &str) -> impl Iterator<Item = &'a Json> + use<'a> {
    member(object, key).as_array().into_iter().flatten()
}

fn is_sse(remote: &Json) -> bool {
    remote["type"] == "sse" || remote["transport_type"] == "sse"
}

fn remote(remote: &Json, inputs: &mut Inputs) -> Result<Settings, Unusable> {
    let url =
        remote["url"].as_str().filter(|url| ["https://", "http://", "{"].iter().any(|start| url.starts_with(start)));
    let url = inputs.template(url.ok_or(Unusable::InvalidName)?, &[&remote["variables"]], Usage::Url, true);
    let header = |declared: &Json| {
        let name = declared["name"].as_str()?;
        Some((name.into(), inputs.value(declared, name, Usage::Header, &remote["variables"])?))
    };
    let mut headers: std::collections::BTreeMap<String, _> = list(remote, "headers").filter_map(header).collect();
    if let Some(key) = inputs.unplaced_key() {
        headers.retain(|name, _| !name.eq_ignore_ascii_case("authorization"));
        headers.insert("Authorization".into(), format!("Bearer ${{{key}}}"));
    }
    Ok(Settings { url, headers, transport: is_sse(remote).then_some(Transport::Sse), ..Settings::default() })
}

/// What starts a package of npm, at an exact version.
pub fn npm_launch(name: &str, version: &str) -> Option<Settings> {
    let [command, args @ ..] =
        (npm::is_package_name(name) && npm::is_exact(version)).then(|| npm::command(&format!("{name}@{version}")))?;
    Some(Settings { command: Some(command), args: args.into(), ..Settings::default() })
}
