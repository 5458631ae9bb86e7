#include "unwind/signing.h"

#include "heaplock/format/varint.h"

#include <string.h>

enum {
    NEGATE_RA_STATE = 0x2d,
    HEADER_BYTES = 16, /* a length, a pointer to the common part, and the code's start and size */
};

/* Each is a number of any length (n), a block that starts with its length (b), or so many bytes. */
static const char *operands_of(uint8_t opcode)
{
    static const char plain[0x30][3] = {
        [0x01] = "4",  [0x02] = "1",  [0x03] = "2",  [0x04] = "4",  [0x05] = "nn", [0x06] = "n",
        [0x07] = "n",  [0x08] = "n",  [0x09] = "nn", [0x0c] = "nn", [0x0d] = "n",  [0x0e] = "n",
        [0x0f] = "b",  [0x10] = "nb", [0x11] = "nn", [0x12] = "nn", [0x13] = "n",  [0x14] = "nn",
        [0x15] = "nn", [0x16] = "nb", [0x2e] = "n",  [0x2f] = "nn"};
    return opcode >> 6 == 2 ? "n" : opcode < sizeof plain / sizeof *plain ? plain[opcode] : "";
}

static const uint8_t *skip_operands(const uint8_t *at, const uint8_t *end, const char *kinds)
{
    for (uint64_t number = 0; *kinds; kinds++) {
        if (*kinds <= '9')
            at += *kinds - '0';
        else if (!hl_varint_get(&at, end, &number))
            return end;
        at += *kinds == 'b' ? number : 0;
    }
    return at;
}

uint64_t signing_hide(const uint8_t *description, const uint64_t *address)
{
    uint64_t word = *address;
    uint32_t length = 0;
    memcpy(&length, description, sizeof length);
    const uint8_t *first = (const uint8_t *)address, *end = description + sizeof length + length;
    if (first >= end || first + sizeof word <= description)
        return word;
    for (const uint8_t *at = skip_operands(description + HEADER_BYTES, end, "b");
         at < end && at < first + sizeof word; at = skip_operands(at + 1, end, operands_of(*at)))
        if (*at == NEGATE_RA_STATE && at >= first)
            word &= ~(UINT64_C(0xff) << (at - first) * 8);
    return word;
}
