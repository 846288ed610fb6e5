//! Runs JavaScript inside WebAssembly, within limits.
//!
//! A [`Sandbox`] is made once and shared. It compiles the engine, boots it with a prelude, and keeps the booted
//! memory as an image. Each [`Sandbox::run`] starts from exactly that image, and can do nothing but send requests to
//! its [`Host`]. What the requests mean is the business of the prelude and the host. The memory that a run leaves can
//! be kept as a [`Checkpoint`], for other runs to start from.
//!
//! A [`Guest`] is a handler that was compiled to WebAssembly. It runs under the same limits.

mod cache;
mod checkpoint;
mod code;
mod component;
mod coroutine;
mod imports;
mod instance;
mod memory_limit;
mod page_tracker;
mod pool;
mod restore_memory;
mod time_limit;
pub mod wire;

use std::path::PathBuf;
use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

pub use checkpoint::Checkpoint;
use checkpoint::{read_image, write_image};
use code::Code;
pub use component::{Failure, Guest, GuestCall, GuestError, GuestHost, GuestReply, GuestRequest};
use instance::Instance;
use memory_limit::Share;
use pool::Pool;
pub use time_limit::Lane;

/// The instances of the booted engine that are kept between runs.
const MAX_IDLE: usize = 8;
/// The booted memory is cached as a checkpoint is.
const BOOT_KEY: &str = "boot";
/// What one of them may have grown by. It stays a part of the memory that all runs share.
const MAX_KEPT_GROWTH: usize = 4 << 20;

/// What a sandbox runs, and within which limits.
#[derive(Clone, Debug)]
pub struct Settings {
    /// A function that takes the engine's natives and gives the function that each run calls with its input.
    pub prelude: &'static str,
    /// Where to keep the engine's machine code between processes. It must be as private as the program itself.
    pub cache: Option<PathBuf>,
    /// The memory of one run.
    pub memory_bytes: usize,
    /// What all runs together may add to the memory that they start with.
    pub total_memory_bytes: usize,
    /// The JavaScript stack of one run.
    pub stack_bytes: usize,
    /// How deep a value may nest before the engine stops sending it.
    pub value_depth: usize,
    /// Whether only the pages that a run wrote are restored. That makes pages read-only, and handles their `SIGSEGV`.
    pub tracks_pages: bool,
}

/// The other end of a run.
pub trait Host: Send {
    /// Replies to a request, which may hold any bytes. `None` ends the run. Time spent waiting here is not counted.
    fn answer(&mut self, request: &[u8]) -> impl Future<Output = Option<Vec<u8>>> + Send;
}

/// Why a run was cut short.
#[derive(Clone, Debug, thiserror::Error)]
pub enum SandboxError {
    /// It used up its running time.
    #[error("ran out of time")]
    Time,
    /// It waited too long inside WASI.
    #[error("waited too long")]
    Patience,
    /// It asked for more memory than one run may have.
    #[error("ran out of memory")]
    Memory,
    /// It asked for memory while other runs hold all there is to share.
    #[error("other calls are using all the memory")]
    TotalMemory,
    /// It overflowed the stack.
    #[error("ran out of stack")]
    Stack,
    /// It trapped, or could not be started.
    #[error("the code crashed: {0}")]
    Engine(String),
}

impl From<wasmtime::Error> for SandboxError {
    fn from(error: wasmtime::Error) -> Self {
        match (error.downcast_ref::<SandboxError>(), error.downcast_ref::<wasmtime::Trap>()) {
            (Some(fault), _) => fault.clone(),
            (_, Some(wasmtime::Trap::StackOverflow)) => Self::Stack,
            // A guest's own stack lies at the start of its memory, so it overflows to the highest addresses.
            (_, Some(wasmtime::Trap::MemoryOutOfBounds)) if is_below_zero(&format!("{error:#}")) => Self::Stack,
            _ => Self::Engine(format!("{error:#}")),
        }
    }
}

fn is_below_zero(trap: &str) -> bool {
    let digits = trap.split_once("wasm address 0x").and_then(|(_, rest)| rest.split(' ').next());
    digits.and_then(|digits| u64::from_str_radix(digits, 16).ok()).is_some_and(|address| address >= 0xFFF0_0000)
}

/// The JavaScript engine, ready to run. Making one is free; the first run starts it. Clones share everything.
#[derive(Clone)]
pub struct Sandbox(Arc<Shared>);

struct Shared {
    settings: Settings,
    started: OnceLock<Result<Started, SandboxError>>,
}

struct Started {
    code: Code,
    booted: Checkpoint,
}

impl Sandbox {
    /// A sandbox that has not started yet.
    pub fn new(settings: Settings) -> Self {
        Self(Arc::new(Shared { settings, started: OnceLock::new() }))
    }

    /// Starts the engine on another thread, so that the first run finds it ready.
    pub fn preload(&self) {
        let shared = self.0.clone();
        // If there is no thread to be had, the first run does the starting.
        drop(std::thread::Builder::new().name("nexus-preload".into()).spawn(move || drop(shared.started())));
    }

