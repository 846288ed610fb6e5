//! Remembers each list and object as the host sent it.
//!
//! State is plain JavaScript data, with nothing in the way of a read or a write. Comparing it with what was sent
//! finds the writes afterwards, and lets whatever is unchanged go back as a handle. What was sent is never freed, so
//! no other value can get its address.

use std::cell::RefCell;

use rquickjs::qjs::{self, JSAtom, JSValue};
use rustc_hash::FxHashMap;

use crate::decode::are_equal;
use crate::layout::{Body, Shape};
use crate::long_list::LongList;
use crate::long_object::LongObject;
use crate::{Ctx, Result, Value, adopt, lent};

/// The keys of an object, which rows share.
pub struct Keys {
    pub atoms: Vec<JSAtom>,
    pub shape: Shape,
}

#[derive(Clone, Copy)]
pub enum Origin {
    /// A list has no keys.
    Plain {
        handle: usize,
        keys: Option<&'static Keys>,
        parts: &'static [JSValue],
    },
    LongList(&'static LongList),
    LongObject(&'static LongObject),
}

thread_local! {
    /// Of lists and proxies, by address. A plain object carries the address of its own.
    static LISTS: RefCell<FxHashMap<usize, Origin>> = RefCell::default();
}

fn address(object: JSValue) -> usize {
    // SAFETY: the pointer is only compared.
    unsafe { qjs::JS_VALUE_GET_PTR(object).addr() }
}

pub fn is_object(value: JSValue) -> bool {
    // SAFETY: this only reads its tag.
    unsafe { qjs::JS_IsObject(value) }
}

#[inline(always)]
pub fn remember(container: JSValue, origin: Origin) {
    match Body::of(container) {
        Some(body) => body.mark = std::ptr::from_ref(&crate::allocator::keep(&[origin])[0]).expose_provenance(),
        None => drop(LISTS.with_borrow_mut(|lists| lists.insert(address(container), origin))),
    }
}

#[inline(always)]
pub fn of(value: JSValue) -> Option<Origin> {
    match Body::of(value) {
        // SAFETY: the mark is 0, or `remember` made it.
        Some(body) => unsafe { std::ptr::with_exposed_provenance::<Origin>(body.mark).as_ref().copied() },
        None => is_object(value).then(|| LISTS.with_borrow(|lists| lists.get(&address(value)).copied()))?,
    }
}

/// Whether a value that came from the host is, at every depth, as it came.
#[inline]
pub fn is_unchanged(ctx: &Ctx, value: JSValue) -> Result<bool> {
    if is_object(value) { Ok(unchanged_handle(ctx, value)?.is_some()) } else { Ok(true) }
}

pub fn unchanged_handle(ctx: &Ctx, value: JSValue) -> Result<Option<usize>> {
    let (handle, keys, parts) = match of(value) {
        Some(Origin::Plain { handle, keys, parts }) => (handle, keys, parts),
        Some(Origin::LongList(list)) => return Ok(list.is_unchanged()?.then_some(list.handle)),
        Some(Origin::LongObject(object)) => return Ok(object.is_unchanged()?.then_some(object.handle)),
        None => return Ok(None),
    };
    let is_intact = match keys.and_then(|keys| Some(are_equal(Body::of(value)?.values_in(keys.shape)?, parts))) {
        Some(is_intact) => is_intact,
        None => has_parts(&lent(ctx, value), keys, parts)?,
    };
    if !is_intact {
        return Ok(None);
    }
    for part in parts {
        if !is_unchanged(ctx, *part)? {
            return Ok(None);
        }
    }
    Ok(Some(handle))
}

/// For a list, and for an object that has another shape, as it does once it is frozen.
fn has_parts(container: &Value, keys: Option<&Keys>, parts: &[JSValue]) -> Result<bool> {
    let (ctx, raw) = (container.ctx(), container.ctx().as_raw().as_ptr());
    let same_keys = match container.as_array() {
        Some(list) => list.as_object().get::<_, f64>(rquickjs::atom::PredefinedAtom::Length)? == parts.len() as f64,
        None => keys.is_some_and(|keys| has_keys(container, &keys.atoms)),
    };
    let converter = container
        .as_object()
        .map(|object| object.get::<_, Value>(rquickjs::atom::PredefinedAtom::ToJSON))
        .transpose()?;
    if !same_keys || converter.is_some_and(|converter| converter.is_function()) {
        return Ok(false);
    }
    for (index, sent) in parts.iter().enumerate() {
        // SAFETY: the container and the atom belong to this context.
        let now = unsafe {
            let key = keys.map_or_else(|| qjs::JS_NewAtomUInt32(raw, index as u32), |keys| keys.atoms[index]);
            adopt(ctx, qjs::JS_GetProperty(raw, container.as_raw(), key))?
        };
        if now.as_raw() != *sent {
            return Ok(false);
        }
    }
    Ok(true)
}

fn has_keys(object: &Value, atoms: &[JSAtom]) -> bool {
    let (raw, mut table, mut count) = (object.ctx().as_raw().as_ptr(), std::ptr::null_mut(), 0);
    let flags = qjs::JS_GPN_STRING_MASK | qjs::JS_GPN_ENUM_ONLY;
    // SAFETY: on success QuickJS fills in a table of `count` entries, which is freed after its last use.
    unsafe {
        if qjs::JS_GetOwnPropertyNames(raw, &mut table, &mut count, object.as_raw(), flags as _) < 0 {
            return false;
        }
        let same = std::slice::from_raw_parts(table, count as usize).iter().map(|entry| &entry.atom).eq(atoms);
        qjs::JS_FreePropertyEnum(raw, table, count);
        same
    }
}
