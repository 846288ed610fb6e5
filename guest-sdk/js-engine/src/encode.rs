//! JavaScript values as a request to the host, by the rules of `JSON.stringify`. What those rules would lose
//! silently is marked, and the host decides what comes of it.

use std::cell::Cell;

use rquickjs::atom::PredefinedAtom;
use rquickjs::function::This;
use rquickjs::qjs::JSValue;
use rquickjs::{Atom, qjs};

use crate::long_list::{LongList, Piece};
use crate::origin::{self, Origin};
use crate::{Ctx, Object, Result, Value, lent, wire};

thread_local! {
    pub static MAX_DEPTH: Cell<usize> = const { Cell::new(0) };
}

pub fn message(ctx: &Ctx, values: &[JSValue]) -> Result<Vec<u8>> {
    let mut encoder = Encoder { raw: ctx.as_raw().as_ptr(), message: Vec::with_capacity(64), ancestors: Vec::new() };
    let written = values.iter().try_for_each(|value| {
        if !origin::is_object(*value) {
            return encoder.primitive(*value);
        }
        let value = lent(ctx, *value);
        // SAFETY: this only reads its class.
        let is_buffer = unsafe { qjs::JS_IsArrayBuffer(value.as_raw()) };
        match value.as_object().filter(|_| is_buffer).and_then(Object::as_array_buffer) {
            Some(buffer) => {
                // SAFETY: no JavaScript runs while the bytes are copied.
                wire::put_bytes(&mut encoder.message, wire::BYTES, unsafe { buffer.as_bytes() }.unwrap_or_default());
                Ok(())
            }
            None => encoder.value(&value),
        }
    });
    match written {
        Ok(()) | Err(Halt::Marked) => Ok(encoder.message),
        Err(Halt::Thrown(error)) => Err(error),
    }
}

enum Halt {
    /// The message ends with a mark that says what was wrong.
    Marked,
    Thrown(rquickjs::Error),
}

impl From<rquickjs::Error> for Halt {
    fn from(error: rquickjs::Error) -> Self {
        Self::Thrown(error)
    }
}

type Written = std::result::Result<(), Halt>;

struct Encoder {
    raw: *mut qjs::JSContext,
    message: Vec<u8>,
    ancestors: Vec<Value>,
}

impl Encoder {
    fn value(&mut self, value: &Value) -> Written {
        let Some(object) = value.as_object() else { return self.primitive(value.as_raw()) };
        match origin::of(value.as_raw()) {
            Some(Origin::Long(list)) => {
                if let Some(pieces) = list.pieces()? {
                    return self.nested(object, |encoder| encoder.long_list(list, &pieces));
                }
            }
            Some(Origin::Plain { .. }) => {
                if let Some(handle) = origin::unchanged_handle(value.ctx(), value.as_raw())? {
                    wire::put(&mut self.message, wire::SAME, &[handle]);
                    return Ok(());
                }
            }
            None => {}
        }
        let converted = match object.get::<_, Value>(PredefinedAtom::ToJSON)?.into_function() {
            Some(to_json) => to_json.call((This(value.clone()),))?,
            None => value.clone(),
        };
        match converted.as_object() {
            Some(object) => self.nested(object, |encoder| encoder.container(object)),
            None => self.primitive(converted.as_raw()),
        }
    }

    fn primitive(&mut self, value: JSValue) -> Written {
        // SAFETY: each reads the value as what its tag says.
        unsafe {
            match qjs::JS_VALUE_GET_NORM_TAG(value) {
                qjs::JS_TAG_UNDEFINED => self.message.push(wire::UNDEFINED),
                qjs::JS_TAG_NULL => self.message.push(wire::NULL),
                qjs::JS_TAG_BOOL => {
                    self.message.push(if qjs::JS_VALUE_GET_BOOL(value) { wire::TRUE } else { wire::FALSE })
                }
                qjs::JS_TAG_INT => wire::put_number(&mut self.message, qjs::JS_VALUE_GET_INT(value).into()),
                qjs::JS_TAG_FLOAT64 => wire::put_number(&mut self.message, qjs::JS_VALUE_GET_FLOAT64(value)),
                qjs::JS_TAG_SYMBOL => return self.refuse("a symbol"),
                qjs::JS_TAG_BIG_INT | qjs::JS_TAG_SHORT_BIG_INT => return self.refuse("a BigInt"),
                _ => self.text(value)?,
            }
        }
        Ok(())
    }

