//! All that a handler can do.

use std::collections::HashMap;
use std::fmt::Display;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Ask, Block, Collection, Error, File, Job, Request, Response, Result, json};

/// How important a log line is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the usual four")]
pub enum Level {
    Debug,
    Info,
    Warn,
    Error,
}

pub(crate) type Ended = std::result::Result<String, String>;

/// The `host` interface of `wit/guest.wit`, so that a fake can stand in for it.
pub(crate) trait Host {
    fn get(&mut self, key: &str) -> Option<String>;
    fn set(&mut self, key: &str, value: &str);
    fn db(&mut self, collection: &str, method: &str, first: &str, second: &str) -> Ended;
    fn roles(&mut self) -> String;
    fn put_file(&mut self, name: &str, media_type: &str, content: &[u8]) -> Ended;
    fn read_file(&mut self, uri: &str) -> std::result::Result<Vec<u8>, String>;
    fn run_job(&mut self, tool: &str, arguments: &str, options: &str) -> Ended;
    fn cancel_job(&mut self, id: &str) -> bool;
    fn job(&mut self) -> String;
    fn request(&mut self) -> String;
    fn request_body(&mut self) -> Vec<u8>;
    fn respond(&mut self, status: u16, headers: &str, body: &[u8]);
    fn emit(&mut self, name: &str, payload: Option<&str>);
    fn view(&mut self, component: &str, command: &str, arguments: &str);
    fn log(&mut self, level: Level, message: &str);
    fn reply(&mut self, block: &str);
    fn progress(&mut self, done: f64, total: Option<f64>, message: Option<&str>);
    fn can_ask(&mut self, kind: &str) -> bool;
    fn start_question(&mut self, kind: &str, key: &str, request: &str) -> std::result::Result<u32, String>;
    fn now(&mut self) -> u64;
    fn seed(&mut self) -> [u8; 32];
    fn start_sleep(&mut self, milliseconds: u32) -> u32;
    fn start_extension(&mut self, alias: &str, method: &str, arguments: &str) -> std::result::Result<u32, String>;
    fn wait(&mut self) -> (u32, Ended);
}

/// One call's way to its panel. A method that lacks its token does not return: the host fails the call.
pub struct Context<'a> {
    host: &'a mut dyn Host,
    caller: &'a str,
    /// Waits that ended while another was awaited.
    ended: HashMap<u32, Ended>,
}

/// An extension call or a question that was started. It makes progress while the handler waits for anything.
#[derive(Debug)]
#[must_use = "a call that is not finished is abandoned"]
pub struct Pending(u32);

impl<'a> Context<'a> {
    pub(crate) fn new(host: &'a mut dyn Host, caller: &'a str) -> Self {
        Self { host, caller, ended: HashMap::new() }
    }

    /// Who called the tool.
    pub fn caller(&self) -> &str {
        self.caller
    }

    /// The caller's roles.
    pub fn roles(&mut self) -> Vec<String> {
        serde_json::from_str(&self.host.roles()).unwrap_or_default()
    }

    /// The collection of this name.
    pub fn collection<'c>(&'c mut self, name: &'c str) -> Collection<'c> {
        Collection { host: self.host, name }
    }

    /// A state key or a computed value. Needs `state:read:KEY`. Any key may be `null`, which only an `Option` takes.
    pub fn get<T: DeserializeOwned>(&mut self, key: &str) -> Result<T> {
        let text = self
            .host
            .get(key)
            .ok_or_else(|| Error::fail(format!("`{key}` has no value; is it declared in <Data>?")))?;
        json::read(&text, &format!("`{key}`"))
    }

    /// Sets a state key. Needs `state:write:KEY`. Only the difference is stored.
    ///
    /// If a JavaScript caller took a list or an object from this key before the call, that is no longer the state, and
    /// changing it throws.
    pub fn set(&mut self, key: &str, value: &(impl Serialize + ?Sized)) -> Result<()> {
        self.host.set(key, &json::write(value, &format!("`{key}`"))?);
        Ok(())
    }

    /// Stores a file, which exists once the call has committed. With an empty type, it has the one that its name suggests.
    pub fn put_file(&mut self, name: &str, media_type: &str, content: &[u8]) -> Result<File> {
        json::read(&self.host.put_file(name, media_type, content).map_err(Error::Failed)?, "the file")
    }

    /// The content of a stored file.
    pub fn read_file(&mut self, file: &File) -> Result<Vec<u8>> {
        self.host.read_file(&file.uri).map_err(Error::Failed)
    }

    /// Queues a job, which exists once the call has committed, and gives its id. Needs `jobs:run:TOOL`. `options` is `()` or
    /// `{after, at, key, attempts}`, with times in milliseconds.
    pub fn run_job(&mut self, tool: &str, arguments: impl Serialize, options: impl Serialize) -> Result<String> {
        let (arguments, options) = (json::write(&arguments, "the arguments")?, json::write(&options, "the options")?);
        json::read(&self.host.run_job(tool, &arguments, &options).map_err(Error::Failed)?, "the job's id")
    }

