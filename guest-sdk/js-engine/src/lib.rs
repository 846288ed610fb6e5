//! QuickJS as a WebAssembly guest.
//!
//! The host calls [`boot`] once and keeps a copy of the memory. Every call then starts from that copy, so nothing
//! here is ever freed or reset. The guest knows nothing of panels and enforces nothing: it gives the host's prelude
//! a few native functions, of which `ask` reaches the host.

mod allocator;
mod bytecode;
mod chance;
mod decode;
mod encode;
mod host;
mod long_list;
mod origin;
#[path = "../../../runtime/sandbox/src/wire.rs"]
mod wire;

use std::cell::{OnceCell, RefCell};

use rquickjs::context::EvalOptions;
use rquickjs::function::Rest;
use rquickjs::{Context, Runtime, qjs};

// The one context lives as long as the memory does.
type Ctx = rquickjs::Ctx<'static>;
type Value = rquickjs::Value<'static>;
type Object = rquickjs::Object<'static>;
type Function = rquickjs::Function<'static>;
type Result<T> = rquickjs::Result<T>;

/// Room for a small call, so that it does not grow the memory.
const SPARE_HEAP: usize = 96 << 10;

thread_local! {
    static MAIN: OnceCell<Function> = const { OnceCell::new() };
    /// Rejected promises that have no handler yet, with their reasons.
    static UNHANDLED: RefCell<Vec<(Value, Value)>> = const { RefCell::new(Vec::new()) };
}

/// Evaluates the prelude, a function that takes the natives and gives the function that [`run`] calls.
#[unsafe(no_mangle)]
extern "C" fn boot(prelude_length: usize, stack_bytes: usize, collect_after_bytes: usize, max_depth: usize) {
    let runtime = Runtime::new().expect("there is memory for a runtime");
    runtime.set_max_stack_size(stack_bytes);
    runtime.set_gc_threshold(collect_after_bytes);
    runtime.set_host_promise_rejection_tracker(Some(Box::new(|_, promise, reason, is_handled| {
        track_rejection(lasting(promise), lasting(reason), is_handled);
    })));
    let context = Box::leak(Box::new(Context::full(&runtime).expect("there is memory for a context")));
    // SAFETY: the context is leaked, and there is one thread.
    let ctx = unsafe { Ctx::from_raw(context.as_raw()) };

    let mut options = EvalOptions::default();
    options.filename = Some("prelude".into());
    let prelude: Function =
        ctx.eval_with_options(host::receive(prelude_length), options).expect("the prelude is valid");
    let main = prelude.call((natives(&ctx, max_depth).expect("there is memory for the natives"),));
    drop(std::hint::black_box(Vec::<u8>::with_capacity(SPARE_HEAP)));
    MAIN.with(|slot| slot.set(main.expect("the prelude runs"))).expect("boot is called once");
}

/// Calls the prelude's main function with the host's input.
#[unsafe(no_mangle)]
extern "C" fn run(input_length: usize) {
    let main = MAIN.with(|main| main.get().cloned()).expect("boot came first");
    let input = decode::message(main.ctx(), &host::receive(input_length));
    // The prelude reports each outcome itself. The host treats a run that ends without one as failed.
    let _ = input.and_then(|input| main.call::<_, ()>((input,)));
}

fn is_booted() -> bool {
    MAIN.with(|main| main.get().is_some())
}

fn natives(ctx: &Ctx, max_depth: usize) -> Result<Object> {
    let natives = Object::new(ctx.clone())?;
    let ask = move |ctx: Ctx, request: Rest<Value>| host::ask(&ctx, &request, max_depth);
    let unhandled =
        || UNHANDLED.with_borrow(|rejections| Vec::from_iter(rejections.first().map(|(_, reason)| reason.clone())));
    natives.set("ask", Function::new(ctx.clone(), ask)?)?;
    natives.set("runJobs", Function::new(ctx.clone(), |ctx: Ctx| while ctx.drain_jobs().is_err() {})?)?;
    natives.set("unhandled", Function::new(ctx.clone(), unhandled)?)?;
    natives.set("isUnchanged", Function::new(ctx.clone(), |value: Value| origin::is_unchanged(&value))?)?;
    natives.set("compile", Function::new(ctx.clone(), bytecode::compile)?)?;
    natives.set("evaluate", Function::new(ctx.clone(), bytecode::evaluate)?)?;
    natives.set("random", Function::new(ctx.clone(), chance::random)?)?;
    long_list::prepare(ctx)?;
    Ok(natives)
}

fn track_rejection(promise: Value, reason: Value, is_handled: bool) {
    UNHANDLED.with_borrow_mut(|rejections| {
        if !is_handled {
            rejections.push((promise, reason));
        } else if let Some(at) = rejections.iter().rposition(|(rejected, _)| *rejected == promise) {
            rejections.remove(at);
        }
    });
}

fn lasting(value: rquickjs::Value<'_>) -> Value {
    // SAFETY: the types differ only in a lifetime that stands for the one context, which is never freed.
    unsafe { std::mem::transmute(value) }
}

/// Takes over a value that a QuickJS function returned.
///
/// # Safety
/// `raw` belongs to `ctx`, and the caller owns a reference to it.
unsafe fn adopt(ctx: &Ctx, raw: qjs::JSValue) -> Result<Value> {
    // SAFETY: as the caller promises.
    unsafe {
        if qjs::JS_IsException(raw) { Err(rquickjs::Error::Exception) } else { Ok(Value::from_raw(ctx.clone(), raw)) }
    }
}
