#include "run/sample/stacks.h"

#include "base/clock.h"
#include "base/proc.h"

#include <stdio.h>

#define FRESH_NS (50 * MILLISECOND_NS)

enum { KEPT_INNER_FRAMES = 256, KEPT_OUTER_FRAMES = HL_MAX_STACK_DEPTH - KEPT_INNER_FRAMES - 1 };

/* Readers leave out paused stretches exactly; this only saves work. A process that calls no hook
 * does not hear of a command. */
static bool is_wanted(const struct sample_maker *maker)
{
    const struct hl_control *page = maker->tasks.control->page;
    bool was_started = page->switches && page->recording;
    if (!maker->wants_unrecorded && image_glance_has_ended(&maker->glance))
        return false;
    return was_started || (maker->glance.has_header ? maker->glance.header.recording
                                                    : !page->switches && !maker->starts_paused);
}

bool sample_maker_begin(struct sample_maker *maker, struct task_process *process,
                        const struct task_thread *thread)
{
    maker->process = process;
    image_view_read(&process->image, maker->tasks.control->folder_fd, thread->own_tid,
                    &maker->glance);
    live_memory_begin(&maker->memory, process->pid, thread->tid);
    return is_wanted(maker);
}

void sample_maker_end(struct sample_maker *maker)
{
    live_memory_end(&maker->memory);
}

/* It writes its perf map only as it exits. */
static bool is_in_jvm(const struct native_stack *stack)
{
    for (size_t i = 0; i < stack->count; i++)
        if (stack->frames[i].place.file && stack->frames[i].place.file->is_jvm)
            return true;
    return false;
}

static uint32_t generated_frame(struct sample_maker *maker, uint64_t address)
{
    struct task_process *process = maker->process;
    struct sample_log *log = maker->tasks.files.log;
    uint32_t known =
        process->perf_map ? sample_log_known_frame(log, process->perf_map, address) : 0;
    if (known || maker->is_native)
        return known ?: sample_log_pseudo_frame(log, HL_FRAME_GENERATED);
    char name[48], path[128];
    snprintf(name, sizeof name, HL_PERF_MAP_PREFIX "%u" HL_PERF_MAP_SUFFIX, process->own_pid);
    snprintf(path, sizeof path, "%s/root%s", maker->memory.folder, name);
    struct stat status = {0};
    bool exists = stat(path, &status) == 0;
    if (!exists && !process->perf_map && !is_in_jvm(&maker->native))
        return sample_log_pseudo_frame(log, HL_FRAME_GENERATED);
    /* Files are stamped by a clock that lags. */
    uint64_t age_ns = process->began_ns ? clock_monotonic_ns() - process->began_ns : 0;
    struct module_record module = {.path = text_of(name),
                                   .mtime_ns = clock_read_ns(CLOCK_REALTIME) - age_ns - SECOND_NS};
    if (!process->perf_map)
        process->perf_map = sample_log_module(log, module);
    if (exists)
        kept_files_add(maker->tasks.files.kept, maker->memory.folder, &module);
    return process->perf_map
               ? sample_log_frame(log,
                                  (struct frame_record){.module = process->perf_map,
                                                        .address = address,
                                                        .perf_map_bytes = (uint64_t)status.st_size})
               : 0;
}

static uint32_t native_frame(struct sample_maker *maker, struct code_spot place)
{
    if (!place.file)
        return generated_frame(maker, place.address);
    struct sample_log *log = maker->tasks.files.log;
    uint32_t known = sample_log_known_frame(log, place.file->module, place.address);
    if (known || !place.file->module)
        return known;
    uint64_t function = code_file_function(place.file, place.address);
    return sample_log_frame(
        log, (struct frame_record){.module = place.file->module,
                                   .address = place.address,
                                   .into_function = function ? place.address - function + 1 : 0});
}

static bool is_in_recorder(struct code_spot place)
{
    return place.file && place.file->hooks.sh_size;
}

static bool is_in_section(struct code_spot place, const GElf_Shdr *section)
{
    return place.address - section->sh_addr < section->sh_size;
}

static bool is_in_system_call(const struct snapshot *snapshot, const struct native_stack *stack)
{
    if (!snapshot->is_in_kernel && !snapshot->is_from_signal)
        return snapshot->is_in_system_call;
    struct code_spot place = stack->count ? stack->frames[0].place : (struct code_spot){0};
    const uint8_t *around =
        place.file ? code_file_bytes(place.file, place.address - MACHINE_CALL_BYTES / 2,
                                     MACHINE_CALL_BYTES)
                   : NULL;
    return machine_left_system_call(&snapshot->registers, around);
}

/* What a hook calls is the program's work, and so is a signal handler. Returns flags. */
static uint32_t whose_work(const struct native_stack *stack, bool is_in_system_call)
{
    for (size_t i = 0; i < stack->count && !stack->frames[i].was_interrupted; i++) {
        struct code_spot place = stack->frames[i].place;
        if (!is_in_recorder(place))
            continue;
        if (i == 0 && !is_in_system_call)
            return HL_STACK_OWN;
        if (is_in_section(place, &place.file->heap_hooks))
            return HL_STACK_IN_ALLOCATOR;
        return is_in_section(place, &place.file->hooks) ? 0 : HL_STACK_OWN;
    }
    return 0;
}

