#include "unwind/frames.h"

#include "stream/stream.h"
#include "sys/generation.h"
#include "sys/loaded.h"
#include "sys/recorder_lock.h"
#include "sys/side_stack.h"
#include "unwind/learn.h"

#include <errno.h>

struct rule_request {
    uintptr_t address;
    struct loaded_module found;
    uint64_t rule;
};

PER_IMAGE struct map frame_rules;
PER_IMAGE uint32_t frames_unloads;
/* By module and offset, so that a reloaded module gets its old frames back. */
static PER_IMAGE struct map unloaded_rules;

void frames_start(void)
{
    for (uint64_t frame = HL_FRAME_GENERATED; frame <= HL_FRAME_UNKNOWN; frame++)
        stream_define(HL_ID_FRAME, HL_RECORD_FRAME, FIELDS(0, frame), NULL);
}

static uint64_t place_key(const struct module *module, uintptr_t address)
{
    return (uint64_t)module->id << 44 | (address - module->bias);
}

/* `rule` is without its frame. */
static uint64_t define_frame(const struct rule_request *request, uint64_t rule)
{
    if (request->found.link_map == module_of_preload())
        return rule;
    const struct module *module = module_define(request->found.link_map);
    if (!module)
        return 0;
    uint64_t earlier = map_find(&unloaded_rules, place_key(module, request->address));
    if (earlier)
        return earlier;
    if (stream_next_id(HL_ID_FRAME) >> RULE_FRAME_BITS)
        recording_fail(HL_FAILURE_ID_LIMIT, 0);
    uint32_t frame = stream_define(HL_ID_FRAME, HL_RECORD_FRAME,
                                   FIELDS(module->id, request->address - module->bias), NULL);
    return frame ? rule | frame : 0;
}

/* The slow part comes before the lock, though several threads may then do it: if a holder were
 * preempted, every thread that runs the same code would queue behind it. */
static void learn(void *argument)
{
    struct rule_request *request = argument;
    uint64_t rule = learn_rule(request->address, request->found.frame_index);
    request->rule = map_find(&frame_rules, request->address);
    if (request->rule || !recorder_lock())
        return;
    request->rule = map_find(&frame_rules, request->address) ?: define_frame(request, rule);
    if (request->rule && !map_set(&frame_rules, request->address, request->rule))
        recording_fail_with(ENOMEM);
    recorder_unlock();
}

uint64_t frames_learn(uintptr_t address)
{
    struct rule_request request = {.address = address};
    /* Not remembered: a JIT compiler never runs out of new addresses. */
    if (!loaded_find((void *)address, &request.found))
        return rule_make(RULE_NO_TABLE, 0, 0) | HL_FRAME_GENERATED;
    if (!side_stack_run(learn, &request))
        recording_fail_with(ENOMEM);
    return request.rule;
}

static void keep_for_reload(const void *module, struct map_entry entry)
{
    map_set(&unloaded_rules, place_key(module, entry.key), entry.value);
}

void frames_unload(const struct module *module)
{
    map_forget_range(&frame_rules, module->start, module->end, keep_for_reload, module);
    ADD(frames_unloads, 1);
    generation_announce_change();
}
