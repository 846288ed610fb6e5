//! Bounds guest memory. Going past a bound traps, so that no `catch` can hide it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use wasmtime::ResourceLimiter;

use crate::{Fault, Settings};

/// The memories, tables and core instances of one guest. A component with WASI's adapter has a few of each.
const MAX_PARTS: usize = 16;

pub struct Limiter {
    own_limit: usize,
    shared_limit: usize,
    shared: Arc<AtomicUsize>,
    /// All that this instance has.
    own: usize,
    /// Its part of `shared`.
    counted: usize,
    /// The memory that the JavaScript engine starts with does not count towards `shared`.
    pub is_counting: bool,
}

impl Limiter {
    pub fn new(settings: &Settings, shared: Arc<AtomicUsize>, is_counting: bool) -> Self {
        let (own_limit, shared_limit) = (settings.memory_bytes, settings.total_memory_bytes);
        Self { own_limit, shared_limit, shared, own: 0, counted: 0, is_counting }
    }

    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        if self.is_counting {
            if self.own.saturating_add(bytes) > self.own_limit {
                return Err(Fault::Memory.into());
            }
            let share = |taken: usize| Some(taken + bytes).filter(|total| *total <= self.shared_limit);
            self.shared.fetch_update(Ordering::Relaxed, Ordering::Relaxed, share).map_err(|_| Fault::TotalMemory)?;
            self.counted += bytes;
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
        Err(Fault::Memory.into())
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

impl Drop for Limiter {
    fn drop(&mut self) {
        self.shared.fetch_sub(self.counted, Ordering::Relaxed);
    }
}
