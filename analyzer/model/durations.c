/* How long the selection lasted. Processes run side by side, so their times are joined, not added.
 */
#include "model/loader.h"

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

static bool is_recorded_in_range(struct loader *loader, const struct stretch *stretch)
{
    const struct profile_capture *capture = loader_capture(loader);
    const struct surveyed_image *images = loader->capture.images.items;
    const struct surveyed_image *image = &images[stretch->process - images->process];
    const struct process *process = loader_process(loader, image);
    uint64_t end_ns = MIN(stretch->end_ns, loader_alive_until_ns(loader, process));
    if (image->failed_ns)
        end_ns = MIN(end_ns, image->failed_ns);
    return process->selected && stretch->recording &&
           MAX(stretch->start_ns, capture->from_ns) < MIN(end_ns, capture->to_ns) &&
           selection_admits_phase(loader, stretch->phase);
}

void durations_add_capture(struct loader *loader)
{
    struct profile *profile = loader->profile;
    const struct profile_capture *capture = loader_capture(loader);
    struct coverage selected = {0}, recorded = {0};
    struct coverage *phases = xcalloc(profile->phases.count, sizeof *phases);
    vec_sort(&loader->capture.stretches, compare_starts);
    vec_each (stretch, &loader->capture.stretches) {
        const struct process *process = &profile->processes.items[stretch->process];
        uint64_t start_ns = MAX(stretch->start_ns, capture->from_ns);
        uint64_t end_ns = MIN(MIN(stretch->end_ns, process->end_ns), capture->to_ns);
        if (!loader->capture.has_recorded_time)
            loader->capture.has_recorded_time = is_recorded_in_range(loader, stretch);
        if (!process->selected || start_ns >= end_ns)
            continue;
        if (stretch->phase)
            cover(&phases[stretch->phase - 1], start_ns, end_ns);
        if (!selection_admits_phase(loader, stretch->phase))
            continue;
        cover(&selected, start_ns, end_ns);
        if (stretch->recording)
            cover(&recorded, start_ns, end_ns);
    }
    profile->duration_ns += selected.length_ns;
    profile->recorded_ns += recorded.length_ns;
    for (size_t i = 0; i < profile->phases.count; i++)
        profile->phases.items[i].duration_ns += phases[i].length_ns;
    free(phases);
}
