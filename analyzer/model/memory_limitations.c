#include "model/memory_limitations.h"

#include "model/limitations.h"
#include "model/names.h"
#include "trace/describe.h"

static const char *why_unsearched(const struct process *process)
{
    if (process->leak_check.time_ns)
        return check_outcome_text(process->leak_check.outcome);
    if (process->ending == PROCESS_RUNNING)
        return "it still runs; use `heaplock ctl leak-check`";
    if (process->ending == PROCESS_DETACHED)
        return "`heaplock attach` was killed first";
    if (process->ending != PROCESS_EXITED)
        return "it did not exit by itself; use `heaplock ctl leak-check` before it is killed";
    return process->sight & HL_SEES_LOST_BLOCKS
               ? "it left by a raw exit system call, or had no `record` and could not start "
                 "`heaplock`; use `heaplock ctl leak-check` while it runs"
               : "it was recorded without --leak-check";
}

static void describe_search(struct profile *profile, const struct process *process)
{
    const struct leak_check_record *check = &process->leak_check;
    const char *name = process->name;
    uint64_t start_ns = profile->captures.items[process->capture].start_ns;
    if (!(check->flags & HL_CHECK_AT_EXIT))
        limitation_add(profile, "leak_check", false,
                       "%s: lost blocks are as of the leak check at %s, which held it for %s.",
                       name, format_ns((double)(check->time_ns - start_ns)).text,
                       format_ns((double)check->held_ns).text);
    if (!(check->flags & HL_CHECK_AT_EXIT) && process->ending == PROCESS_EXITED)
        limitation_mark_partial(
            profile, IF_UNSEARCHED,
            name_adopt(profile, xasprintf("%s ran on after its leak check, and was not "
                                          "searched as it exited; use `record --leak-check`",
                                          name)));
    if (check->flags & HL_CHECK_CAUTIOUS)
        limitation_add(profile, "leak_check", false,
                       "%s has blocks that were not recorded, as from before a fork or an attach. "
                       "So pointers in "
                       "free memory counted too, and more may be lost than is shown.",
                       name);
}

/* What an exec leaves behind is gone with the image, and lost to nobody. */
static bool add_searches(struct profile *profile)
{
    size_t searched = 0, missed = 0;
    const struct process *example = NULL;
    bool was_wanted = false;
    vec_each (process, &profile->processes) {
        if (!process->selected || process->is_unrecorded)
            continue;
        was_wanted |= process->sight & HL_SEES_LOST_BLOCKS || process->leak_check.time_ns;
        if (process_was_searched(process)) {
            searched++;
            describe_search(profile, process);
        } else if (process->ending != PROCESS_EXECED && !missed++) {
            example = process;
        }
    }
    if (!example || !was_wanted)
        return searched;
    char *others =
        missed > 1 ? xasprintf(", nor were %zu more processes", missed - 1) : xstrdup("");
    const char *reason =
        name_adopt(profile, xasprintf("%s was not searched for lost blocks%s: %s", example->name,
                                      others, why_unsearched(example)));
    free(others);
    limitation_add(profile, "unsearched", false, "%s.", reason);
    limitation_mark_partial(profile, IF_UNSEARCHED, reason);
    return searched;
}

unsigned memory_limitations_add(struct profile *profile, uint64_t suppressed_bytes)
{
    unsigned conditions = IF_RSS_UNSPLIT | (add_searches(profile) ? 0 : IF_UNSEARCHED);
    vec_each (process, &profile->processes) {
        if (!process->selected || process->is_unrecorded)
            continue;
        conditions |= process->sight & HL_SEES_MAPPINGS ? 0 : IF_MAPPINGS_UNSEEN;
        if (process->memory.time_ns)
            conditions &= ~(unsigned)IF_RSS_UNSPLIT;
        else if (process->tally.sums[SUM_MAPPED_BYTES])
            limitation_mark_partial(
                profile, IF_RSS_UNSPLIT,
                "the RSS of some processes that have mappings was never split into parts; "
                "select the others by `process`");
    }
    if ((int64_t)suppressed_bytes > 0)
        limitation_add(profile, "suppressed", false,
                       "--suppress leaves out %s that was live at exit, and the lost blocks that "
                       "hang from it.",
                       format_bytes((double)suppressed_bytes).text);
    return conditions;
}
