#include "model/scope.h"

#include "base/suggestions.h"
#include "model/names.h"

#include <ctype.h>

/* The first time that has the name at or after `earliest_ns`, else its first time at all. */
static bool find_named_time(const struct survey *survey, const char *name, uint64_t earliest_ns,
                            uint64_t *time_ns)
{
    uint64_t first = UINT64_MAX, first_after = UINT64_MAX;
    vec_each (named, &survey->named_times) {
        if (strcmp(named->name, name) != 0)
            continue;
        if (named->time_ns < first)
            first = named->time_ns;
        if (named->time_ns >= earliest_ns && named->time_ns < first_after)
            first_after = named->time_ns;
    }
    *time_ns = first_after < UINT64_MAX ? first_after : first;
    return first < UINT64_MAX;
}

static bool refuse_name(const struct survey *survey, const char *text, struct error *error)
{
    struct suggestions suggestions = {.wanted = text};
    vec_each (named, &survey->named_times)
        suggestions_offer(&suggestions, named->name);
    char *advice = suggestions_text(&suggestions);
    error_set(error, "%s has no mark or snapshot named '%s'%s", survey->capture->path, text,
              *advice ? advice : "; give one of those, or a time such as 5s");
    free(advice);
    return false;
}

static bool resolve_time(const struct survey *survey, const char *text, uint64_t earliest_ns,
                         uint64_t *time_ns, bool *named, struct error *error)
{
    *named = find_named_time(survey, text, earliest_ns, time_ns);
    if (*named)
        return true;
    bool from_end = *text == '-';
    if (!isdigit((unsigned char)text[from_end]) && text[from_end] != '.')
        return refuse_name(survey, text, error);
    uint64_t offset_ns = 0, length_ns = survey->end_ns - survey->start_ns;
    if (!parse_whole(UNIT_NS, text + from_end, &offset_ns, error))
        return false;
    if (from_end)
        *time_ns = survey->end_ns - (offset_ns < length_ns ? offset_ns : length_ns);
    else if (__builtin_add_overflow(survey->start_ns, offset_ns, time_ns))
        *time_ns = UINT64_MAX;
    return true;
}

static bool resolve_range(struct profile_capture *capture, const struct survey *survey,
                          const struct filter *filter, struct error *error)
{
    if (filter->from &&
        !resolve_time(survey, filter->from, 0, &capture->from_ns, &capture->from_named, error))
        return error_wrap(error, "--from");
    if (filter->to && !resolve_time(survey, filter->to, capture->from_ns + 1, &capture->to_ns,
                                    &capture->to_named, error))
        return error_wrap(error, "--to");
    if (filter->from && filter->to && capture->from_ns >= capture->to_ns)
        return error_set(error, "--from %s is not before --to %s in %s", filter->from, filter->to,
                         capture->path);
    return true;
}

/* Events cannot be placed within merged time, so a range holds all of it or none. */
static void widen_range(struct profile_capture *capture, const struct survey *survey)
{
    const struct merged_time *at_start = merged_time_cut_at(&survey->merged, capture->from_ns),
                             *at_end = merged_time_cut_at(&survey->merged, capture->to_ns);
    if (at_start)
        capture->from_ns = at_start->first_ns;
    if (at_end)
        capture->to_ns = at_end->last_ns + 1;
    capture->is_widened = at_start || at_end;
}

/* Every name is tried, so that each pattern that matches is noted. */
static bool selects_process(struct selection *selection, const struct surveyed_image *image)
{
    bool by_id = selection_admits_number(selection, SELECT_PID, image->process.pid);
    bool by_file =
        selection_admits(selection, SELECT_PID, path_base_name(image->process.executable));
    bool by_word = selection_admits(selection, SELECT_PID, path_base_name(image->first_word));
    bool by_name = selection_admits(selection, SELECT_PID, image->process.name);
    return by_id || by_file || by_word || by_name;
}

