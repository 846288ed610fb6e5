//! What the tests share: panel texts, hosts, scratch homes and a plain MCP client.

mod client;
mod mock;
mod open_view;
pub mod postgres;
mod scratch;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use client::{Client, request};
pub use mock::Mock;
use nexus_core::{Host, HostBuilder, Limits, Panel};
pub use open_view::{OpenView, host_with};
pub use scratch::{Scratch, fetch, send};

/// Only a test that has failed waits this long.
pub const TIMEOUT: Duration = Duration::from_secs(90);

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Shared by all tests, so that the engine is compiled once.
pub fn cache() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache")
}

pub fn builder() -> HostBuilder {
    Host::builder().cache(cache().join("nexus"))
}

pub async fn load(source: &str) -> Panel {
    load_with(source, |_| {}).await
}

pub async fn load_with(source: &str, adjust: impl FnOnce(&mut Limits)) -> Panel {
    let mut limits = Limits::default();
    adjust(&mut limits);
    builder().limits(limits).build().unwrap().load(source).await.unwrap_or_else(|error| panic!("{error}"))
}

/// A panel with the id `p`. Each key is `name:type`, perhaps followed by more attributes.
pub fn panel(keys: &[&str], logic: &str) -> String {
    let declare = |key: &&str| {
        let (name, rest) = key.split_once(':').unwrap();
        let (r#type, more) = rest.split_once(' ').unwrap_or((rest, ""));
        format!("<State name=\"{name}\" type=\"{type}\" {more}/>")
    };
    format!(
        "<NexusPanel id=\"p\">\n<Data>{}</Data>\n<Logic>{logic}</Logic>\n</NexusPanel>\n",
        String::from_iter(keys.iter().map(declare))
    )
}

/// The same, with a view.
pub fn panel_with_view(keys: &[&str], logic: &str, view: &str) -> String {
    panel(keys, logic).replace("</NexusPanel>", &format!("<View>{view}</View></NexusPanel>"))
}

/// A tool with one optional argument, `x`.
pub fn tool(name: &str, body: &str) -> String {
    format!("<Tool name=\"{name}\"><Arg name=\"x\" type=\"any\" required=\"false\"/><Handler>{body}</Handler></Tool>")
}

/// `n`, `inc`, and whatever else is given.
pub fn counter(more: &str) -> String {
    panel(&["n:number"], &(tool("inc", "return ++$state.n") + more))
}

/// A panel with these `<Test>`s, each as the body of one.
pub fn with_tests(source: &str, tests: &[&str]) -> String {
    let tests = tests.iter().enumerate().map(|(number, body)| format!("<Test name=\"{number}\">{body}</Test>"));
    source.replace("</NexusPanel>", &format!("<Tests>{}</Tests></NexusPanel>", String::from_iter(tests)))
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + TIMEOUT;
    while !holds() {
        assert!(Instant::now() < deadline, "never came true: {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn signal(process: u32, name: &str) {
    let sent = std::process::Command::new("kill").args([format!("-{name}"), process.to_string()]).status();
    assert!(sent.unwrap().success());
}

/// Asserts that a result object is a failure with this code, whose message holds these words.
#[track_caller]
pub fn assert_fails(result: &serde_json::Value, code: &str, words: &str) {
    assert!(result["code"] == code && result["error"].as_str().is_some_and(|error| error.contains(words)), "{result}");
}

/// A Rust guest, given the place of the copy that the repository ships. `tests/run` also runs these tests on guests
/// that it has just built, in the folder `NEXUS_GUESTS`.
pub fn guest(shipped: &str) -> Vec<u8> {
    let fresh =
        std::env::var_os("NEXUS_GUESTS").map(|folder| Path::new(&folder).join(Path::new(shipped).file_name().unwrap()));
    std::fs::read(fresh.unwrap_or_else(|| repository().join(shipped))).unwrap()
}
