//! The host's messages as ordinary JavaScript values.

use std::cell::RefCell;

use rquickjs::qjs::{self, JSAtom, JSContext, JSValue};

use crate::allocator::keep;
use crate::layout::{self, Body};
use crate::origin::{self, Keys, Origin};
use crate::wire::{self, Reader};
use crate::{Ctx, Result, long_list, long_object};

const TRUNCATED: &str = "the host sends whole values";

/// The keys of an object that was made lately, and their texts. Rows repeat them.
type Model = (&'static Keys, Vec<Box<[u8]>>);

thread_local! {
    static MODELS: RefCell<[Option<Model>; 16]> = const { RefCell::new([const { None }; 16]) };
}

pub fn message(ctx: &Ctx, bytes: &[u8]) -> Result<JSValue> {
    Decoder::new(ctx, bytes).value()
}

/// Those of a message that has several.
pub fn values(ctx: &Ctx, bytes: &[u8]) -> Result<Vec<JSValue>> {
    let mut decoder = Decoder::new(ctx, bytes);
    std::iter::from_fn(|| (!decoder.reader.0.is_empty()).then(|| decoder.value())).collect()
}

/// The items of a message that is a list. They are never freed.
pub fn items(ctx: &Ctx, bytes: &[u8]) -> Result<&'static [JSValue]> {
    let mut decoder = Decoder::new(ctx, &bytes[1..]);
    decoder.read_parts(false)?;
    Ok(keep(&decoder.parts))
}

struct Decoder<'a> {
    ctx: &'a Ctx,
    raw: *mut JSContext,
    reader: Reader<'a>,
    /// The values and keys of the containers being read, innermost last.
    parts: Vec<JSValue>,
    keys: Vec<&'a [u8]>,
}

impl<'a> Decoder<'a> {
    fn new(ctx: &'a Ctx, bytes: &'a [u8]) -> Self {
        Self { ctx, raw: ctx.as_raw().as_ptr(), reader: Reader(bytes), parts: Vec::new(), keys: Vec::new() }
    }

    #[inline(always)]
    fn value(&mut self) -> Result<JSValue> {
        let handle = self.reader.skip(wire::KEPT).then(|| self.reader.operand().expect(TRUNCATED));
        let made = match self.reader.tag().expect(TRUNCATED) {
            wire::NULL => qjs::JS_NULL,
            wire::FALSE => qjs::JS_FALSE,
            wire::TRUE => qjs::JS_TRUE,
            wire::NUMBER => match self.reader.number().expect(TRUNCATED) {
                number if f64::from(number as i32).to_bits() == number.to_bits() => {
                    qjs::JS_MKVAL(qjs::JS_TAG_INT, number as i32)
                }
                number => qjs::JS_NewFloat64(number),
            },
            tag @ (wire::TEXT | wire::BYTES) => {
                let bytes = self.reader.bytes().expect(TRUNCATED);
                // SAFETY: the pointer and length are those of a slice.
                unsafe {
                    match tag {
                        wire::TEXT => qjs::JS_NewStringLen(self.raw, bytes.as_ptr().cast(), bytes.len() as _),
                        _ => qjs::JS_NewArrayBufferCopy(self.raw, bytes.as_ptr(), bytes.len() as _),
                    }
                }
            }
            tag @ (wire::LIST | wire::OBJECT) => self.container(handle, tag == wire::OBJECT)?,
            tag @ (wire::LONG_LIST | wire::LONG_OBJECT) => {
                let (handle, length) = self.reader.operand().zip(self.reader.operand()).expect(TRUNCATED);
                (if tag == wire::LONG_LIST { long_list::create } else { long_object::create })(
                    self.ctx, handle, length,
                )?
            }
            _ => qjs::JS_UNDEFINED,
        };
        // SAFETY: this only reads its tag.
        if unsafe { qjs::JS_IsException(made) } { Err(rquickjs::Error::Exception) } else { Ok(made) }
    }

