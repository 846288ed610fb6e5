// Adding to objects and arrays.
//
// QuickJS keeps a shape only while an object has it, so it builds and drops the shapes on the way for each new object. A cache
// of transitions keeps them. A shape that is shared never changes.

// An object with more is more likely a dictionary, whose shape should grow in place.
#define MAX_CACHED_PROPERTIES 24

typedef struct {
    JSShape *from, *to;
    JSAtom atom;
    int flags;
} Transition;

static Transition transitions[256];

static force_inline Transition *transition_of(JSShape *from, JSAtom atom) {
    return &transitions[((from->hash + atom) * 0x9E3779B1u) >> 24];
}

// A shape keeps its prototype alive. That of a class is in a cycle, and waits for the collector anyway.
static bool is_of_class(JSShape *shape) {
    JSProperty *constructor;
    return !shape->proto || find_own_property(&constructor, shape->proto, JS_ATOM_constructor);
}

static void forget_transitions(JSRuntime *rt) {
    for (size_t index = 0; index < countof(transitions); index++) {
        Transition dropped = transitions[index];
        transitions[index] = (Transition){0};
        js_free_shape_null(rt, dropped.from);
        js_free_shape_null(rt, dropped.to);
    }
}

static no_inline JSProperty *add_property_and_transition(JSContext *ctx, JSObject *object, JSAtom atom, int flags) {
    JSShape *from = object->shape;
    if (!from->is_hashed || from->prop_count >= MAX_CACHED_PROPERTIES || object->is_prototype || !is_of_class(from))
        return add_property_slow(ctx, object, atom, flags);
    Transition *slot = transition_of(from, atom), dropped = {js_dup_shape(from)};
    JSProperty *property = add_property_slow(ctx, object, atom, flags);
    // Dropping the last shapes of a prototype would free objects, before the caller has given the property its value.
    if (property && (!slot->from || !slot->from->proto || JS_REF_COUNT(slot->from->proto) > 2)) {
        dropped = *slot;
        *slot = (Transition){from, js_dup_shape(object->shape), atom, flags};
    }
    js_free_shape_null(ctx->rt, dropped.from);
    js_free_shape_null(ctx->rt, dropped.to);
    return property;
}

static force_inline JSProperty *follow_transition(JSContext *ctx, JSObject *object, JSAtom atom, int flags) {
    JSShape *from = object->shape;
    Transition *known = transition_of(from, atom);
    if (unlikely(known->from != from || known->atom != atom || known->flags != flags || object->is_prototype))
        return add_property_and_transition(ctx, object, atom, flags);
    JSShape *to = known->to;
    if (to->prop_size != from->prop_size) {
        JSProperty *properties = allocate(ctx, sizeof(JSProperty) * to->prop_size);
        if (!properties)
            return NULL;
        for (int index = 0; index < from->prop_count; index++)
            properties[index] = object->prop[index];
        release(ctx->rt, object->prop);
        object->prop = properties;
    }
    object->shape = js_dup_shape(to);
    JS_REF_COUNT(from)--;
    return &object->prop[to->prop_count - 1];
}

static JSProperty *add_property(JSContext *ctx, JSObject *object, JSAtom atom, int flags) {
    return follow_transition(ctx, object, atom, flags);
}

// Defines an ordinary property that a plain object lacks, or the next element of an array, and takes the value. Gives 1 if it
// did, -1 for an exception, and 0 if this is any other case.
static force_inline int define_new(JSContext *ctx, JSValueConst target, JSAtom atom, JSValue value, int flags) {
    if (!JS_IsObject(target) || (flags & JS_PROP_C_W_E) != JS_PROP_C_W_E || (flags & (JS_PROP_TMASK | JS_PROP_NO_ADD)))
        return 0;
    JSObject *object = JS_VALUE_GET_OBJ(target);
    JSProperty *property;
    if (!object->extensible || object->is_prototype)
        return 0;
    if (object->class_id == JS_CLASS_ARRAY) {
        bool is_next = object->fast_array && atom == __JS_AtomFromUInt32(object->u.array.count);
        return is_next && (get_shape_prop(object->shape)->flags & JS_PROP_WRITABLE) ? add_fast_array_element(ctx, object, value, flags) : 0;
    }
    if (object->class_id != JS_CLASS_OBJECT || find_own_property(&property, object, atom))
        return 0;
    if (!(property = follow_transition(ctx, object, atom, JS_PROP_C_W_E))) {
        JS_FreeValue(ctx, value);
        return -1;
    }
    property->u.value = value;
    return 1;
}

// For the rows that the host sends.
JSValue new_object_of_shape(JSContext *ctx, JSShape *shape, JSProperty *values) {
    for (int index = 0; index < shape->prop_count; index++)
        js_dup(values[index].u.value);
    return JS_NewObjectFromShape(ctx, js_dup_shape(shape), JS_CLASS_OBJECT, values);
}

// `for…in` does not skip the deleted keys of a proxy. It must for a long list or object of the state, whose traps are gone by then.
static bool may_have_traps(JSObject *proxy) {
    JSValueConst handler = proxy->u.proxy_data->handler;
    JSObject *traps = JS_IsObject(handler) ? JS_VALUE_GET_OBJ(handler) : NULL;
    return !traps || traps->class_id != JS_CLASS_OBJECT || traps->shape->proto || traps->shape->prop_count;
}
