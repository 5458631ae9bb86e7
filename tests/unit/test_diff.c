/* The verdicts that docs/comparing.md promises, on runs with chosen figures. */
#include "analysis/diff.h"
#include "builder.h"
#include "model/load.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* A run that lasts a second unless it says otherwise. Beside its work, main;rest allocates. */
struct run {
    uint64_t allocs, hold_ms, other_allocs, seconds;
    const char *stack; /* main;work if null */
    bool loses_events;
};

struct side_runs {
    const struct run *runs;
    size_t count;
};

#define RUNS(...)                                                                                  \
    ((struct side_runs){(struct run[]){__VA_ARGS__},                                               \
                        sizeof((struct run[]){__VA_ARGS__}) / sizeof(struct run)})
#define ALLOCS(count)                                                                              \
    {                                                                                              \
        .allocs = (count)                                                                          \
    }
#define HELD(ms)                                                                                   \
    {                                                                                              \
        .hold_ms = (ms)                                                                            \
    }

static void add_allocs(struct builder *builder, const char *stack, uint64_t allocs)
{
    builder_count(builder, (struct hl_counter){
                               .key = hl_key(0, builder_stack(builder, stack), HL_COUNTER_HEAP),
                               .values = {[HL_HEAP_ALLOCS] = allocs, [HL_HEAP_FREES] = allocs}});
}

static void add_run(struct diff *diff, enum side side, struct run run)
{
    struct builder *builder = builder_open();
    const char *stack = run.stack ?: "main;work";
    builder_image(builder, &(struct process_record){.pid = 1, .start_ns = SECOND_NS});
    builder_tick(builder, SECOND_NS);
    add_allocs(builder, stack, run.allocs);
    add_allocs(builder, "main;rest", run.other_allocs);
    if (run.hold_ms)
        builder_count(
            builder,
            (struct hl_counter){.key = hl_key(0, builder_stack(builder, stack), HL_COUNTER_LOCK),
                                .detail = builder_lock(builder, "mutex"),
                                .values = {1, [HL_LOCK_HOLD_NS] = run.hold_ms * MILLISECOND_NS}});
    builder_add(builder, (struct record){.tag = HL_RECORD_SUMMARY,
                                         .summary = {.ending = HL_ENDING_EXIT,
                                                     .end_ns = (1 + (run.seconds ?: 1)) * SECOND_NS,
                                                     .losses[HL_LOSS_EVENTS] = run.loses_events}});
    struct profile *profile =
        profile_load(builder_finish(builder), (struct feed){0}, &(struct error){""});
    assert_non_null(profile);
    diff_add_run(diff, side, profile);
    profile_free(profile);
    builder_close(builder);
}

static enum verdict verdict_with(struct diff_options options, struct side_runs base,
                                 struct side_runs new)
{
    struct diff *diff = diff_new(&options, base.count, new.count);
    for (size_t i = 0; i < base.count; i++)
        add_run(diff, SIDE_BASE, base.runs[i]);
    for (size_t i = 0; i < new.count; i++)
        add_run(diff, SIDE_NEW, new.runs[i]);
    diff_finish(diff);
    enum verdict verdict = diff->verdict;
    diff_free(diff);
    return verdict;
}

#define EXPECT(verdict, base, new, ...)                                                            \
    assert_int_equal(verdict_with((struct diff_options){__VA_ARGS__}, base, new), VERDICT_##verdict)

static void test_exact_counts_must_pass_threshold_and_floor(void **state)
{
    (void)state;
    EXPECT(UNCHANGED, RUNS(ALLOCS(10000)), RUNS(ALLOCS(10099)), 0);
    EXPECT(REGRESSED, RUNS(ALLOCS(10000)), RUNS(ALLOCS(10100)), 0);
    EXPECT(IMPROVED, RUNS(ALLOCS(10000)), RUNS(ALLOCS(9900)), 0);
    EXPECT(UNCHANGED, RUNS(ALLOCS(5)), RUNS(ALLOCS(14)), 0);
    EXPECT(REGRESSED, RUNS(ALLOCS(5)), RUNS(ALLOCS(15)), 0);
    EXPECT(REGRESSED, RUNS(ALLOCS(10000)), RUNS(ALLOCS(10001)), .threshold_given = true);
}

static void test_a_thousandth_of_the_total_is_a_floor(void **state)
{
    (void)state;
    struct run base = {.allocs = 1000, .other_allocs = 999000}, under = base, over = base;
    under.allocs = 1999;
    over.allocs = 2001;
    EXPECT(UNCHANGED, RUNS(base), RUNS(under), 0);
    EXPECT(REGRESSED, RUNS(base), RUNS(over), 0);
}

static void test_timings_need_several_runs_that_agree(void **state)
{
    (void)state;
    struct side_runs steady = RUNS(HELD(100), HELD(102), HELD(98), HELD(101), HELD(99));
    EXPECT(REGRESSED, steady, RUNS(HELD(200), HELD(204), HELD(196), HELD(202), HELD(198)), 0);
    EXPECT(UNCHANGED, steady, RUNS(HELD(101), HELD(103), HELD(99), HELD(102), HELD(100)), 0);
    EXPECT(INCONCLUSIVE, steady, RUNS(HELD(50), HELD(400), HELD(90), HELD(300), HELD(120)), 0);
    EXPECT(INCONCLUSIVE, RUNS(HELD(100)), RUNS(HELD(900)), .one_metric = true,
           .metric = METRIC_HOLD_NS);
}

static void test_moved_work_and_longer_runs_are_no_change(void **state)
{
    (void)state;
    struct run renamed = {.allocs = 5000, .stack = "main;renamed"};
    struct run longer = {.allocs = 10000, .seconds = 2};
    EXPECT(UNCHANGED, RUNS(ALLOCS(5000)), RUNS(renamed), 0);
    EXPECT(REGRESSED, RUNS(ALLOCS(5000)), RUNS(longer), 0);
    EXPECT(UNCHANGED, RUNS(ALLOCS(5000)), RUNS(longer), .per_second = true);
    EXPECT(REGRESSED, RUNS(ALLOCS(4000)), RUNS(longer), .per_second = true);
}

static void test_an_incomplete_run_proves_nothing(void **state)
{
    (void)state;
    struct run lossy = {.allocs = 100, .loses_events = true};
    EXPECT(INCONCLUSIVE, RUNS(ALLOCS(5000)), RUNS(lossy), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_exact_counts_must_pass_threshold_and_floor),
        cmocka_unit_test(test_a_thousandth_of_the_total_is_a_floor),
        cmocka_unit_test(test_timings_need_several_runs_that_agree),
        cmocka_unit_test(test_moved_work_and_longer_runs_are_no_change),
        cmocka_unit_test(test_an_incomplete_run_proves_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
