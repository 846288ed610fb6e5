//! Speaks MCP to a child process line by line, so that a test decides exactly what is in flight.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};

use serde_json::{Value as Json, json};

use super::TIMEOUT;

pub struct Client {
    child: Child,
    messages: Receiver<Json>,
    sent: u64,
    replies: HashMap<u64, Json>,
    notices: Vec<Json>,
    /// What its requests declare.
    pub capabilities: Json,
}

pub fn request(id: u64, method: &str, mut params: Json) -> Json {
    params["_meta"] = json!({ "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {} });
    json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
}

impl Client {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (output, (sender, messages)) = (BufReader::new(child.stdout.take().unwrap()), mpsc::channel());
        // A process that is killed may leave half a line.
        std::thread::spawn(move || {
            output
                .lines()
                .map_while(|line| serde_json::from_str(&line.ok()?).ok())
                .try_for_each(|message| sender.send(message))
        });
        Self { child, messages, sent: 0, replies: HashMap::new(), notices: Vec::new(), capabilities: json!({}) }
    }

    pub fn write_line(&mut self, line: &str) {
        self.child.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    pub fn send(&mut self, method: &str, params: Json) -> u64 {
        self.sent += 1;
        let mut request = request(self.sent, method, params);
        request["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] = self.capabilities.clone();
        self.write_line(&request.to_string());
        self.sent
    }

    /// Makes it a legacy client.
    pub fn initialize(&mut self, capabilities: Json) {
        let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": { "name": "c", "version": "1" } });
        self.write_line(&json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello }).to_string());
        self.reply(0);
        self.write_line(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#);
    }

    /// Gives `false` at the end of output.
    fn receive(&mut self) -> bool {
        match self.messages.recv_timeout(TIMEOUT) {
            Ok(message) if message.get("method").is_some() => self.notices.push(message),
            Ok(message) => drop(self.replies.insert(message["id"].as_u64().unwrap(), message)),
            Err(mpsc::RecvTimeoutError::Disconnected) => return false,
            Err(mpsc::RecvTimeoutError::Timeout) => panic!("the server says nothing"),
        }
        true
    }

    /// `None` if the server ended without replying.
    pub fn try_reply(&mut self, id: u64) -> Option<Json> {
        while !self.replies.contains_key(&id) && self.receive() {}
        self.replies.remove(&id)
    }

    pub fn reply(&mut self, id: u64) -> Json {
        self.try_reply(id).expect("the server ended")
    }

    pub fn has_replied(&self, id: u64) -> bool {
        self.replies.contains_key(&id)
    }

    pub fn request(&mut self, method: &str, params: Json) -> Json {
        let id = self.send(method, params);
        self.reply(id)
    }

    pub fn begin(&mut self, tool: &str, arguments: Json) -> u64 {
        self.send("tools/call", json!({ "name": tool, "arguments": arguments }))
    }

    /// The result object of a call.
    pub fn finish(&mut self, id: u64) -> Json {
        let reply = self.reply(id);
        reply["result"].get("structuredContent").unwrap_or_else(|| panic!("{reply}")).clone()
    }

    pub fn call(&mut self, tool: &str, arguments: Json) -> Json {
        let id = self.begin(tool, arguments);
        self.finish(id)
    }

    /// The value of a call without arguments, which must succeed.
    #[track_caller]
    pub fn value(&mut self, tool: &str) -> Json {
        let result = self.call(tool, json!({}));
        assert_eq!(result["success"], true, "{result}");
        result["value"].clone()
    }

    /// A resource of the panel `p`.
    pub fn read(&mut self, resource: &str) -> Json {
        let reply = self.request("resources/read", json!({ "uri": format!("nexus://p/{resource}") }));
        serde_json::from_str(reply["result"]["contents"][0]["text"].as_str().unwrap_or_else(|| panic!("{reply}")))
            .unwrap()
    }

    pub fn has_tool(&mut self, name: &str) -> bool {
        self.request("tools/list", json!({}))["result"]["tools"]
            .as_array()
            .unwrap()
            .iter()
            .any(|tool| tool["name"] == name)
    }

    pub fn listen(&mut self, notifications: Json) {
        self.send("subscriptions/listen", json!({ "notifications": notifications }));
        self.notice("notifications/subscriptions/acknowledged");
    }

    pub fn notice(&mut self, method: &str) -> Json {
        loop {
            if let Some(at) = self.notices.iter().position(|notice| notice["method"] == method) {
                return self.notices.remove(at);
            }
            assert!(self.receive(), "the server ended");
        }
    }

    pub fn cancel(&mut self, id: u64) {
        self.write_line(
            &json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } })
                .to_string(),
        );
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn stop_with(&mut self, signal: &str) -> ExitStatus {
        super::signal(self.id(), signal);
        // Waiting would close the input, which ends a server too.
        let _input = self.child.stdin.take();
        self.child.wait().unwrap()
    }

    pub fn end_input(&mut self) -> ExitStatus {
        self.child.wait().unwrap()
    }

    pub fn kill(&mut self) {
        drop(self.child.kill());
        drop(self.child.wait());
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.kill();
    }
}
