//! Plain objects as QuickJS lays them out. Rows come by the thousand, and making and comparing them through its API,
//! key by key, takes several times longer than the code that uses them.
//!
//! This holds for the pinned version, and [`check`] stops the boot if it does not.

use rquickjs::qjs::{self, JSContext, JSValue};

use crate::{Ctx, Object};

const PLAIN_CLASS: u16 = 1;

/// The start of a `JSObject`.
#[repr(C)]
pub struct Body {
    link: [usize; 2],
    flags: u16,
    class: u16,
    shape: Shape,
    values: *mut JSValue,
    weak_references: usize,
    /// QuickJS starts it at 0, and has no use for it in a plain object.
    pub mark: usize,
}

/// An object's prototype, keys and their flags. QuickJS copies a shape that is shared before it changes it.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct Shape(*mut ShapeHead);

/// The start of a `JSShape`. The count of its references is the word before it.
#[repr(C)]
struct ShapeHead {
    link: [usize; 2],
    hashing: [u32; 3],
    capacity: usize,
    count: usize,
}

impl Shape {
    fn add_references(self, change: i32) {
        // SAFETY: it is a live shape's.
        unsafe { *self.0.cast::<i32>().sub(1) += change };
    }
}

impl Body {
    /// That of a plain object, which the caller keeps alive.
    pub fn of(value: JSValue) -> Option<&'static mut Self> {
        // SAFETY: every object starts like this.
        let body = unsafe { qjs::JS_IsObject(value).then(|| &mut *qjs::JS_VALUE_GET_PTR(value).cast::<Self>()) };
        body.filter(|body| body.class == PLAIN_CLASS)
    }

    /// Its shape, which from now on is never changed or freed.
    pub fn keep_shape(&self) -> Shape {
        self.shape.add_references(1);
        self.shape
    }

    /// Its values, if it has this shape, which must be without accessors.
    pub fn values_in(&self, shape: Shape) -> Option<&[JSValue]> {
        // SAFETY: an object has a value for each key of its shape.
        (self.shape == shape).then(|| unsafe { std::slice::from_raw_parts(self.values, (*shape.0).count) })
    }
}

/// An object of a kept shape, with a value for each of its keys. `None` if an exception was thrown.
pub fn object(context: *mut JSContext, shape: Shape, values: &[JSValue]) -> Option<JSValue> {
    // SAFETY: nothing else knows the new object. It gets room for its shape's values, and references to both. The
    // empty shape that it gives up is kept by `check`.
    unsafe {
        let object = qjs::JS_NewObject(context);
        let body = Body::of(object)?;
        let room = qjs::js_realloc(context, body.values.cast(), ((*shape.0).capacity * size_of::<JSValue>()) as _);
        let room = std::ptr::NonNull::new(room.cast::<JSValue>())?;
        values.iter().enumerate().for_each(|(index, value)| room.add(index).write(qjs::JS_DupValue(context, *value)));
        body.shape.add_references(-1);
        shape.add_references(1);
        (body.shape, body.values) = (shape, room.as_ptr());
        Some(object)
    }
}

pub fn check(ctx: &Ctx) {
    let [empty, model] = [(); 2].map(|()| Object::new(ctx.clone()).expect("there is memory"));
    let keys = [("a", 1), ("b", 2), ("c", 3)];
    keys.iter().for_each(|(key, value)| model.set(*key, *value).expect("there is memory"));
    let [empty, model] = [&empty, &model].map(|own| Body::of(own.as_raw()).expect("it is plain"));
    let (_, shape) = (empty.keep_shape(), model.keep_shape());
    let copy = object(ctx.as_raw().as_ptr(), shape, model.values_in(shape).expect("it has its shape"));
    // SAFETY: it was just made in this context.
    let copy = unsafe { crate::Value::from_raw(ctx.clone(), copy.expect("there is memory")) };
    let json = ctx.json_stringify(copy).ok().flatten().and_then(|json| json.to_string().ok());
    assert!(model.mark == 0 && json.as_deref() == Some(r#"{"a":1,"b":2,"c":3}"#), "QuickJS has another layout");
}
