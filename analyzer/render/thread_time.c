#include "render/thread_time.h"

#include <math.h>

enum { PARTS = 5 };

static const struct {
    const char *key, *label;
} part_names[PARTS] = {{"cpu_ns", "CPU"},
                       {"wait_ns", "lock wait"},
                       {"idle_ns", "idle"},
                       {"other_wait_ns", "other wait"},
                       {"rest_ns", "sleep, I/O and unseen"}};

static double part_of(const struct process *process, size_t part)
{
    const struct thread_time *time = &process->time;
    return (double[PARTS]){(double)time->cpu_ns, (double)time->wait_ns, (double)time->idle_ns,
                           process->sight & HL_SEES_BLOCKING ? (double)time->other_wait_ns : NAN,
                           (double)time->rest_ns}[part];
}

void render_thread_time(const struct output *out, const struct profile *profile)
{
    double whole = 0, parts[PARTS] = {0};
    vec_each (process, &profile->processes) {
        whole += (double)process->time.thread_ns;
        for (size_t i = 0; i < PARTS && process->selected && !process->is_unrecorded; i++)
            parts[i] += part_of(process, i);
    }
    if (!profile->is_of_whole_processes || whole == 0)
        return;
    render_line_title(out, "Time");
    output_text(out, STYLE_BOLD, "%s", format_ns(whole).text);
    output_text(out, STYLE_PLAIN, " in threads");
    for (size_t i = 0, shown = 0; i < PARTS; i++)
        if (parts[i] > 0)
            output_text(out, STYLE_PLAIN, "%s %s %s", shown++ ? "," : ":", part_names[i].label,
                        format_percent(100 * parts[i] / whole).text);
    output_newline(out);
}

json_t *thread_time_json(const struct process *process)
{
    if (process->is_unrecorded)
        return json_null();
    json_t *time = json_pack("{so}", "thread_ns", json_figure((double)process->time.thread_ns));
    for (size_t i = 0; i < PARTS; i++)
        json_object_set_new(time, part_names[i].key, json_figure(part_of(process, i)));
    return time;
}
