//! The engine as machine code: compiled once, and cached on disk.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::{fs, io};

use wasmtime::{Config, Engine, InstancePre, Memory, MemoryType, Module, Store};

use crate::instance::{self, Context};
use crate::time::Ticker;
use crate::{Fault, Settings};

const ENGINE: &[u8] = include_bytes!("../engine/engine.wasm");

/// A JavaScript frame takes about this many times more of the native stack than of the guest's own.
const NATIVE_STACK_FACTOR: usize = 4;
const HOST_STACK_BYTES: usize = 512 << 10;

pub struct Code {
    pub linked: InstancePre<Context>,
    pub ticker: Ticker,
    /// The memory that all instances have added to what they started with.
    pub grown_bytes: Arc<AtomicUsize>,
}

impl Code {
    pub fn load(settings: &Settings) -> Result<Self, Fault> {
        let engine = Engine::new(&config(settings))?;
        let module = match &settings.cache {
            Some(folder) => cached(&engine, folder)?,
            None => Module::new(&engine, ENGINE)?,
        };
        let ticker = Ticker::start(engine.clone()).map_err(|error| Fault::Engine(error.to_string()))?;
        Ok(Self { linked: instance::linker(&engine)?.instantiate_pre(&module)?, ticker, grown_bytes: Arc::default() })
    }
}

fn config(settings: &Settings) -> Config {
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
    if !has_ample_address_space() {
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

/// A cache that is missing, damaged, stale or unwritable costs only the time to compile.
fn cached(engine: &Engine, folder: &Path) -> wasmtime::Result<Module> {
    let path = folder.join(format!("engine-{:016x}.cwasm", digest(&(ENGINE, engine.precompile_compatibility_hash()))));
    if let Some(module) = read(engine, &path) {
        return Ok(module);
    }
    let module = Module::new(engine, ENGINE)?;
    if let Err(error) = write(&module.serialize()?, folder, &path) {
        tracing::warn!(
            "cannot cache the compiled engine in {}, so the next start is slow too: {error}",
            folder.display()
        );
    }
    Ok(module)
}

/// The file is read and not mapped, so that damage done to it later cannot reach running code.
#[expect(unsafe_code, reason = "wasmtime cannot verify machine code")]
fn read(engine: &Engine, path: &Path) -> Option<Module> {
    let file = fs::read(path).ok()?;
    let (code, checksum) = file.split_last_chunk()?;
    // SAFETY: the checksum shows that these are the bytes that `write` stored. Whoever can forge a file in the cache
    // can also replace the user's programs.
    (digest(&code) == u64::from_le_bytes(*checksum)).then(|| unsafe { Module::deserialize(engine, code) }.ok())?
}

fn write(code: &[u8], folder: &Path, path: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(code)?;
    file.write_all(&digest(&code).to_le_bytes())?;
    file.persist(path)?;
    Ok(())
}

fn digest(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
