#include "render/deadlocks.h"

enum { STACK_FRAMES = 6 };

static bool starts_cycle(const struct profile *profile, const struct deadlocked_thread *stuck)
{
    return stuck == profile->deadlocked.items || stuck[-1].cycle != stuck->cycle;
}

static uint32_t pid_of(const struct profile *profile, const struct deadlocked_thread *stuck)
{
    return profile->processes.items[profile->threads.items[stuck->thread].process].pid;
}

void render_deadlocks(const struct output *out, const struct profile *profile)
{
    vec_each (stuck, &profile->deadlocked) {
        const struct thread *thread = &profile->threads.items[stuck->thread];
        if (starts_cycle(profile, stuck))
            output_heading(out, "Deadlock in pid %u", pid_of(profile, stuck));
        char *holds = xstrdup("");
        vec_each (lock, &stuck->holds)
            text_append(&holds, "%s%s", *holds ? ", " : "", profile->locks.items[*lock].short_name);
        output_item(out, STYLE_BAD, "thread %u (%s) holds %s, and has waited %s for %s",
                    thread->tid, thread->name, holds, format_ns((double)stuck->wait_ns).text,
                    profile->locks.items[stuck->awaited_lock].short_name);
        render_stack(out, profile, stuck->node, METRIC_WAIT_NS, STACK_FRAMES);
        free(holds);
    }
}

json_t *deadlocks_json(const struct profile *profile)
{
    json_t *cycles = json_array(), *threads = NULL;
    vec_each (stuck, &profile->deadlocked) {
        const struct thread *thread = &profile->threads.items[stuck->thread];
        if (starts_cycle(profile, stuck))
            json_array_append_new(cycles,
                                  json_pack("{sI so}", "pid", (json_int_t)pid_of(profile, stuck),
                                            "threads", threads = json_array()));
        json_t *holds = json_array();
        vec_each (lock, &stuck->holds)
            json_array_append_new(holds, json_text(profile->locks.items[*lock].name));
        json_array_append_new(threads,
                              json_pack("{sI so so so so so}", "tid", (json_int_t)thread->tid,
                                        "name", json_text(thread->name), "waits_for",
                                        json_text(profile->locks.items[stuck->awaited_lock].name),
                                        "wait_ns", json_figure((double)stuck->wait_ns), "holds",
                                        holds, "stack", json_stack(profile, stuck->node)));
    }
    return cycles;
}
