//! The real host, and the export that it calls.
#![expect(unsafe_code, reason = "the generated bindings, and the link to the crate that lists the handlers")]

use bindings::exports::nexus::guest::handlers::{Failure, Guest};
use bindings::nexus::guest::host;

use crate::context::{Ended, Host};
use crate::{Context, Error, Level};

mod bindings {
    wit_bindgen::generate!({ path: "wit", world: "guest" });
}

bindings::export!(Nexus with_types_in bindings);

unsafe extern "Rust" {
    /// Defined by [`crate::handlers!`], with this signature.
    safe fn __nexus_dispatch(context: &mut Context, name: &str, arguments: &str) -> crate::Result<Option<String>>;
}

struct Nexus;

impl Guest for Nexus {
    fn call(name: String, arguments: String, caller: String) -> Result<Option<String>, Failure> {
        std::panic::set_hook(Box::new(|panic| host::panic(&panic.to_string().replacen('\n', " ", 1))));
        __nexus_dispatch(&mut Context::new(&mut Nexus, &caller), &name, &arguments).map_err(|error| match error {
            Error::Failed(message) => Failure::Failed(message),
            Error::Rejected(message) => Failure::Rejected(message),
            Error::InvalidArgument(message) => Failure::InvalidArgument(message),
            Error::NotJson(message) => Failure::NotJson(message),
            Error::Conflict(message) => Failure::Failed(format!("CONFLICT: {message}")),
            Error::NotFound(message) => Failure::Failed(format!("NOT_FOUND: {message}")),
        })
    }
}

impl Host for Nexus {
    fn get(&mut self, key: &str) -> Option<String> {
        host::get(key)
    }

    fn set(&mut self, key: &str, value: &str) {
        host::set(key, value);
    }

    fn db(&mut self, collection: &str, method: &str, first: &str, second: &str) -> Ended {
        host::db(collection, method, first, second)
    }

    fn roles(&mut self) -> String {
        host::roles()
    }

    fn run_job(&mut self, tool: &str, arguments: &str, options: &str) -> Ended {
        host::run_job(tool, arguments, options)
    }

    fn cancel_job(&mut self, id: &str) -> bool {
        host::cancel_job(id)
    }

    fn job(&mut self) -> String {
        host::job()
    }

    fn request(&mut self) -> String {
        host::request()
    }

    fn put_file(&mut self, name: &str, media_type: &str, content: &[u8]) -> Result<String, String> {
        host::put_file(name, media_type, content)
    }

    fn read_file(&mut self, uri: &str) -> Result<Vec<u8>, String> {
        host::read_file(uri)
    }

    fn request_body(&mut self) -> Vec<u8> {
        host::request_body()
    }

    fn respond(&mut self, status: u16, headers: &str, body: &[u8]) {
        host::respond(status, headers, body);
    }

    fn emit(&mut self, name: &str, payload: Option<&str>) {
        host::emit(name, payload);
    }

    fn view(&mut self, component: &str, command: &str, arguments: &str) {
        host::view(component, command, arguments);
    }

    fn log(&mut self, level: Level, message: &str) {
        let level = match level {
            Level::Debug => host::Level::Debug,
            Level::Info => host::Level::Info,
            Level::Warn => host::Level::Warn,
            Level::Error => host::Level::Error,
        };
        host::log(level, message);
    }

    fn reply(&mut self, block: &str) {
        host::reply(block);
    }

    fn progress(&mut self, done: f64, total: Option<f64>, message: Option<&str>) {
        host::progress(done, total, message);
    }

    fn can_ask(&mut self, kind: &str) -> bool {
        host::can_ask(kind)
    }

    fn start_question(&mut self, kind: &str, key: &str, request: &str) -> Result<u32, String> {
        host::start_question(kind, key, request)
    }

    fn now(&mut self) -> u64 {
        host::now()
    }

    fn seed(&mut self) -> [u8; 32] {
        host::seed().try_into().expect("the host gives 32 bytes")
    }

    fn start_sleep(&mut self, milliseconds: u32) -> u32 {
        host::start_sleep(milliseconds)
    }

    fn start_extension(&mut self, alias: &str, method: &str, arguments: &str) -> Result<u32, String> {
        host::start_extension(alias, method, arguments)
    }

    fn wait(&mut self) -> (u32, Ended) {
        host::wait()
    }
}
