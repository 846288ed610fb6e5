//! Bounds guest memory. Going past a bound traps, so that no `catch` can hide it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use wasmtime::ResourceLimiter;

use crate::{Fault, Settings};

pub struct Limiter {
    own_limit: usize,
    shared_limit: usize,
    shared: Arc<AtomicUsize>,
    /// This instance's part of `shared`.
    grown: usize,
    /// The memory that an instance starts with does not count as growth.
    pub is_running: bool,
}

impl Limiter {
    pub fn new(settings: &Settings, shared: Arc<AtomicUsize>) -> Self {
        let (own_limit, shared_limit) = (settings.memory_bytes, settings.total_memory_bytes);
        Self { own_limit, shared_limit, shared, grown: 0, is_running: false }
    }
}

impl ResourceLimiter for Limiter {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        if !self.is_running {
            return Ok(true);
        }
        if desired > self.own_limit {
            return Err(Fault::Memory.into());
        }
        let growth = desired - current;
        let share = |taken: usize| Some(taken + growth).filter(|total| *total <= self.shared_limit);
        self.shared.fetch_update(Ordering::Relaxed, Ordering::Relaxed, share).map_err(|_| Fault::TotalMemory)?;
        self.grown += growth;
        Ok(true)
    }

    fn memory_grow_failed(&mut self, _: wasmtime::Error) -> wasmtime::Result<()> {
        Err(Fault::Memory.into())
    }

    fn table_growing(&mut self, _: usize, _: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        Ok(!self.is_running)
    }
}

impl Drop for Limiter {
    fn drop(&mut self) {
        self.shared.fetch_sub(self.grown, Ordering::Relaxed);
    }
}
