// Strings of one character, templates, and the case of ASCII text.

static JSString *characters[256];

static no_inline JSValue new_character_string(JSContext *ctx, uint8_t code) {
    return js_new_string8_len(ctx, (const char *)&code, 1);
}

static force_inline JSValue character_string(JSContext *ctx, uint8_t code) {
    if (unlikely(!characters[code])) {
        JSValue made = new_character_string(ctx, code);
        if (JS_IsException(made))
            return made;
        characters[code] = JS_VALUE_GET_STRING(made);
    }
    return js_dup(JS_MKPTR(JS_TAG_STRING, characters[code]));
}

// `concat`, which templates call, for short strings and numbers. Gives undefined for anything else.
static JSValue concat_short(JSContext *ctx, JSValueConst first, int count, JSValueConst *others) {
    char text[SHORT_BYTES + DECIMAL_BYTES];
    int length = 0;
    for (int index = -1; index < count; index++) {
        JSValueConst part = index < 0 ? first : others[index];
        int tag = JS_VALUE_GET_NORM_TAG(part), added;
        JSString *string = JS_VALUE_GET_STRING(part);
        if (tag == JS_TAG_STRING && !string->is_wide_char && string->len <= (unsigned)(SHORT_BYTES - length))
            copy_bytes(text + length, str8(string), added = (int)string->len);
        else if (tag == JS_TAG_INT)
            added = (int)i32toa(text + length, JS_VALUE_GET_INT(part));
        else if (tag != JS_TAG_FLOAT64 || !(added = write_shortest(text + length, JS_VALUE_GET_FLOAT64(part))))
            return JS_UNDEFINED;
        if ((length += added) > SHORT_BYTES)
            return JS_UNDEFINED;
    }
    return js_new_string8_len(ctx, text, length);
}

// Gives undefined unless all of it is ASCII.
static JSValue change_ascii_case(JSContext *ctx, JSString *string, bool to_lower) {
    const uint8_t *from = str8(string);
    uint8_t seen = string->is_wide_char ? 0x80 : 0;
    for (uint32_t index = 0; index < string->len && seen < 0x80; index++)
        seen |= from[index];
    JSValue changed = seen < 0x80 ? js_new_string8_len(ctx, (const char *)from, (int)string->len) : JS_UNDEFINED;
    if (JS_IsString(changed)) {
        uint8_t *to = str8(JS_VALUE_GET_STRING(changed)), first = to_lower ? 'A' : 'a';
        for (uint32_t index = 0; index < string->len; index++)
            to[index] ^= (uint8_t)(to[index] - first) < 26 ? 0x20 : 0;
    }
    return changed;
}
