// `JSON.stringify` for arrays and plain objects, straight from their storage into the buffer. QuickJS's own code gets all else,
// and the two call each other. An error in the buffer stays with it until its end.

static int js_json_to_str(JSContext *ctx, JSONStringifyContext *json, JSValueConst holder, JSValue value, JSValueConst indent);

static force_inline void json_put(StringBuffer *out, uint8_t mark) {
    if (likely(out->len < out->size && !out->is_wide_char))
        ((uint8_t *)&out->str[1])[out->len++] = mark;
    else
        string_buffer_putc8(out, mark);
}

static void json_put_string(StringBuffer *out, JSString *text) {
    int length = (int)text->len, plain = 0;
    if (!text->is_wide_char && !out->is_wide_char && out->size - out->len >= length + 2) {
        const uint8_t *from = str8(text);
        uint8_t *to = (uint8_t *)&out->str[1] + out->len;
        for (; plain < length && from[plain] >= ' ' && from[plain] != '"' && from[plain] != '\\'; plain++)
            to[plain + 1] = from[plain];
        if (plain == length) {
            to[0] = to[length + 1] = '"';
            out->len += length + 2;
            return;
        }
    }
    JSValue quoted = JS_ToQuotedString(out->ctx, JS_MKPTR(JS_TAG_STRING, text));
    if (JS_IsException(quoted))
        string_buffer_set_error(out);
    else
        string_buffer_concat_value_free(out, quoted);
}

// Indices come first in JSON, whatever their place in the shape.
static bool json_is_plain(JSContext *ctx, JSObject *object) {
    if (object->class_id != JS_CLASS_OBJECT)
        return object->class_id == JS_CLASS_ARRAY && object->fast_array && JS_VALUE_GET_TAG(object->prop[0].u.value) == JS_TAG_INT;
    JSShapeProperty *keys = get_shape_prop(object->shape);
    for (int index = 0; index < object->shape->prop_count; index++) {
        JSAtom atom = keys[index].atom;
        JSString *name = atom && !__JS_AtomIsTaggedInt(atom) ? ctx->rt->atom_array[atom] : NULL;
        if (!name || name->atom_type != JS_ATOM_TYPE_STRING || keys[index].flags != JS_PROP_C_W_E ||
            (name->len == 10 && is_digit(string_get(name, 0))))
            return false;
    }
    // Only a hashed shape stays as it is while a reference to it is held.
    return object->shape->is_hashed;
}

// Whether a value is written as it is. It may be wrong in saying no.
static force_inline bool json_needs_no_check(JSValueConst value) {
    if (!JS_IsObject(value))
        return JS_IsNumber(value) || JS_IsString(value) || JS_IsBool(value) || JS_IsNull(value);
    JSProperty *property;
    for (JSObject *object = JS_VALUE_GET_OBJ(value); object; object = object->shape->proto)
        if ((object->class_id != JS_CLASS_OBJECT && object->class_id != JS_CLASS_ARRAY) ||
            find_own_property(&property, object, JS_ATOM_toJSON))
            return false;
    return true;
}

static force_inline int json_put_value(JSContext *ctx, JSONStringifyContext *json, JSValueConst holder, JSValue value,
                                       JSValueConst indent) {
    char digits[DECIMAL_BYTES];
    int tag = JS_VALUE_GET_NORM_TAG(value), length = 0;
    if (tag == JS_TAG_STRING) {
        json_put_string(json->b, JS_VALUE_GET_STRING(value));
        JS_FreeValue(ctx, value);
        return 0;
    }
    if (tag == JS_TAG_INT || tag == JS_TAG_FLOAT64)
        length = tag == JS_TAG_INT ? (int)i32toa(digits, JS_VALUE_GET_INT(value)) : write_shortest(digits, JS_VALUE_GET_FLOAT64(value));
    return length ? string_buffer_write8(json->b, (uint8_t *)digits, length) : js_json_to_str(ctx, json, holder, value, indent);
}

