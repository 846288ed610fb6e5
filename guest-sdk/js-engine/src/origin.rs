//! Remembers each list and object as the host sent it.
//!
//! State is plain JavaScript data, with nothing in the way of a read or a write. Comparing it with what was sent
//! finds the writes afterwards, and lets whatever is unchanged go back as a handle.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use rquickjs::qjs;
use rustc_hash::FxHashMap;

use crate::long_list::LongList;
use crate::{Object, Result, Value, adopt};

#[derive(Clone)]
pub struct Part {
    pub key: qjs::JSAtom,
    pub value: Value,
}

#[derive(Clone)]
pub enum Origin {
    Plain { handle: usize, parts: Range<usize> },
    Long(Rc<LongList>),
}

thread_local! {
    /// By address. The value is held, so that no other object can get that address.
    static ORIGINS: RefCell<FxHashMap<usize, (Value, Origin)>> = RefCell::default();
    static PARTS: RefCell<Vec<Part>> = const { RefCell::new(Vec::new()) };
}

fn address(object: &Value) -> usize {
    // SAFETY: the pointer is only compared.
    unsafe { qjs::JS_VALUE_GET_PTR(object.as_raw()).addr() }
}

pub fn remember(container: &Object, handle: usize, parts: impl Iterator<Item = Part>) {
    let parts = PARTS.with_borrow_mut(|all| {
        let first = all.len();
        all.extend(parts);
        first..all.len()
    });
    register(container.as_value(), Origin::Plain { handle, parts });
}

pub fn register(value: &Value, origin: Origin) {
    ORIGINS.with_borrow_mut(|origins| origins.insert(address(value), (value.clone(), origin)));
}

pub fn of(value: &Value) -> Option<Origin> {
    value.is_object().then(|| ORIGINS.with_borrow(|origins| Some(origins.get(&address(value))?.1.clone())))?
}

/// Whether a value that came from the host is, at every depth, as it came.
pub fn is_unchanged(value: &Value) -> Result<bool> {
    if value.is_object() { Ok(unchanged_handle(value)?.is_some()) } else { Ok(true) }
}

pub fn unchanged_handle(value: &Value) -> Result<Option<usize>> {
    Ok(match of(value) {
        Some(Origin::Plain { handle, parts }) => has_parts(value, parts)?.then_some(handle),
        Some(Origin::Long(list)) => list.is_unchanged()?.then_some(list.handle),
        None => None,
    })
}

fn has_parts(container: &Value, parts: Range<usize>) -> Result<bool> {
    let ctx = container.ctx();
    let same_keys = match container.as_array() {
        Some(list) => list.as_object().get::<_, f64>(rquickjs::atom::PredefinedAtom::Length)? == parts.len() as f64,
        None => has_keys(container, parts.clone()),
    };
    if !same_keys {
        return Ok(false);
    }
    for index in parts {
        // A getter may load more state, so the parts are not borrowed while it runs.
        let Part { key, value: sent } = PARTS.with_borrow(|all| all[index].clone());
        // SAFETY: the container and the atom belong to this context.
        let now = unsafe { adopt(ctx, qjs::JS_GetProperty(ctx.as_raw().as_ptr(), container.as_raw(), key))? };
        if now != sent || !is_unchanged(&now)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn has_keys(object: &Value, parts: Range<usize>) -> bool {
    let (raw, mut table, mut count) = (object.ctx().as_raw().as_ptr(), std::ptr::null_mut(), 0);
    let flags = qjs::JS_GPN_STRING_MASK | qjs::JS_GPN_ENUM_ONLY;
    // SAFETY: on success QuickJS fills in a table of `count` entries, which is freed after its last use.
    unsafe {
        if qjs::JS_GetOwnPropertyNames(raw, &mut table, &mut count, object.as_raw(), flags as _) < 0 {
            return false;
        }
        let keys = std::slice::from_raw_parts(table, count as usize).iter().map(|entry| entry.atom);
        let same = PARTS.with_borrow(|all| keys.eq(all[parts].iter().map(|part| part.key)));
        qjs::JS_FreePropertyEnum(raw, table, count);
        same
    }
}
