//! A list whose items stay with the host until they are read, so that appending to it costs the same at any length.
//!
//! It is a proxy for an empty array. Reading, writing, appending and truncating are served from pages of items.
//! Anything else fills the array and removes the traps, after which it simply is that array.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use rquickjs::function::Rest;
use rquickjs::{Array, qjs};

use crate::origin::{self, Origin};
use crate::wire::PAGE;
use crate::{Ctx, Function, Object, Result, Value, adopt, decode, host};

/// QuickJS marks an atom that is a small index with this bit.
const INDEX_BIT: qjs::JSAtom = 1 << 31;
const OTHER_TRAPS: [&str; 5] =
    ["defineProperty", "getOwnPropertyDescriptor", "ownKeys", "preventExtensions", "setPrototypeOf"];

thread_local! {
    static TRAPS: OnceCell<Object> = const { OnceCell::new() };
}

pub struct LongList {
    pub handle: usize,
    sent_length: usize,
    length: Cell<usize>,
    /// Items from here on are not the host's any more, as the list has been this short.
    kept: Cell<usize>,
    pages: Vec<OnceCell<Vec<Value>>>,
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
    Other(qjs::JSAtom),
}

pub fn create(ctx: &Ctx, handle: usize, length: usize) -> Result<Value> {
    let (target, handler) =
        (Array::new(ctx.clone())?, TRAPS.with(|traps| Object::new_proto(ctx.clone(), traps.get()))?);
    // SAFETY: both objects belong to this context.
    let proxy = unsafe { adopt(ctx, qjs::JS_NewProxy(ctx.as_raw().as_ptr(), target.as_raw(), handler.as_raw()))? };
    let list = Rc::new(LongList {
        handle,
        sent_length: length,
        length: length.into(),
        kept: length.into(),
        pages: vec![OnceCell::new(); length.div_ceil(PAGE)],
        changes: RefCell::default(),
        target,
        handler,
        is_filled: false.into(),
    });
    origin::register(list.target.as_value(), Origin::Long(list.clone()));
    origin::register(&proxy, Origin::Long(list));
    Ok(proxy)
}

impl LongList {
    fn of(target: &Value) -> Rc<Self> {
        let Some(Origin::Long(list)) = origin::of(target) else { unreachable!("only long lists have these traps") };
        list
    }

    fn item(&self, index: usize) -> Result<Option<Value>> {
        if let Some(change) = self.changes.borrow().get(&index) {
            return Ok(change.clone());
        }
        if index >= self.kept.get() {
            return Ok(None);
        }
        let page = &self.pages[index / PAGE];
        if page.get().is_none() {
            let items = decode::items(self.target.ctx(), &host::ask_for("page", &[self.handle, index / PAGE]))?;
            page.get_or_init(|| items);
        }
        Ok(page.get().map(|items| items[index % PAGE].clone()))
    }

    fn truncate(&self, length: usize) {
        self.changes.borrow_mut().split_off(&length);
        self.kept.set(self.kept.get().min(length));
        self.length.set(length);
    }

    /// Becomes an ordinary array, and then does what the trap was asked to.
    fn fill_and(&self, trap: &str, arguments: Vec<Value>) -> Result<Value> {
        for index in 0..self.length.get() {
            if let Some(item) = self.item(index)? {
                self.target.set(index, item)?;
            }
        }
        self.target.as_object().set("length", self.length.get())?;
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
                let item = self.item(index)?.unwrap_or_else(|| Value::new_undefined(self.target.ctx().clone()));
                if end <= index || !origin::is_unchanged(&item)? {
                    pieces.push(Piece::Item(item));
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
            let (now, sent) = (self.target.get(index)?, self.pages[index / PAGE].get().map(|page| &page[index % PAGE]));
            same = same && sent == Some(&now) && origin::is_unchanged(&now)?;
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
            atom => Self::Other(atom),
        }
    }
}

/// Makes the traps that all long lists share.
pub fn prepare(ctx: &Ctx) -> Result<()> {
    let traps = Object::new_proto(ctx.clone(), None)?;
    traps.set("get", Function::new(ctx.clone(), get)?)?;
    traps.set("has", Function::new(ctx.clone(), has)?)?;
    traps.set("set", Function::new(ctx.clone(), set)?)?;
    traps.set("deleteProperty", Function::new(ctx.clone(), delete)?)?;
    for name in OTHER_TRAPS {
        let trap = move |arguments: Rest<Value>| LongList::of(&arguments[0]).fill_and(name, arguments.0);
        traps.set(name, Function::new(ctx.clone(), trap)?)?;
    }
    TRAPS.with(|slot| drop(slot.set(traps)));
    Ok(())
}

fn get(target: Value, key: Value) -> Result<Option<Value>> {
    let (list, ctx) = (LongList::of(&target), target.ctx());
    match Key::of(&key) {
        Key::Index(index) => list.item(index),
        Key::Length => Ok(Some(Value::new_number(ctx.clone(), list.length.get() as f64))),
        // SAFETY: the target and the atom belong to this context.
        Key::Other(atom) => unsafe {
            adopt(ctx, qjs::JS_GetProperty(ctx.as_raw().as_ptr(), target.as_raw(), atom)).map(Some)
        },
    }
}

fn has(target: Object, key: Value) -> Result<bool> {
    match Key::of(&key) {
        Key::Index(index) => Ok(LongList::of(&target).item(index)?.is_some()),
        _ => target.contains_key(key),
    }
}

fn set(target: Value, key: Value, value: Value, receiver: Value) -> Result<Value> {
    let list = LongList::of(&target);
    // The write may be to an object that only inherits from the list.
    if !matches!(origin::of(&receiver), Some(Origin::Long(own)) if Rc::ptr_eq(&own, &list)) {
        return list.fill_and("set", vec![target, key, value, receiver]);
    }
    let shorter =
        value.as_int().and_then(|length| usize::try_from(length).ok()).filter(|length| *length <= list.length.get());
    match (Key::of(&key), shorter) {
        (Key::Index(index), _) => {
            list.length.set(list.length.get().max(index + 1));
            list.changes.borrow_mut().insert(index, Some(value));
        }
        (Key::Length, Some(length)) => list.truncate(length),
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
