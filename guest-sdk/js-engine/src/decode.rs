//! The host's messages as ordinary JavaScript values.

use rquickjs::{ArrayBuffer, qjs};

use crate::origin::{self, Part};
use crate::wire::{self, Reader};
use crate::{Ctx, Object, Result, Value, adopt, long_list};

const TRUNCATED: &str = "the host sends whole values";

pub fn message(ctx: &Ctx, bytes: &[u8]) -> Result<Value> {
    Decoder::new(ctx, bytes).value()
}

/// The items of a message that is a list.
pub fn items(ctx: &Ctx, bytes: &[u8]) -> Result<Vec<Value>> {
    let (mut decoder, mut items) = (Decoder::new(ctx, &bytes[1..]), Vec::with_capacity(wire::PAGE));
    while !decoder.reader.skip(wire::END) {
        items.push(decoder.value()?);
    }
    Ok(items)
}

struct Decoder<'a> {
    ctx: &'a Ctx,
    reader: Reader<'a>,
    /// The parts of the containers being read, innermost last.
    parts: Vec<Part>,
    /// Keys met lately. Rows repeat their keys, and comparing is cheaper than interning.
    keys: [(&'a [u8], qjs::JSAtom); 16],
}

impl<'a> Decoder<'a> {
    fn new(ctx: &'a Ctx, bytes: &'a [u8]) -> Self {
        Self { ctx, reader: Reader(bytes), parts: Vec::new(), keys: [(&[], 0); 16] }
    }

    fn value(&mut self) -> Result<Value> {
        let ctx = self.ctx;
        let handle = self.reader.skip(wire::KEPT).then(|| self.reader.operand().expect(TRUNCATED));
        Ok(match self.reader.tag().expect(TRUNCATED) {
            wire::NULL => Value::new_null(ctx.clone()),
            tag @ (wire::FALSE | wire::TRUE) => Value::new_bool(ctx.clone(), tag == wire::TRUE),
            wire::NUMBER => Value::new_number(ctx.clone(), self.reader.number().expect(TRUNCATED)),
            wire::TEXT => {
                let text = self.reader.bytes().expect(TRUNCATED);
                // SAFETY: the pointer and length are those of a slice.
                unsafe {
                    adopt(ctx, qjs::JS_NewStringLen(ctx.as_raw().as_ptr(), text.as_ptr().cast(), text.len() as _))?
                }
            }
            wire::BYTES => ArrayBuffer::new_copy(ctx.clone(), self.reader.bytes().expect(TRUNCATED))?.into_value(),
            wire::LIST => self.container(rquickjs::Array::new(ctx.clone())?.into_object(), handle, true)?,
            wire::OBJECT => self.container(Object::new(ctx.clone())?, handle, false)?,
            wire::LONG_LIST => {
                let (handle, length) = self.reader.operand().zip(self.reader.operand()).expect(TRUNCATED);
                long_list::create(ctx, handle, length)?
            }
            _ => Value::new_undefined(ctx.clone()),
        })
    }

    fn container(&mut self, container: Object, handle: Option<usize>, is_list: bool) -> Result<Value> {
        let (raw, first) = (self.ctx.as_raw().as_ptr(), self.parts.len());
        while !self.reader.skip(wire::END) {
            let position = self.parts.len() - first;
            // SAFETY: any index can be an atom.
            let key = if is_list { unsafe { qjs::JS_NewAtomUInt32(raw, position as u32) } } else { self.key(position) };
            let value = self.value()?;
            // SAFETY: all three belong to this context, and the property gets a reference of its own. Defining,
            // unlike setting, makes `__proto__` an ordinary key.
            let defined = unsafe {
                let own = qjs::JS_DupValue(raw, value.as_raw());
                qjs::JS_DefinePropertyValue(raw, container.as_raw(), key, own, qjs::JS_PROP_C_W_E as _)
            };
            if defined < 0 {
                return Err(rquickjs::Error::Exception);
            }
            self.parts.push(Part { key, value });
        }
        let parts = self.parts.drain(first..);
        if let Some(handle) = handle {
            origin::remember(&container, handle, parts);
        }
        Ok(container.into_value())
    }

    fn key(&mut self, position: usize) -> qjs::JSAtom {
        self.reader.tag();
        let text = self.reader.bytes().expect(TRUNCATED);
        let recent = &mut self.keys[position % 16];
        if recent.0 != text || text.is_empty() {
            // SAFETY: the pointer and length are those of a slice. The atom is never freed.
            *recent = (text, unsafe {
                qjs::JS_NewAtomLen(self.ctx.as_raw().as_ptr(), text.as_ptr().cast(), text.len() as _)
            });
        }
        recent.1
    }
}