static void json_put_line(JSONStringifyContext *json, JSValueConst indent) {
    json_put(json->b, '\n');
    string_buffer_concat_value(json->b, indent);
}

// Gives how many members were written, or -1. `keys` is the shape that an object had at first: a `toJSON` may change anything.
static force_inline int json_put_members(JSContext *ctx, JSONStringifyContext *json, JSValueConst container, JSShape *keys,
                                         JSValueConst indent) {
    JSObject *object = JS_VALUE_GET_OBJ(container);
    bool is_indented = !JS_IsEmptyString(json->gap);
    int count = keys ? keys->prop_count : JS_VALUE_GET_INT(object->prop[0].u.value), written = 0;
    for (int index = 0; index < count; index++) {
        JSAtom atom = keys ? get_shape_prop(keys)[index].atom : __JS_AtomFromUInt32(index);
        bool is_in_place = keys ? object->shape == keys : object->fast_array && (uint32_t)index < object->u.array.count;
        JSValue value = is_in_place ? js_dup(keys ? object->prop[index].u.value : object->u.array.u.values[index])
                                    : JS_GetProperty(ctx, container, atom);
        if (!json_needs_no_check(value)) {
            JSValue key = JS_AtomToString(ctx, atom);
            value = js_json_check(ctx, json, container, value, key);
            JS_FreeValue(ctx, key);
        }
        if (JS_IsException(value))
            return -1;
        if (keys && JS_IsUndefined(value))
            continue;
        if (written++)
            json_put(json->b, ',');
        if (is_indented)
            json_put_line(json, indent);
        if (keys) {
            json_put_string(json->b, ctx->rt->atom_array[atom]);
            json_put(json->b, ':');
            if (is_indented)
                json_put(json->b, ' ');
        }
        if (json_put_value(ctx, json, container, JS_IsUndefined(value) ? JS_NULL : value, indent))
            return -1;
    }
    return written;
}

// Gives 1 if it has written and freed the value, -1 for an exception after freeing it, and 0 if the value is not for it.
static force_inline int stringify_plain(JSContext *ctx, JSONStringifyContext *json, JSValue value, JSValueConst indent) {
    JSObject *ancestors = JS_VALUE_GET_OBJ(json->stack);
    if (!JS_IsObject(value) || !JS_IsUndefined(json->replacer_func) || !JS_IsUndefined(json->property_list) || !ancestors->fast_array ||
        !json_is_plain(ctx, JS_VALUE_GET_OBJ(value)) || js_check_stack_overflow(ctx->rt, 0))
        return 0;
    JSObject *object = JS_VALUE_GET_OBJ(value);
    for (uint32_t index = 0; index < ancestors->u.array.count; index++)
        if (JS_VALUE_GET_OBJ(ancestors->u.array.u.values[index]) == object)
            return 0;
    if (add_fast_array_element(ctx, ancestors, value, 0) < 0)
        return -1;
    bool is_indented = !JS_IsEmptyString(json->gap);
    JSValue deeper = is_indented ? JS_ConcatString(ctx, js_dup(indent), js_dup(json->gap)) : js_dup(indent);
    JSShape *keys = object->class_id == JS_CLASS_OBJECT ? js_dup_shape(object->shape) : NULL;
    json_put(json->b, keys ? '{' : '[');
    int written = JS_IsException(deeper) ? -1 : json_put_members(ctx, json, value, keys, deeper);
    js_free_shape_null(ctx->rt, keys);
    JS_FreeValue(ctx, deeper);
    if (written < 0)
        return -1;
    if (written && is_indented)
        json_put_line(json, indent);
    json_put(json->b, keys ? '}' : ']');
    ancestors->prop[0].u.value = js_int32((int)--ancestors->u.array.count);
    JS_FreeValue(ctx, value);
    return 1;
}
