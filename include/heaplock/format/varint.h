/* LEB128 and zigzag integers. */
#ifndef HEAPLOCK_FORMAT_VARINT_H
#define HEAPLOCK_FORMAT_VARINT_H

#include <stdbool.h>
#include <stdint.h>

enum { HL_VARINT_MAX_BYTES = 10 };

/* Returns the end of what it wrote. */
static inline uint8_t *hl_varint_put(uint8_t *out, uint64_t value)
{
    while (value >= 0x80) {
        *out++ = (uint8_t)(value | 0x80);
        value >>= 7;
    }
    *out++ = (uint8_t)value;
    return out;
}

/* Advances *in. False if the number is too long or runs past `end`. */
__attribute__((always_inline)) static inline bool hl_varint_get(const uint8_t **in,
                                                                const uint8_t *end, uint64_t *value)
{
    /* Nearly all numbers take one byte or two. */
    const uint8_t *at = *in;
    if (__builtin_expect(end - at >= 2, 1)) {
        if (at[0] < 0x80) {
            *value = at[0];
            *in = at + 1;
            return true;
        }
        if (__builtin_expect(at[1] < 0x80, 1)) {
            *value = (at[0] & 0x7fU) | (unsigned)at[1] << 7;
            *in = at + 2;
            return true;
        }
    }
    uint64_t result = 0;
    for (unsigned shift = 0; shift < 64 && *in < end; shift += 7) {
        uint8_t byte = *(*in)++;
        result |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *value = result;
            return true;
        }
    }
    return false;
}

/* Both take and give two's complement bits, so that no input can overflow. */
static inline uint64_t hl_zigzag(uint64_t value)
{
    return (value << 1) ^ (0 - (value >> 63));
}

static inline uint64_t hl_unzigzag(uint64_t value)
{
    return (value >> 1) ^ (0 - (value & 1));
}

#endif
