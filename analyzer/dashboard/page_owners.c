/* A profile's processes and threads. */
#include "base/short_names.h"
#include "dashboard/command_labels.h"
#include "dashboard/page_parts.h"
#include "render/thread_time.h"

#include <sys/param.h>

/* Beyond MAX_OWNERS, those that are pooled are left out. */
enum { MAX_OWNERS = 6000, MAX_COMMAND_COLUMNS = 400 };

static json_t *time_json(const struct profile *profile, uint64_t time_ns)
{
    return json_figure((double)(time_ns - MIN(time_ns, profile->captures.items->start_ns)));
}

/* Allocated. */
static char *command_text(const struct process *process)
{
    char *printable = text_printable(process->command),
         *command = text_shorten(printable, MAX_COMMAND_COLUMNS);
    free(printable);
    return command;
}

/* What it lacks, even where other processes have it. */
static json_t *unmeasured_json(const struct process *process)
{
    unsigned lacks = (process_was_searched(process) ? 0 : IF_UNSEARCHED) |
                     (process->memory.time_ns ? 0 : IF_RSS_UNSPLIT);
    json_t *keys = json_array();
    for (const struct metric_info *info = metric_table; info < metric_table + METRIC_COUNT; info++)
        if (info->unmeasured & lacks)
            json_array_append_new(keys, json_string(info->key));
    return keys;
}

static json_t *process_json(const struct profile *profile, const struct process *last,
                            const char *label)
{
    char *command = command_text(last);
    json_t *object = json_pack(
        "{sI sI sI so so so ss si si so sb so s[]}", "id", (json_int_t)last->distinct_pid, "pid",
        (json_int_t)last->pid, "parent_pid", (json_int_t)last->parent_pid, "name",
        json_text(last->name), "command", json_text(command), "label", json_text(label), "ended",
        process_ending_name(last->ending), "exit_status", last->exit_status, "signal", last->signal,
        "end_ns", time_json(profile, last->end_ns), "is_unrecorded", last->is_unrecorded,
        "unmeasured", unmeasured_json(last), "images");
    free(command);
    return object;
}

static json_t *thread_json(const struct profile *profile, const struct owner *owner)
{
    const struct thread *last = &profile->threads.items[owner->last];
    return json_pack("{sI sI so so}", "process", (json_int_t)owner->pool, "tid",
                     (json_int_t)last->tid, "name", json_text(last->name), "end_ns",
                     time_json(profile, last->end_ns));
}

static json_t *owner_json(const struct profile *profile, const struct owners *owners, uint32_t id,
                          char *const *labels)
{
    const struct owner *owner = &owners->all.items[id];
    uint32_t image = owner->is_thread ? profile->threads.items[owner->last].process : owner->last;
    bool is_pooled = owners_resolve(owners, id) != id;
    if (!profile->processes.items[image].selected || (is_pooled && owners->all.count > MAX_OWNERS))
        return json_null();
    json_t *object = owner->is_thread
                         ? thread_json(profile, owner)
                         : process_json(profile, &profile->processes.items[image], labels[image]);
    json_object_update_new(object,
                           json_pack("{so sb}", "start_ns", time_json(profile, owner->start_ns),
                                     "is_pooled", is_pooled));
    return object;
}

void page_add_owners(json_t *object, const struct profile *profile, const struct owners *owners)
{
    json_t *list = json_pack("[n]");
    char **labels = command_labels(profile);
    for (uint32_t id = OWNER_POOL + 1; id < owners->all.count; id++)
        json_array_append_new(list, owner_json(profile, owners, id, labels));
    short_names_free(labels, profile->processes.count);
    for (size_t i = 0; i < profile->processes.count; i++) {
        const struct process *image = &profile->processes.items[i];
        json_t *images =
            json_object_get(json_array_get(list, owners->of_images.items[i]), "images");
        if (images && image->selected)
            json_array_append_new(images, json_pack("{so so}", "values",
                                                    page_figures_json(profile, &image->tally),
                                                    "time", thread_time_json(image)));
    }
    json_object_set_new(object, "owners", list);
    json_object_set_new(object, "peak_owner",
                        json_integer(profile->processes.count
                                         ? owners->of_images.items[profile->peak_process]
                                         : OWNER_POOL));
}
