#include "export/perfetto.h"

#include "export/json_stream.h"

#include <errno.h>
#include <math.h>
#include <sys/param.h>

/* Phases and pauses overlap other slices, so each gets a track, under a tid that no thread has. */
enum { LINUX_MAX_TID = 1 << 22, PHASE_TRACK = 1, PAUSE_TRACK = 2, STACK_FRAMES = 12 };

struct slice {
    const char *segment; /* null for a wait */
    uint64_t start_ns, duration_ns;
    uint32_t process, thread, node, lock, holder_thread, holder_node;
    bool has_holder;
};

struct writer {
    FILE *file;
    size_t events;
};

struct track {
    uint32_t pid, tid;
};

bool perfetto_slices_open(struct perfetto_slices *slices, struct error *error)
{
    slices->spool = tmpfile();
    return slices->spool ||
           error_set(error, "cannot make a temporary file in /tmp: %s", strerror(errno));
}

void perfetto_slices_close(struct perfetto_slices *slices)
{
    fclose(slices->spool);
}

/* Clips the slice to the selected range. False if nothing is left. */
static bool clip(struct slice *slice, const struct profile_capture *capture)
{
    uint64_t end_ns = MIN(slice->start_ns + slice->duration_ns, capture->to_ns);
    slice->start_ns = MAX(slice->start_ns, MAX(capture->from_ns, capture->start_ns));
    slice->duration_ns = end_ns - slice->start_ns;
    return end_ns >= slice->start_ns;
}

static void keep_slice(void *context, const struct image_view *view, const struct record *record)
{
    struct slice slice;
    memset(&slice, 0, sizeof slice);
    uint32_t place = 0;
    if (record->tag == HL_RECORD_SPAN) {
        place = record->span.context;
        slice.segment = contexts_segment(view->contexts, place) ?: "(unnamed segment)";
        slice.start_ns = record->span.start_ns;
        slice.duration_ns = record->span.duration_ns;
    } else if (record->tag == HL_RECORD_LONG_WAIT) {
        const struct long_wait_record *wait = &record->long_wait;
        struct scoped_name lock = wait_judge_lock(view->judge, wait->lock);
        if (!stack_table_selects(view->stacks, wait->node) || !lock.selected)
            return;
        place = wait->context;
        slice.start_ns = wait->start_ns;
        slice.duration_ns = wait->duration_ns;
        slice.node = stack_table_node(view->stacks, wait->node);
        slice.lock = lock.id;
        slice.has_holder = wait->holder_context != 0;
        slice.holder_thread =
            slice.has_holder ? contexts_thread(view->contexts, wait->holder_context) : 0;
        slice.holder_node = stack_table_node(view->stacks, wait->holder_node);
    }
    if (!place || !contexts_select(view->contexts, place) ||
        !clip(&slice, scope_capture(view->scope)))
        return;
    slice.process = view->process;
    slice.thread = contexts_thread(view->contexts, place);
    fwrite(&slice, sizeof slice, 1, ((struct perfetto_slices *)context)->spool);
}

struct sink perfetto_slices_sink(struct perfetto_slices *slices)
{
    return (struct sink){.context = slices, .record = keep_slice};
}

static json_t *microseconds(uint64_t ns)
{
    return json_real((double)ns / 1000);
}

/* Takes `name`, and `more`: the event's other fields. */
static void put_event(struct writer *writer, const char *type, const char *category, json_t *name,
                      struct track track, uint64_t time_ns, json_t *more)
{
    json_t *event =
        json_pack("{ss ss so sI sI so}", "ph", type, "cat", category, "name", name, "pid",
                  (json_int_t)track.pid, "tid", (json_int_t)track.tid, "ts", microseconds(time_ns));
    json_object_update(event, more);
    json_decref(more);
    fputs(writer->events++ ? ",\n" : "\n", writer->file);
    json_stream_put(writer->file, event);
}

/* `what` is "process_name" or "thread_name". */
static void put_name(struct writer *writer, const char *what, struct track track, const char *name)
{
    put_event(writer, "M", "__metadata", json_string(what), track, 0,
              json_pack("{s{so}}", "args", "name", json_text(name)));
}

/* `details` may be null. */
static void put_slice(struct writer *writer, const char *category, json_t *name, struct track track,
                      uint64_t start_ns, uint64_t duration_ns, json_t *details)
{
    put_event(
        writer, "X", category, name, track, start_ns,
        json_pack("{so so}", "dur", microseconds(duration_ns), "args", details ?: json_object()));
}

/* `scope` is "g" for the whole trace, "p" for a process or "t" for a thread. */
static void put_instant(struct writer *writer, const char *category, json_t *name,
                        struct track track, uint64_t time_ns, const char *scope, json_t *details)
{
    put_event(writer, "I", category, name, track, time_ns,
              json_pack("{ss so}", "s", scope, "args", details ?: json_object()));
}

static json_t *site_name(const struct profile *profile, uint32_t node)
{
    return json_text(node_function(profile, node_site(profile, node))->name);
}

static json_t *stack_names(const struct profile *profile, uint32_t node)
{
    char *text = xstrdup("");
    node = node_site(profile, node);
    for (int depth = 0; node && depth < STACK_FRAMES; node = node_parent(profile, node))
        text_append(&text, "%s%s", depth++ ? " ← " : "", node_function(profile, node)->name);
    json_t *names = json_text(text);
    free(text);
    return names;
}

