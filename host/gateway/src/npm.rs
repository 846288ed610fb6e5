//! Servers that are npm packages. The user's own `npm` is asked, so their registry and credentials apply.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use serde_json::Value as Json;

use crate::connection::process::executable;

const TIMEOUT: Duration = Duration::from_secs(60);

/// What starts a package. Its own arguments follow.
pub fn command(package: &str) -> [String; 3] {
    ["npx", "-y", package].map(String::from)
}

/// Whether a version is one release, and not a range or a tag.
pub fn is_exact(version: &str) -> bool {
    let numbers = Vec::from_iter(version.split(['-', '+']).next().unwrap_or_default().split('.'));
    let is_plain = version.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".+-".contains(&byte));
    is_plain && numbers.len() == 3 && numbers.iter().all(|number| number.parse::<u64>().is_ok())
}

/// Whether a name can only be taken for that of a package in the registry, and not for a flag, a path or a URL.
pub fn is_package_name(name: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|first: char| first.is_ascii_alphanumeric())
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
    };
    name.strip_prefix('@')
        .and_then(|scoped| scoped.split_once('/'))
        .map_or(is_part(name), |(scope, name)| is_part(scope) && is_part(name))
}

/// `NAME@VERSION`, for a package with or without a version, a range or a tag.
pub async fn pinned(package: &str, registry: Option<&str>) -> io::Result<String> {
    let (name, wanted) = package.rsplit_once('@').filter(|(name, _)| !name.is_empty()).unwrap_or((package, "latest"));
    if !is_package_name(name) {
        return Err(io::Error::other(format!("`{name}` is not the name of an npm package, such as @scope/name")));
    }
    // npm would fetch a URL, a repository or a folder in that place, and a README may have named it.
    if wanted.contains([':', '/', '\\']) {
        return Err(io::Error::other(format!(
            "`{wanted}` is not a version, a range or a tag; name one, as in {name}@1.2.3"
        )));
    }
    if is_exact(wanted) {
        return Ok(package.into());
    }
    let unknown = |reason: String| {
        io::Error::other(format!("the version of {package} cannot be learnt: {reason}; name one, as in {name}@1.2.3"))
    };
    let versions = run(&["view", package, "version"], registry).await.map_err(|error| unknown(error.to_string()))?;
    let newest = versions.as_array().and_then(|versions| versions.last()).unwrap_or(&versions);
    let version = newest.as_str().or(newest["version"].as_str()).filter(|version| is_exact(version));
    Ok(format!("{name}@{}", version.ok_or_else(|| unknown("npm names none".into()))?))
}

/// Runs npm with `--json`, and gives what it prints.
pub async fn run(arguments: &[&str], registry: Option<&str>) -> io::Result<Json> {
    let mut npm = tokio::process::Command::new(executable("npm"));
    npm.args(arguments).arg("--json").args(registry.map(|registry| format!("--registry={registry}")));
    let output = tokio::time::timeout(TIMEOUT, npm.stdin(Stdio::null()).kill_on_drop(true).output()).await;
    let output = output
        .map_err(|_| io::Error::other("npm gave no answer"))?
        .map_err(|error| io::Error::other(format!("npm cannot be started: {error}")))?;
    let printed = serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| Json::from(String::from_utf8_lossy(&output.stdout).trim()));
    if output.status.success() {
        return Ok(printed);
    }
    Err(io::Error::other(format!("npm failed with {}", printed["error"]["code"].as_str().unwrap_or("an error"))))
}
