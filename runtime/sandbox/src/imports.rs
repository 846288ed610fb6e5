//! The two functions that the JavaScript engine imports, and what they work on.

use wasmtime::{Caller, Engine, Linker, Memory};

use crate::coroutine::Mailbox;
use crate::memory_limit::Limiter;
use crate::{Lane, SandboxError};

pub struct Context {
    pub mailbox: Mailbox<Vec<u8>, Vec<u8>>,
    /// What the guest will fetch next: a reply, or the input of an export.
    pub reply: Vec<u8>,
    pub memory: Option<Memory>,
    pub lane: Lane,
    pub limiter: Limiter,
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

fn memory(caller: &Caller<'_, Context>) -> Result<Memory, SandboxError> {
    caller.data().memory.ok_or_else(|| SandboxError::Engine("it made a request before it was booted".into()))
}
