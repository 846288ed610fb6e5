//! A list whose items stay with the host until they are read, so that appending to it costs the same at any length.
//!
//! It is a proxy for an empty array. Reading, writing, appending and truncating are served from pages of items.
//! Anything else fills the array and removes the traps, after which it simply is that array.
//!
//! Reads have no trap, as QuickJS would turn each index into a string for it. They miss the array and reach its
//! prototype, a native object that stands in front of `Array.prototype`.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::ffi::c_int;
use std::ops::Range;

use rquickjs::function::Rest;
use rquickjs::qjs::{JSAtom, JSContext, JSValue};
use rquickjs::{Array, qjs};

use crate::origin::{self, Origin};
use crate::wire::PAGE;
use crate::{Ctx, Function, Object, Result, Value, adopt, decode, host, lent};

/// QuickJS marks an atom that is a small index with this bit.
const INDEX_BIT: qjs::JSAtom = 1 << 31;
const OTHER_TRAPS: [&str; 5] =
    ["defineProperty", "getOwnPropertyDescriptor", "ownKeys", "preventExtensions", "setPrototypeOf"];

thread_local! {
    static COMMON: OnceCell<Common> = const { OnceCell::new() };
}

/// What all long lists share.
#[derive(Clone)]
struct Common {
    traps: Object,
    reader_class: qjs::JSClassID,
    array_prototype: Object,
}

fn common() -> Common {
    COMMON.with(|common| common.get().cloned()).expect("boot came first")
}

pub struct LongList {
    pub handle: usize,
    sent_length: usize,
    length: Cell<usize>,
    /// Items from here on are not the host's any more, as the list has been this short.
    kept: Cell<usize>,
    pages: Vec<Cell<Option<&'static [JSValue]>>>,
    /// Items that were set, or deleted.
    changes: RefCell<BTreeMap<usize, Option<Value>>>,
    target: Array<'static>,
    handler: Object,
    is_filled: Cell<bool>,
}

pub enum Piece {
    /// These positions of the host's list.
    Unchanged(Range<usize>),
    Item(Value),
}

enum Key {
    Index(usize),
    Length,
    Other,
}

pub fn create(ctx: &Ctx, handle: usize, length: usize) -> Result<JSValue> {
    let (common, raw) = (common(), ctx.as_raw().as_ptr());
    let list = &*Box::leak(Box::new(LongList {
        handle,
        sent_length: length,
        length: length.into(),
        kept: length.into(),
        pages: vec![Cell::new(None); length.div_ceil(PAGE)],
        changes: RefCell::default(),
        target: Array::new(ctx.clone())?,
        handler: Object::new_proto(ctx.clone(), Some(&common.traps))?,
        is_filled: false.into(),
    }));
    list.set_length(length)?;
    // SAFETY: all these objects belong to this context, and the list outlasts its reader. The proxy is never freed.
    unsafe {
        let reader =
            adopt(ctx, qjs::JS_NewObjectProtoClass(raw, common.array_prototype.as_raw(), common.reader_class))?;
        qjs::JS_SetOpaque(reader.as_raw(), std::ptr::from_ref(list).cast_mut().cast());
        list.target.as_object().set_prototype(reader.as_object())?;
        let proxy = adopt(ctx, qjs::JS_NewProxy(raw, list.target.as_raw(), list.handler.as_raw()))?;
        origin::remember(list.target.as_raw(), Origin::LongList(list));
        origin::remember(qjs::JS_DupValue(raw, proxy.as_raw()), Origin::LongList(list));
        Ok(qjs::JS_DupValue(raw, proxy.as_raw()))
    }
}

