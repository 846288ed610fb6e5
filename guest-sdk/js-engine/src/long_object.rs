//! An object whose members stay with the host until they are used, so that changing one costs the same at any size.
//!
//! It is a proxy for an empty object. Reading, testing, setting and deleting a key are served member by member. Anything else,
//! such as listing the keys, fetches the whole object and makes it the target of a proxy without traps.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;

use rquickjs::function::Rest;
use rquickjs::qjs::{self, JSAtom, JSValue};

use crate::origin::{self, Origin};
use crate::{Ctx, Function, Object, Result, Value, adopt, decode, host, lent, wire};

const WHOLE_TRAPS: [&str; 4] = ["defineProperty", "ownKeys", "preventExtensions", "setPrototypeOf"];

thread_local! {
    static TRAPS: OnceCell<Object> = const { OnceCell::new() };
    /// As it was before any panel's code ran.
    static REFLECT: OnceCell<Object> = const { OnceCell::new() };
}

pub struct LongObject {
    pub handle: usize,
    length: usize,
    proxy: Value,
    handler: Object,
    members: RefCell<BTreeMap<JSAtom, Member>>,
    additions: Cell<usize>,
    /// Once it has been fetched.
    pub whole: OnceCell<Value>,
}

/// A key that has been used.
#[derive(Clone)]
struct Member {
    key: Value,
    sent: Option<Value>,
    now: Option<Value>,
    /// Its place among the keys that were added, unless it has kept the one that it had.
    added: Option<usize>,
}

pub fn create(ctx: &Ctx, handle: usize, length: usize) -> Result<JSValue> {
    let (raw, target) = (ctx.as_raw().as_ptr(), Object::new(ctx.clone())?);
    let handler = TRAPS.with(|traps| Object::new_proto(ctx.clone(), traps.get()))?;
    // SAFETY: all belong to this context. The target is never freed, as a trap may still have it once it is replaced.
    unsafe {
        let proxy = adopt(ctx, qjs::JS_NewProxy(raw, target.as_raw(), handler.as_raw()))?;
        let (members, additions, whole) = Default::default();
        let object = &*Box::leak(Box::new(LongObject { handle, length, proxy, handler, members, additions, whole }));
        origin::remember(qjs::JS_DupValue(raw, target.as_raw()), Origin::LongObject(object));
        origin::remember(object.proxy.as_raw(), Origin::LongObject(object));
        Ok(qjs::JS_DupValue(raw, object.proxy.as_raw()))
    }
}

impl LongObject {
    /// Gives `None` if the key is of a kind that only the whole object can take, or one too many.
    fn member(&self, key: &Value) -> Result<Option<(JSAtom, Member)>> {
        let ctx = key.ctx();
        // SAFETY: the key belongs to its context. The atom is never freed.
        let atom = unsafe { qjs::JS_ValueToAtom(ctx.as_raw().as_ptr(), key.as_raw()) };
        if let Some(member) = self.members.borrow().get(&atom) {
            return Ok(Some((atom, member.clone())));
        }
        let has_room = self.members.borrow().len() < wire::most_touched(self.length);
        let Some(text) = key.as_string().and_then(|key| key.to_string().ok()).filter(|_| has_room) else {
            return Ok(None);
        };
        // SAFETY: the decoder gives a value of its own.
        let sent = unsafe { adopt(ctx, decode::message(ctx, &host::ask_for("member", &[self.handle], Some(&text)))?)? };
        let sent = Some(sent).filter(|sent| !sent.is_undefined());
        let member = Member { key: key.clone(), now: sent.clone(), sent, added: None };
        self.members.borrow_mut().insert(atom, member.clone());
        Ok(Some((atom, member)))
    }

    /// What a trap gives, or `None` if the whole object must answer.
    fn trap(&self, name: &str, arguments: &[Value]) -> Result<Option<Value>> {
        let (target, key) = (&arguments[0], &arguments[1]);
        let (ctx, is_reading) = (target.ctx(), !matches!(name, "set" | "deleteProperty"));
        if key.is_symbol() && is_reading {
            return reflect(name, arguments.to_vec()).map(Some);
        }
        let Some((atom, mut member)) = self.member(key)? else { return Ok(None) };
        match (name, member.now.clone()) {
            (_, None) if is_reading => return reflect(name, arguments.to_vec()).map(Some),
            ("get", value) => return Ok(value),
            ("getOwnPropertyDescriptor", value) => {
                let descriptor = Object::new_proto(ctx.clone(), None)?;
                ["writable", "enumerable", "configurable"].iter().try_for_each(|flag| descriptor.set(*flag, true))?;
                return descriptor.set("value", value).map(|()| Some(descriptor.into_value()));
            }
            // An inherited setter, an heir, and a function that may be `toJSON`, have rules of their own.
            ("set", now) => {
                let is_inherited =
                    now.is_none() && reflect("has", vec![target.clone(), key.clone()])?.as_bool() == Some(true);
                if is_inherited || arguments[3] != self.proxy || arguments[2].is_function() {
                    return Ok(None);
                }
                member.added =
                    now.map_or_else(|| Some(self.additions.replace(self.additions.get() + 1)), |_| member.added);
                member.now = Some(arguments[2].clone());
            }
            ("deleteProperty", _) => (member.now, member.added) = (None, None),
            _ => {}
        }
        self.members.borrow_mut().insert(atom, member);
        Ok(Some(Value::new_bool(ctx.clone(), true)))
    }

