#include "unwind/frames.h"

#include "sys/generation.h"
#include "sys/loaded.h"
#include "sys/recorder_lock.h"
#include "sys/side_stack.h"
#include "unwind/frame_record.h"
#include "unwind/generated.h"
#include "unwind/learn.h"
#include "unwind/python_build.h"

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
        frame_record_put(&(struct frame_fields){.address = frame});
    generated_start();
}

static uint64_t place_key(const struct module *module, uintptr_t address)
{
    return (uint64_t)module->id << 44 | (address - module->bias);
}

static uint32_t write_frame(const struct rule_request *request, struct module *module,
                            bool has_table)
{
    struct frame_fields fields = {.module = module->id, .address = request->address - module->bias};
    uintptr_t start =
        has_table ? learn_function_start(request->address, request->found.frame_index) : 0;
    if (start)
        fields.function = request->address - start + 1;
    if (start && module->may_go_missing)
        fields.symbol =
            exports_name(&module->exports, request->found.link_map, start - module->bias);
    return frame_record_put(&fields);
}

/* `rule` is without its frame. */
static uint64_t define_frame(const struct rule_request *request, uint64_t rule)
{
    bool is_nameless_trampoline = ARCH_SIGNAL_RETURN_CODE && rule_kind(rule) == RULE_SIGNAL;
    if (request->found.link_map == module_of_preload() || is_nameless_trampoline)
        return rule;
    bool has_table = rule_kind(rule) != RULE_NO_TABLE;
    /* A walk by frame pointers may take any word for a return address. */
    if (!has_table && !module_has_code_at(request->found.link_map, request->address))
        return rule | HL_FRAME_GENERATED;
    struct module *module = module_define(request->found.link_map);
    if (!module)
        return 0;
    if (module->runtime == RUNTIME_PYTHON)
        python_build_adopt(request->found.link_map, module);
    if (module->runtime == RUNTIME_JVM)
        generated_expect_late_map();
    if (module->runtime == RUNTIME_GO && !has_table)
        rule = rule_make(RULE_NO_TABLE, RULE_IS_GO, 0);
    uint64_t earlier = map_find(&unloaded_rules, place_key(module, request->address));
    if (earlier)
        return earlier;
    uint32_t frame = write_frame(request, module, has_table);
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
    /* Not among the rules, since a module may yet be loaded there. */
    if (!loaded_find((void *)address, &request.found)) {
        if (learn_is_signal_return(address))
            return rule_make(RULE_SIGNAL, 0, 0);
        uint32_t frame = generated_frame(address);
        return frame ? rule_make(RULE_NO_TABLE, 0, 0) | frame : 0;
    }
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
    python_build_forget(module);
    ADD(frames_unloads, 1);
    generation_announce_change();
}