    async fn started(&self) -> Result<&Started, SandboxError> {
        if self.0.started.get().is_none() {
            let shared = self.0.clone();
            let starting = tokio::task::spawn_blocking(move || shared.started().map(drop));
            starting.await.map_err(|error| SandboxError::Engine(error.to_string()))??;
        }
        self.0.started()
    }

    /// Calls the prelude's main function with `input`, its arguments as [`wire`] values, and serves its requests from `host`.
    ///
    /// `time` bounds the work of guest and host together. The run yields every few milliseconds, and runs that share
    /// a `lane` take turns. Dropping the future ends the run. It starts `from` a checkpoint, or else from the boot.
    pub async fn run(
        &self,
        from: Option<&Checkpoint>,
        input: Vec<u8>,
        time: Duration,
        lane: &Lane,
        host: &mut impl Host,
    ) -> Result<(), SandboxError> {
        let Started { code, booted } = self.started().await?;
        // Many calls at once would each hold a copy of what the checkpoint adds.
        let share = from.map(|from| {
            let mut share = Share::new(&self.0.settings, code.grown_bytes.clone());
            share.add(from.0.image.len().saturating_sub(booted.0.image.len())).map(|()| share)
        });
        let (_share, from) = (share.transpose()?, from.unwrap_or(booted));
        let mut instance = match from.0.pool.take(&from.0.image) {
            Some(instance) => instance,
            None => Box::pin(Instance::from_image(code, &self.0.settings, &from.0.image)).await?,
        };
        let outcome = {
            let _ticking = code.ticker.keep_ticking();
            time_limit::limit(time, pin!(instance.run(input, lane, host))).await
        };
        if from.0.pool.put_back(instance, &from.0.image) {
            tokio::spawn(self.0.clone().tidy(from.clone()));
        }
        outcome.map(drop)
    }

    /// Runs as [`Sandbox::run`] does, and keeps the memory that the run leaves. Gives `None` if the host ended it.
    pub async fn checkpoint(
        &self,
        from: Option<&Checkpoint>,
        input: Vec<u8>,
        time: Duration,
        lane: &Lane,
        host: &mut impl Host,
    ) -> Result<Option<Checkpoint>, SandboxError> {
        let (Started { code, booted }, settings) = (self.started().await?, &self.0.settings);
        let mut instance = Instance::from_image(code, settings, &from.unwrap_or(booted).0.image).await?;
        let _ticking = code.ticker.keep_ticking();
        let has_ended = time_limit::limit(time, pin!(instance.run(input, lane, host))).await?;
        Ok(has_ended.then(|| Checkpoint::derived(instance.image(settings))))
    }

    /// The checkpoint that this or an earlier process has cached under a key.
    pub async fn cached_checkpoint(&self, key: &str) -> Option<Checkpoint> {
        let (shared, key) = (self.0.clone(), key.to_owned());
        tokio::task::spawn_blocking(move || read_image(&shared.settings, &key).map(Checkpoint::derived)).await.ok()?
    }

    /// `key` must name all that the run which made the checkpoint was given.
    pub async fn cache_checkpoint(&self, key: &str, checkpoint: &Checkpoint) {
        let (shared, key, checkpoint) = (self.0.clone(), key.to_owned(), checkpoint.clone());
        drop(tokio::task::spawn_blocking(move || write_image(&shared.settings, &key, &checkpoint.0.image)).await);
    }
}

impl Shared {
    /// It blocks, for seconds if the engine must be compiled.
    fn started(&self) -> Result<&Started, SandboxError> {
        let start = || {
            let code = Code::load(&self.settings)?;
            let (instance, image) = {
                let mut boot = pin!(async {
                    let mut instance = Instance::new(&code, &self.settings).await?;
                    if let Some(image) = read_image(&self.settings, BOOT_KEY) {
                        return instance.restore(&image).map(|()| (instance, image));
                    }
                    let image = instance.boot(&self.settings).await?;
                    write_image(&self.settings, BOOT_KEY, &image);
                    Ok((instance, image))
                });
                // It waits for nothing: it only yields.
                loop {
                    if let Poll::Ready(booted) = boot.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                        break booted?;
                    }
                }
            };
            let booted =
                Checkpoint::new(image, Pool::new(MAX_IDLE, MAX_KEPT_GROWTH.min(self.settings.total_memory_bytes / 64)));
            booted.0.pool.add(instance);
            Ok(Started { code, booted })
        };
        self.started.get_or_init(start).as_ref().map_err(SandboxError::clone)
    }

    /// Yielding first lets the answer go out, so that this is done while the caller reads it.
    async fn tidy(self: Arc<Self>, Checkpoint(saved): Checkpoint) {
        tokio::task::yield_now().await;
        let Ok(Started { code, .. }) = self.started() else { return };
        if saved.pool.tidy(&saved.image)
            && let Ok(instance) = Box::pin(Instance::from_image(code, &self.settings, &saved.image)).await
        {
            saved.pool.add(instance);
        }
    }
}
