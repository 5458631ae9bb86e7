/* How to step from one frame to its caller, packed in a word. 0 is no rule. */
#ifndef UNWIND_RULE_H
#define UNWIND_RULE_H

#include "sys/base.h"

/* The frame base is the caller's stack pointer. */
enum rule_kind {
    RULE_FROM_SP = 1, /* base is sp + offset */
    RULE_FROM_BP,     /* base is bp + offset */
    RULE_REALIGNED,   /* base is stored at bp - offset, and the caller's bp at bp */
    RULE_SIGNAL,      /* sp leads to the interrupted context */
    RULE_OUTERMOST,
    RULE_NO_TABLE,    /* no unwind information: try the frame pointer; see RULE_IS_GO */
    RULE_UNSUPPORTED, /* the base is in some other register */
};

/* The offset of a RULE_NO_TABLE in Go code, whose frame pointers lead to a goroutine's stack. */
enum { RULE_IS_GO = 1 };

enum { RULE_FRAME_BITS = 24, RULE_OFFSET_BITS = 24 };

/* Offsets are in words. `saves` is from arch_pack_saves. */
static inline uint64_t rule_make(enum rule_kind kind, uint64_t offset, uint64_t saves)
{
    return offset << 40 | saves << 27 | (uint64_t)kind << RULE_FRAME_BITS;
}

/* The id of the frame that the rule belongs to; 0 for the recorder's own, which stacks omit. */
static inline uint32_t rule_frame(uint64_t rule)
{
    return rule & ((1U << RULE_FRAME_BITS) - 1);
}

static inline enum rule_kind rule_kind(uint64_t rule)
{
    return rule >> RULE_FRAME_BITS & 7;
}

static inline struct arch_saves rule_saves(uint64_t rule)
{
    return arch_unpack_saves(rule >> 27 & ((1U << ARCH_SAVES_BITS) - 1), rule >> 40);
}

static inline size_t rule_offset(uint64_t rule)
{
    return rule >> 40;
}

#endif
