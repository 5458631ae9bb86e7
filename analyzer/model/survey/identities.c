/* Which images belong to one process, and which launch started each. A pid alone does not tell:
 * every PID namespace has pids of its own. */
#include "model/survey/steps.h"

/* Far above any real pid. */
enum { FIRST_SPARE_PID = 1 << 24 };

struct candidate {
    struct process *process;
    struct candidate *earlier; /* the one before it with the same pid */
    uint64_t pid_namespace;    /* its own, or else that of the image that it replaced */
    bool exited, claimed;
};

/* A capture's images in their order, and by pid. */
struct candidates {
    VEC(struct candidate) all;
    struct id_map pids;
    VEC(struct candidate *) latest; /* by the id in `pids`, less one */
};

static struct candidates candidates_list(const struct survey *survey)
{
    struct candidates list = {0};
    vec_each (image, &survey->images) {
        struct process *process = &image->process;
        vec_push(&list.all, (struct candidate){.process = process,
                                               .pid_namespace = process->pid_namespace,
                                               .exited = image->summary.ending == HL_ENDING_EXIT});
    }
    vec_each (candidate, &list.all) {
        uint32_t slot =
            id_map_intern(&list.pids, candidate->process->pid, (uint32_t)list.pids.count + 1);
        vec_extend_to(&list.latest, slot);
        candidate->earlier = list.latest.items[slot - 1];
        list.latest.items[slot - 1] = candidate;
    }
    return list;
}

static void candidates_free(struct candidates *list)
{
    vec_free(&list->all);
    vec_free(&list->latest);
    id_map_free(&list->pids);
}

/* The image that this one replaced by exec, or null. */
static const struct candidate *predecessor(const struct candidate *candidate)
{
    const struct candidate *earlier = candidate->process->forked ? NULL : candidate->earlier;
    while (earlier && !pid_namespaces_match(earlier->pid_namespace, candidate->pid_namespace))
        earlier = earlier->earlier;
    return earlier && !earlier->exited ? earlier : NULL;
}

void identities_assign(struct survey *survey)
{
    struct candidates list = candidates_list(survey);
    uint32_t spare_pid = FIRST_SPARE_PID;
    vec_each (candidate, &list.all) {
        struct process *process = candidate->process;
        const struct candidate *replaced = predecessor(candidate);
        if (replaced) {
            process->distinct_pid = replaced->process->distinct_pid;
            candidate->pid_namespace = candidate->pid_namespace ?: replaced->pid_namespace;
        } else {
            process->distinct_pid = candidate->earlier ? spare_pid++ : process->pid;
        }
    }
    candidates_free(&list);
}

static bool may_come_from(const struct candidate *candidate, const struct launch *launch)
{
    return !candidate->process->forked && candidate->process->start_ns >= launch->time_ns;
}

/* The first image since the launch that has its pid. */
static struct candidate *find_by_pid(const struct candidates *list, const struct launch *launch,
                                     const struct process *starter)
{
    uint32_t slot = id_map_find(&list->pids, launch->pid);
    struct candidate *first = NULL;
    for (struct candidate *candidate = slot && list->latest.items ? list->latest.items[slot - 1]
                                                                  : NULL;
         candidate; candidate = candidate->earlier)
        if (may_come_from(candidate, launch) &&
            pid_namespaces_match(candidate->pid_namespace, starter->pid_namespace))
            first = candidate;
    return first;
}

/* A child in a new PID namespace has another pid there, and cannot see its parent. */
static struct candidate *find_by_parent(const struct candidates *list, const struct launch *launch,
                                        const struct process *starter)
{
    vec_each (candidate, &list->all) {
        const struct process *child = candidate->process;
        bool moved = !child->parent_pid && child->pid_namespace != starter->pid_namespace;
        bool pid_untold = !launch->pid && child->parent_pid == starter->pid &&
                          pid_namespaces_match(child->pid_namespace, starter->pid_namespace);
        if (!candidate->claimed && may_come_from(candidate, launch) && (moved || pid_untold))
            return candidate;
    }
    return NULL;
}

static void claim(struct launch *launch, struct candidate *candidate)
{
    if (candidate)
        launch->recorded = candidate->claimed = true;
}

static int compare_times(const void *left, const void *right)
{
    const struct launch *a = left, *b = right;
    return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

void identities_match_launches(struct survey *survey)
{
    const struct surveyed_image *images = survey->images.items;
    struct candidates list = candidates_list(survey);
    vec_sort(&survey->launches, compare_times);
    vec_each (launch, &survey->launches)
        claim(launch, find_by_pid(&list, launch, &images[launch->starter].process));
    vec_each (launch, &survey->launches)
        if (!launch->recorded && !launch->obstacle)
            claim(launch, find_by_parent(&list, launch, &images[launch->starter].process));
    candidates_free(&list);
}
