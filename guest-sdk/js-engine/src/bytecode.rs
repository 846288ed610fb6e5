//! Source to QuickJS bytecode, and bytecode to a value. rquickjs offers this for modules only.

use std::ffi::CString;

use rquickjs::{ArrayBuffer, qjs};

use crate::{Ctx, Result, adopt};

pub fn compile(ctx: Ctx, mut source: String, name: String) -> Result<ArrayBuffer<'static>> {
    let (raw, length, name) = (ctx.as_raw().as_ptr(), source.len(), CString::new(name)?);
    source.push('\0');
    // SAFETY: both strings end in a NUL, as QuickJS requires, and the written buffer is copied before it is freed.
    unsafe {
        let flags = qjs::JS_EVAL_TYPE_GLOBAL | qjs::JS_EVAL_FLAG_COMPILE_ONLY;
        let function = adopt(&ctx, qjs::JS_Eval(raw, source.as_ptr().cast(), length as _, name.as_ptr(), flags as _))?;
        let (mut size, flags) = (0, qjs::JS_WRITE_OBJ_BYTECODE | qjs::JS_WRITE_OBJ_STRIP_SOURCE);
        let written = qjs::JS_WriteObject(raw, &mut size, function.as_raw(), flags as _);
        if written.is_null() {
            return Err(rquickjs::Error::Exception);
        }
        let bytecode = ArrayBuffer::new_copy(ctx, std::slice::from_raw_parts(written, size as _));
        qjs::js_free(raw, written.cast());
        bytecode
    }
}

/// Its one argument is a buffer from [`compile`].
pub fn evaluate(ctx: &Ctx, arguments: &[qjs::JSValue]) -> Result<qjs::JSValue> {
    let (raw, mut length) = (ctx.as_raw().as_ptr(), 0);
    // SAFETY: the bytes are this engine's own output, and no JavaScript runs while they are read.
    unsafe {
        let bytes = qjs::JS_GetArrayBuffer(raw, &mut length, arguments.first().copied().unwrap_or(qjs::JS_UNDEFINED));
        if bytes.is_null() {
            return Err(rquickjs::Error::Exception);
        }
        let function = adopt(ctx, qjs::JS_ReadObject(raw, bytes, length, qjs::JS_READ_OBJ_BYTECODE as _))?;
        Ok(qjs::JS_EvalFunction(raw, qjs::JS_DupValue(raw, function.as_raw())))
    }
}
