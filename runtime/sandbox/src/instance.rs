//! One instance of the JavaScript engine.

use std::pin::pin;

use wasmtime::{Global, Memory, Store, TypedFunc, Val};

use crate::code::Code;
use crate::coroutine::{Mailbox, Step};
use crate::imports::Context;
use crate::memory_limit::Limiter;
use crate::page_tracker::Tracker;
use crate::restore_memory::{BLOCK, Image, clear};
use crate::{Host, Lane, SandboxError, Settings};

const WASM_PAGE: usize = 64 << 10;
/// QuickJS checks its stack only now and then, and needs this much below its limit.
const STACK_MARGIN: usize = 64 << 10;
/// Tracking writes pays only for an instance that is in steady use. It starts anew now and then, so that the pages
/// of one unusual run are not restored for ever.
const TRACKED_FROM: usize = 16;
const TRACKED_FOR: usize = 4096;

pub struct Instance {
    store: Store<Context>,
    memory: Memory,
    may_track: bool,
    tracker: Option<Tracker>,
    restores: usize,
    stack_pointer: Global,
    stack_top: usize,
    boot: TypedFunc<(u32, u32, u32, u32), ()>,
    run: TypedFunc<u32, ()>,
}

impl Instance {
    pub async fn new(code: &Code, settings: &Settings) -> Result<Self, SandboxError> {
        let limiter = Limiter::new(settings, code.grown_bytes.clone(), false);
        let context =
            Context { mailbox: Mailbox::new(), reply: Vec::new(), memory: None, lane: Lane::default(), limiter };
        let mut store = Store::new(code.linked.module().engine(), context);
        store.limiter(|context| &mut context.limiter);
        store.epoch_deadline_callback(|store| Ok(store.data().lane.yield_slice()));

        let instance = code.linked.instantiate_async(&mut store).await?;
        let missing = |name: &str| SandboxError::Engine(format!("it does not export `{name}`"));
        let memory = instance.get_memory(&mut store, "memory").ok_or_else(|| missing("memory"))?;
        store.data_mut().memory = Some(memory);
        // The stack is placed here and not by the linker, so that its size can be a setting.
        memory.grow(&mut store, (settings.stack_bytes + STACK_MARGIN).div_ceil(WASM_PAGE) as u64)?;
        Ok(Self {
            // Without ample address space, the memory may move.
            may_track: settings.tracks_pages && code.has_ample_address_space,
            tracker: None,
            restores: 0,
            stack_top: memory.data_size(&store),
            stack_pointer: instance
                .get_global(&mut store, "__stack_pointer")
                .ok_or_else(|| missing("__stack_pointer"))?,
            boot: instance.get_typed_func(&mut store, "boot")?,
            run: instance.get_typed_func(&mut store, "run")?,
            memory,
            store,
        })
    }

    pub async fn from_image(code: &Code, settings: &Settings, image: &Image) -> Result<Self, SandboxError> {
        let mut instance = Self::new(code, settings).await?;
        instance.restore(image).map(|()| instance)
    }

    pub async fn boot(&mut self, settings: &Settings) -> Result<Image, SandboxError> {
        let prelude = self.prepare(settings.prelude.into())?;
        // Collecting cycles walks every object, which loading a large state should not set off.
        let collect_after = settings.memory_bytes / 8;
        let arguments = (prelude, settings.stack_bytes as u32, collect_after as u32, settings.value_depth as u32);
        self.boot.call_async(&mut self.store, arguments).await?;
        self.store.data_mut().limiter.is_counting = true;
        Ok(self.image(settings))
    }

    /// The memory as it is now, between two runs.
    pub fn image(&mut self, settings: &Settings) -> Image {
        let memory = self.memory.data_mut(&mut self.store);
        let stack = memory[self.stack_top - settings.stack_bytes..self.stack_top].chunks_mut(BLOCK);
        stack.for_each(|block| _ = clear(block));
        Image::of(memory)
    }

    /// How much larger its memory is.
    pub fn growth(&self, image: &Image) -> usize {
        self.memory.data_size(&self.store) - image.len()
    }

    /// Zeroes all memory beyond the image. Gives whether a run had used any of it.
    pub fn clear_growth(&mut self, image: &Image) -> bool {
        let blocks = self.memory.data_mut(&mut self.store)[image.len()..].chunks_mut(BLOCK);
        blocks.map(clear).filter(|was_used| *was_used).count() > 0
    }