    /// What turns the host's object into this one, in turn. `None` removes a key.
    pub fn changes(&self) -> Result<Vec<(Value, Option<Value>)>> {
        let (mut members, mut changes) = (Vec::from_iter(self.members.borrow().values().cloned()), Vec::new());
        members.sort_by_key(|member| member.added);
        for Member { key, sent, now, added } in members {
            if sent.is_some() && (now.is_none() || added.is_some()) {
                changes.push((key.clone(), None));
            }
            let Some(now) = now else { continue };
            if added.is_some()
                || sent.as_ref().map(Value::as_raw) != Some(now.as_raw())
                || !origin::is_unchanged(now.ctx(), now.as_raw())?
            {
                changes.push((key, Some(now)));
            }
        }
        Ok(changes)
    }

    pub fn is_unchanged(&self) -> Result<bool> {
        match self.whole.get() {
            Some(whole) => origin::is_unchanged(whole.ctx(), whole.as_raw()),
            None => Ok(self.changes()?.is_empty()),
        }
    }

    fn fetch_whole(&self) -> Result<Value> {
        let (ctx, raw) = (self.proxy.ctx(), self.proxy.ctx().as_raw().as_ptr());
        // SAFETY: the decoder gives a value of its own.
        let whole = unsafe { adopt(ctx, decode::message(ctx, &host::ask_for("member", &[self.handle], None))?)? };
        let Some(Origin::Plain { handle, keys: Some(keys), parts }) = origin::of(whole.as_raw()) else {
            unreachable!("the host keeps the object")
        };
        // The lists and objects that were handed out take the place of their new copies.
        let members = self.members.borrow().clone();
        let handed_out = |atom| members.get(atom)?.sent.as_ref().map(Value::as_raw);
        let parts = Vec::from_iter(keys.atoms.iter().zip(parts).map(|(atom, part)| handed_out(atom).unwrap_or(*part)));
        origin::remember(whole.as_raw(), Origin::Plain { handle, keys: Some(keys), parts: parts.leak() });
        let mut members = Vec::from_iter(members);
        members.sort_by_key(|(_, member)| member.added);
        for (atom, Member { now, added, .. }) in members {
            // SAFETY: all belong to this context, and the property gets a reference of its own.
            let has_failed = unsafe {
                let define = |now: Value| {
                    qjs::JS_DefinePropertyValue(
                        raw,
                        whole.as_raw(),
                        atom,
                        qjs::JS_DupValue(raw, now.as_raw()),
                        qjs::JS_PROP_C_W_E as _,
                    )
                };
                (now.is_none() || added.is_some()) && qjs::JS_DeleteProperty(raw, whole.as_raw(), atom, 0) < 0
                    || now.map_or(0, define) < 0
            };
            if has_failed {
                return Err(rquickjs::Error::Exception);
            }
        }
        // SAFETY: a proxy's data begins with its target, to which it holds a reference.
        unsafe {
            *qjs::JS_GetAnyOpaque(self.proxy.as_raw(), &mut 0).cast::<JSValue>() = qjs::JS_DupValue(raw, whole.as_raw())
        };
        self.handler.set_prototype(None)?;
        Ok(self.whole.get_or_init(|| lent(ctx, whole.as_raw())).clone())
    }
}

fn reflect(name: &str, arguments: Vec<Value>) -> Result<Value> {
    let functions = REFLECT.with(|reflect| reflect.get().cloned()).expect("boot came first");
    functions.get::<_, Function>(name)?.call((Rest(arguments),))
}

/// Makes the traps that all long objects share.
pub fn prepare(ctx: &Ctx) -> Result<()> {
    let [traps, functions] = [Object::new_proto(ctx.clone(), None)?, Object::new_proto(ctx.clone(), None)?];
    for name in ["get", "has", "getOwnPropertyDescriptor", "set", "deleteProperty"].into_iter().chain(WHOLE_TRAPS) {
        let trap = move |Rest(mut arguments): Rest<Value>| {
            let Some(Origin::LongObject(object)) = origin::of(arguments[0].as_raw()) else {
                unreachable!("only long objects have these traps")
            };
            if !WHOLE_TRAPS.contains(&name)
                && let Some(answer) = object.trap(name, &arguments)?
            {
                return Ok(answer);
            }
            arguments[0] = object.fetch_whole()?;
            reflect(name, arguments)
        };
        traps.set(name, Function::new(ctx.clone(), trap)?)?;
        functions.set(name, ctx.globals().get::<_, Object>("Reflect")?.get::<_, Value>(name)?)?;
    }
    TRAPS.with(|slot| drop(slot.set(traps)));
    REFLECT.with(|slot| drop(slot.set(functions)));
    Ok(())
}
