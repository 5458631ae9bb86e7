/* From a code address to its frame id and unwind rule. */
#ifndef UNWIND_FRAMES_H
#define UNWIND_FRAMES_H

#include "sys/map.h"
#include "unwind/modules.h"
#include "unwind/rule.h"

extern INTERNAL struct map frame_rules;
/* Rises when a module is unloaded, after which remembered stacks are void. */
extern INTERNAL uint32_t frames_unloads;

/* Defines the pseudo frames, whose ids are then their hl_pseudo_frame values.
 * This and frames_unload need the recorder lock. */
void frames_start(void);
void frames_unload(const struct module *module);

uint64_t frames_learn(uintptr_t address);

/* `address` is inside the instruction. 0 if the event has to be dropped. */
HOT_INLINE uint64_t frames_rule(uintptr_t address)
{
    uint64_t rule = map_find(&frame_rules, address);
    return LIKELY(rule) ? rule : frames_learn(address);
}

#endif
