//! One instance of the JavaScript engine.

use std::pin::pin;

use wasmtime::{Caller, Engine, Global, Linker, Memory, Store, TypedFunc, Val};

use crate::code::Code;
use crate::coroutine::{Mailbox, Step};
use crate::image::Image;
use crate::limiter::Limiter;
use crate::tracker::Tracker;
use crate::{Fault, Host, Lane, Settings};

const WASM_PAGE: usize = 64 << 10;
/// QuickJS checks its stack only now and then, and needs this much below its limit.
const STACK_MARGIN: usize = 64 << 10;
/// Tracking writes pays only for an instance that is in steady use. It starts anew now and then, so that the pages
/// of one unusual run are not restored for ever.
const TRACKED_FROM: usize = 16;
const TRACKED_FOR: usize = 4096;

pub struct Context {
    mailbox: Mailbox<Vec<u8>, Vec<u8>>,
    /// What the guest will fetch next: a reply, or the input of an export.
    reply: Vec<u8>,
    memory: Option<Memory>,
    lane: Lane,
    limiter: Limiter,
}

pub fn linker(engine: &Engine) -> wasmtime::Result<Linker<Context>> {
    let mut linker = Linker::new(engine);
    linker.func_wrap_async("nexus", "request", |mut caller: Caller<'_, Context>, (start, length): (u32, u32)| {
        Box::new(async move {
            let bytes =
                memory(&caller)?.data(&caller).get(start as usize..).and_then(|rest| rest.get(..length as usize));
            let request = bytes.ok_or(wasmtime::Trap::MemoryOutOfBounds)?.to_vec();
            let context = caller.data_mut();
            context.reply = context.mailbox.ask(request).await;
            Ok(context.reply.len() as u32)
        })
    })?;
    linker.func_wrap("nexus", "reply", |mut caller: Caller<'_, Context>, start: u32| {
        let reply = std::mem::take(&mut caller.data_mut().reply);
        Ok(memory(&caller)?.write(&mut caller, start as usize, &reply)?)
    })?;
    Ok(linker)
}

fn memory(caller: &Caller<'_, Context>) -> Result<Memory, Fault> {
    caller.data().memory.ok_or_else(|| Fault::Engine("it made a request before it was booted".into()))
}

pub struct Instance {
    store: Store<Context>,
    memory: Memory,
    can_move: bool,
    tracker: Option<Tracker>,
    restores: usize,
    stack_pointer: Global,
    stack_top: usize,
    boot: TypedFunc<(u32, u32, u32, u32), ()>,
    run: TypedFunc<u32, ()>,
}

impl Instance {
    pub async fn new(code: &Code, settings: &Settings) -> Result<Self, Fault> {
        let limiter = Limiter::new(settings, code.grown_bytes.clone(), false);
        let context =
            Context { mailbox: Mailbox::new(), reply: Vec::new(), memory: None, lane: Lane::default(), limiter };
        let mut store = Store::new(code.linked.module().engine(), context);
        store.limiter(|context| &mut context.limiter);
        store.epoch_deadline_callback(|store| Ok(store.data().lane.yield_slice()));

        let instance = code.linked.instantiate_async(&mut store).await?;
        let missing = |name: &str| Fault::Engine(format!("it does not export `{name}`"));
        let memory = instance.get_memory(&mut store, "memory").ok_or_else(|| missing("memory"))?;
        store.data_mut().memory = Some(memory);
        // The stack is placed here and not by the linker, so that its size can be a setting.
        memory.grow(&mut store, (settings.stack_bytes + STACK_MARGIN).div_ceil(WASM_PAGE) as u64)?;
        Ok(Self {
            can_move: !code.has_ample_address_space,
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

    pub async fn from_image(code: &Code, settings: &Settings, image: &Image) -> Result<Self, Fault> {
        let mut instance = Self::new(code, settings).await?;
        instance.restore(image).map(|()| instance)
    }

    pub async fn boot(&mut self, settings: &Settings) -> Result<Image, Fault> {
        let prelude = self.prepare(settings.prelude.into())?;
        // Collecting cycles walks every object, which loading a large state should not set off.
        let collect_after = settings.memory_bytes / 8;
        let arguments = (prelude, settings.stack_bytes as u32, collect_after as u32, settings.value_depth as u32);
        self.boot.call_async(&mut self.store, arguments).await?;
        let memory = self.memory.data_mut(&mut self.store);
        let stack = memory[self.stack_top - settings.stack_bytes..self.stack_top].chunks_mut(crate::image::BLOCK);
        stack.for_each(crate::image::clear);
        let image = Image::of(memory);
        self.store.data_mut().limiter.is_counting = true;
        Ok(image)
    }

    pub fn fits(&self, image: &Image) -> bool {
        self.memory.data_size(&self.store) == image.len()
    }

    /// The memory and the stack pointer are all that a run can change: the module has no other mutable state.
    pub fn restore(&mut self, image: &Image) -> Result<(), Fault> {
        let lacking = image.len() - self.memory.data_size(&self.store);
        if lacking > 0 {
            self.memory.grow(&mut self.store, (lacking / WASM_PAGE) as u64)?;
        }
        image.restore(self.memory.data_mut(&mut self.store), |page| {
            self.tracker.as_ref().is_none_or(|own| own.is_written(page))
        });
        self.restores += 1;
        if self.restores % TRACKED_FOR == TRACKED_FROM && !self.can_move {
            self.tracker = self.tracker.take().or_else(|| Tracker::start(&mut self.store, self.memory));
            self.tracker.iter().for_each(Tracker::forget);
        }
        self.store.data_mut().limiter.is_counting = true;
        Ok(())
    }

    /// Readies a call of an export, and gives the length of its input.
    fn prepare(&mut self, input: Vec<u8>) -> Result<u32, Fault> {
        let length = input.len() as u32;
        self.store.data_mut().reply = input;
        self.stack_pointer.set(&mut self.store, Val::I32(self.stack_top as i32))?;
        self.store.set_epoch_deadline(1);
        Ok(length)
    }

    pub async fn run(&mut self, input: Vec<u8>, lane: &Lane, host: &mut impl Host) -> Result<(), Fault> {
        let length = self.prepare(input)?;
        self.store.data_mut().lane = lane.clone();
        let mailbox = self.store.data().mailbox.clone();
        let mut guest = pin!(self.run.call_async(&mut self.store, length));
        loop {
            let request = match mailbox.step(guest.as_mut()).await {
                Step::Asked(request) => request,
                Step::Ended(outcome) => return Ok(outcome?),
            };
            let Some(reply) = host.answer(&request).await else { return Ok(()) };
            mailbox.reply(reply);
        }
    }
}
