// A regular expression that is not sticky begins with a loop that tries each position. This skips those at which its first
// instruction would fail, and so `^` no longer walks through the whole text.

// Where the loop's `any` ends, and where the expression itself begins.
#define SEARCH_STEP_END 6
#define SEARCH_END 11

// Gives the next position that is worth trying, or NULL if there is none.
static force_inline const uint8_t *next_candidate(const uint8_t *code, const uint8_t *at, const uint8_t *end, int text_type) {
    while (*code == REOP_save_start)
        code += 2;
    if (*code == REOP_line_start)
        return NULL;
    if (text_type == 2 || (*code != REOP_char && *code != REOP_range))
        return at;
    // A range's list of pairs is in order, and follows their count.
    uint32_t operand = get_u16(code + 1);
    uint32_t least = *code == REOP_char ? operand : get_u16(code + 3),
             most = *code == REOP_char ? operand : get_u16(code + 1 + operand * 4);
    for (; at < end; at += 1 << text_type)
        if ((text_type ? *(const uint16_t *)at : *at) - least <= most - least)
            return at;
    return NULL;
}
