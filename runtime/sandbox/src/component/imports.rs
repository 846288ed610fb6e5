//! What a guest may import: the `host` interface, and a WASI with nothing in it but a clock, randomness and output.

use nexus::guest::host::{self, Level};
use wasmtime::Engine;
use wasmtime::component::{HasSelf, Linker, ResourceTable};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use super::output::Output;
use super::{GuestReply, GuestRequest};
use crate::coroutine::Mailbox;
use crate::memory_limit::Limiter;

wasmtime::component::bindgen!({
    path: "src/component/guest.wit",
    imports: { default: async },
    exports: { default: async },
});

/// WASI's streams and pollables are host memory, which a guest must not pile up.
const MAX_RESOURCES: usize = 1024;
const MAX_RANDOM_BYTES: u64 = 1 << 20;

pub struct Context {
    mailbox: Mailbox<GuestRequest, GuestReply>,
    pub limiter: Limiter,
    wasi: WasiCtx,
    resources: ResourceTable,
}

impl Context {
    pub fn new(mailbox: Mailbox<GuestRequest, GuestReply>, limiter: Limiter, output: &Output) -> Self {
        // Without being asked, the builder gives no folder, no environment and no input.
        let mut wasi = WasiCtx::builder();
        wasi.stdout(output.stdout.clone()).stderr(output.stderr.clone()).max_random_size(MAX_RANDOM_BYTES);
        wasi.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        let mut resources = ResourceTable::new();
        resources.set_max_capacity(MAX_RESOURCES);
        Self { mailbox, limiter, wasi: wasi.build(), resources }
    }

    async fn ask(&mut self, request: GuestRequest) -> GuestReply {
        self.mailbox.ask(request).await
    }
}

pub fn linker(engine: &Engine) -> wasmtime::Result<Linker<Context>> {
    let mut linker = Linker::new(engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    host::add_to_linker::<_, HasSelf<_>>(&mut linker, |context| context)?;
    Ok(linker)
}

impl GuestReply {
    fn into_result(self) -> Result<String, String> {
        self.error.map_or_else(|| Ok(self.value.unwrap_or_else(|| "null".into())), Err)
    }
}

impl WasiView for Context {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.resources }
    }
}

impl host::Host for Context {
    async fn get(&mut self, key: String) -> Option<String> {
        self.ask(GuestRequest::Get { key }).await.value
    }

    async fn set(&mut self, key: String, value: String) {
        self.ask(GuestRequest::Set { key, value }).await;
    }

    async fn db(
        &mut self,
        collection: String,
        method: String,
        first: String,
        second: String,
    ) -> Result<String, String> {
        self.ask(GuestRequest::Db { collection, method, first, second }).await.into_result()
    }

    async fn roles(&mut self) -> String {
        self.ask(GuestRequest::Roles).await.value.unwrap_or_default()
    }

    async fn run_job(&mut self, tool: String, arguments: String, options: String) -> Result<String, String> {
        self.ask(GuestRequest::RunJob { tool, arguments, options }).await.into_result()
    }

    async fn cancel_job(&mut self, id: String) -> bool {
        self.ask(GuestRequest::CancelJob { id }).await.number != 0
    }

    async fn job(&mut self) -> String {
        self.ask(GuestRequest::Job).await.value.unwrap_or_default()
    }

    async fn request(&mut self) -> String {
        self.ask(GuestRequest::Request).await.value.unwrap_or_default()
    }

    async fn put_file(&mut self, name: String, media_type: String, content: Vec<u8>) -> Result<String, String> {
        self.ask(GuestRequest::PutFile { name, media_type, content }).await.into_result()
    }

    async fn read_file(&mut self, uri: String) -> Result<Vec<u8>, String> {
        let reply = self.ask(GuestRequest::ReadFile { uri }).await;
        reply.error.map_or(Ok(reply.bytes), Err)
    }

    async fn request_body(&mut self) -> Vec<u8> {
        self.ask(GuestRequest::RequestBody).await.bytes
    }

    async fn respond(&mut self, status: u16, headers: String, body: Vec<u8>) {
        self.ask(GuestRequest::Respond { status, headers, body }).await;
    }

    async fn emit(&mut self, name: String, payload: Option<String>) {
        self.ask(GuestRequest::Emit { name, payload }).await;
    }

    async fn view(&mut self, component: String, command: String, arguments: String) {
        self.ask(GuestRequest::View { component, command, arguments }).await;
    }

    async fn log(&mut self, level: Level, message: String) {
        let level = match level {
            Level::Debug => "debug",
            Level::Info => "info",
            Level::Warn => "warn",
            Level::Error => "error",
        };
        self.ask(GuestRequest::Log { level, message }).await;
    }

    async fn now(&mut self) -> u64 {
        self.ask(GuestRequest::Now).await.number
    }

    async fn seed(&mut self) -> Vec<u8> {
        self.ask(GuestRequest::Seed).await.bytes
    }

    async fn start_sleep(&mut self, milliseconds: u32) -> u32 {
        self.ask(GuestRequest::StartSleep { milliseconds }).await.number as u32
    }

    async fn start_extension(&mut self, alias: String, method: String, arguments: String) -> Result<u32, String> {
        let GuestReply { number, error, .. } =
            self.ask(GuestRequest::StartExtension { alias, method, arguments }).await;
        error.map_or(Ok(number as u32), Err)
    }

    async fn reply(&mut self, block: String) {
        self.ask(GuestRequest::Reply { block }).await;
    }

    async fn progress(&mut self, done: f64, total: Option<f64>, message: Option<String>) {
        self.ask(GuestRequest::Progress { done, total, message }).await;
    }

    async fn start_question(&mut self, kind: String, key: String, request: String) -> Result<u32, String> {
        let GuestReply { number, error, .. } = self.ask(GuestRequest::StartQuestion { kind, key, request }).await;
        error.map_or(Ok(number as u32), Err)
    }

    async fn can_ask(&mut self, kind: String) -> bool {
        self.ask(GuestRequest::CanAsk { kind }).await.number == 1
    }

    async fn wait(&mut self) -> (u32, Result<String, String>) {
        let reply = self.ask(GuestRequest::Wait).await;
        (reply.number as u32, reply.into_result())
    }

    async fn panic(&mut self, message: String) {
        self.ask(GuestRequest::Panic { message }).await;
    }
}
