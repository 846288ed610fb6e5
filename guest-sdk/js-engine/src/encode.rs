//! JavaScript values as a request to the host, by the rules of `JSON.stringify`. What those rules would lose
//! silently is marked, and the host decides what comes of it.

use std::cell::Cell;

use rquickjs::atom::PredefinedAtom;
use rquickjs::function::This;
use rquickjs::qjs::JSValue;
use rquickjs::{Atom, qjs};

use crate::long_list::{LongList, Piece};
use crate::long_object::LongObject;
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
            Some(Origin::LongList(list)) => {
                if let Some(pieces) = list.pieces()? {
                    return self.nested(object, |encoder| encoder.long_list(list, &pieces));
                }
            }
            Some(Origin::LongObject(long)) => {
                return match long.whole.get() {
                    Some(whole) => self.value(whole),
                    None => self.nested(object, |encoder| encoder.long_object(long)),
                };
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
            // SAFETY: this only reads its class.
            None if converted.is_null() && unsafe { qjs::JS_IsDate(value.as_raw()) } => self.refuse("an invalid Date"),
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
        let target = behind_proxies(object);
        if target.is_array() {
            self.message.push(wire::LIST);
            for index in 0..object.get::<_, f64>(PredefinedAtom::Length)? as u32 {
                self.value(&object.get(index)?)?;
            }
        } else if let Some(what) = opaque_kind(&target)? {
            return self.refuse(&what);
        } else {
            self.message.push(wire::OBJECT);
            // An error's name and message are not enumerable. Of a member that comes twice, the host keeps one.
            for key in [PredefinedAtom::Name, PredefinedAtom::Message].into_iter().filter(|_| target.is_error()) {
                self.member(object, Atom::from_predefined(object.ctx().clone(), key))?;
            }
            for key in object.keys::<Atom<'static>>() {
                self.member(object, key?)?;
            }
        }
        self.message.push(wire::END);
        Ok(())
    }

    fn member(&mut self, object: &Object, key: Atom<'static>) -> Written {
        self.text(key.to_value()?.as_raw())?;
        self.value(&object.get(key)?)
    }

    fn long_object(&mut self, object: &LongObject) -> Written {
        let changes = object.changes()?;
        wire::put(&mut self.message, if changes.is_empty() { wire::SAME } else { wire::CHANGED }, &[object.handle]);
        for (key, value) in &changes {
            self.text(key.as_raw())?;
            match value {
                Some(value) => self.value(value)?,
                None => self.message.push(wire::UNDEFINED),
            }
        }
        self.message.extend((!changes.is_empty()).then_some(wire::END));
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

fn behind_proxies(object: &Object) -> Object {
    let mut object = object.clone();
    while let Some(target) = object.as_proxy().and_then(|proxy| proxy.target().ok()) {
        object = target;
    }
    object
}

/// What an object is, if its members are not all that it holds: a `Map`, a typed array or a `URLSearchParams`, say.
fn opaque_kind(object: &Object) -> Result<Option<String>> {
    /// QuickJS's class of ordinary objects.
    const PLAIN: qjs::JSClassID = 1;
    // SAFETY: this only reads its class.
    let is_plain = unsafe { qjs::JS_GetClassID(object.as_raw()) } == PLAIN || object.is_error();
    if is_plain && object.keys::<Atom<'static>>().next().is_some() {
        return Ok(None);
    } else if object.is_function() || object.is_promise() {
        return Ok(Some(if object.is_promise() { "a promise" } else { "a function" }.into()));
    }
    let name = match object.get::<_, Value>(PredefinedAtom::SymbolToStringTag)?.into_string() {
        Some(tag) => tag.to_string()?,
        None if is_plain => return Ok(None),
        None => object.get::<_, Object>(PredefinedAtom::Constructor)?.get(PredefinedAtom::Name)?,
    };
    Ok(Some(format!("{} {name}", if name.starts_with(['A', 'E', 'I', 'O']) { "an" } else { "a" })))
}