    /// The memory and the stack pointer are all that a run can change: the module has no other mutable state.
    pub fn restore(&mut self, image: &Image) -> Result<(), SandboxError> {
        let lacking = image.len().saturating_sub(self.memory.data_size(&self.store));
        if lacking > 0 {
            self.memory.grow(&mut self.store, (lacking / WASM_PAGE) as u64)?;
        }
        image.restore(self.memory.data_mut(&mut self.store), |page| {
            self.tracker.as_ref().is_none_or(|tracker| tracker.is_written(page))
        });
        self.restores += 1;
        if self.restores % TRACKED_FOR == TRACKED_FROM && self.may_track {
            self.tracker = self.tracker.take().or_else(|| Tracker::start(&mut self.store, self.memory));
            self.tracker.iter().for_each(Tracker::forget);
        }
        self.store.data_mut().limiter.is_counting = true;
        Ok(())
    }

    /// Readies a call of an export, and gives the length of its input.
    fn prepare(&mut self, input: Vec<u8>) -> Result<u32, SandboxError> {
        let length = input.len() as u32;
        self.store.data_mut().reply = input;
        self.stack_pointer.set(&mut self.store, Val::I32(self.stack_top as i32))?;
        self.store.set_epoch_deadline(1);
        Ok(length)
    }

    /// Gives whether the guest came to its end, which it does not if the host ends the run.
    pub async fn run(&mut self, input: Vec<u8>, lane: &Lane, host: &mut impl Host) -> Result<bool, SandboxError> {
        let length = self.prepare(input)?;
        self.store.data_mut().lane = lane.clone();
        let mailbox = self.store.data().mailbox.clone();
        let mut guest = pin!(self.run.call_async(&mut self.store, length));
        loop {
            let request = match mailbox.step(guest.as_mut()).await {
                Step::Asked(request) => request,
                Step::Ended(outcome) => return Ok(outcome.map(|()| true)?),
            };
            let Some(reply) = host.answer(&request).await else { return Ok(false) };
            mailbox.reply(reply);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, TestRng, TestRunner};

    use super::*;
    use crate::wire;

    /// Each step writes to the heap or the stack. The last request ends the run in the middle of its work.
    const PRELUDE: &str = "({ ask }) => {
        const kept = [];
        const dive = (depth) => depth ? dive(depth - 1) + 1 : 0;
        return (...sizes) => {
            sizes.forEach((size, step) => [
                () => kept.push('x'.repeat(size) + step),
                () => kept.push(new Uint8Array(size).fill(step + 1)),
                () => Object.assign(Array.prototype, { ['a' + size]: dive(size % 100) }),
            ][size % 3]());
            ask('done', kept.length);
        };
    }";

    struct Stopper {
        was_asked: bool,
    }

    impl Host for Stopper {
        async fn answer(&mut self, _: &[u8]) -> Option<Vec<u8>> {
            self.was_asked = true;
            None
        }
    }

    fn memory_of(instance: &Instance) -> &[u8] {
        instance.memory.data(&instance.store)
    }

    #[test]
    fn a_restored_instance_equals_a_fresh_one_byte_for_byte() {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let mut settings = Settings {
            prelude: PRELUDE,
            cache: None,
            memory_bytes: 32 << 20,
            total_memory_bytes: 1 << 30,
            stack_bytes: 256 << 10,
            value_depth: 64,
            tracks_pages: false,
        };
        let code = Code::load(&settings).unwrap();
        for tracks_pages in [false, true] {
            settings.tracks_pages = tracks_pages;
            let mut used = runtime.block_on(Instance::new(&code, &settings)).unwrap();
            let image = runtime.block_on(used.boot(&settings)).unwrap();
            let fresh = runtime.block_on(Instance::from_image(&code, &settings, &image)).unwrap();
            let used = std::cell::RefCell::new(used);
            let config = Config { cases: 4 * TRACKED_FROM as u32, failure_persistence: None, ..Config::default() };
            let mut runner = TestRunner::new_with_rng(config.clone(), TestRng::deterministic_rng(config.rng_algorithm));
            let check = |sizes: Vec<u16>| {
                let (used, mut input, mut host) = (&mut *used.borrow_mut(), Vec::new(), Stopper { was_asked: false });
                sizes.iter().for_each(|size| wire::put_number(&mut input, f64::from(*size)));
                runtime.block_on(used.run(input, &Lane::default(), &mut host)).unwrap();
                prop_assert!(host.was_asked && used.growth(&image) == 0 && memory_of(used) != memory_of(&fresh));
                used.restore(&image).unwrap();
                prop_assert!(memory_of(used) == memory_of(&fresh));
                Ok(())
            };
            runner.run(&prop::collection::vec(0..12_000u16, 1..8), check).unwrap();
            let can_track = cfg!(all(target_os = "linux", target_arch = "x86_64")) && code.has_ample_address_space;
            assert!(!can_track || used.borrow().tracker.is_some() == tracks_pages);
        }
    }
}
