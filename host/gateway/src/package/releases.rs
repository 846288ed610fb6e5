//! Asks a package's registry for its newest release.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncWriteExt;

use super::{Ecosystem, Package, output_of, tool};
use crate::{Settings, npm};

const TIMEOUT: Duration = Duration::from_secs(60);

impl Package {
    /// `npm_registry` stands in for the user's own.
    pub async fn latest_release(&self, settings: &Settings, npm_registry: Option<&str>) -> io::Result<String> {
        let options = self.registry_options(settings)?;
        Ok(match self.ecosystem {
            Ecosystem::Npm => {
                let own = options.first().and_then(|option| option.strip_prefix("--registry="));
                npm::pinned(&self.name, own.or(npm_registry)).await?[self.name.len() + 1..].into()
            }
            Ecosystem::PyPi => self.latest_in_pypi(&options).await?,
        })
    }

    /// No package is built for this, since that would run its code.
    async fn latest_in_pypi(&self, options: &[String]) -> io::Result<String> {
        let mut uv = tool("uv");
        uv.args([
            "pip",
            "compile",
            "-",
            "--quiet",
            "--no-deps",
            "--no-build",
            "--no-header",
            "--no-annotate",
            "--refresh",
        ]);
        let mut started = uv.args(options).stdin(Stdio::piped()).spawn();
        if let Some(mut input) = started.as_mut().ok().and_then(|child| child.stdin.take()) {
            input.write_all(self.name.as_bytes()).await?;
        }
        let printed = output_of("uv", started, TIMEOUT).await?;
        let version = printed.split_whitespace().find_map(|word| word.split_once("=="));
        version.map(|(_, version)| version.into()).ok_or_else(|| io::Error::other("`uv` names no release"))
    }
}

/// By the numbers of the release. With the same numbers, a final release is later than any other.
pub fn is_later(one: &str, other: &str) -> bool {
    fn parts(version: &str) -> (Vec<u64>, u8, Vec<u64>) {
        let numbers = |text: &str| {
            Vec::from_iter(text.split(|letter: char| !letter.is_ascii_digit()).filter_map(|part| part.parse().ok()))
        };
        let version = version.trim_start_matches('v').split('+').next().unwrap_or_default();
        let (release, suffix) = version
            .split_at(version.find(|letter: char| !letter.is_ascii_digit() && letter != '.').unwrap_or(version.len()));
        let mut release = numbers(release);
        release.resize(release.len().max(4), 0);
        (release, if suffix.starts_with("post") { 2 } else { suffix.is_empty().into() }, numbers(suffix))
    }
    parts(one) > parts(other)
}

#[test]
fn releases_are_in_the_order_of_their_numbers() {
    let rising = ["0.9", "0.10.0-beta.2", "0.10.0-beta.10", "0.10.0", "0.10.0.post1", "v1.0", "1.0.1rc1", "2026.1.4"];
    rising.windows(2).for_each(|pair| assert!(is_later(pair[1], pair[0]) && !is_later(pair[0], pair[1]), "{pair:?}"));
    assert!(!is_later("1.0.0", "1.0"));
}
