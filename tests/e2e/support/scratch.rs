//! A folder with a home of its own, and the binary run in it.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use serde_json::Value as Json;

use super::{Client, TIMEOUT, cache, eventually};

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// One that holds `p.nxml`.
    pub fn with(source: &str) -> Self {
        let scratch = Self::new();
        scratch.write("p.nxml", source);
        scratch
    }

    /// Whether a call of a tool with this in its name has taken a lease in the home.
    pub fn has_lease_for(&self, tool: &str) -> bool {
        let mut files = std::fs::read_dir(self.path("home/locks")).into_iter().flatten().flatten();
        files.any(|file| std::fs::read_to_string(file.path()).is_ok_and(|note| note.contains(tool)))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// The binary with these space-separated arguments, after a shell has run `setup`.
    pub fn command_after(&self, setup: &str, arguments: &str) -> Command {
        let binary = env!("CARGO_BIN_EXE_nexus");
        let mut command = Command::new(if setup.is_empty() { binary } else { "sh" });
        if !setup.is_empty() {
            command.args(["-c", &format!("{setup} && exec \"$0\" \"$@\""), binary]);
        }
        command.args(arguments.split(' ')).current_dir(self.0.path()).stdin(Stdio::null());
        // The developer's own clients and settings must not show in a test.
        for (name, _) in std::env::vars_os() {
            let starts = ["CLAUDE_", "CODEX_", "GEMINI_", "VSCODE_", "XDG_", "FLATPAK_", "LOCALAPPDATA", "NEXUS_STORE"];
            if starts.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes())) {
                command.env_remove(name);
            }
        }
        command.env("HOME", self.path("user"));
        command.env("NEXUS_HOME", self.path("home")).env("XDG_CACHE_HOME", cache());
        command
    }

    pub fn command(&self, arguments: &str) -> Command {
        self.command_after("", arguments)
    }

    #[track_caller]
    pub fn run(&self, arguments: &str, status: i32) -> (String, String) {
        let Output { status: actual, stdout, stderr } = self.command(arguments).output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(actual.code(), Some(status), "nexus {arguments}\n{stdout}\n{stderr}");
        (stdout, stderr)
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Json {
        serde_json::from_str(&self.run(arguments, 0).0).unwrap()
    }

    /// What a command that fails says on standard error.
    #[track_caller]
    pub fn refusal(&self, arguments: &str) -> String {
        self.run(arguments, 1).1
    }

    pub fn start(&self, mut command: Command) -> Client {
        Client::start(command.stderr(File::options().create(true).append(true).open(self.path("stderr")).unwrap()))
    }

    pub fn serve(&self, arguments: &str) -> Client {
        self.start(self.command(&format!("serve {arguments}")))
    }

    /// What the servers have logged.
    pub fn log(&self) -> String {
        fs::read_to_string(self.path("stderr")).unwrap()
    }

    /// A server on a free port, and its address.
    pub fn serve_http(&self, arguments: &str) -> (Client, String) {
        let server = self.serve(&format!("{arguments} --http 127.0.0.1:0"));
        let address = || Some(self.log().split_once("http://")?.1.split_once("/mcp")?.0.to_owned());
        eventually("it listens", || address().is_some());
        (server, address().unwrap())
    }
}

/// One HTTP request. It is a modern MCP request if there is a `(method, params)`. Gives the status and the body.
pub fn fetch(address: &str, path: &str, headers: &[&str], mcp: Option<(&str, Json)>) -> (u16, String) {
    let (verb, mut head) = (if mcp.is_some() { "POST" } else { "GET" }, String::new());
    let body = mcp.map_or(String::new(), |(method, params)| {
        let name = params["name"].as_str().or(params["uri"].as_str()).unwrap_or_default();
        head += &format!("Mcp-Method: {method}\r\nMcp-Name: {name}\r\nMCP-Protocol-Version: 2026-07-28\r\n");
        head += "Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n";
        super::client::request(1, method, params).to_string()
    });
    let (status, _, body) = send(
        address,
        &format!("{verb} {path}"),
        &Vec::from_iter(head.lines().chain(headers.iter().copied())),
        body.as_bytes(),
    );
    (status, body)
}

/// One HTTP request, such as `POST /path`. Gives the status, the head and the body.
pub fn send(address: &str, request: &str, headers: &[&str], body: &[u8]) -> (u16, String, String) {
    let host = (!headers.iter().any(|header| header.starts_with("Host:"))).then(|| format!("Host: {address}"));
    let headers = String::from_iter(headers.iter().copied().chain(host.as_deref()).flat_map(|header| [header, "\r\n"]));
    let head = format!("{request} HTTP/1.0\r\n{headers}Content-Length: {}\r\n\r\n", body.len());
    let mut stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(TIMEOUT)).unwrap();
    stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    let (head, body) = reply.split_once("\r\n\r\n").unwrap();
    (reply[9..12].parse().unwrap(), head.into(), body.into())
}
