#include "model/names.h"

#include "base/short_names.h"

#include <math.h>

static struct name *name_numbered(const struct profile_index *index, uint32_t number)
{
    return (struct name *)(index->names.texts.items[number - 1] - offsetof(struct name, text));
}

struct name *name_intern(struct profile *profile, const char *text)
{
    size_t length = strlen(text);
    struct text_search search = text_index_find(&profile->index->names, text, length);
    if (search.number)
        return name_numbered(profile->index, search.number);
    struct name *name = xcalloc(1, sizeof *name + length + 1);
    memcpy(name->text, text, length + 1);
    name->id = text_index_add(&profile->index->names, search, name->text);
    return name;
}

const char *name_adopt(struct profile *profile, char *text)
{
    const char *kept = name_intern(profile, text)->text;
    free(text);
    return kept;
}

uint32_t phase_intern(struct profile *profile, const char *text)
{
    struct name *name = name_intern(profile, text);
    if (!name->phase) {
        vec_push(&profile->phases, (struct phase){.name = name->text});
        name->phase = (uint32_t)profile->phases.count;
    }
    return name->phase;
}

uint32_t segment_intern(struct profile *profile, const char *text)
{
    struct name *name = name_intern(profile, text);
    if (!name->segment) {
        vec_push(&profile->segments, (struct segment){.name = name->text});
        name->segment = (uint32_t)profile->segments.count;
    }
    return name->segment;
}

uint32_t lock_intern(struct profile *profile, const char *text, const char *origin,
                     enum hl_lock_kind kind)
{
    struct name *name = name_intern(profile, text);
    if (!name->lock) {
        name->lock = (uint32_t)profile->locks.count;
        vec_push(&profile->locks, (struct lock){.name = name->text, .origin = origin});
    }
    struct lock *lock = &profile->locks.items[name->lock];
    lock->kind = lock_kind_of_both(lock->kind, kind);
    return name->lock;
}

void names_shorten(struct profile *profile)
{
    text_list names = {0};
    vec_each (function, &profile->functions)
        vec_push(&names, function->name);
    vec_each (lock, &profile->locks)
        vec_push(&names, lock->name);
    char **texts = short_names(names.items, names.count, USUAL_NAME_WIDTH, SHORTEN_ARGUMENTS);
    char **next = texts;
    vec_each (function, &profile->functions)
        function->short_name = name_intern(profile, *next++)->text;
    vec_each (lock, &profile->locks)
        lock->short_name = name_intern(profile, *next++)->text;
    short_names_free(texts, names.count);
    vec_free(&names);
}

struct profile *profile_create(void)
{
    struct profile *profile = xcalloc(1, sizeof *profile);
    profile->index = xcalloc(1, sizeof *profile->index);
    profile->complete = true;
    vec_push(
        &profile->functions,
        (struct function){.name = "(no stack)", .module = "", .module_name = "", .unnamed = true});
    vec_push(&profile->index->roles, ROLE_CODE);
    vec_extend_to(&profile->locations, 1);
    vec_extend_to(&profile->nodes, 1);
    vec_push(&profile->locks, (struct lock){.name = "(other locks)", .origin = "unknown"});
    return profile;
}

#define free_with_tallies(vec)                                                                     \
    do {                                                                                           \
        vec_each (item_, vec)                                                                      \
            if (item_->tally.waits)                                                                \
                tally_clear(&item_->tally);                                                        \
        vec_free(vec);                                                                             \
    } while (0)

static void free_index(struct profile_index *index)
{
    for (uint32_t number = 1; number <= index->names.texts.count; number++)
        free(name_numbered(index, number));
    text_index_free(&index->names);
    vec_each (search, &index->searches)
        vec_free(&search->full_names);
    vec_free(&index->searches);
    vec_free(&index->roles);
    vec_free(&index->sites);
    free(index->function_totals);
    free(index);
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    for (size_t id = 0; profile->index->function_totals && id < profile->functions.count; id++)
        tally_clear(&profile->index->function_totals[id]);
    vec_each (function, &profile->functions)
        if (function->self.waits)
            tally_clear(&function->self);
    vec_each (stack, &profile->stacks)
        if (stack->tally.wide)
            compact_tally_clear(&stack->tally);
    vec_each (lock, &profile->locks) {
        tally_clear(&lock->read_side);
        tally_clear(&lock->write_side);
        tally_clear(&lock->other_waits);
    }
    for (int size_class = 0; size_class < HL_SIZE_CLASSES; size_class++)
        tally_clear(&profile->size_classes[size_class]);
    tally_clear(&profile->totals);
    free_with_tallies(&profile->processes);
    free_with_tallies(&profile->threads);
    free_with_tallies(&profile->phases);
    free_with_tallies(&profile->segments);
    vec_free(&profile->stacks);
    free_with_tallies(&profile->locks);
    free_with_tallies(&profile->lock_uses);
    free_with_tallies(&profile->class_locks);
    vec_free(&profile->captures);
    vec_free(&profile->stalls);
    vec_free(&profile->functions);
    vec_free(&profile->locations);
    vec_free(&profile->nodes);
    vec_free(&profile->lock_pairs);
    vec_free(&profile->waker_pairs);
    vec_each (stuck, &profile->deadlocked)
        vec_free(&stuck->holds);
    vec_free(&profile->deadlocked);
    vec_free(&profile->tripwire_hits);
    vec_free(&profile->system_calls);
    vec_free(&profile->limitations);
    vec_free(&profile->unmatched);
    free_index(profile->index);
    free(profile);
}

