#include "model/durations.h"

#include <sys/param.h>

/* The length of a union of spans that come in order of their starts. */
struct coverage {
    uint64_t length_ns, end_ns;
};

static void cover(struct coverage *coverage, uint64_t start_ns, uint64_t end_ns)
{
    if (end_ns <= coverage->end_ns)
        return;
    coverage->length_ns += end_ns - (start_ns > coverage->end_ns ? start_ns : coverage->end_ns);
    coverage->end_ns = end_ns;
}

static int compare_starts(const void *left, const void *right)
{
    const struct stretch *a = left, *b = right;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

typedef VEC(struct stretch) stretch_list;

/* Of the selected processes, cut to their lives and the range, and in order of their starts. */
static stretch_list selected_stretches(const struct scope *scope)
{
    const struct profile_capture *capture = scope_capture(scope);
    stretch_list stretches = {0};
    vec_each (image, &scope->survey->images) {
        if (!scope_process(scope, image)->selected)
            continue;
        vec_each (whole, &image->stretches) {
            struct stretch part = *whole;
            part.start_ns = MAX(part.start_ns, capture->from_ns);
            part.end_ns = MIN(MIN(part.end_ns, image->process.end_ns), capture->to_ns);
            if (part.start_ns < part.end_ns)
                vec_push(&stretches, part);
        }
    }
    vec_sort(&stretches, compare_starts);
    return stretches;
}

void durations_add(const struct scope *scope)
{
    struct profile *profile = scope->profile;
    struct coverage selected = {0}, recorded = {0};
    struct coverage *phases = xcalloc(scope->survey->phases.count, sizeof *phases);
    stretch_list stretches = selected_stretches(scope);
    vec_each (stretch, &stretches) {
        cover(&phases[stretch->phase], stretch->start_ns, stretch->end_ns);
        if (!scope->phases[stretch->phase].selected)
            continue;
        cover(&selected, stretch->start_ns, stretch->end_ns);
        if (stretch->recording)
            cover(&recorded, stretch->start_ns, stretch->end_ns);
    }
    profile->duration_ns += selected.length_ns;
    profile->recorded_ns += recorded.length_ns;
    for (size_t i = 1; i < scope->survey->phases.count; i++)
        profile->phases.items[scope->phases[i].id - 1].duration_ns += phases[i].length_ns;
    vec_free(&stretches);
    free(phases);
}
