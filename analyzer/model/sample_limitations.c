#include "model/sample_limitations.h"

#include "trace/describe.h"

#define TELLING_PCT 10.0
#define TELLING_CUT_PCT 1.0

/* Less than this many periods is of no consequence. */
enum { TELLING_PERIODS = 5 };

/* Samples are written once a second, and a guessed end may be as late. */
static bool has_ended_early(const struct survey *survey)
{
    vec_each (image, &survey->images)
        if (image->process.end_ns >
            survey->sampling.time_ns + (image->end_guessed ? 3 * SECOND_NS : MILLISECOND_NS))
            return true;
    return false;
}

void sample_limitations_add_capture(const struct scope *scope, struct shortfalls *shortfalls)
{
    struct profile *profile = scope->profile;
    const struct sampling_record *sampling = &scope->survey->sampling;
    shortfalls->captures++;
    if (!sampling->period_ns)
        return;
    shortfalls->cpu_captures += !sampling->refusal_errno;
    shortfalls->blocked_captures += (sampling->flags & HL_SAMPLING_BLOCKED) != 0;
    if (sampling->refusal_errno) {
        char *text = sampling_refusal_text(sampling);
        limitation_add(profile, "cpu", false, "%s", text);
        free(text);
    }
    if (!(sampling->flags & HL_SAMPLING_BLOCKED))
        limitation_add(profile, "cpu", false,
                       "Blocked time is not sampled: /proc is not that of heaplock's PID "
                       "namespace. Mount one that is.");
    if (sampling->method == HL_CPU_BY_TIMER)
        profile->partial[METRIC_KERNEL_CPU_NS] = "timers do not tell page faults from other work";
    if (has_ended_early(scope->survey)) {
        limitation_add(profile, "cpu", false,
                       "Sampling ended after %s, when `record` did or the capture could not grow. "
                       "Later CPU time is " UNSAMPLED_NAME ", and later blocked time is missing.",
                       format_ns((double)(sampling->time_ns - scope->survey->start_ns)).text);
        limitation_mark_partial(profile, IF_CPU_UNSAMPLED | IF_BLOCKED_UNSAMPLED,
                                "sampling ended before the program did");
    }
}

static void add_share(struct profile *profile, double ns, double whole_ns, double telling_pct,
                      const char *rest)
{
    if (ns > TELLING_PERIODS * (double)profile->samples.period_ns &&
        100 * ns >= telling_pct * whole_ns)
        limitation_add(profile, "cpu", false, "%s of %s.", format_percent(100 * ns / whole_ns).text,
                       rest);
}

static void add_shares(struct profile *profile)
{
    const struct sample_facts *facts = &profile->samples;
    const int64_t *totals = profile->totals.sums;
    double cpu_ns = (double)facts->all_ns[false];
    add_share(profile, (double)facts->unsampled_ns[false], cpu_ns, TELLING_PCT,
              "CPU time is " UNSAMPLED_NAME
              ", as that of brief threads and processes is: raise --cpu-rate");
    add_share(profile, (double)facts->unsampled_ns[true], (double)facts->all_ns[true], TELLING_PCT,
              "blocked time is " UNSAMPLED_NAME
              ": the waits were too brief to look at, or ptrace is not allowed");
    add_share(profile, (double)facts->lacking_python_ns, cpu_ns, TELLING_PCT,
              "CPU time has no Python frames: threads had moved on before those were read");
    add_share(profile, profile->segments.count ? (double)facts->lacking_segment_ns : 0, cpu_ns,
              TELLING_PCT, "CPU time is in no segment, because its segment could not be told");
    add_share(profile, facts->has_kernel_stacks ? 0 : (double)totals[SUM_KERNEL_CPU_NS], cpu_ns,
              TELLING_PCT,
              "CPU time is in the kernel, heaplock's own included: to see for which code, record "
              "as root or with --cpu-method timer");
    add_share(profile, (double)totals[SUM_UNHOOKED_FUTEX_NS], (double)totals[SUM_BLOCKED_NS],
              TELLING_PCT,
              profile_was_attached(profile)
                  ? "blocked time is in futex waits that began before the attach, or that no hook "
                    "timed: see report --by unhooked"
                  : "blocked time is in futex waits that no hook timed: see report --by unhooked");
    struct tally unknown =
        function_total_sums(profile, profile_find_function(profile, UNKNOWN_CODE_NAME));
    add_share(profile, (double)unknown.sums[SUM_CPU_NS], cpu_ns, TELLING_CUT_PCT,
              "CPU time has a stack that ends early, shown as " UNKNOWN_CODE_NAME);
    add_share(profile, (double)unknown.sums[SUM_BLOCKED_NS], (double)facts->all_ns[true],
              TELLING_PCT, "blocked time has a stack that ends early, shown as " UNKNOWN_CODE_NAME);
}

static unsigned condition_unless(struct profile *profile, size_t sampled, size_t all,
                                 unsigned condition)
{
    const char *reason = "only some of the captures have samples; record them all with --cpu";
    if (sampled && sampled < all) {
        limitation_add(profile, "cpu", false, "CPU and blocked time are too low: %s.", reason);
        limitation_mark_partial(profile, condition, reason);
    }
    return sampled ? 0 : condition;
}

unsigned sample_limitations_add(struct profile *profile, const struct shortfalls *shortfalls)
{
    if (profile->samples.period_ns)
        add_shares(profile);
    return condition_unless(profile, shortfalls->cpu_captures, shortfalls->captures,
                            IF_CPU_UNSAMPLED) |
           condition_unless(profile, shortfalls->blocked_captures, shortfalls->captures,
                            IF_BLOCKED_UNSAMPLED);
}
