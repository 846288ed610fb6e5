// The methods of a regular expression that no script has tampered with. The standard has them look up and call `exec` and a
// getter for each flag, which takes longer than most matches.

static JSValue js_regexp_exec(JSContext *ctx, JSValueConst regexp, int count, JSValueConst *arguments);

static struct {
    char letter;
    int bit;
    const char *name;
    JSAtom atom;
} regexp_flags[] = {{'d', LRE_FLAG_INDICES, "hasIndices"},       {'g', LRE_FLAG_GLOBAL, "global"}, {'i', LRE_FLAG_IGNORECASE, "ignoreCase"},
                    {'m', LRE_FLAG_MULTILINE, "multiline"},      {'s', LRE_FLAG_DOTALL, "dotAll"}, {'u', LRE_FLAG_UNICODE, "unicode"},
                    {'v', LRE_FLAG_UNICODE_SETS, "unicodeSets"}, {'y', LRE_FLAG_STICKY, "sticky"}};

// Whether its prototype is the usual one, and its one own property is a writable `lastIndex`.
static force_inline bool has_regexp_shape(JSContext *ctx, JSObject *regexp) {
    return regexp->class_id == JS_CLASS_REGEXP && regexp->shape == ctx->regexp_shape;
}

// Writes the letters of `flags`. Gives how many, or -1 if a getter might say otherwise.
static int write_regexp_flags(JSContext *ctx, JSObject *regexp, char *letters) {
    if (!has_regexp_shape(ctx, regexp))
        return -1;
    int bits = lre_get_flags(str8(regexp->u.regexp.bytecode)), count = 0;
    for (size_t index = 0; index < countof(regexp_flags); index++) {
        __typeof__(*regexp_flags) *flag = &regexp_flags[index];
        flag->atom = flag->atom ? flag->atom : JS_NewAtom(ctx, flag->name);
        JSProperty *property;
        JSShapeProperty *key = find_own_property(&property, regexp->shape->proto, flag->atom);
        JSObject *getter = key && (key->flags & JS_PROP_TMASK) == JS_PROP_GETSET ? property->u.getset.getter : NULL;
        if (!getter || getter->class_id != JS_CLASS_C_FUNCTION || getter->u.cfunc.c_function.getter_magic != js_regexp_get_flag ||
            getter->u.cfunc.magic != flag->bit)
            return -1;
        if (bits & flag->bit)
            letters[count++] = flag->letter;
    }
    return count;
}

static force_inline int set_last_index(JSContext *ctx, JSValueConst regexp, int index) {
    if (!has_regexp_shape(ctx, JS_VALUE_GET_OBJ(regexp)))
        return JS_SetProperty(ctx, regexp, JS_ATOM_lastIndex, js_int32(index));
    set_value(ctx, &JS_VALUE_GET_OBJ(regexp)->prop[0].u.value, js_int32(index));
    return 0;
}

// The texts that a global `match` gives, without a result for each. Gives undefined if a script could tell the difference.
static JSValue match_all_texts(JSContext *ctx, JSValueConst regexp, JSString *text, bool is_unicode) {
    JSObject *object = JS_VALUE_GET_OBJ(regexp);
    JSProperty *exec;
    JSShapeProperty *key = has_regexp_shape(ctx, object) ? find_own_property(&exec, object->shape->proto, JS_ATOM_exec) : NULL;
    if (!key || (key->flags & JS_PROP_TMASK) || !JS_IsCFunction(ctx, exec->u.value, js_regexp_exec, 0))
        return JS_UNDEFINED;
    uint8_t *bytecode = str8(object->u.regexp.bytecode), *bytes = str8(text), *captures[64];
    if (lre_get_alloc_count(bytecode) > (int)countof(captures) || !(lre_get_flags(bytecode) & LRE_FLAG_GLOBAL))
        return JS_UNDEFINED;
    JSValue texts = JS_NULL;
    int shift = text->is_wide_char, outcome = 0;
    for (int from = 0; from <= (int)text->len && (outcome = lre_exec(captures, bytecode, bytes, from, (int)text->len, shift, ctx)) == 1;) {
        int start = (captures[0] - bytes) >> shift, end = (captures[1] - bytes) >> shift;
        texts = JS_IsNull(texts) ? JS_NewArray(ctx) : texts;
        JSValue found = JS_IsException(texts) ? texts : js_sub_string(ctx, text, start, end);
        if (JS_IsException(found) || add_fast_array_element(ctx, JS_VALUE_GET_OBJ(texts), found, 0) < 0) {
            outcome = -1;
            break;
        }
        from = end > start ? end : (int)string_advance_index(text, end, is_unicode);
    }
    if (outcome >= 0)
        return texts;
    JS_FreeValue(ctx, texts);
    return JS_UNDEFINED;
}
