//! A stand-in for the host, for tests that run natively.

use std::collections::{BTreeMap, VecDeque};

use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::context::{Ended, Host};
use crate::{Context, Job, Level, Request, Response, Result};

/// Is given two names and the arguments.
type Answerer = dyn FnMut(&str, &str, &[Json]) -> std::result::Result<Json, String>;

/// A panel in memory, with a fixed clock and seed. A failed call rolls back. It checks no tokens and no limits.
#[derive(Default)]
#[must_use]
pub struct Fake {
    state: BTreeMap<String, Json>,
    events: Vec<(String, Json)>,
    commands: Vec<(String, String, Json)>,
    logs: Vec<(Level, String)>,
    blocks: Vec<Json>,
    progress: Vec<f64>,
    answers: BTreeMap<String, Json>,
    caller: Option<String>,
    roles: Vec<String>,
    collections: Option<Box<Answerer>>,
    /// By URI.
    files: BTreeMap<String, Vec<u8>>,
    jobs: Vec<Json>,
    job: Option<Job>,
    request: Option<Request>,
    response: Option<Response>,
    now: u64,
    extensions: Option<Box<Answerer>>,
    started: u32,
    ended: VecDeque<(u32, Ended)>,
}

impl Fake {
    /// A panel without keys, called by `test` at the start of 1970.
    pub fn new() -> Self {
        Self::default()
    }

    /// Declares a key, or a computed value.
    pub fn with_state(mut self, key: &str, value: impl Serialize) -> Self {
        self.state.insert(key.into(), json!(value));
        self
    }

    /// Names the caller.
    pub fn with_caller(self, name: &str) -> Self {
        Self { caller: Some(name.into()), ..self }
    }

    /// Gives the caller roles.
    pub fn with_roles(self, roles: &[&str]) -> Self {
        Self { roles: roles.iter().map(|role| role.to_string()).collect(), ..self }
    }

    /// Answers uses of collections, given the collection, the method and its two arguments. An error that starts with
    /// `CONFLICT: ` or `NOT_FOUND: ` is that error. To run real queries, use the panel's `<Tests>`.
    pub fn with_collections(
        self,
        answer: impl FnMut(&str, &str, &[Json]) -> std::result::Result<Json, String> + 'static,
    ) -> Self {
        Self { collections: Some(Box::new(answer)), ..self }
    }

    /// Makes calls attempts of this job.
    pub fn with_job(self, job: Job) -> Self {
        Self { job: Some(job), ..self }
    }

    /// Makes calls answer this request.
    pub fn with_request(self, request: Request) -> Self {
        Self { request: Some(request), ..self }
    }

    /// Sets the clock, in milliseconds since 1970. Only sleeping moves it.
    pub fn with_time(self, now: u64) -> Self {
        Self { now, ..self }
    }

    /// Answers extension calls, given the alias, the method and the arguments.
    pub fn with_extensions(
        self,
        answer: impl FnMut(&str, &str, &[Json]) -> std::result::Result<Json, String> + 'static,
    ) -> Self {
        Self { extensions: Some(Box::new(answer)), ..self }
    }

    /// Answers the question with this key.
    pub fn with_answer(mut self, key: &str, answer: impl Serialize) -> Self {
        self.answers.insert(key.into(), json!(answer));
        self
    }

    /// Runs a handler as one transaction.
    ///
    /// # Panics
    /// If the handler sets a key that [`Fake::with_state`] has not declared.
    pub fn call<A, R>(&mut self, handler: impl FnOnce(&mut Context, A) -> Result<R>, arguments: A) -> Result<R> {
        let (state, events, commands) = (self.state.clone(), self.events.len(), self.commands.len());
        let jobs = self.jobs.clone();
        (self.blocks, self.progress, self.response) = Default::default();
        let caller = self.caller.clone().unwrap_or_else(|| "test".into());
        let result = handler(&mut Context::new(self, &caller), arguments);
        self.ended.clear();
        if result.is_err() {
            (self.state, self.jobs) = (state, jobs);
            self.events.truncate(events);
            self.commands.truncate(commands);
        }
        result
    }

    /// The value of a key; `null` if it is not declared.
    pub fn state(&self, key: &str) -> &Json {
        self.state.get(key).unwrap_or(&Json::Null)
    }

    /// The names and payloads that successful calls emitted.
    pub fn events(&self) -> &[(String, Json)] {
        &self.events
    }

    /// The components, commands and arguments that successful calls sent to the view.
    pub fn commands(&self) -> &[(String, String, Json)] {
        &self.commands
    }

    /// The jobs that successful calls queued and did not cancel, as `{id, tool, arguments, options}`. None of them runs.
    pub fn jobs(&self) -> &[Json] {
        &self.jobs
    }

    /// What the last call responded with.
    pub fn response(&self) -> Option<&Response> {
        self.response.as_ref()
    }