    /// Cancels a job, and gives whether it was still waiting. Needs `jobs:run:TOOL`.
    pub fn cancel_job(&mut self, id: &str) -> bool {
        self.host.cancel_job(id)
    }

    /// The job that this call is an attempt of, if it is one.
    pub fn job(&mut self) -> Option<Job> {
        serde_json::from_str(&self.host.job()).ok()
    }

    /// The request, if this is a route's handler.
    pub fn request(&mut self) -> Option<Request> {
        let head: Request = serde_json::from_str(&self.host.request()).ok()?;
        Some(Request { body: self.host.request_body(), ..head })
    }

    /// Answers a route's request with this, in place of the handler's result.
    pub fn respond(&mut self, response: &Response) -> Result<()> {
        self.host.respond(response.status, &json::write(&response.headers, "the headers")?, &response.body);
        Ok(())
    }

    /// Emits an event, once the call has committed. Needs `events:emit:NAME`. A payload of `()` is none.
    pub fn emit(&mut self, name: &str, payload: &(impl Serialize + ?Sized)) -> Result<()> {
        let text = json::write(payload, "the event")?;
        self.host.emit(name, (size_of_val(payload) > 0 || text != "null").then_some(&text));
        Ok(())
    }

    /// Sends a command to a component of the view. Needs `view:update:ID`. `arguments` is a tuple.
    pub fn view(&mut self, component: &str, command: &str, arguments: impl Serialize) -> Result<()> {
        self.host.view(component, command, &list(&arguments)?);
        Ok(())
    }

    /// Adds a line to the call's logs.
    pub fn log(&mut self, level: Level, message: impl Display) {
        self.host.log(level, &message.to_string());
    }

    /// Adds an image, a link or another block to the result.
    pub fn reply(&mut self, block: Block<'_>) -> Result<()> {
        self.host.reply(&json::write(&block, "the reply")?);
        Ok(())
    }

    /// Tells a client that has asked for it how far the call is.
    pub fn progress(&mut self, done: f64, total: Option<f64>, message: Option<&str>) {
        self.host.progress(done, total, message);
    }

    /// Whether the client can answer this kind of question.
    pub fn can_ask(&mut self, kind: Ask) -> bool {
        self.host.can_ask(kind.name())
    }

    /// Asks the client. Needs `ask:KIND`. Until there is an answer this does not return: the call rolls back, and runs
    /// again with the answer. So it must come before any extension call.
    pub fn ask<T: DeserializeOwned>(&mut self, kind: Ask, key: &str, request: impl Serialize) -> Result<T> {
        let pending = self.start_asking(kind, key, request)?;
        self.finish(pending)
    }

    /// Starts a [`Context::ask`], so that several questions are put at once.
    pub fn start_asking(&mut self, kind: Ask, key: &str, request: impl Serialize) -> Result<Pending> {
        self.host
            .start_question(kind.name(), key, &json::write(&request, "the question")?)
            .map(Pending)
            .map_err(Error::Failed)
    }

    /// Milliseconds since 1970. `SystemTime::now` does not work in a guest.
    pub fn now(&mut self) -> u64 {
        self.host.now()
    }

    /// This call's random bytes, to seed a generator with.
    pub fn seed(&mut self) -> [u8; 32] {
        self.host.seed()
    }

    /// Waits, without using running time.
    pub fn sleep(&mut self, duration: Duration) {
        let id = self.host.start_sleep(duration.as_millis().try_into().unwrap_or(u32::MAX));
        drop(self.wait_for(id));
    }

    /// Calls a method of an extension, and waits. Needs `ext:ALIAS`. `arguments` is a tuple, such as `(url,)`.
    ///
    /// Bytes cross as base64. `nexus.fs` has `{"base64": TEXT}`. `nexus.http` has the option `base64`, and `base64` in
    /// place of `data`.
    pub fn call<T: DeserializeOwned>(&mut self, alias: &str, method: &str, arguments: impl Serialize) -> Result<T> {
        let pending = self.start(alias, method, arguments)?;
        self.finish(pending)
    }

    /// Starts a [`Context::call`], so that several can overlap.
    pub fn start(&mut self, alias: &str, method: &str, arguments: impl Serialize) -> Result<Pending> {
        self.host.start_extension(alias, method, &list(&arguments)?).map(Pending).map_err(Error::Failed)
    }

    /// Waits for what was started.
    pub fn finish<T: DeserializeOwned>(&mut self, Pending(id): Pending) -> Result<T> {
        json::read(&self.wait_for(id).map_err(Error::Failed)?, "the result")
    }

    fn wait_for(&mut self, id: u32) -> Ended {
        loop {
            if let Some(ended) = self.ended.remove(&id) {
                return ended;
            }
            self.ended.extend([self.host.wait()]);
        }
    }
}

fn list(arguments: &impl Serialize) -> Result<String> {
    match json::write(arguments, "the arguments")? {
        text if text.starts_with('[') => Ok(text),
        text if text == "null" => Ok("[]".into()),
        _ => Err(Error::fail("arguments are a tuple; write one argument as `(argument,)`")),
    }
}
