//! A `server.json`, as the MCP registry has it, and how to reach the server that it describes.

use nexus_gateway::{Settings, Transport, npm};
use nexus_net::variables::{literal, variable_name};
use serde_json::Value as Json;

use super::{Candidate, Locator};

/// A count of tools, which only our own registry gives.
/// The key under which a registry says whether an entry is current.
pub const OFFICIAL_META: &str = "io.modelcontextprotocol.registry/official";
/// The key under which our own registry adds what it knows.
pub const OWN_META: &str = "io.nexus/registry";
/// Each `{name}` of a template repeats a value, so a small listing could otherwise fill the memory.
const MAX_HOLES: usize = 32;

pub fn candidate(server: &Json) -> Option<Candidate> {
    let (name, description) = (server["name"].as_str()?, server["description"].as_str().unwrap_or_default());
    let found = match launch(server) {
        Some(launch) => Candidate::launched(name, description, launch),
        None => {
            let site = server["repository"]["url"].as_str().or(server["websiteUrl"].as_str()).unwrap_or_default();
            let reason = "its listing has no remote address, and no package with an exact version that speaks stdio";
            Candidate { lead: Some(Locator::Unusable(reason.into())), ..Candidate::new(name, description, site) }
        }
    };
    let keywords = nexus_reactor::shorten(server["title"].as_str().unwrap_or_default(), 200);
    Some(Candidate { keywords, tool_count: server["_meta"][OWN_META]["toolCount"].as_u64().unwrap_or(0), ..found })
}

/// A remote server comes first, as it runs nothing here.
pub fn launch(server: &Json) -> Option<Settings> {
    let id = nexus_nxml::id_from_stem(server["name"].as_str().unwrap_or_default().rsplit('/').next()?);
    let remotes = list(server, "remotes").filter_map(|entry| remote(entry, &id));
    remotes
        .chain(list(server, "packages").filter_map(|entry| package(entry, &id)))
        .find(|launch| launch.check(&id).is_ok())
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

/// Fills in each `{name}`: with its value, or else with a variable for the user to set.
fn filled(template: &str, variables: &Json, id: &str) -> String {
    let piece = |(at, piece): (usize, &str)| match piece
        .split_once('}')
        .filter(|(name, _)| at > 0 && variables.get(name).is_some())
    {
        Some((name, rest)) => {
            let given = variables[name]["value"].as_str().or(variables[name]["default"].as_str());
            given.map_or_else(|| format!("${{{}}}", variable_name(&format!("{id}_{name}"))), literal) + rest
        }
        None if at > 0 => format!("{{{piece}"),
        None => piece.into(),
    };
    literal(template).splitn(MAX_HOLES + 1, '{').enumerate().map(piece).collect()
}

/// The value of an argument, a variable or a header. One that is needed and not given is read from `variable`.
fn input(input: &Json, variable: &str, id: &str) -> Option<String> {
    match input["value"].as_str().or(input["default"].as_str()) {
        Some(value) => Some(filled(value, &input["variables"], id)),
        None => (*member(input, "isRequired") == true).then(|| format!("${{{}}}", variable_name(variable))),
    }
}

fn remote(remote: &Json, id: &str) -> Option<Settings> {
    let url = filled(
        remote["url"].as_str().filter(|url| url.starts_with("https://") || url.starts_with("http://"))?,
        &remote["variables"],
        id,
    );
    let header = |declared: &Json| {
        let name = declared["name"].as_str()?;
        Some((name.into(), input(declared, &format!("{id}_{name}"), id)?))
    };
    let (headers, transport) =
        (list(remote, "headers").filter_map(header).collect(), (remote["type"] == "sse").then_some(Transport::Sse));
    Some(Settings { url: Some(url), headers, transport, ..Settings::default() })
}

fn arguments(package: &Json, key: &str, id: &str) -> Vec<String> {
    let words = |argument: &Json| {
        let name = argument["name"].as_str().filter(|_| argument["type"] == "named");
        let label = name.or(member(argument, "valueHint").as_str()).unwrap_or("argument").trim_start_matches('-');
        let value = input(argument, &format!("{id}_{label}"), id)?;
        Some(name.map(literal).into_iter().chain([value]))
    };
    list(package, key).filter_map(words).flatten().collect()
}

/// Whether a version is one release, in any registry's spelling.
pub fn is_exact(version: &str) -> bool {
    version.starts_with(|first: char| first.is_ascii_digit())
        && version.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".+-".contains(&byte))
        && !version.split('.').any(|part| part.eq_ignore_ascii_case("x"))
}

/// The program is chosen by the kind of package, and never by the listing's `runtimeHint`.
fn package(package: &Json, id: &str) -> Option<Settings> {
    let name = package["identifier"].as_str().or(package["name"].as_str())?;
    let version = package["version"].as_str().filter(|version| is_exact(version));
    let is_plain = name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-/:@".contains(&byte));
    let variable = |declared: &Json| {
        let name = declared["name"].as_str()?;
        Some((name.to_owned(), input(declared, name, id)?))
    };
    let env: std::collections::BTreeMap<_, _> = list(package, "environmentVariables").filter_map(variable).collect();
    let words = |words: &[&str]| Vec::from_iter(words.iter().map(|word| word.to_string()));
    let (before, after) = match member(package, "registryType").as_str().or(member(package, "registryName").as_str())? {
        _ if package["transport"]["type"].as_str().is_some_and(|transport| transport != "stdio") => return None,
        "npm" if npm::is_package_name(name) => {
            (words(&["npx", "-y"]), vec![format!("{name}@{}", version.filter(|version| npm::is_exact(version))?)])
        }
        "pypi" if npm::is_package_name(name) => (words(&["uvx"]), vec![format!("{name}=={}", version?)]),
        "nuget" if npm::is_package_name(name) => {
            (words(&["dnx"]), words(&[&format!("{name}@{}", version?), "--yes", "--"]))
        }
        "oci" if is_plain => {
            let image = match name.rsplit('/').next()?.split_once(':') {
                Some((_, "latest")) => return None,
                Some(_) => name.into(),
                None => format!("{name}:{}", version?),
            };
            (
                words(&["docker", "run", "-i", "--rm"]),
                env.keys().flat_map(|name| ["-e".into(), literal(name)]).chain([image]).collect(),
            )
        }
        _ => return None,
    };
    let mut line =
        [before, arguments(package, "runtimeArguments", id), after, arguments(package, "packageArguments", id)]
            .concat()
            .into_iter();
    Some(Settings { command: line.next(), args: line.collect(), env, ..Settings::default() })
}

/// What starts a package of npm, at an exact version.
pub fn npm_launch(name: &str, version: &str) -> Option<Settings> {
    let [command, args @ ..] =
        (npm::is_package_name(name) && npm::is_exact(version)).then(|| npm::command(&format!("{name}@{version}")))?;
    Some(Settings { command: Some(command), args: args.into(), ..Settings::default() })
}