    /// The blocks that the last call replied with.
    pub fn blocks(&self) -> &[Json] {
        &self.blocks
    }

    /// The progress that the last call reported.
    pub fn progress(&self) -> &[f64] {
        &self.progress
    }

    /// What all calls logged.
    pub fn logs(&self) -> &[(Level, String)] {
        &self.logs
    }

    fn end(&mut self, ended: Ended) -> u32 {
        self.started += 1;
        self.ended.push_back((self.started, ended));
        self.started
    }
}

fn parse(text: &str) -> Json {
    serde_json::from_str(text).unwrap_or_default()
}

impl Host for Fake {
    fn get(&mut self, key: &str) -> Option<String> {
        self.state.get(key).map(Json::to_string)
    }

    fn set(&mut self, key: &str, value: &str) {
        *self
            .state
            .get_mut(key)
            .unwrap_or_else(|| panic!("`{key}` is not a state key; declare it with `with_state`")) = parse(value);
    }

    fn db(&mut self, collection: &str, method: &str, first: &str, second: &str) -> Ended {
        let answer = self.collections.as_mut().ok_or("this fake has no collections; give it `with_collections`")?;
        answer(collection, method, &[parse(first), parse(second)]).map(|value| value.to_string())
    }

    fn roles(&mut self) -> String {
        json!(self.roles).to_string()
    }

    fn run_job(&mut self, tool: &str, arguments: &str, options: &str) -> Ended {
        self.started += 1;
        let id = json!(format!("job-{}", self.started));
        self.jobs.push(json!({ "id": id, "tool": tool, "arguments": parse(arguments), "options": parse(options) }));
        Ok(id.to_string())
    }

    fn cancel_job(&mut self, id: &str) -> bool {
        self.jobs.extract_if(.., |job| job["id"] == id).count() > 0
    }

    fn job(&mut self) -> String {
        json!(self.job).to_string()
    }

    fn request(&mut self) -> String {
        json!(self.request).to_string()
    }

    fn put_file(&mut self, name: &str, media_type: &str, content: &[u8]) -> Ended {
        let uri = format!("nexus://test/files/{:032x}", self.files.len());
        self.files.insert(uri.clone(), content.into());
        Ok(json!({ "uri": uri, "name": name, "type": media_type, "size": content.len() }).to_string())
    }

    fn read_file(&mut self, uri: &str) -> std::result::Result<Vec<u8>, String> {
        self.files.get(uri).cloned().ok_or_else(|| format!("there is no file {uri}"))
    }

    fn request_body(&mut self) -> Vec<u8> {
        self.request.as_ref().map(|request| request.body.clone()).unwrap_or_default()
    }

    fn respond(&mut self, status: u16, headers: &str, body: &[u8]) {
        self.response =
            Some(Response { status, headers: serde_json::from_str(headers).unwrap_or_default(), body: body.into() });
    }

    fn emit(&mut self, name: &str, payload: Option<&str>) {
        self.events.push((name.into(), payload.map(parse).unwrap_or_default()));
    }

    fn view(&mut self, component: &str, command: &str, arguments: &str) {
        self.commands.push((component.into(), command.into(), parse(arguments)));
    }

    fn log(&mut self, level: Level, message: &str) {
        self.logs.push((level, message.into()));
    }

    fn reply(&mut self, block: &str) {
        self.blocks.push(parse(block));
    }

    fn progress(&mut self, done: f64, _: Option<f64>, _: Option<&str>) {
        self.progress.push(done);
    }

    fn can_ask(&mut self, _: &str) -> bool {
        !self.answers.is_empty()
    }

    fn start_question(&mut self, _: &str, key: &str, _: &str) -> std::result::Result<u32, String> {
        let answer = self
            .answers
            .get(key)
            .ok_or_else(|| format!("this fake has no answer to `{key}`; give it `with_answer`"))?;
        Ok(self.end(Ok(answer.to_string())))
    }

    fn now(&mut self) -> u64 {
        self.now
    }

    fn seed(&mut self) -> [u8; 32] {
        [7; 32]
    }

    fn start_sleep(&mut self, milliseconds: u32) -> u32 {
        self.now += u64::from(milliseconds);
        self.end(Ok("null".into()))
    }

    fn start_extension(&mut self, alias: &str, method: &str, arguments: &str) -> std::result::Result<u32, String> {
        let answer = self.extensions.as_mut().ok_or("this fake has no extensions; give it `with_extensions`")?;
        let ended = answer(alias, method, parse(arguments).as_array().map_or(&[], Vec::as_slice));
        Ok(self.end(ended.map(|value| value.to_string())))
    }

    fn wait(&mut self) -> (u32, Ended) {
        self.ended.pop_front().expect("only what was started is waited for")
    }
}
