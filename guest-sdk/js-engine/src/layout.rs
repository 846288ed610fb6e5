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

impl Body {
    /// That of a plain object, which the caller keeps alive.
    pub fn of(value: JSValue) -> Option<&'static mut Self> {
        // SAFETY: every object starts like this.
        let body = unsafe { qjs::JS_IsObject(value).then(|| &mut *qjs::JS_VALUE_GET_PTR(value).cast::<Self>()) };
        body.filter(|body| body.class == PLAIN_CLASS)
    }

    /// Its shape, which from now on is never changed or freed.
    pub fn keep_shape(&self) -> Shape {
        // SAFETY: it is a live shape's count.
        unsafe { *self.shape.0.cast::<i32>().sub(1) += 1 };
        self.shape
    }

    /// Its values, if it has this shape, which must be without accessors.
    pub fn values_in(&self, shape: Shape) -> Option<&[JSValue]> {
        // SAFETY: an object has a value for each key of its shape.
        (self.shape == shape).then(|| unsafe { std::slice::from_raw_parts(self.values, (*shape.0).count) })
    }
}

unsafe extern "C" {
    /// It is in `quickjs/properties.h`.
    fn new_object_of_shape(context: *mut JSContext, shape: *mut std::ffi::c_void, values: *const JSValue) -> JSValue;
}

/// An object of a kept shape, with a value for each of its keys. `None` if an exception was thrown.
pub fn object(context: *mut JSContext, shape: Shape, values: &[JSValue]) -> Option<JSValue> {
    // SAFETY: the shape is alive, and the object gets references of its own to it and to the values.
    Some(unsafe { new_object_of_shape(context, shape.0.cast(), values.as_ptr()) })
        .filter(|made| Body::of(*made).is_some())
}

pub fn check(ctx: &Ctx) {
    let model = Object::new(ctx.clone()).expect("there is memory");
    let keys = [("a", 1), ("b", 2), ("c", 3)];
    keys.iter().for_each(|(key, value)| model.set(*key, *value).expect("there is memory"));
    let model = Body::of(model.as_raw()).expect("it is plain");
    let shape = model.keep_shape();
    let copy = object(ctx.as_raw().as_ptr(), shape, model.values_in(shape).expect("it has its shape"));
    // SAFETY: it was just made in this context.
    let copy = unsafe { crate::Value::from_raw(ctx.clone(), copy.expect("there is memory")) };
    let json = ctx.json_stringify(copy).ok().flatten().and_then(|json| json.to_string().ok());
    assert!(model.mark == 0 && json.as_deref() == Some(r#"{"a":1,"b":2,"c":3}"#), "QuickJS has another layout");
}
