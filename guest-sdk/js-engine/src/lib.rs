//! QuickJS as a WebAssembly guest.
//!
//! The host calls [`boot`] once and keeps a copy of the memory. Every call then starts from that copy, so nothing
//! here is ever freed or reset. The guest knows nothing of panels and enforces nothing: it gives the host's prelude
//! a few native functions, of which `ask` reaches the host.

mod allocator;
mod bytecode;
mod decode;
mod encode;
mod host;
mod layout;
mod long_list;
mod long_object;
mod origin;
mod time_and_random;
#[path = "../../../runtime/sandbox/src/wire.rs"]
mod wire;

use std::cell::{Cell, OnceCell, RefCell};
use std::ffi::c_int;

use rquickjs::context::EvalOptions;
use rquickjs::{Context, Runtime, qjs};

// The one context lives as long as the memory does.
type Ctx = rquickjs::Ctx<'static>;
type Value = rquickjs::Value<'static>;
type Object = rquickjs::Object<'static>;
type Function = rquickjs::Function<'static>;
type Result<T> = rquickjs::Result<T>;

/// Room for a small call, so that it does not grow the memory.
const SPARE_HEAP: usize = 96 << 10;
/// The same for a call that uses modules.
const SPARE_HEAP_FOR_MODULES: usize = 1 << 20;

thread_local! {
    static MAIN: OnceCell<Function> = const { OnceCell::new() };
    /// How much a run may allocate before cycles are first collected.
    static COLLECT_AFTER: Cell<usize> = const { Cell::new(0) };
    /// Rejected promises that have no handler yet, with their reasons.
    static UNHANDLED: RefCell<Vec<(Value, Value)>> = const { RefCell::new(Vec::new()) };
}

/// Evaluates the prelude, a function that takes the natives and gives the function that [`run`] calls.
#[unsafe(no_mangle)]
extern "C" fn boot(prelude_length: usize, stack_bytes: usize, collect_after_bytes: usize, max_depth: usize) {
    let runtime = Runtime::new().expect("there is memory for a runtime");
    runtime.set_max_stack_size(stack_bytes);
    runtime.set_gc_threshold(collect_after_bytes);
    COLLECT_AFTER.set(collect_after_bytes);
    runtime.set_host_promise_rejection_tracker(Some(Box::new(|_, promise, reason, is_handled| {
        track_rejection(lasting(promise), lasting(reason), is_handled);
    })));
    let context = Box::leak(Box::new(Context::full(&runtime).expect("there is memory for a context")));
    // SAFETY: the context is leaked, and there is one thread.
    let ctx = unsafe { Ctx::from_raw(context.as_raw()) };

    layout::check(&ctx);
    encode::MAX_DEPTH.set(max_depth);
    let mut options = EvalOptions::default();
    options.filename = Some("prelude".into());
    let prelude: Function =
        ctx.eval_with_options(host::receive(prelude_length), options).expect("the prelude is valid");
    let main = prelude.call((natives(&ctx).expect("there is memory for the natives"),));
    drop(std::hint::black_box(Vec::<u8>::with_capacity(SPARE_HEAP)));
    MAIN.with(|slot| slot.set(main.expect("the prelude runs"))).expect("boot is called once");
}

/// Calls the prelude's main function with the host's input.
#[unsafe(no_mangle)]
extern "C" fn run(input_length: usize) {
    let main = MAIN.with(|main| main.get().cloned()).expect("boot came first");
    let Ok(mut arguments) = decode::values(main.ctx(), &host::receive(input_length)) else { return };
    // The prelude reports each outcome itself. The host treats a run that ends without one as failed.
    // SAFETY: all belong to this context.
    unsafe {
        qjs::JS_Call(
            main.ctx().as_raw().as_ptr(),
            main.as_raw(),
            qjs::JS_UNDEFINED,
            arguments.len() as _,
            arguments.as_mut_ptr(),
        )
    };
}

fn is_booted() -> bool {
    MAIN.with(|main| main.get().is_some())
}

