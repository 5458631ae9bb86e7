/* Each rule, on either side of its threshold. A process has two CPUs and one-second intervals. */
#include "analysis/signals.h"
#include "base/clock.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define MIB 1048576.0

enum outcome { SILENT, NOTABLE, INVESTIGATE };

/* One series is `early` until `step_at` seconds and `late` from then on. */
struct scenario {
    enum signal_rule rule;
    enum series series;
    double early, late;
    enum outcome outcome;
    unsigned step_at, seconds; /* 10 and 20 if 0 */
    bool trimmed, two_point, heap_grows;
};

static struct signal judge(struct scenario scenario)
{
    struct timeline_interval intervals[20] = {0};
    unsigned seconds = scenario.seconds ? scenario.seconds : 20,
             step_at = scenario.step_at ? scenario.step_at : 10;
    for (unsigned i = 0; i < seconds; i++) {
        intervals[i] = (struct timeline_interval){.start_ns = i * SECOND_NS,
                                                  .end_ns = (i + 1) * SECOND_NS,
                                                  .recorded_ns = SECOND_NS,
                                                  .rss_read_ns = (i + 1) * SECOND_NS,
                                                  .held_bytes = 1 << 30,
                                                  .snapshots = 1};
        for (int series = 0; series < SERIES_COUNT; series++)
            intervals[i].values[series] = NAN;
        intervals[i].values[SERIES_THREADS] = 4;
        intervals[i].values[SERIES_HEAP] = scenario.heap_grows ? i * 10 * MIB : 0;
        intervals[i].values[scenario.series] = i < step_at ? scenario.early : scenario.late;
        intervals[i].bytes = (uint64_t)fmax(intervals[i].values[SERIES_BYTE_RATE], 0);
    }
    struct timeline_trim trim = {18 * SECOND_NS, true};
    struct timeline_process process = {.pid = 1,
                                       .command = "server",
                                       .cpus = 2,
                                       .end_ns = seconds * SECOND_NS,
                                       .intervals = {intervals, seconds, 0},
                                       .trims = {&trim, scenario.trimmed, 0}};
    memcpy(process.initial, intervals[0].values, sizeof process.initial);
    struct timeline timeline = {.processes = {&process, 1, 0}};
    struct evaluation evaluation = {0};
    (scenario.two_point ? signals_find_between_ends : signals_find)(&evaluation, &timeline);
    struct signal found = {0};
    vec_each (signal, &evaluation.signals)
        if (signal->rule == scenario.rule)
            found = *signal;
    evaluation_free(&evaluation);
    return found;
}

#define CASE(rule_, series_, early_, late_, ...)                                                   \
    {                                                                                              \
        .rule = RULE_##rule_, .series = SERIES_##series_, .early = (early_), .late = (late_),      \
        .outcome = __VA_ARGS__                                                                     \
    }

