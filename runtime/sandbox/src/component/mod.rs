//! Handlers that were compiled to WebAssembly, from Rust or another language. `guest.wit` is their ABI.
//!
//! Each call gets a new instance, under the same limits as JavaScript, and can do nothing but ask its host.

mod imports;
mod inspect;
mod output;

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;
use wasmtime::Store;
use wasmtime::component::Component;

use crate::coroutine::{Mailbox, Step};
use crate::memory_limit::Limiter;
use crate::{Lane, Sandbox, SandboxError, cache, time_limit};
pub use imports::exports::nexus::guest::handlers::Failure;
use imports::{Context, GuestPre};
pub use inspect::GuestError;
use output::Output;

/// What a guest asks of its host: the imports of `guest.wit`. Values are JSON text, and may be anything.
#[expect(missing_docs, reason = "guest.wit explains each")]
pub enum GuestRequest {
    Get { key: String },
    Set { key: String, value: String },
    Db { collection: String, method: String, first: String, second: String },
    Roles,
    RunJob { tool: String, arguments: String, options: String },
    CancelJob { id: String },
    Job,
    Request,
    RequestBody,
    PutFile { name: String, media_type: String, content: Vec<u8> },
    ReadFile { uri: String },
    Respond { status: u16, headers: String, body: Vec<u8> },
    Emit { name: String, payload: Option<String> },
    View { component: String, command: String, arguments: String },
    Log { level: &'static str, message: String },
    Now,
    Seed,
    StartSleep { milliseconds: u32 },
    StartExtension { alias: String, method: String, arguments: String },
    Reply { block: String },
    Progress { done: f64, total: Option<f64>, message: Option<String> },
    StartQuestion { kind: String, key: String, request: String },
    CanAsk { kind: String },
    Wait,
    Panic { message: String },
}

/// The host's reply. Each kind of request fills in the parts that its import returns.
#[derive(Default)]
pub struct GuestReply {
    /// A time, or the id of a wait.
    pub number: u64,
    /// JSON.
    pub value: Option<String>,
    /// Why an extension call, a use of a collection, or the queueing of a job failed.
    pub error: Option<String>,
    /// A seed, or a request's body.
    pub bytes: Vec<u8>,
}

/// The other end of a guest's run.
pub trait GuestHost: Send {
    /// `None` ends the run. Time spent waiting here is not counted.
    fn answer(&mut self, request: GuestRequest) -> impl Future<Output = Option<GuestReply>> + Send;
}

/// A module that has been checked. It is compiled at its first call.
pub struct Guest {
    component: Arc<[u8]>,
    handlers: Option<Vec<String>>,
    linked: OnceCell<Result<GuestPre<Context>, SandboxError>>,
}

/// One call of a guest.
pub struct GuestCall<'a> {
    /// The handler's name.
    pub name: &'a str,
    /// A JSON object.
    pub arguments: &'a str,
    /// The caller's name.
    pub caller: &'a str,
    /// The running time.
    pub time: Duration,
    /// The time with all waits. It bounds those that WASI makes, which the host does not see.
    pub time_limit: Duration,
}

impl Guest {
    /// Checks a core module or a component against the ABI. Nothing is compiled or run.
    pub fn new(wasm: &[u8]) -> Result<Self, GuestError> {
        let (component, handlers) = inspect::component(wasm)?;
        Ok(Self { component: component.into(), handlers, linked: OnceCell::new() })
    }

    /// The names of its handlers, if it lists them.
    pub fn handlers(&self) -> Option<&[String]> {
        self.handlers.as_deref()
    }
}

impl Sandbox {
    /// Compiling can take seconds. It is a wait, and so does not count as any call's running time.
    async fn linked<'g>(&self, guest: &'g Guest) -> Result<&'g GuestPre<Context>, SandboxError> {
        let link = async || {
            let (shared, wasm) = (self.0.clone(), guest.component.clone());
            let compiling = tokio::task::spawn_blocking(move || {
                let hash = String::from_iter(Sha256::digest(&wasm).iter().map(|byte| format!("{byte:02x}")));
                let (engine, name) = (shared.started()?.code.linked.module().engine(), format!("guest-{hash}"));
                let component: Component = cache::compile(engine, &wasm, shared.settings.cache.as_deref(), &name)?;
                Ok(GuestPre::new(imports::linker(engine)?.instantiate_pre(&component)?)?)
            });
            compiling.await.unwrap_or_else(|error| Err(SandboxError::Engine(error.to_string())))
        };
        guest.linked.get_or_init(link).await.as_ref().map_err(SandboxError::clone)
    }

    /// Calls one of a guest's handlers. Gives `None` if the host ended the run.
    pub async fn run_guest(
        &self,
        guest: &Guest,
        call: GuestCall<'_>,
        lane: &Lane,
        host: &mut impl GuestHost,
    ) -> Result<Option<Result<Option<String>, Failure>>, SandboxError> {
        let (linked, code) = (self.linked(guest).await?, &self.0.started()?.code);
        let (mailbox, output) = (Mailbox::new(), Output::default());
        let limiter = Limiter::new(&self.0.settings, code.grown_bytes.clone(), true);
        let mut store = Store::new(linked.engine(), Context::new(mailbox.clone(), limiter, &output));
        store.limiter(|context| &mut context.limiter);
        store.set_hostcall_fuel(self.0.settings.memory_bytes);
        let lane = lane.clone();
        store.epoch_deadline_callback(move |_| Ok(lane.yield_slice()));
        store.set_epoch_deadline(1);

        let drive = async {
            let mut running = pin!(async {
                let instance = linked.instantiate_async(&mut store).await?;
                instance.nexus_guest_handlers().call_call(&mut store, call.name, call.arguments, call.caller).await
            });
            loop {
                let request = match mailbox.step(running.as_mut()).await {
                    Step::Asked(request) => request,
                    Step::Ended(result) => return Ok(Some(result?)),
                };
                output.forward(false, host).await;
                let Some(answer) = host.answer(request).await else { return Ok(None) };
                mailbox.reply(answer);
            }
        };
        let ticking = code.ticker.keep_ticking();
        let ended = tokio::time::timeout(call.time_limit, time_limit::limit(call.time, std::pin::pin!(drive)))
            .await
            .unwrap_or(Err(SandboxError::Patience));
        drop(ticking);
        output.forward(true, host).await;
        ended
    }
}