impl LongList {
    fn of(target: &Value) -> &'static Self {
        let Some(Origin::LongList(list)) = origin::of(target.as_raw()) else {
            unreachable!("only long lists have these traps")
        };
        list
    }

    /// The list holds a reference to it until it next changes.
    #[inline(always)]
    fn item(&self, index: usize) -> Result<Option<JSValue>> {
        if let Some(change) = self.changes.borrow().get(&index) {
            return Ok(change.as_ref().map(Value::as_raw));
        }
        if index >= self.kept.get() {
            return Ok(None);
        }
        let page = &self.pages[index / PAGE];
        if page.get().is_none() {
            page.set(Some(self.fetch_page(index / PAGE)?));
        }
        Ok(page.get().map(|items| items[index % PAGE]))
    }

    #[cold]
    fn fetch_page(&self, number: usize) -> Result<&'static [JSValue]> {
        decode::items(self.target.ctx(), &host::ask_for("page", &[self.handle, number], None))
    }

    fn set_length(&self, length: usize) -> Result<()> {
        self.length.set(length);
        self.target.as_object().set(rquickjs::atom::PredefinedAtom::Length, length)
    }

    fn truncate(&self, length: usize) -> Result<()> {
        self.changes.borrow_mut().split_off(&length);
        self.kept.set(self.kept.get().min(length));
        self.set_length(length)
    }

    /// Becomes an ordinary array, and then does what the trap was asked to.
    fn fill_and(&self, trap: &str, arguments: Vec<Value>) -> Result<Value> {
        self.target.as_object().set_prototype(Some(&common().array_prototype))?;
        for index in 0..self.length.get() {
            if let Some(item) = self.item(index)? {
                self.target.set(index, lent(self.target.ctx(), item))?;
            }
        }
        self.handler.set_prototype(None)?;
        self.is_filled.set(true);
        self.target.ctx().globals().get::<_, Object>("Reflect")?.get::<_, Function>(trap)?.call((Rest(arguments),))
    }

    /// The list as it is now, without visiting the pages that were never read. `None` once it is an ordinary array.
    pub fn pieces(&self) -> Result<Option<Vec<Piece>>> {
        if self.is_filled.get() {
            return Ok(None);
        }
        let (mut pieces, mut index) = (Vec::new(), 0);
        while index < self.length.get() {
            let next_change = self.changes.borrow().range(index..).next().map_or(usize::MAX, |(at, _)| *at);
            let mut end = next_change.min(self.kept.get()).min((index / PAGE + 1) * PAGE);
            if end <= index || self.pages[index / PAGE].get().is_some() {
                let item = self.item(index)?.unwrap_or(qjs::JS_UNDEFINED);
                if end <= index || !origin::is_unchanged(self.target.ctx(), item)? {
                    pieces.push(Piece::Item(lent(self.target.ctx(), item)));
                    index += 1;
                    continue;
                }
                end = index + 1;
            }
            match pieces.last_mut() {
                Some(Piece::Unchanged(range)) => range.end = end,
                _ => pieces.push(Piece::Unchanged(index..end)),
            }
            index = end;
        }
        Ok(Some(pieces))
    }

    pub fn is_whole(&self, pieces: &[Piece]) -> bool {
        matches!(pieces, [Piece::Unchanged(range)] if range.len() == self.sent_length)
    }

    pub fn is_unchanged(&self) -> Result<bool> {
        if let Some(pieces) = self.pieces()? {
            return Ok(self.is_whole(&pieces));
        }
        let mut same = self.target.as_object().get::<_, f64>("length")? == self.sent_length as f64;
        for index in 0..self.sent_length {
            let (now, sent): (Value, _) =
                (self.target.get(index)?, self.pages[index / PAGE].get().map(|page| page[index % PAGE]));
            same = same && sent == Some(now.as_raw()) && origin::is_unchanged(now.ctx(), now.as_raw())?;
        }
        Ok(same)
    }
}

impl Key {
    fn of(key: &Value) -> Self {
        // SAFETY: the key belongs to its context. The atom is never freed.
        match unsafe { qjs::JS_ValueToAtom(key.ctx().as_raw().as_ptr(), key.as_raw()) } {
            atom if atom & INDEX_BIT != 0 => Self::Index((atom & !INDEX_BIT) as usize),
            atom if atom == qjs::JS_ATOM_length as qjs::JSAtom => Self::Length,
            _ => Self::Other,
        }
    }
}

