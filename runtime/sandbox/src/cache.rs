//! Machine code on disk. A cache that is missing, damaged, stale or unwritable costs only the time to compile.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::Path;
use std::{fs, io};

use wasmtime::component::Component;
use wasmtime::{Engine, Module};

/// Every edit of a Rust guest adds a file, so the oldest go.
const MAX_FILES: usize = 128;

pub trait Compiled: Sized {
    fn compile(engine: &Engine, wasm: &[u8]) -> wasmtime::Result<Self>;
    fn to_bytes(&self) -> wasmtime::Result<Vec<u8>>;
    /// # Safety
    /// The bytes must have come from [`Compiled::to_bytes`].
    #[expect(unsafe_code, reason = "wasmtime cannot verify machine code")]
    unsafe fn from_bytes(engine: &Engine, bytes: &[u8]) -> wasmtime::Result<Self>;
}

macro_rules! compiled {
    ($type:ty) => {
        impl Compiled for $type {
            fn compile(engine: &Engine, wasm: &[u8]) -> wasmtime::Result<Self> {
                Self::from_binary(engine, wasm)
            }

            fn to_bytes(&self) -> wasmtime::Result<Vec<u8>> {
                self.serialize()
            }

            #[expect(unsafe_code, reason = "wasmtime cannot verify machine code")]
            unsafe fn from_bytes(engine: &Engine, bytes: &[u8]) -> wasmtime::Result<Self> {
                // SAFETY: as the caller promises.
                unsafe { Self::deserialize(engine, bytes) }
            }
        }
    };
}
compiled!(Module);
compiled!(Component);

/// `name` must differ for any other `wasm`, even one made to collide.
pub fn compile<T: Compiled>(engine: &Engine, wasm: &[u8], folder: Option<&Path>, name: &str) -> wasmtime::Result<T> {
    let Some(folder) = folder else { return T::compile(engine, wasm) };
    let path = folder.join(format!("{name}-{:016x}.cwasm", digest(&(wasm, engine.precompile_compatibility_hash()))));
    if let Some(compiled) = read(engine, &path) {
        return Ok(compiled);
    }
    let compiled = T::compile(engine, wasm)?;
    if let Err(error) = write(&compiled.to_bytes()?, folder, &path) {
        tracing::warn!("cannot cache compiled code in {}, so the next start is slow too: {error}", folder.display());
    }
    Ok(compiled)
}

/// The file is read and not mapped, so that damage done to it later cannot reach running code.
#[expect(unsafe_code, reason = "wasmtime cannot verify machine code")]
fn read<T: Compiled>(engine: &Engine, path: &Path) -> Option<T> {
    let file = fs::read(path).ok()?;
    let (code, checksum) = file.split_last_chunk()?;
    // SAFETY: the checksum shows that these are the bytes that `write` stored. Whoever can forge a file in the cache
    // can also replace the user's programs.
    (digest(&code) == u64::from_le_bytes(*checksum)).then(|| unsafe { T::from_bytes(engine, code) }.ok())?
}

fn write(code: &[u8], folder: &Path, path: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(code)?;
    file.write_all(&digest(&code).to_le_bytes())?;
    file.persist(path)?;

    let mut ours: Vec<_> =
        fs::read_dir(folder)?.flatten().filter(|entry| entry.path().extension() == path.extension()).collect();
    ours.sort_by_cached_key(|entry| std::cmp::Reverse(entry.metadata().and_then(|metadata| metadata.modified()).ok()));
    // Another process may be clearing up too.
    ours.iter().skip(MAX_FILES).for_each(|old| drop(fs::remove_file(old.path())));
    Ok(())
}

fn digest(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
