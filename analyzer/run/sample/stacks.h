/* Makes a snapshot into a sample: names its frames, and says whose work it shows. */
#ifndef RUN_SAMPLE_STACKS_H
#define RUN_SAMPLE_STACKS_H

#include "run/sample/python.h"
#include "run/sample/tasks.h"
#include "run/sample/unwind.h"

struct sample_maker {
    struct tasks tasks;
    bool is_native, starts_paused, wants_unrecorded;

    /* Of the thread that was last begun. */
    struct task_process *process;
    struct live_memory memory;
    struct image_glance glance;

    /* Private. */
    struct native_stack native;
    python_frames python;
    VEC(uint32_t) frames;
};

/* False if the thread is not to be sampled now. Otherwise call `sample_maker_end` afterwards. */
bool sample_maker_begin(struct sample_maker *maker, struct task_process *process,
                        const struct task_thread *thread);
/* Gives the time, node, segment and flags. */
struct stack_sample_record sample_maker_describe(struct sample_maker *maker,
                                                 const struct snapshot *snapshot, bool is_blocked);
void sample_maker_end(struct sample_maker *maker);

/* All three steps, for time on a CPU. */
void sample_maker_write_running(struct sample_maker *maker, struct task_process *process,
                                struct task_thread *thread, const struct snapshot *snapshot,
                                uint64_t ns);
/* For a stack of that frame alone. */
uint32_t sample_maker_lone_node(struct sample_maker *maker, enum hl_pseudo_frame frame);
void sample_maker_free(struct sample_maker *maker);

#endif