uint32_t node_site(const struct profile *profile, uint32_t node)
{
    return node < profile->index->sites.count ? profile->index->sites.items[node] : node;
}

const struct process *profile_peak_process(const struct profile *profile)
{
    return metric_value(profile, &profile->totals, METRIC_PEAK_BYTES) > 0
               ? &profile->processes.items[profile->peak_process]
               : NULL;
}

void profile_keep_only_samples(struct profile *profile)
{
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        profile->unmeasured[metric] |= metric_table[metric].domain != DOMAIN_SAMPLES;
}

bool profile_was_searched(const struct profile *profile)
{
    vec_each (process, &profile->processes)
        if (process->selected && process_was_searched(process))
            return true;
    return false;
}

bool process_measures(const struct process *process, enum metric metric)
{
    unsigned conditions = (process_was_searched(process) ? 0 : IF_UNSEARCHED) |
                          (process->memory.time_ns ? 0 : IF_RSS_UNSPLIT);
    return !(metric_table[metric].unmeasured & conditions) &&
           (!process->is_unrecorded || metric_table[metric].domain == DOMAIN_SAMPLES);
}

double process_metric_value(const struct profile *profile, const struct process *process,
                            enum metric metric)
{
    return process_measures(process, metric) ? metric_value(profile, &process->tally, metric) : NAN;
}

const struct function *profile_find_function(const struct profile *profile, const char *name)
{
    uint32_t number = text_index_find(&profile->index->names, name, strlen(name)).number;
    const struct name *found = number ? name_numbered(profile->index, number) : NULL;
    return found && found->function ? &profile->functions.items[found->function] : NULL;
}

char *location_text(const struct profile *profile, const struct location *location)
{
    const struct function *function = &profile->functions.items[location->function];
    if (location->file && location->line)
        return xasprintf("%s:%u", path_base_name(location->file), location->line);
    return xstrdup(function->unnamed ? "" : function->module_name);
}

const struct stall *process_stall_at(const struct profile *profile, const struct process *process,
                                     uint64_t time_ns)
{
    for (size_t low = process->first_stall, high = low + process->stall_count; low < high;) {
        size_t middle = (low + high) / 2;
        const struct stall *stall = &profile->stalls.items[middle];
        if (time_ns <= stall->start_ns)
            high = middle;
        else if (time_ns >= stall->end_ns)
            low = middle + 1;
        else
            return stall;
    }
    return NULL;
}

double lock_metric_value(const struct profile *profile, const struct lock *lock, enum metric metric)
{
    const struct metric_info *info = &metric_table[metric];
    /* Frees are not told apart by lock, and nor are reallocs. */
    bool is_unknown = info->unmeasured & IF_LOCK || metric == METRIC_REALLOCS ||
                      (metric_needs_holds(metric) && lock_kind_is_wait_only(lock->kind));
    return is_unknown ? NAN : metric_value(profile, &lock->tally, metric);
}

/* A copy that does some of the work while another process of the same program runs. */
static bool is_forked_worker(const struct profile *profile, const struct process *process)
{
    if (!process->forked || process->ending == PROCESS_EXECED ||
        process->tally.sums[SUM_ALLOCS] * 100 <= profile->totals.sums[SUM_ALLOCS])
        return false;
    vec_each (other, &profile->processes)
        if (other != process && other->capture == process->capture &&
            other->start_ns < process->end_ns && process->start_ns < other->end_ns &&
            strcmp(other->executable, process->executable) == 0)
            return true;
    return false;
}

bool profile_is_threaded(const struct profile *profile)
{
    vec_each (process, &profile->processes)
        if (is_forked_worker(profile, process))
            return true;
    uint8_t *counts = xcalloc(profile->processes.count + 1, sizeof *counts);
    bool is_threaded = false;
    vec_each (thread, &profile->threads)
        if (thread->tid && !is_threaded &&
            (thread->tally.sums[SUM_ALLOCS] || thread->tally.sums[SUM_ACQUISITIONS]))
            is_threaded = counts[thread->process]++;
    free(counts);
    return is_threaded;
}

bool profile_was_attached(const struct profile *profile)
{
    vec_each (process, &profile->processes)
        if (process->selected && process->is_attached)
            return true;
    return false;
}

const char *process_ending_name(enum process_ending ending)
{
    static const char *const names[] = {"exit", "exec", "killed", "running", "unknown", "detached"};
    return names[ending];
}

uint64_t size_class_min(unsigned size_class)
{
    return size_class ? UINT64_C(8) << size_class : 0;
}

uint64_t size_class_max(unsigned size_class)
{
    return (UINT64_C(16) << size_class) - 1;
}
