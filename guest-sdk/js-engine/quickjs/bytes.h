// Short copies, fills and comparisons. For a length that is not constant, `memory.copy` and `memory.fill` leave the guest for
// the host, which costs more than most of QuickJS's copies do. This file is included before each of its sources.

#include <stdint.h>
#include <string.h>

#define force_inline inline __attribute__((always_inline))

#define SHORT_BYTES 256

typedef uint64_t __attribute__((aligned(1), may_alias)) unaligned_u64;
typedef uint32_t __attribute__((aligned(1), may_alias)) unaligned_u32;

static inline void *copy_bytes(void *destination, const void *source, size_t length) {
    uint8_t *to = destination;
    const uint8_t *from = source;
    if (length > SHORT_BYTES) {
        __builtin_memcpy(to, from, length);
    } else if (length >= 8) {
        for (size_t at = 0; at + 8 < length; at += 8)
            *(unaligned_u64 *)(to + at) = *(const unaligned_u64 *)(from + at);
        *(unaligned_u64 *)(to + length - 8) = *(const unaligned_u64 *)(from + length - 8);
    } else if (length >= 4) {
        *(unaligned_u32 *)to = *(const unaligned_u32 *)from;
        *(unaligned_u32 *)(to + length - 4) = *(const unaligned_u32 *)(from + length - 4);
    } else if (length > 0) {
        to[0] = from[0];
        to[length / 2] = from[length / 2];
        to[length - 1] = from[length - 1];
    }
    return destination;
}

static inline void *fill_bytes(void *destination, int byte, size_t length) {
    uint8_t *to = destination;
    if (length > SHORT_BYTES)
        return __builtin_memset(to, byte, length);
    size_t at = 0;
    for (; at + 8 <= length; at += 8)
        *(unaligned_u64 *)(to + at) = (uint8_t)byte * 0x0101010101010101ull;
    for (; at < length; at++)
        to[at] = byte;
    return destination;
}

static inline int compare_bytes(const void *one, const void *other, size_t length) {
    const uint8_t *left = one, *right = other;
    size_t at = 0;
    while (at + 8 <= length && *(const unaligned_u64 *)(left + at) == *(const unaligned_u64 *)(right + at))
        at += 8;
    while (at < length && left[at] == right[at])
        at++;
    return at < length ? left[at] - right[at] : 0;
}

#define memcpy(to, from, length) (__builtin_constant_p(length) ? __builtin_memcpy(to, from, length) : copy_bytes(to, from, length))
#define memset(to, byte, length) \
    (__builtin_constant_p(length) && (length) > 64 ? __builtin_memset(to, byte, length) : fill_bytes(to, byte, length))
#define memcmp compare_bytes