static void add_frame(struct sample_maker *maker, uint32_t frame)
{
    if (frame && !(maker->frames.count && frame == maker->frames.items[maker->frames.count - 1] &&
                   frame == sample_log_pseudo_frame(maker->tasks.files.log, HL_FRAME_GENERATED)))
        vec_push(&maker->frames, frame);
}

static void interleave(struct sample_maker *maker, const struct python_reader *reader)
{
    const struct native_stack *stack = &maker->native;
    size_t next = 0;
    for (size_t i = 0; i < stack->count; i++) {
        uint64_t top = i + 1 < stack->count ? stack->frames[i + 1].sp : UINT64_MAX;
        for (; next < maker->python.count && maker->python.items[next].group < top; next++)
            add_frame(maker, python_frame_id(reader, &maker->python.items[next]));
        if (!is_in_recorder(stack->frames[i].place))
            add_frame(maker, native_frame(maker, stack->frames[i].place));
    }
}

static uint32_t write_stack(struct sample_maker *maker)
{
    struct sample_log *log = maker->tasks.files.log;
    uint32_t *frames = maker->frames.items;
    size_t count = maker->frames.count;
    if (count <= HL_MAX_STACK_DEPTH)
        return sample_log_stack(log, frames, count);
    frames[KEPT_INNER_FRAMES] = sample_log_pseudo_frame(log, HL_FRAME_OMITTED);
    memmove(frames + KEPT_INNER_FRAMES + 1, frames + count - KEPT_OUTER_FRAMES,
            KEPT_OUTER_FRAMES * sizeof *frames);
    return sample_log_stack(log, frames, HL_MAX_STACK_DEPTH);
}

/* If it has blocked since, its Python frames show where it waits, and not where it worked. */
static bool still_runs(const struct live_memory *memory)
{
    char state[16];
    return proc_read(state, sizeof state, "%s/syscall", memory->folder) &&
           text_starts_with(state, "running");
}

struct stack_sample_record sample_maker_describe(struct sample_maker *maker,
                                                 const struct snapshot *snapshot, bool is_blocked)
{
    struct sample_log *log = maker->tasks.files.log;
    const struct hl_thread_state *state = &maker->glance.state;
    struct stack_sample_record sample = {.time_ns = snapshot->time_ns,
                                         .flags = is_blocked ? HL_STACK_BLOCKED : 0};
    struct python_reader reader = {&maker->memory, &maker->glance.header.layout, log,
                                   &maker->process->python_frames};
    bool is_fresh = is_blocked || clock_monotonic_ns() - snapshot->time_ns < FRESH_NS;
    /* First, since these change with every moment. */
    python_read_frames(&reader, state->python_state, snapshot, &maker->python);
    if (state->python_state && !is_blocked && !(is_fresh && still_runs(&maker->memory))) {
        sample.flags |= HL_STACK_LACKS_PYTHON;
        maker->python.count = 0;
    }
    if (!image_glance_segment(&maker->glance, snapshot->time_ns, &sample.segment))
        sample.flags |= HL_STACK_LACKS_SEGMENT;
    maker->frames.count = maker->native.count = 0;
    maker->native.is_whole = true;
    if (snapshot->registers.known)
        unwind((struct walk){.snapshot = snapshot,
                             .space = &maker->process->space,
                             .memory = &maker->memory,
                             .may_leave_copy = is_fresh},
               &maker->native);
    bool in_call = is_in_system_call(snapshot, &maker->native);
    if (!is_blocked || state->wait_serial % 2 == 0)
        sample.flags |= whose_work(&maker->native, in_call);
    if (sample.flags & HL_STACK_OWN)
        return sample;
    if (snapshot->is_in_kernel || (snapshot->is_from_signal && in_call))
        add_frame(maker, sample_log_pseudo_frame(log, HL_FRAME_KERNEL));
    interleave(maker, &reader);
    if (!maker->native.is_whole || !maker->frames.count)
        add_frame(maker, sample_log_pseudo_frame(log, HL_FRAME_UNKNOWN));
    sample.node = write_stack(maker);
    return sample;
}

void sample_maker_write_running(struct sample_maker *maker, struct task_process *process,
                                struct task_thread *thread, const struct snapshot *snapshot,
                                uint64_t ns)
{
    if (!sample_maker_begin(maker, process, thread))
        return;
    struct stack_sample_record sample = sample_maker_describe(maker, snapshot, false);
    sample_maker_end(maker);
    sample.count = 1;
    sample.total_ns = ns;
    tasks_write_sample(&maker->tasks, process, thread, sample);
}

uint32_t sample_maker_lone_node(struct sample_maker *maker, enum hl_pseudo_frame frame)
{
    uint32_t id = sample_log_pseudo_frame(maker->tasks.files.log, frame);
    return sample_log_stack(maker->tasks.files.log, &id, id != 0);
}

void sample_maker_free(struct sample_maker *maker)
{
    tasks_remove_all(&maker->tasks);
    vec_free(&maker->python);
    vec_free(&maker->frames);
}
