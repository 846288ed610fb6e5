//! The guest's only way out: a request to the host, and its reply.

use rquickjs::Exception;
use rquickjs::qjs::JSValue;

use crate::{Ctx, Result, decode, encode, wire};

#[link(wasm_import_module = "nexus")]
unsafe extern "C" {
    /// Gives the length of the reply.
    safe fn request(bytes: *const u8, length: usize) -> usize;
    /// Copies the reply, or the input of an export, into guest memory.
    fn reply(into: *mut u8);
}

pub fn receive(length: usize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(length);
    // SAFETY: the host writes exactly the `length` bytes that it announced.
    unsafe {
        reply(bytes.as_mut_ptr());
        bytes.set_len(length);
    }
    bytes
}

fn exchange(message: &[u8]) -> Vec<u8> {
    receive(request(message.as_ptr(), message.len()))
}

/// A request that the engine makes itself.
pub fn ask_for(verb: &str, numbers: &[usize], text: Option<&str>) -> Vec<u8> {
    let mut message = Vec::with_capacity(32);
    wire::put_bytes(&mut message, wire::TEXT, verb.as_bytes());
    numbers.iter().for_each(|&number| wire::put_number(&mut message, number as f64));
    text.iter().for_each(|text| wire::put_bytes(&mut message, wire::TEXT, text.as_bytes()));
    exchange(&message)
}

/// A request from JavaScript.
pub fn ask(ctx: &Ctx, request: &[JSValue]) -> Result<JSValue> {
    let reply = exchange(&encode::message(ctx, request)?);
    if reply != [wire::STOP] {
        return decode::message(ctx, &reply);
    }
    let mut trace = Vec::new();
    let stack = Exception::from_message(ctx.clone(), "").ok().and_then(|error| error.stack());
    wire::put_bytes(&mut trace, wire::TEXT, stack.unwrap_or_default().as_bytes());
    exchange(&trace);
    unreachable!("the host ends the run")
}
