//! Servers that are packages, which `npx` or `uvx` installs and runs.

mod install;
mod installed;
mod releases;

use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;

use crate::{Settings, npm};
pub(crate) use installed::Installed;
pub use releases::is_later;

const MAX_REASON_CHARS: usize = 600;

/// Where a package comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ecosystem {
    /// It is run by `npx`.
    Npm,
    /// It is run by `uvx`.
    PyPi,
}

/// A package of a registry, as a command names it.
#[derive(Debug)]
pub struct Package {
    /// Which kind of registry.
    pub ecosystem: Ecosystem,
    /// Its name there.
    pub name: String,
    /// Those of a Python package, with their brackets.
    extras: String,
    /// All that follows, such as `@1.2.3` or `>=2`.
    requirement: String,
    /// The argument that names it, and what comes before the name there.
    position: (usize, String),
    /// The runner's own, each with its value if it takes one.
    options: Vec<(String, Option<String>)>,
    /// What to run in it, if that is not its usual program.
    program: Option<String>,
    /// Where the program's own arguments begin.
    pub(crate) first_argument: usize,
}

impl Ecosystem {
    /// That of a command's runner, if it is one.
    pub fn of(settings: &Settings) -> Option<Self> {
        match Path::new(settings.command.as_ref()?).file_stem()?.to_str()? {
            "npx" => Some(Self::Npm),
            "uvx" => Some(Self::PyPi),
            _ => None,
        }
    }

    /// The long name of an option, and whether it takes a value.
    fn option(self, written: &str) -> (&str, bool) {
        let long = match (self, written) {
            (Self::Npm, "-p") | (Self::PyPi, "--from") => "--package",
            (Self::PyPi, "-p") => "--python",
            (Self::PyPi, "-w") => "--with",
            (Self::PyPi, "-i") => "--index-url",
            _ => written,
        };
        let with_value = "--package --registry --node-options --loglevel --cache --python --with --prerelease --python-preference \
            --index --index-url --default-index --extra-index-url --directory --env-file";
        (long, with_value.split_whitespace().any(|listed| listed == long))
    }
}

impl Package {
    /// Gives `None` for any other command, and for a package that is a URL, a repository or a folder.
    pub fn of(settings: &Settings) -> Option<Self> {
        let (ecosystem, mut words) = (Ecosystem::of(settings)?, settings.args.iter().enumerate());
        let (mut subject, mut options) = (None, Vec::new());
        let (first_plain, plain) = loop {
            let (at, word) = words.next()?;
            let (written, inline) =
                word.split_once('=').map_or((&**word, None), |(option, value)| (option, Some(value)));
            let (option, takes_value) = ecosystem.option(written);
            let value = match inline {
                _ if !word.starts_with('-') => break (at, word),
                Some(value) => Some((at, format!("{written}="), value)),
                None if takes_value => words.next().map(|(at, value)| (at, String::new(), &**value)),
                None => None,
            };
            match option {
                "--package" if subject.is_none() => subject = value,
                _ => options.push((option.into(), value.map(|(.., value)| value.into()))),
            }
        };
        let program = subject.is_some().then(|| plain.clone());
        let (at, before, spec) = subject.unwrap_or((first_plain, String::new(), plain));
        let (name, extras, requirement) = split(spec)?;
        let (name, extras, requirement) = (name.into(), extras.into(), requirement.into());
        Some(Self {
            ecosystem,
            name,
            extras,
            requirement,
            position: (at, before),
            options,
            program,
            first_argument: first_plain + 1,
        })
    }

    /// The one release that it is held to, if it is.
    pub fn version(&self) -> Option<&str> {
        let version = self.requirement.strip_prefix('@').or(self.requirement.strip_prefix("=="))?;
        let is_exact = match self.ecosystem {
            Ecosystem::Npm => npm::is_exact(version),
            Ecosystem::PyPi => {
                version.starts_with(|first: char| first.is_ascii_digit()) && !version.contains(['*', ','])
            }
        };
        is_exact.then_some(version)
    }

    /// That one, or else the one that is installed for the confined server of this name.
    pub fn version_in_use(&self, home: &Path, server: &str, settings: &Settings) -> Option<String> {
        let installed = Installed::current(&crate::sandbox::packages_of(home, server));
        let installed = installed.filter(|installed| settings.is_confined() && installed.name == self.name);
        self.version().map(String::from).or_else(|| installed?.version)
    }

    /// The settings that it was read from, with another release.
    pub fn at_version(&self, settings: &Settings, version: &str) -> Settings {
        let (Self { name, extras, position: (at, before), .. }, mut settings) = (self, settings.clone());
        let is_npm_style = self.ecosystem == Ecosystem::Npm || self.requirement.starts_with('@');
        settings.args[*at] = format!("{before}{name}{extras}{}{version}", if is_npm_style { "@" } else { "==" });
        settings
    }