    #[inline(always)]
    fn read_parts(&mut self, has_keys: bool) -> Result<()> {
        while !self.reader.skip(wire::END) {
            if has_keys {
                self.reader.tag();
                self.keys.push(self.reader.bytes().expect(TRUNCATED));
            }
            let value = self.value()?;
            self.parts.push(value);
        }
        Ok(())
    }

    #[inline(never)]
    fn container(&mut self, handle: Option<usize>, is_object: bool) -> Result<JSValue> {
        let (raw, first_part, first_key) = (self.raw, self.parts.len(), self.keys.len());
        self.read_parts(is_object)?;
        let (parts, texts) = (&self.parts[first_part..], &self.keys[first_key..]);
        // SAFETY: all values belong to this context. The container gets references of its own, and the decoder's are
        // either remembered or freed.
        let container = unsafe {
            let (container, keys) = match (is_object, handle) {
                (true, Some(_)) => row(raw, texts, parts).map(|(row, keys)| (row, Some(keys)))?,
                (true, None) => (object(raw, texts.iter().map(|text| atom(raw, text)), parts)?, None),
                (false, _) => {
                    parts.iter().for_each(|part| _ = qjs::JS_DupValue(raw, *part));
                    (qjs::JS_NewArrayFrom(raw, parts.len() as _, parts.as_ptr()), None)
                }
            };
            match handle.filter(|_| origin::is_object(container)) {
                Some(handle) => origin::remember(
                    qjs::JS_DupValue(raw, container),
                    Origin::Plain { handle, keys, parts: keep(parts) },
                ),
                None => parts.iter().for_each(|part| qjs::JS_FreeValue(raw, *part)),
            }
            container
        };
        self.parts.truncate(first_part);
        self.keys.truncate(first_key);
        Ok(container)
    }
}

/// `==` would call `memcmp`, and in WebAssembly that call costs more than comparing a row.
#[inline(always)]
pub fn are_equal<T: PartialEq>(one: &[T], other: &[T]) -> bool {
    one.len() == other.len() && one.iter().zip(other).all(|(one, other)| one == other)
}

/// It is never freed.
fn atom(raw: *mut JSContext, text: &[u8]) -> JSAtom {
    // SAFETY: the pointer and length are those of a slice.
    unsafe { qjs::JS_NewAtomLen(raw, text.as_ptr().cast(), text.len() as _) }
}

fn object(raw: *mut JSContext, keys: impl Iterator<Item = JSAtom>, values: &[JSValue]) -> Result<JSValue> {
    // SAFETY: all belong to this context, and each property gets a reference of its own. Defining, unlike setting,
    // makes `__proto__` an ordinary key.
    unsafe {
        let object = qjs::JS_NewObject(raw);
        let mut members = keys.zip(values);
        let is_whole = origin::is_object(object)
            && members.all(|(key, value)| {
                qjs::JS_DefinePropertyValue(raw, object, key, qjs::JS_DupValue(raw, *value), qjs::JS_PROP_C_W_E as _)
                    >= 0
            });
        is_whole.then_some(object).ok_or(rquickjs::Error::Exception)
    }
}

fn row(raw: *mut JSContext, texts: &[&[u8]], values: &[JSValue]) -> Result<(JSValue, &'static Keys)> {
    MODELS.with_borrow_mut(|models| {
        let model = &mut models[texts.iter().fold(0, |hash, text| (hash * 3 + text.len() + 1) % 16)];
        if let Some((keys, _)) = model.as_ref().filter(|(_, own)| {
            own.len() == texts.len() && own.iter().zip(texts).all(|(own, text)| are_equal(own, text))
        }) {
            return layout::object(raw, keys.shape, values).map(|row| (row, *keys)).ok_or(rquickjs::Error::Exception);
        }
        let atoms = Vec::from_iter(texts.iter().map(|text| atom(raw, text)));
        let row = object(raw, atoms.iter().copied(), values)?;
        let keys = &*Box::leak(Box::new(Keys { atoms, shape: Body::of(row).expect("it is plain").keep_shape() }));
        *model = Some((keys, texts.iter().map(|text| Box::from(*text)).collect()));
        Ok((row, keys))
    })
}