static void add_process(const struct scope *scope, const struct surveyed_image *image)
{
    struct profile *profile = scope->profile;
    struct process process = image->process;
    process.capture = scope->capture;
    process.selected = selects_process(scope->selection, image);
    process.host = name_intern(profile, process.host)->text;
    process.executable = name_intern(profile, process.executable)->text;
    process.name = name_intern(profile, process.name)->text;
    process.command = name_intern(profile, process.command)->text;
    if (process.selected) {
        process.first_stall = profile->stalls.count;
        process.stall_count = image->stalls.count;
        vec_each (stall, &image->stalls)
            vec_push(&profile->stalls, *stall);
        vec_each (surveyed, &image->threads) {
            struct thread thread = *surveyed;
            thread.process = (uint32_t)profile->processes.count;
            thread.name = name_intern(profile, thread.name)->text;
            vec_push(&profile->threads, thread);
        }
    }
    vec_push(&profile->processes, process);
}

static void add_processes(struct scope *scope)
{
    const struct survey *survey = scope->survey;
    struct id_map selected = {0};
    scope->first_threads = xcalloc(survey->images.count, sizeof *scope->first_threads);
    vec_each (image, &survey->images) {
        scope->first_threads[image - survey->images.items] =
            (uint32_t)scope->profile->threads.count;
        add_process(scope, image);
        if (scope_process(scope, image)->selected && image->file)
            id_map_intern(&selected, image->process.distinct_pid, 1);
    }
    scope->profile->process_count += selected.count;
    id_map_free(&selected);
}

static void add_phases(struct scope *scope)
{
    const text_list *names = &scope->survey->phases;
    scope->phases = xcalloc(names->count, sizeof *scope->phases);
    for (size_t i = 0; i < names->count; i++)
        scope->phases[i] =
            (struct scoped_name){i ? phase_intern(scope->profile, names->items[i]) : 0,
                                 selection_admits(scope->selection, SELECT_PHASE, names->items[i])};
}

static void add_locks(struct scope *scope)
{
    struct profile *profile = scope->profile;
    struct scoped_name *scoped = scope->locks = xcalloc(scope->survey->locks.count, sizeof *scoped);
    vec_each (group, &scope->survey->locks) {
        uint32_t id = lock_intern(profile, group->name, group->origin, group->kind);
        bool by_name = selection_admits(scope->selection, SELECT_LOCK, group->name);
        bool by_base = selection_admits(scope->selection, SELECT_LOCK, group->base);
        *scoped++ = (struct scoped_name){id, by_name || by_base};
    }
}

bool scope_resolve(struct scope *scope, const struct survey *survey, struct selection *selection,
                   struct profile *profile, bool has_stacks, struct error *error)
{
    *scope = (struct scope){.survey = survey,
                            .selection = selection,
                            .profile = profile,
                            .has_stacks = has_stacks,
                            .capture = (uint32_t)profile->captures.count,
                            .first_process = (uint32_t)profile->processes.count};
    struct profile_capture capture = {.path = name_intern(profile, survey->capture->path)->text,
                                      .command = name_intern(profile, survey->command)->text,
                                      .start_ns = survey->start_ns,
                                      .end_ns = survey->end_ns,
                                      .start_unix_ns = survey->start_unix_ns,
                                      .to_ns = UINT64_MAX};
    if (!resolve_range(&capture, survey, selection->filter, error))
        return false;
    widen_range(&capture, survey);
    vec_push(&profile->captures, capture);
    add_processes(scope);
    add_phases(scope);
    if (has_stacks)
        add_locks(scope);
    return true;
}

void scope_free(struct scope *scope)
{
    free(scope->first_threads);
    free(scope->phases);
    free(scope->locks);
    *scope = (struct scope){0};
}

static uint32_t ticks_before(const struct surveyed_image *image, uint64_t time_ns)
{
    vec_each (run, &image->tick_runs)
        if (run->start_ns >= time_ns)
            return run->first_tick;
    return image->ticks;
}

struct tick_range scope_ticks(const struct scope *scope, const struct surveyed_image *image)
{
    return (struct tick_range){ticks_before(image, scope_capture(scope)->from_ns),
                               ticks_before(image, scope_capture(scope)->to_ns)};
}

struct scoped_name scope_phase_of_tick(const struct scope *scope,
                                       const struct surveyed_image *image, uint32_t tick)
{
    size_t low = 0;
    for (size_t high = image->tick_runs.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (image->tick_runs.items[middle].first_tick <= tick)
            low = middle + 1;
        else
            high = middle;
    }
    return scope->phases[low ? image->tick_runs.items[low - 1].phase : 0];
}
