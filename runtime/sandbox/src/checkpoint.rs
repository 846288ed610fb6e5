//! A memory from which runs start, and the instances that hold it.

use std::path::PathBuf;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use crate::pool::Pool;
use crate::restore_memory::Image;
use crate::{Settings, cache, code};

/// Each of a panel's own checkpoints may take megabytes, so it keeps fewer instances than the one that all share.
const MAX_IDLE: usize = 2;

/// The engine's memory as some run left it. Clones share everything.
#[derive(Clone)]
pub struct Checkpoint(pub(crate) Arc<Saved>);

pub(crate) struct Saved {
    pub image: Image,
    pub pool: Pool,
}

impl Checkpoint {
    /// The memory that it can take between runs, with its idle instances.
    pub fn most_bytes(&self) -> usize {
        self.0.image.len() * (1 + MAX_IDLE)
    }

    pub(crate) fn new(image: Image, pool: Pool) -> Self {
        Self(Arc::new(Saved { image, pool }))
    }

    pub(crate) fn derived(image: Image) -> Self {
        Self::new(image, Pool::new(MAX_IDLE, 0))
    }
}

pub fn read_image(settings: &Settings, key: &str) -> Option<Image> {
    let mut bytes = Vec::new();
    cache::copy_checked(&path(settings, key)?, &mut bytes)?;
    Image::from_bytes(&bytes)
}

pub fn write_image(settings: &Settings, key: &str, image: &Image) {
    path(settings, key).iter().for_each(|path| cache::write(&image.to_bytes(), path));
}

/// An image holds the engine's data, the prelude's objects and the limits that the engine was booted with.
fn path(settings: &Settings, key: &str) -> Option<PathBuf> {
    let Settings { prelude, memory_bytes, stack_bytes, value_depth, .. } = settings;
    let engine = cache::digest(&(code::ENGINE, prelude, memory_bytes, stack_bytes, value_depth));
    let key = String::from_iter(Sha256::digest(key).iter().map(|byte| format!("{byte:02x}")));
    Some(settings.cache.as_ref()?.join(format!("{key}-{engine:016x}.image")))
}
