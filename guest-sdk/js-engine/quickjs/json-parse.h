// `JSON.parse` without a reviver, and without tokens, lines or columns. At any fault it gives up, and QuickJS's parser starts
// again and says what is wrong. The text ends in a NUL, which nothing here reads past.

typedef struct {
    // For the strings and numbers that are left to QuickJS.
    JSParseState state;
    const uint8_t *at;
    // Rows repeat their keys. These point into the text, and hold a reference to their atoms.
    struct {
        const uint8_t *text;
        size_t length;
        JSAtom atom;
    } keys[64];
} JsonParser;

static force_inline uint8_t json_peek(JsonParser *parser) {
    while (unlikely(*parser->at <= ' ') && (*parser->at == ' ' || *parser->at == '\n' || *parser->at == '\t' || *parser->at == '\r'))
        parser->at++;
    return *parser->at;
}

static force_inline bool json_skip(JsonParser *parser, uint8_t mark) {
    return json_peek(parser) == mark && (parser->at++, true);
}

// The first byte that does not stand for itself in a string.
static force_inline const uint8_t *json_plain_end(const uint8_t *at) {
    while ((int8_t)*at >= ' ' && *at != '"' && *at != '\\')
        at++;
    return at;
}

// It starts after the quote.
static force_inline JSValue json_string(JsonParser *parser) {
    const uint8_t *start = parser->at, *end = json_plain_end(start);
    if (*end != '"')
        return json_parse_string(&parser->state, &parser->at) ? JS_EXCEPTION : parser->state.token.u.str.str;
    parser->at = end + 1;
    JSContext *ctx = parser->state.ctx;
    return end - start == 1 ? js_new_string_char(ctx, *start) : js_new_string8_len(ctx, (const char *)start, end - start);
}

static force_inline JSAtom json_key(JsonParser *parser) {
    JSContext *ctx = parser->state.ctx;
    const uint8_t *start = parser->at, *end = json_plain_end(start);
    size_t length = end - start;
    __typeof__(*parser->keys) *known = &parser->keys[(length + *start * 5u + end[-1] * 3u) % countof(parser->keys)];
    if (known->atom && *end == '"' && known->length == length && !memcmp(known->text, start, length)) {
        parser->at = end + 1;
        return JS_DupAtom(ctx, known->atom);
    }
    JSValue text = json_string(parser);
    JSAtom atom = JS_IsException(text) ? JS_ATOM_NULL : JS_NewAtomStr(ctx, JS_VALUE_GET_STRING(text));
    if (*end == '"') {
        JS_FreeAtom(ctx, known->atom);
        *known = (__typeof__(*known)){start, length, JS_DupAtom(ctx, atom)};
    }
    return atom;
}

static force_inline JSValue json_word(JsonParser *parser, const char *word, size_t length, JSValue value) {
    bool fits = (size_t)(parser->state.buf_end - parser->at) >= length && !memcmp(parser->at, word, length);
    parser->at += fits ? length : 0;
    return fits ? value : JS_EXCEPTION;
}

static JSValue json_container(JsonParser *parser, bool is_object);

static force_inline JSValue json_value(JsonParser *parser) {
    double number;
    const uint8_t *end;
    switch (json_peek(parser)) {
    case '{':
    case '[':
        return json_container(parser, *parser->at++ == '{');
    case '"':
        parser->at++;
        return json_string(parser);
    case 't':
        return json_word(parser, "true", 4, JS_TRUE);
    case 'f':
        return json_word(parser, "false", 5, JS_FALSE);
    case 'n':
        return json_word(parser, "null", 4, JS_NULL);
    default:
        if ((end = read_decimal(parser->at, &number))) {
            parser->at = end;
            return js_number(number);
        }
        return *parser->at == '+' || json_parse_number(&parser->state, &parser->at) ? JS_EXCEPTION : parser->state.token.u.num.val;
    }
}

// It starts after the bracket.
static JSValue json_container(JsonParser *parser, bool is_object) {
    JSContext *ctx = parser->state.ctx;
    if (js_check_stack_overflow(ctx->rt, 0))
        return JS_EXCEPTION;
    JSValue container = is_object ? JS_NewObject(ctx) : JS_NewArray(ctx);
    uint8_t closing = is_object ? '}' : ']';
    if (JS_IsException(container) || json_skip(parser, closing))
        return container;
    bool is_sound;
    do {
        JSAtom key = is_object && json_skip(parser, '"') ? json_key(parser) : JS_ATOM_NULL;
        JSValue value = !is_object || (key && json_skip(parser, ':')) ? json_value(parser) : JS_EXCEPTION;
        is_sound = !JS_IsException(value) && (is_object ? JS_DefinePropertyValue(ctx, container, key, value, JS_PROP_C_W_E)
                                                        : add_fast_array_element(ctx, JS_VALUE_GET_OBJ(container), value, 0)) > 0;
        JS_FreeAtom(ctx, key);
    } while (is_sound && json_skip(parser, ','));
    if (is_sound && json_skip(parser, closing))
        return container;
    JS_FreeValue(ctx, container);
    return JS_EXCEPTION;
}

static JSValue parse_json(JSContext *ctx, const char *text, size_t length) {
    JsonParser parser = {.at = (const uint8_t *)text};
    js_parse_init(ctx, &parser.state, text, length, "<input>", 1);
    JSValue value = json_value(&parser);
    for (size_t index = 0; index < countof(parser.keys); index++)
        JS_FreeAtom(ctx, parser.keys[index].atom);
    if (!JS_IsException(value) && !json_peek(&parser) && parser.at == parser.state.buf_end)
        return value;
    JS_FreeValue(ctx, value);
    return JS_ParseJSON_internal(ctx, text, length, "<input>", NULL);
}