    /// The options and variables of the settings that say which registry to ask, as options of `npm` or `uv`.
    fn registry_options(&self, settings: &Settings) -> io::Result<Vec<String>> {
        let known: &[_] = match self.ecosystem {
            Ecosystem::Npm => &[("--registry", "npm_config_registry")],
            Ecosystem::PyPi => &[
                ("--index", "UV_INDEX"),
                ("--index-url", "UV_INDEX_URL"),
                ("--default-index", "UV_DEFAULT_INDEX"),
                ("--extra-index-url", "UV_EXTRA_INDEX_URL"),
                ("--prerelease", "UV_PRERELEASE"),
            ],
        };
        let mut chosen = Vec::new();
        for (option, variable) in known {
            let set =
                settings.env.iter().filter(|(name, _)| name.eq_ignore_ascii_case(variable)).map(|(_, value)| &**value);
            for value in self.values_of(option).chain(set.filter(|_| self.values_of(option).next().is_none())) {
                let value = nexus_net::secrets::Secrets::default().fill(value);
                chosen.push(format!("{option}={}", value.map_err(|unset| io::Error::other(format!("it {unset}")))?));
            }
        }
        Ok(chosen)
    }

    fn values_of<'a>(&'a self, wanted: &'a str) -> impl Iterator<Item = &'a str> {
        self.options.iter().filter(move |(option, _)| option == wanted).filter_map(|(_, value)| value.as_deref())
    }
}

/// The name, the extras and the requirement, if it is a package of a registry.
fn split(spec: &str) -> Option<(&str, &str, &str)> {
    let name_end = spec.char_indices().skip(1).find(|(_, letter)| "@[=<>~!".contains(*letter));
    let (name, rest) = spec.split_at(name_end.map_or(spec.len(), |(at, _)| at));
    let (extras, requirement) = rest.split_at(rest.find(']').map_or(0, |end| end + 1));
    let is_plain = rest.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"@[]=<>~!^*.,+-_".contains(&byte));
    let is_archive =
        requirement.starts_with("@.") || [".tgz", ".gz", ".tar", ".whl", ".zip"].iter().any(|end| spec.ends_with(end));
    (npm::is_package_name(name) && is_plain && !is_archive).then_some((name, extras, requirement))
}

/// Waits for a tool that has been started, and gives what it printed. The error has the end of its complaints.
async fn output_of(tool: &str, started: io::Result<tokio::process::Child>, time_limit: Duration) -> io::Result<String> {
    let child = started.map_err(|error| io::Error::other(format!("`{tool}` cannot be started: {error}")))?;
    let output = tokio::time::timeout(time_limit, child.wait_with_output()).await;
    let output = output.map_err(|_| io::Error::other(format!("`{tool}` took over {} s", time_limit.as_secs())))??;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into());
    }
    let complaints = String::from_utf8_lossy(&output.stderr);
    let words = complaints.split_whitespace().map(|word| nexus_net::secrets::redact::argument("", word));
    let reason = nexus_reactor::shorten(&Vec::from_iter(words.take(MAX_REASON_CHARS)).join(" "), MAX_REASON_CHARS);
    Err(io::Error::other(format!("`{tool}` failed: {reason}")))
}

/// The user's own tool, so that their registry and their credentials for it apply.
fn tool(name: &str) -> Command {
    let mut command = Command::new(crate::connection::process::executable(name));
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(line: &str) -> Settings {
        let mut words = line.split(' ').map(String::from);
        Settings { command: words.next(), args: words.collect(), ..Settings::default() }
    }

    #[test]
    fn a_new_release_takes_the_place_of_the_old_and_nothing_else_changes() {
        for (line, version, updated) in [
            ("npx -y @scope/a@1.0.0 b@1.0.0", Some("1.0.0"), "npx -y @scope/a@2.0.0 b@1.0.0"),
            ("npx --registry http://r -y a@latest", None, "npx --registry http://r -y a@2.0.0"),
            ("/opt/bin/npx --package=a@^1 run", None, "/opt/bin/npx --package=a@2.0.0 run"),
            ("uvx -p 3.12 a[x,y]==1.0 --from b", Some("1.0"), "uvx -p 3.12 a[x,y]==2.0.0 --from b"),
            ("uvx --from a@1.0 python -m a", Some("1.0"), "uvx --from a@2.0.0 python -m a"),
            ("uvx a", None, "uvx a==2.0.0"),
        ] {
            let package = Package::of(&settings(line)).unwrap();
            assert_eq!((package.version(), package.at_version(&settings(line), "2.0.0")), (version, settings(updated)));
        }
    }

    #[test]
    fn only_a_package_of_a_registry_is_one() {
        let others = [
            "node a",
            "npx -y",
            "npx ./a",
            "npx user/repo",
            "npx a@github:user/repo",
            "npx a.tgz",
            "npx a@..",
            "uvx --from git+https://h/a a",
        ];
        others.iter().for_each(|line| assert!(Package::of(&settings(line)).is_none(), "{line}"));
    }
}
