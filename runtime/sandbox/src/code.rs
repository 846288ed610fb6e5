//! wasmtime, and the JavaScript engine as machine code.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use wasmtime::{Config, Engine, InstancePre, Memory, MemoryType, Module, Store};

use crate::imports::{self, Context};
use crate::time_limit::Ticker;
use crate::{SandboxError, Settings, cache};

pub const ENGINE: &[u8] = include_bytes!("../engine/engine.wasm");

/// A JavaScript frame takes about this many times more of the native stack than of the guest's own.
const NATIVE_STACK_FACTOR: usize = 4;
const HOST_STACK_BYTES: usize = 512 << 10;

pub struct Code {
    pub linked: InstancePre<Context>,
    pub ticker: Ticker,
    pub has_ample_address_space: bool,
    /// The memory that all instances have added to what they started with.
    pub grown_bytes: Arc<AtomicUsize>,
}

impl Code {
    pub fn load(settings: &Settings) -> Result<Self, SandboxError> {
        let has_ample_address_space = has_ample_address_space();
        let engine = Engine::new(&config(settings, has_ample_address_space))?;
        let module: Module = cache::compile(&engine, ENGINE, settings.cache.as_deref(), "engine")?;
        let ticker = Ticker::start(engine.clone()).map_err(|error| SandboxError::Engine(error.to_string()))?;
        Ok(Self {
            linked: imports::linker(&engine)?.instantiate_pre(&module)?,
            ticker,
            has_ample_address_space,
            grown_bytes: Arc::default(),
        })
    }
}

fn config(settings: &Settings, has_ample_address_space: bool) -> Config {
    let native_stack = settings.stack_bytes * NATIVE_STACK_FACTOR;
    let mut config = Config::new();
    config
        .epoch_interruption(true)
        .max_wasm_stack(native_stack)
        .async_stack_size(native_stack + HOST_STACK_BYTES)
        .wasm_backtrace_max_frames(None)
        .generate_address_map(false)
        // The image overwrites the module's data anyway.
        .memory_init_cow(false);
    if !has_ample_address_space {
        tracing::debug!("address space is limited, so guest memory is checked on each access");
        config.memory_reservation(0).memory_reservation_for_growth(16 << 20).memory_guard_size(64 << 10);
    }
    config
}

/// The fastest code needs 4 GiB of address space for each instance, which `ulimit -v` or a small system denies.
fn has_ample_address_space() -> bool {
    let reserve = || {
        let engine = Engine::new(Config::new().memory_reservation(1 << 42))?;
        Memory::new(Store::new(&engine, ()), MemoryType::new(0, None))
    };
    reserve().is_ok()
}

#[test]
fn the_engine_imports_two_functions_and_no_wasi() {
    let mut names = Vec::new();
    for payload in wasmparser::Parser::new(0).parse_all(ENGINE) {
        if let wasmparser::Payload::ImportSection(imports) = payload.unwrap() {
            names.extend(imports.into_imports().map(Result::unwrap).map(|import| (import.module, import.name)));
        }
    }
    names.sort();
    assert_eq!(names, [("nexus", "reply"), ("nexus", "request")]);
}