/// Makes the traps that all long lists share.
pub fn prepare(ctx: &Ctx) -> Result<()> {
    let traps = Object::new_proto(ctx.clone(), None)?;
    traps.set("getPrototypeOf", Function::new(ctx.clone(), || common().array_prototype)?)?;
    traps.set("set", Function::new(ctx.clone(), set)?)?;
    traps.set("deleteProperty", Function::new(ctx.clone(), delete)?)?;
    for name in OTHER_TRAPS {
        let trap = move |arguments: Rest<Value>| LongList::of(&arguments[0]).fill_and(name, arguments.0);
        traps.set(name, Function::new(ctx.clone(), trap)?)?;
    }
    let mut reader_class = 0;
    // SAFETY: zeros are null pointers, and what the class points to lasts for ever.
    unsafe {
        let reads =
            qjs::JSClassExoticMethods { get_property: Some(get), has_property: Some(has), ..std::mem::zeroed() };
        let class = qjs::JSClassDef {
            class_name: c"Object".as_ptr(),
            exotic: Box::leak(Box::new(reads)),
            ..std::mem::zeroed()
        };
        let runtime = qjs::JS_GetRuntime(ctx.as_raw().as_ptr());
        qjs::JS_NewClass(runtime, qjs::JS_NewClassID(runtime, &mut reader_class), &class);
    }
    let array_prototype = ctx.globals().get::<_, Object>("Array")?.get("prototype")?;
    COMMON.with(|slot| drop(slot.set(Common { traps, reader_class, array_prototype })));
    Ok(())
}

/// The item that a reader was asked for, if the key is an index.
///
/// # Safety
/// `reader` is of the class that [`prepare`] made.
unsafe fn item_of(reader: JSValue, key: JSAtom) -> Result<Option<JSValue>> {
    // SAFETY: `create` gave it its list.
    let list = unsafe { &*qjs::JS_GetAnyOpaque(reader, &mut 0).cast::<LongList>() };
    if key & INDEX_BIT == 0 { Ok(None) } else { list.item((key & !INDEX_BIT) as usize) }
}

unsafe extern "C" fn get(raw: *mut JSContext, reader: JSValue, key: JSAtom, _: JSValue) -> JSValue {
    // SAFETY: QuickJS calls it with a reader of this context.
    unsafe {
        match item_of(reader, key) {
            Ok(Some(item)) => qjs::JS_DupValue(raw, item),
            // Its getter would tell of the reader.
            Ok(None) if key == qjs::JS_ATOM___proto__ as JSAtom => {
                qjs::JS_DupValue(raw, common().array_prototype.as_raw())
            }
            Ok(None) => qjs::JS_GetProperty(raw, common().array_prototype.as_raw(), key),
            Err(_) => qjs::JS_EXCEPTION,
        }
    }
}

unsafe extern "C" fn has(raw: *mut JSContext, reader: JSValue, key: JSAtom) -> c_int {
    // SAFETY: as in `get`.
    unsafe {
        match item_of(reader, key) {
            Ok(Some(_)) => 1,
            Ok(None) => qjs::JS_HasProperty(raw, common().array_prototype.as_raw(), key),
            Err(_) => -1,
        }
    }
}

fn set(target: Value, key: Value, value: Value, receiver: Value) -> Result<Value> {
    let list = LongList::of(&target);
    // The write may be to an object that only inherits from the list.
    if !matches!(origin::of(receiver.as_raw()), Some(Origin::LongList(own)) if std::ptr::eq(own, list)) {
        return list.fill_and("set", vec![target, key, value, receiver]);
    }
    let shorter =
        value.as_int().and_then(|length| usize::try_from(length).ok()).filter(|length| *length <= list.length.get());
    match (Key::of(&key), shorter) {
        (Key::Index(index), _) => {
            list.set_length(list.length.get().max(index + 1))?;
            list.changes.borrow_mut().insert(index, Some(value));
        }
        (Key::Length, Some(length)) => list.truncate(length)?,
        _ => return list.fill_and("set", vec![target, key, value]),
    }
    Ok(Value::new_bool(target.ctx().clone(), true))
}

fn delete(target: Value, key: Value) -> Result<Value> {
    let list = LongList::of(&target);
    let Key::Index(index) = Key::of(&key) else { return list.fill_and("deleteProperty", vec![target, key]) };
    list.changes.borrow_mut().insert(index, None);
    Ok(Value::new_bool(target.ctx().clone(), true))
}