/// A function that every call uses. rquickjs's own wrapper would cost more than its work.
macro_rules! native {
    ($ctx:expr, $body:expr) => {{
        unsafe extern "C" fn call(
            raw: *mut qjs::JSContext,
            _: qjs::JSValue,
            count: c_int,
            given: *mut qjs::JSValue,
        ) -> qjs::JSValue {
            // SAFETY: QuickJS gives its live context and `count` arguments.
            let (ctx, arguments) = unsafe { borrow_call(raw, count, given) };
            let body: fn(&Ctx, &[qjs::JSValue]) -> Result<qjs::JSValue> = $body;
            body(&ctx, arguments).unwrap_or(qjs::JS_EXCEPTION)
        }
        // SAFETY: the function is of the generic kind.
        unsafe {
            adopt(
                $ctx,
                qjs::JS_NewCFunction2(
                    $ctx.as_raw().as_ptr(),
                    Some(call),
                    c"".as_ptr(),
                    0,
                    qjs::JSCFunctionEnum_JS_CFUNC_generic,
                    0,
                ),
            )?
        }
    }};
}

/// # Safety
/// They are the details of a call from QuickJS, and are used only during it.
unsafe fn borrow_call(
    raw: *mut qjs::JSContext,
    count: c_int,
    given: *mut qjs::JSValue,
) -> (Ctx, &'static [qjs::JSValue]) {
    // SAFETY: as the caller promises.
    unsafe {
        (
            Ctx::from_raw(std::ptr::NonNull::new_unchecked(raw)),
            if count > 0 { std::slice::from_raw_parts(given, count as usize) } else { &[] },
        )
    }
}

fn run_jobs(ctx: &Ctx, _: &[qjs::JSValue]) -> Result<qjs::JSValue> {
    while ctx.drain_jobs().is_err() {}
    Ok(qjs::JS_UNDEFINED)
}

fn throw_unhandled(ctx: &Ctx, _: &[qjs::JSValue]) -> Result<qjs::JSValue> {
    let first = UNHANDLED.with_borrow(|rejections| rejections.first().map(|(_, reason)| reason.clone()));
    first.map_or(Ok(qjs::JS_UNDEFINED), |reason| Err(ctx.throw(reason)))
}

/// Readies the heap to be saved. Without this, every run from it might start by collecting, or by growing the memory.
fn tidy_heap(ctx: &Ctx, _: &[qjs::JSValue]) -> Result<qjs::JSValue> {
    // SAFETY: the runtime is alive, and QuickJS fills in the whole of `usage`, which is plain numbers.
    unsafe {
        let (runtime, mut usage) = (qjs::JS_GetRuntime(ctx.as_raw().as_ptr()), std::mem::zeroed());
        qjs::JS_RunGC(runtime);
        qjs::JS_ComputeMemoryUsage(runtime, &mut usage);
        qjs::JS_SetGCThreshold(runtime, (usage.malloc_size as usize + COLLECT_AFTER.get()) as _);
    }
    drop(std::hint::black_box(Vec::<u8>::with_capacity(SPARE_HEAP_FOR_MODULES)));
    Ok(qjs::JS_UNDEFINED)
}

fn natives(ctx: &Ctx) -> Result<Object> {
    let natives = Object::new(ctx.clone())?;
    natives.set("ask", native!(ctx, host::ask))?;
    natives.set("runJobs", native!(ctx, run_jobs))?;
    natives.set("tidyHeap", native!(ctx, tidy_heap))?;
    natives.set("throwUnhandled", native!(ctx, throw_unhandled))?;
    natives.set(
        "isUnchanged",
        Function::new(ctx.clone(), |value: Value| origin::is_unchanged(value.ctx(), value.as_raw()))?,
    )?;
    natives.set("compile", Function::new(ctx.clone(), bytecode::compile)?)?;
    natives.set("evaluate", native!(ctx, bytecode::evaluate))?;
    natives.set("random", Function::new(ctx.clone(), time_and_random::random)?)?;
    long_list::prepare(ctx)?;
    long_object::prepare(ctx)?;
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

/// Another reference to a value that is alive.
fn lent(ctx: &Ctx, raw: qjs::JSValue) -> Value {
    // SAFETY: there is only one context.
    unsafe { Value::from_raw(ctx.clone(), qjs::JS_DupValue(ctx.as_raw().as_ptr(), raw)) }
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