static void test_thresholds(void **state)
{
    (void)state;
    static const struct scenario scenarios[] = {
        CASE(CPU_SUSTAINED, CPU, 139, 139, SILENT),
        CASE(CPU_SUSTAINED, CPU, 140, 140, NOTABLE),
        CASE(CPU_SUSTAINED, CPU, 100, 200, SILENT, .step_at = 9),
        CASE(CPU_SUSTAINED, CPU, 100, 200, NOTABLE, .step_at = 8),
        CASE(CPU_SUSTAINED, CPU, 169, 169, NOTABLE),
        CASE(CPU_SUSTAINED, CPU, 170, 170, INVESTIGATE),
        CASE(CPU_SUSTAINED, CPU, 150, 200, NOTABLE, .step_at = 5),
        CASE(CPU_SUSTAINED, CPU, 150, 200, INVESTIGATE, .step_at = 4),
        CASE(CPU_RISING, CPU, 111, 150, SILENT),
        CASE(CPU_RISING, CPU, 110, 150, NOTABLE),
        CASE(CPU_RISING, CPU, 10, 100, SILENT),
        CASE(HEAP_GROWTH, HEAP, 0, 31 * MIB, SILENT),
        CASE(HEAP_GROWTH, HEAP, 0, 32 * MIB, NOTABLE),
        CASE(HEAP_GROWTH, HEAP, 1000 * MIB, 1199 * MIB, SILENT),
        CASE(HEAP_GROWTH, HEAP, 1000 * MIB, 1200 * MIB, NOTABLE),
        CASE(HEAP_GROWTH, HEAP, 1000 * MIB, 1500 * MIB, INVESTIGATE),
        CASE(LARGE_BLOCK_GROWTH, LARGE, 0, 31 * MIB, SILENT),
        CASE(LARGE_BLOCK_GROWTH, LARGE, 0, 32 * MIB, NOTABLE),
        CASE(RSS_GROWTH, RSS, 10 * MIB, 73 * MIB, SILENT),
        CASE(RSS_GROWTH, RSS, 10 * MIB, 74 * MIB, NOTABLE),
        CASE(RETENTION, RSS, 10 * MIB, 500 * MIB, SILENT),
        CASE(RETENTION, RSS, 10 * MIB, 73 * MIB, SILENT, .trimmed = true),
        CASE(RETENTION, RSS, 10 * MIB, 74 * MIB, INVESTIGATE, .trimmed = true),
        CASE(FRAGMENTATION, FRAGMENTATION, 5, 19, SILENT),
        CASE(FRAGMENTATION, FRAGMENTATION, 11, 20, SILENT),
        CASE(FRAGMENTATION, FRAGMENTATION, 10, 20, NOTABLE),
        CASE(ALLOC_SUSTAINED, BYTE_RATE, 49 * MIB, 50 * MIB, SILENT),
        CASE(ALLOC_SUSTAINED, BYTE_RATE, 50 * MIB, 50 * MIB, NOTABLE),
        CASE(ALLOC_RISING, BYTE_RATE, 20 * MIB, 39 * MIB, SILENT),
        CASE(ALLOC_RISING, BYTE_RATE, 1 * MIB, 10 * MIB, SILENT),
        CASE(ALLOC_RISING, BYTE_RATE, 10 * MIB, 20 * MIB, NOTABLE),
        CASE(ALLOC_CHURN, BYTE_RATE, 49 * MIB, 49 * MIB, SILENT),
        CASE(ALLOC_CHURN, BYTE_RATE, 50 * MIB, 50 * MIB, NOTABLE),
        CASE(ALLOC_CHURN, BYTE_RATE, 50 * MIB, 50 * MIB, SILENT, .heap_grows = true),
        CASE(LOCK_BURDEN, WAIT, 0.19e9, 0.19e9, SILENT),
        CASE(LOCK_BURDEN, WAIT, 0.2e9, 0.2e9, NOTABLE),
        CASE(LOCK_BURDEN, WAIT, 0.39e9, 0.39e9, NOTABLE),
        CASE(LOCK_BURDEN, WAIT, 0.4e9, 0.4e9, INVESTIGATE),
    };
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        struct signal signal = judge(scenarios[i]);
        enum outcome outcome = !signal.id                      ? SILENT
                               : signal.label == LABEL_NOTABLE ? NOTABLE
                                                               : INVESTIGATE;
        if (outcome != scenarios[i].outcome)
            fail_msg("scenario %zu gave outcome %d", i, outcome);
    }
}

static void test_confidence_follows_the_evidence(void **state)
{
    (void)state;
    struct scenario scenario =
        CASE(HEAP_GROWTH, HEAP, 0, 40 * MIB, NOTABLE, .step_at = 2, .seconds = 4);
    assert_null(judge(scenario).id);
    scenario.seconds = 5;
    assert_int_equal(judge(scenario).confidence, CONFIDENCE_MEDIUM);
    scenario.seconds = 9;
    assert_int_equal(judge(scenario).confidence, CONFIDENCE_MEDIUM);
    scenario.seconds = 10;
    assert_int_equal(judge(scenario).confidence, CONFIDENCE_HIGH);
    scenario.two_point = true;
    assert_true(judge(scenario).id && judge(scenario).confidence == CONFIDENCE_LOW);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_thresholds),
                                       cmocka_unit_test(test_confidence_follows_the_evidence)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