static void put_wait(struct writer *writer, const struct profile *profile, const struct slice *wait,
                     struct track track)
{
    const char *lock = profile->locks.items[wait->lock].name;
    json_t *details =
        json_pack("{so so so}", "lock", json_text(lock), "waiter", site_name(profile, wait->node),
                  "waiter_stack", stack_names(profile, wait->node));
    if (wait->has_holder) {
        const struct thread *holder = &profile->threads.items[wait->holder_thread];
        json_object_update_new(
            details,
            json_pack("{so so so sI}", "holder", site_name(profile, wait->holder_node),
                      "holder_stack", stack_names(profile, wait->holder_node), "holder_thread",
                      json_text(holder->name), "holder_tid", (json_int_t)holder->tid));
        /* An instant, since a slice here need not nest within the holder's segments. */
        put_instant(writer, "holder", json_text_format("holds %s", lock),
                    (struct track){track.pid, holder->tid}, wait->start_ns, "t",
                    json_pack("{so so sI}", "holder", site_name(profile, wait->holder_node),
                              "waiter", site_name(profile, wait->node), "waiter_tid",
                              (json_int_t)track.tid));
    }
    put_slice(writer, "wait", json_text_format("wait for %s", lock), track, wait->start_ns,
              wait->duration_ns, details);
}

static void put_threads(struct writer *writer, const struct profile *profile, FILE *spool)
{
    bool *shown = xcalloc(profile->threads.count, sizeof *shown);
    struct slice slice;
    while (fread(&slice, sizeof slice, 1, spool) == 1) {
        struct track track = {profile->processes.items[slice.process].distinct_pid,
                              profile->threads.items[slice.thread].tid};
        slice.start_ns -= profile->captures.items->start_ns;
        if (slice.segment)
            put_slice(writer, "segment", json_text(slice.segment), track, slice.start_ns,
                      slice.duration_ns, NULL);
        else
            put_wait(writer, profile, &slice, track);
        shown[slice.thread] = true;
        shown[slice.holder_thread] |= slice.has_holder;
    }
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        if (shown[i])
            put_name(
                writer, "thread_name",
                (struct track){profile->processes.items[thread->process].distinct_pid, thread->tid},
                thread->name);
    }
    free(shown);
}

/* Viewers title a counter with its name and then its key, and hold each value until the next. */
static void put_counter(struct writer *writer, const char *name, const char *key,
                        struct track track, uint64_t time_ns, double value)
{
    if (isfinite(value))
        put_event(writer, "C", "counter", json_text(name), track, time_ns,
                  json_pack("{s{sf}}", "args", key, value));
}

static void put_counters(struct writer *writer, const struct timeline_process *process,
                         struct track track)
{
    for (size_t i = 0; i < process->intervals.count; i++) {
        const struct timeline_interval *interval = &process->intervals.items[i];
        for (int series = 0; series < SERIES_COUNT; series++) {
            const struct series_info *info = &series_table[series];
            put_counter(writer, series >= SERIES_FIRST_PART ? info->key : info->title, info->key,
                        track, info->level ? interval->end_ns : interval->start_ns,
                        interval->values[series]);
        }
        vec_each (metric, &process->metrics)
            put_counter(writer, metric->name, "value", track, interval->end_ns, metric->values[i]);
    }
}

static void put_spans(struct writer *writer, const timeline_spans *spans, const char *category,
                      uint32_t pid, uint32_t number)
{
    struct track track = {pid, pid + number * LINUX_MAX_TID};
    if (spans->count)
        put_name(writer, "thread_name", track, category);
    vec_each (span, spans)
        put_slice(writer, category, json_text(span->name ?: "paused"), track, span->start_ns,
                  span->end_ns - span->start_ns, NULL);
}

static void put_process(struct writer *writer, const struct timeline_process *process)
{
    struct track track = {process->distinct_pid, process->distinct_pid};
    put_name(writer, "process_name", track, process->command);
    put_counters(writer, process, track);
    put_spans(writer, &process->phases, "phase", process->distinct_pid, PHASE_TRACK);
    put_spans(writer, &process->pauses, "pause", process->distinct_pid, PAUSE_TRACK);
    vec_each (phase, &process->phases)
        put_instant(writer, "mark", json_text(phase->name), track, phase->start_ns, "p", NULL);
    vec_each (trim, &process->trims)
        put_instant(writer, "trim", json_string(trim->supported ? "trim" : "trim (unsupported)"),
                    track, trim->time_ns, "p", NULL);
}

bool perfetto_write(FILE *file, const struct profile *profile, const struct perfetto_slices *slices,
                    const struct timeline *timeline, struct error *error)
{
    if (fflush(slices->spool) != 0 || ferror(slices->spool))
        return error_set(error, "cannot write a temporary file in /tmp; free some space there");
    rewind(slices->spool);

    struct writer writer = {.file = file};
    fputs("{\"traceEvents\":[", file);
    vec_each (process, &timeline->processes)
        put_process(&writer, process);
    put_threads(&writer, profile, slices->spool);
    vec_each (command, &timeline->commands)
        if (command->time_ns >= timeline->from_ns && command->time_ns <= timeline->to_ns)
            put_instant(&writer, "ctl",
                        json_text_format("ctl %s%s%s", command->action, *command->name ? " " : "",
                                         command->name),
                        (struct track){0}, command->time_ns, "g", NULL);

    json_t *limitations = json_array();
    vec_each (limitation, &timeline->limitations)
        json_array_append_new(limitations, json_text(*limitation));
    fputs("\n],\n\"displayTimeUnit\":\"ns\",\"metadata\":", file);
    json_stream_put(file, json_pack("{ss so}", "source", "heaplock " HEAPLOCK_VERSION,
                                    "limitations", limitations));
    fputs("}\n", file);
    return true;
}
