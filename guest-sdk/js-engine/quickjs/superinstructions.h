// Instructions that also do the work of those that usually follow. Under WebAssembly, a dispatch takes more than most
// instructions do, and looking at the next opcode takes little. The bytecode stays as it is, and so do positions in errors.
//
// The macros stand in the interpreter's loop and use its variables. None of them can throw.

// Ends a comparison, whose operands have been taken off the stack.
#define PUSH_OR_BRANCH(condition) \
    { \
        bool holds = (condition); \
        if (*pc == OP_if_false8) \
            pc += holds ? 2 : 1 + (int8_t)pc[1]; \
        else if (*pc == OP_if_true8) \
            pc += holds ? 1 + (int8_t)pc[1] : 2; \
        else if (*pc == OP_if_false) \
            pc += holds ? 5 : 1 + (int32_t)get_u32(pc + 1); \
        else \
            *sp++ = js_bool(holds); \
        BREAK; \
    }

// Pushes an integer of one byte, unless it is added to another, taken from it or compared with it.
#define PUSH_SMALL(number) \
    { \
        int32_t right = (number), next = *pc; \
        if (next >= OP_add && next <= OP_strict_eq && (next <= OP_sub || next == OP_lt || next == OP_strict_eq) && is_small_int(sp[-1])) { \
            int32_t left = JS_VALUE_GET_INT(sp[-1]); \
            pc++; \
            if (next <= OP_sub) { \
                sp[-1] = js_int32(next == OP_add ? left + right : left - right); \
                BREAK; \
            } \
            sp--; \
            PUSH_OR_BRANCH(next == OP_lt ? left < right : left == right); \
        } \
        *sp++ = js_int32(right); \
        BREAK; \
    }

// Pushes a variable, or the own property of it that is read next.
#define PUSH_VARIABLE(variable) \
    { \
        JSValue value = (variable); \
        if (JS_IsObject(value) && *pc == OP_get_field) { \
            JSProperty *property; \
            JSShapeProperty *key = find_own_property(&property, JS_VALUE_GET_OBJ(value), get_u32(pc + 1)); \
            if (likely(key && !(key->flags & JS_PROP_TMASK))) { \
                value = property->u.value; \
                pc += 5; \
            } \
        } \
        *sp++ = js_dup(value); \
    }

// Variables that `let` and `const` declare often come in pairs.
#define THEN_NEXT_VARIABLE() \
    if (*pc == OP_get_loc_check && likely(!JS_IsUninitialized(var_buf[get_u16(pc + 1)]))) { \
        pc += 3; \
        PUSH_VARIABLE(var_buf[get_u16(pc - 2)]); \
    }

// In place of an instruction that leaves two values, when one is assigned to such a variable and the other is dropped.
#define ASSIGN_AS_STATEMENT(value) \
    if (*pc == OP_put_loc_check && pc[3] == OP_drop && likely(!JS_IsUninitialized(var_buf[get_u16(pc + 1)]))) { \
        JSValue assigned = (value); \
        sp--; \
        pc += 4; \
        set_value(ctx, &var_buf[get_u16(pc - 3)], assigned); \
        BREAK; \
    }

// Whether a byte can be added to it without overflow.
static force_inline bool is_small_int(JSValueConst value) {
    return JS_VALUE_GET_TAG(value) == JS_TAG_INT && (uint32_t)JS_VALUE_GET_INT(value) + (1u << 30) < (1u << 31);
}

// Gives whether two values are strictly equal, or -1 if that takes more than a look.
static force_inline int quick_strict_eq(JSValueConst left, JSValueConst right) {
    int tag = JS_VALUE_GET_TAG(left), other_tag = JS_VALUE_GET_TAG(right);
    if (tag == JS_TAG_OBJECT || (tag >= JS_TAG_BOOL && tag <= JS_TAG_UNDEFINED))
        return left == right;
    if (tag != JS_TAG_STRING || other_tag != JS_TAG_STRING)
        return other_tag == JS_TAG_OBJECT || (other_tag >= JS_TAG_BOOL && other_tag <= JS_TAG_UNDEFINED) ? false : -1;
    JSString *one = JS_VALUE_GET_STRING(left), *other = JS_VALUE_GET_STRING(right);
    if (one == other || one->len != other->len)
        return one == other;
    return one->len && string_get(one, 0) != string_get(other, 0) ? false : -1;
}

// A function of C needs none of the interpreter's frame.
static force_inline JSValue call_function(JSContext *ctx, JSValueConst function, JSValueConst receiver, int count,
                                          JSValueConst *arguments) {
    if (JS_IsObject(function) && JS_VALUE_GET_OBJ(function)->class_id == JS_CLASS_C_FUNCTION)
        return js_call_c_function(ctx, function, receiver, count, arguments, 0);
    return JS_CallInternal(ctx, function, receiver, JS_UNDEFINED, count, arguments, 0);
}

// A generator is resumed with an exception by running this. A jump to the handler would give the loop a second entry, and
// WebAssembly can express that only with a second dispatch for every instruction.
static uint8_t resume_by_throwing[] = {OP_invalid};