    fn text(&mut self, text: JSValue) -> Written {
        let (raw, mut length) = (self.raw, 0);
        // SAFETY: QuickJS gives `length` bytes or null, and they are copied before they are freed.
        unsafe {
            let bytes = qjs::JS_ToCStringLen2(raw, &mut length, text, false);
            if bytes.is_null() {
                return Err(rquickjs::Error::Exception.into());
            }
            wire::put_bytes(&mut self.message, wire::TEXT, std::slice::from_raw_parts(bytes.cast(), length as usize));
            qjs::JS_FreeCString(raw, bytes);
        }
        // Half of a surrogate pair is not UTF-8. It becomes U+FFFD, which is as long.
        for at in self.message.len() - length as usize..self.message.len() {
            if self.message[at] == 0xED && self.message[at + 1] >= 0xA0 {
                self.message[at..at + 3].copy_from_slice("\u{FFFD}".as_bytes());
            }
        }
        Ok(())
    }

    fn refuse(&mut self, what: &str) -> Written {
        wire::put_bytes(&mut self.message, wire::NOT_JSON, what.as_bytes());
        Err(Halt::Marked)
    }

    fn nested(&mut self, object: &Object, write: impl FnOnce(&mut Self) -> Written) -> Written {
        if self.ancestors.contains(object.as_value()) {
            return self.refuse("a cycle");
        }
        if self.ancestors.len() > MAX_DEPTH.get() {
            self.message.push(wire::TOO_DEEP);
            return Err(Halt::Marked);
        }
        self.ancestors.push(object.as_value().clone());
        write(self)?;
        self.ancestors.pop();
        Ok(())
    }

    fn container(&mut self, object: &Object) -> Written {
        let raw = object.as_raw();
        // SAFETY: these only read the object's class.
        let (is_map, is_set) =
            unsafe { (qjs::JS_IsMap(raw) || qjs::JS_IsWeakMap(raw), qjs::JS_IsSet(raw) || qjs::JS_IsWeakSet(raw)) };
        let refused = [
            (object.is_function(), "a function"),
            (object.is_promise(), "a promise"),
            (is_map, "a Map"),
            (is_set, "a Set"),
        ];
        if let Some((_, what)) = refused.into_iter().find(|(is, _)| *is) {
            return self.refuse(what);
        }
        if is_list(object) {
            self.message.push(wire::LIST);
            for index in 0..object.get::<_, f64>(PredefinedAtom::Length)? as u32 {
                self.value(&object.get(index)?)?;
            }
        } else {
            self.message.push(wire::OBJECT);
            for key in object.keys::<Atom<'static>>() {
                let key = key?;
                self.text(key.to_value()?.as_raw())?;
                self.value(&object.get(key)?)?;
            }
        }
        self.message.push(wire::END);
        Ok(())
    }

    fn long_list(&mut self, list: &LongList, pieces: &[Piece]) -> Written {
        if list.is_whole(pieces) {
            wire::put(&mut self.message, wire::SAME, &[list.handle]);
            return Ok(());
        }
        self.message.push(wire::LIST);
        for piece in pieces {
            match piece {
                Piece::Unchanged(range) => {
                    wire::put(&mut self.message, wire::RANGE, &[list.handle, range.start, range.len()])
                }
                Piece::Item(item) => self.value(item)?,
            }
        }
        self.message.push(wire::END);
        Ok(())
    }
}

fn is_list(object: &Object) -> bool {
    let mut object = object.clone();
    while let Some(target) = object.as_proxy().and_then(|proxy| proxy.target().ok()) {
        object = target;
    }
    object.is_array()
}
