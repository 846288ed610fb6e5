//! Bounds guest memory. Going past a bound traps, so that no `catch` can hide it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use wasmtime::ResourceLimiter;

use crate::{SandboxError, Settings};

/// The memories, tables and core instances of one guest. A component with WASI's adapter has a few of each.
const MAX_PARTS: usize = 16;

/// A part of the memory that all runs share. Dropping it gives it back.
pub struct Share {
    limit: usize,
    taken_by_all: Arc<AtomicUsize>,
    bytes: usize,
}

impl Share {
    pub fn new(settings: &Settings, taken_by_all: Arc<AtomicUsize>) -> Self {
        Self { limit: settings.total_memory_bytes, taken_by_all, bytes: 0 }
    }

    pub fn add(&mut self, bytes: usize) -> Result<(), SandboxError> {
        let add = |taken: usize| Some(taken + bytes).filter(|total| *total <= self.limit);
        self.taken_by_all
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, add)
            .map_err(|_| SandboxError::TotalMemory)?;
        self.bytes += bytes;
        Ok(())
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.taken_by_all.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

pub struct Limiter {
    own_limit: usize,
    /// All that this instance has.
    own: usize,
    share: Share,
    /// The memory that the JavaScript engine starts with is no part of the share.
    pub is_counting: bool,
}

impl Limiter {
    pub fn new(settings: &Settings, shared: Arc<AtomicUsize>, is_counting: bool) -> Self {
        Self { own_limit: settings.memory_bytes, own: 0, share: Share::new(settings, shared), is_counting }
    }

    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        if self.is_counting {
            if self.own.saturating_add(bytes) > self.own_limit {
                return Err(SandboxError::Memory.into());
            }
            self.share.add(bytes)?;
        }
        self.own += bytes;
        Ok(true)
    }
}

impl ResourceLimiter for Limiter {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.grow(desired - current)
    }

    fn memory_grow_failed(&mut self, _: wasmtime::Error) -> wasmtime::Result<()> {
        Err(SandboxError::Memory.into())
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.grow((desired - current).saturating_mul(size_of::<usize>()))
    }

    fn instances(&self) -> usize {
        4 * MAX_PARTS
    }

    fn tables(&self) -> usize {
        MAX_PARTS
    }

    fn memories(&self) -> usize {
        MAX_PARTS
    }
}
