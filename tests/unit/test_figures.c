/* Figures and limitations of captures that a real run cannot be made to give on demand.
 * Times are milliseconds since the run began, and the interval is 100. */
#include "analysis/evaluation.h"
#include "builder.h"
#include "render/report.h"
#include "trace/bytes.h"

#include <limits.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define MS UINT64_C(1000000)
#define AT(ms) ((1000 + (uint64_t)(ms)) * MS)
#define MIB (UINT64_C(1) << 20)
#define ADD(name, ...) builder_add(builder, (struct record){.tag = HL_RECORD_##name, __VA_ARGS__})
#define LOAD(...) load(&(struct filter){__VA_ARGS__})

enum { OUTER = 11, INNER = 22, OTHER = 33 }; /* PID namespaces */

static struct builder *builder;
static const char *path;
static struct profile *profile;
static uint32_t ticks;

static int tear_down(void **state)
{
    (void)state;
    profile_free(profile);
    if (builder)
        builder_close(builder);
    builder = NULL;
    profile = NULL;
    path = NULL;
    return 0;
}

static void image(int start_ms, const char *name, struct process_record process)
{
    builder = builder ?: builder_open();
    process.start_ns = AT(start_ms);
    process.interval_ns = 100 * MS;
    process.executable = text_of(name);
    builder_image(builder, &process);
    ticks = 0;
}

static void tick(int time_ms, struct tick_record record)
{
    record.index = ticks++;
    record.time_ns = AT(time_ms);
    ADD(TICK, .tick = record);
}

static void count(const char *thread, const char *phase, uint64_t bytes, uint64_t freed_bytes)
{
    uint64_t key = hl_key(builder_context(builder, thread, phase, NULL),
                          builder_stack(builder, "main;work"), HL_COUNTER_HEAP);
    builder_count(builder,
                  (struct hl_counter){.key = key | hl_size_class(bytes + freed_bytes),
                                      .values = {bytes > 0, bytes, freed_bytes > 0, freed_bytes}});
}

static void end(int time_ms, struct hl_summary summary)
{
    summary.ending = summary.ending ?: HL_ENDING_EXIT;
    summary.end_ns = AT(time_ms);
    ADD(SUMMARY, .summary = summary);
}

static const char *finish(void)
{
    return path = path ?: builder_finish(builder);
}

static const struct tally *load(const struct filter *filter)
{
    struct error error;
    finish();
    profile_free(profile);
    profile = profile_load(path, (struct feed){.filter = filter}, &error);
    assert_non_null(profile);
    return &profile->totals;
}

static text_list one(const char **pattern)
{
    return (text_list){pattern, 1, 0};
}

/* -1 if not measured. */
static int64_t figure(const struct tally *tally, enum metric metric)
{
    double value = metric_value(profile, tally, metric);
    return isnan(value) ? -1 : (int64_t)value;
}

static int64_t allocs_between(const char *from, const char *to)
{
    return figure(LOAD(.from = from, .to = to), METRIC_ALLOCS);
}

static bool says(const char *words)
{
    vec_each (limitation, &profile->limitations)
        if (strstr(limitation->text, words))
            return true;
    return false;
}

static void mark(int time_ms, const char *phase, uint64_t previous_peak_bytes)
{
    ADD(MARK, .mark = {AT(time_ms), builder_name(builder, phase)});
    tick(time_ms, (struct tick_record){.previous_peak_bytes = previous_peak_bytes});
}

static void test_each_phase_peaks_in_its_highest_process(void **state)
{
    (void)state;
    static const uint64_t sizes[][2] = {{500, 100}, {200, 900}};
    for (uint32_t i = 0; i < 2; i++) {
        image(0, "app", (struct process_record){.pid = 1 + i});
        mark(0, "first", 0);
        count("main", "first", sizes[i][0], 0);
        mark(10, "second", sizes[i][0]);
        count("main", "second", sizes[i][1], 0);
        end(20, (struct hl_summary){.peak_bytes = sizes[i][0] + sizes[i][1]});
    }
    load(NULL);
    assert_int_equal(figure(&profile->phases.items[0].tally, METRIC_PEAK_BYTES), 500);
    assert_int_equal(figure(&profile->phases.items[1].tally, METRIC_PEAK_BYTES), 1100);
    LOAD(.from = "second");
    assert_int_equal(figure(&profile->phases.items[0].tally, METRIC_PEAK_BYTES), 0);
    assert_int_equal(figure(&profile->phases.items[1].tally, METRIC_PEAK_BYTES), 1100);
}

static int64_t peak_when_recorded_as(uint64_t recorded_bytes, const char *second_thread)
{
    tear_down(NULL);
    image(0, "app", (struct process_record){.pid = 1});
    mark(0, "load", 0);
    count("main", "load", MIB, 0);
    count(second_thread, "load", MIB, 0);
    end(10, (struct hl_summary){.peak_bytes = recorded_bytes});
    return figure(load(NULL), METRIC_PEAK_BYTES);
}

static void test_raced_peak_is_charged_to_no_function(void **state)
{
    (void)state;
    assert_int_equal(peak_when_recorded_as(3 * MIB, "main"), 2 * MIB);
    assert_int_equal(peak_when_recorded_as(2 * MIB + 40000, "worker"), 2 * MIB);
    assert_int_equal(peak_when_recorded_as(3 * MIB, "worker"), 3 * MIB);
    assert_int_equal(figure(&profile->phases.items->tally, METRIC_PEAK_BYTES), 3 * MIB);
    assert_int_equal(figure(&profile->functions.items->self, METRIC_PEAK_BYTES), MIB);
    assert_int_equal(
        figure(function_total(profile, profile_find_function(profile, "main")), METRIC_PEAK_BYTES),
        2 * MIB);
    const char *pattern = "work";
    assert_int_equal(figure(LOAD(.patterns[SELECT_FOCUS] = one(&pattern)), METRIC_PEAK_BYTES),
                     2 * MIB);
}

/* One allocation in each tick. Those from `self_timed_ms` on are ended by the process. */
static void ticks_between(int from_ms, int to_ms, int self_timed_ms)
{
    for (int time_ms = from_ms; time_ms < to_ms; time_ms += 100) {
        tick(time_ms, (struct tick_record){.self_timed = time_ms >= self_timed_ms});
        count("main", NULL, 100, 0);
    }
}

static void test_ranges_around_a_stall(void **state)
{
    (void)state;
    image(0, "app", (struct process_record){.pid = 1});
    ticks_between(0, 600, INT_MAX);
    ticks_between(2000, 3000, INT_MAX);
    end(3000, (struct hl_summary){0});
    image(0, "brief", (struct process_record){.pid = 2});
    ticks_between(0, 200, INT_MAX);
    end(200, (struct hl_summary){0});
    ADD(STALL, .stall = {AT(500), AT(2000)});

    assert_int_equal(allocs_between("1s", "1.5s"), -1);
    assert_true(says("stopped or starved from 500 ms to 2.00 s") && profile->complete);
    assert_int_equal(allocs_between("550ms", NULL), -1);
    assert_int_equal(allocs_between(NULL, "1s"), -1);
    assert_int_equal(allocs_between("400ms", "2.1s"), 3);
    assert_int_equal(allocs_between("2s", NULL), 10);
    const char *name = "brief";
    assert_int_equal(figure(LOAD(.to = "1s", .patterns[SELECT_PID] = one(&name)), METRIC_ALLOCS),
                     2);
}

static void test_own_clock_ends_a_stall(void **state)
{
    (void)state;
    image(0, "app", (struct process_record){.pid = 1});
    ticks_between(0, 600, INT_MAX);
    ticks_between(1000, 2000, 1000);
    end(2000, (struct hl_summary){0});
    ADD(STALL, .stall = {AT(500), UINT64_MAX});
    assert_int_equal(allocs_between("800ms", NULL), -1);
    assert_int_equal(allocs_between("1.5s", NULL), 5);
}

static void test_short_and_unrecorded_ranges(void **state)
{
    (void)state;
    image(0, "app", (struct process_record){.pid = 1});
    ticks_between(0, 200, INT_MAX);
    ticks_between(1000, 1100, INT_MAX);
    end(3000, (struct hl_summary){.failure = HL_FAILURE_CREATE});
    assert_int_equal(allocs_between("120ms", "180ms"), -1);
    assert_true(says("--interval"));
    assert_int_equal(allocs_between("90ms", "110ms"), 1);
    assert_int_equal(allocs_between("520ms", "580ms"), 0);
    assert_int_equal(allocs_between("2s", "3s"), -1);
    assert_true(says("no recorded time"));
}

static void launch(int time_ms, uint32_t pid, const char *program, enum hl_obstacle obstacle)
{
    ADD(LAUNCH, .launch = {AT(time_ms), pid, text_of(program), .obstacle = obstacle});
}

static void test_one_pid_in_several_namespaces(void **state)
{
    (void)state;
    image(0, "outer", (struct process_record){.pid = 7, .pid_namespace = OUTER});
    ADD(SUMMARY);
    image(10, "inner", (struct process_record){.pid = 7, .pid_namespace = INNER});
    ADD(SUMMARY);
    image(20, "other", (struct process_record){.pid = 7, .pid_namespace = OTHER});
    ADD(SUMMARY);
    image(30, "without_proc", (struct process_record){.pid = 7});
    ADD(SUMMARY);
    image(40, "first", (struct process_record){.pid = 8, .pid_namespace = OUTER});
    ADD(SUMMARY);
    image(50, "second", (struct process_record){.pid = 8, .pid_namespace = INNER});
    ADD(SUMMARY);
    ADD(EXIT, .exit = {AT(60), 8, .wait_status = 3 << 8, .pid_namespace = OUTER});
    load(NULL);
    static const enum process_ending endings[] = {PROCESS_KILLED, PROCESS_KILLED, PROCESS_EXECED,
                                                  PROCESS_KILLED, PROCESS_EXITED, PROCESS_KILLED};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        assert_int_equal(profile->processes.items[i].ending, endings[i]);
    assert_int_equal(profile->process_count, 5);
    assert_true(says("raw exit system call"));
}

static void test_launches(void **state)
{
    (void)state;
    image(0, "starter", (struct process_record){.pid = 7, .pid_namespace = OUTER});
    launch(10, 8, "contained", HL_OBSTACLE_NONE);
    launch(11, 9, "static", HL_OBSTACLE_NONE);
    launch(5, 0, "jailed", HL_OBSTACLE_LIBRARY_ABSENT);
    launch(6, 10, "demoted", HL_OBSTACLE_CAPTURE_FORBIDDEN);
    image(20, "contained", (struct process_record){.pid = 1, .pid_namespace = INNER});
    image(30, "its_child",
          (struct process_record){.pid = 9, .parent_pid = 1, .pid_namespace = INNER});
    load(NULL);
    assert_false(says("contained") || profile->complete);
    assert_true(says("static: started but not recorded, so its events are missing. A static"));
    assert_true(
        says("jailed: started but not recorded, so its events are missing. It ran in a chroot"));
    assert_true(
        says("demoted: started but not recorded, so its events are missing. It ran as a user"));
}

static void test_notes(void **state)
{
    (void)state;
    image(0, "wrapped", (struct process_record){.pid = 1, .notes = HL_NOTE_ALLOCATOR_FIRST});
    ticks_between(0, 100, INT_MAX);
    end(100, (struct hl_summary){.peak_bytes = 100});
    image(0, "hidden", (struct process_record){.pid = 2, .notes = HL_NOTE_ALLOCATOR_FIRST});
    image(0, "host", (struct process_record){.pid = 3});
    end(100, (struct hl_summary){.notes = HL_NOTE_DLMOPEN | HL_NOTE_DEEPBIND});

    const char *name = "wrapped";
    assert_int_equal(figure(LOAD(.patterns[SELECT_PID] = one(&name)), METRIC_ALLOCS), 1);
    assert_true(says("passes on") && !profile->hidden_heap && profile->complete);
    name = "hidden";
    assert_int_equal(figure(LOAD(.patterns[SELECT_PID] = one(&name)), METRIC_ALLOCS), -1);
    assert_true(says("Put libheaplock.so first in LD_PRELOAD") && !says("passes on"));
    load(NULL);
    assert_true(says("dlmopen") && says("RTLD_DEEPBIND") && profile->hidden_heap &&
                !profile->complete);
}

/* In a run of 10 s. */
static bool tells_of(struct hl_delay delay, uint64_t wait_ns)
{
    tear_down(NULL);
    image(0, "app", (struct process_record){.pid = 1});
    tick(0, (struct tick_record){0});
    builder_count(builder, (struct hl_counter){.key = hl_key(0, 0, HL_COUNTER_WAIT),
                                               .values = {1, wait_ns, wait_ns}});
    end(10000, (struct hl_summary){.delay = delay});
    load(NULL);
    return says("The recorder delayed threads");
}

static void test_recorder_delay(void **state)
{
    (void)state;
    assert_false(tells_of((struct hl_delay){99 * MS, 900 * MS, 9 * MS, 49 * MS}, MS));
    assert_true(tells_of((struct hl_delay){.longest_ns = 50 * MS}, 0));
    assert_true(tells_of((struct hl_delay){.waited_ns = 100 * MS}, 0));
    assert_false(tells_of((struct hl_delay){.holding_ns = 10 * MS}, 0));
    assert_false(tells_of((struct hl_delay){.holding_ns = 10 * MS}, 201 * MS));
    assert_true(tells_of((struct hl_delay){.holding_ns = 10 * MS}, 200 * MS) && profile->complete);

    json_t *report = report_json(profile, &(struct report_options){0});
    json_int_t holding_ns = 0;
    json_unpack(report, "{s[{s{sI}}]}", "processes", "recorder_delay", "holding_ns", &holding_ns);
    assert_int_equal(holding_ns, 10 * MS);
    json_decref(report);
}

/* Two processes with one pid. The first keeps its half a CPU busy, and the second allocates. */
static void test_evaluation_in_containers(void **state)
{
    (void)state;
    image(0, "busy",
          (struct process_record){
              .pid = 1, .pid_namespace = INNER, .cpus = 8, .quota_millicpus = 500});
    for (int time_ms = 0; time_ms <= 10000; time_ms += 100) {
        tick(time_ms, (struct tick_record){.cpu_ns = time_ms * MS / 2});
        ADD(ALLOCATOR, .allocator = {AT(time_ms), MIB, .held_bytes = 0});
    }
    image(0, "other",
          (struct process_record){
              .pid = 1, .pid_namespace = OTHER, .cpus = 2, .quota_millicpus = 4000});
    ticks_between(0, 10000, INT_MAX);

    struct error error;
    struct evidence evidence = {0};
    struct feed feeds[EVIDENCE_FEEDS];
    evidence_feeds(feeds, &evidence, NULL);
    finish();
    assert_true(load_feeds((struct load){&path, 1, NULL}, feeds, COUNT_OF(feeds), &error));
    const struct timeline *timeline = &evidence.timeline;
    assert_true(timeline->processes.items[0].cpus == 0.5 && timeline->processes.items[1].cpus == 2);
    vec_each (interval, &timeline->total.intervals)
        assert_true(isnan(interval->values[SERIES_FRAGMENTATION]));
    struct evaluation evaluation = evaluation_make(&evidence, false);
    assert_int_equal(evaluation.signals.count, 1);
    assert_non_null(strstr(evaluation.signals.items->summary, "100% of the 0.5 available"));
    assert_int_equal(evaluation.signals.items->sites.count, 0);
    evaluation_free(&evaluation);
    evidence_free(&evidence);
}

static void test_later_kinds_of_counter_and_lock(void **state)
{
    (void)state;
    image(0, "app", (struct process_record){.pid = 1});
    tick(0, (struct tick_record){0});
    uint32_t node = builder_stack(builder, "main;work");
    uint32_t lock = ADD(LOCK, .lock = {.kind = 77, .origin = HL_LOCK_FIRST_USED, .place = node});
    const struct hl_counter counters[] = {
        {.key = hl_key(0, node, HL_COUNTER_HEAP), .values = {3, 30}},
        {.key = hl_key(999, 999, 14), .detail = UINT32_MAX, .values = {5, 6, 7, 8, 9, 10}},
        {.key = hl_key(0, node, HL_COUNTER_LOCK), .detail = lock, .values = {4}}};
    ADD(COUNTS, .counts = {.count = COUNT_OF(counters), .counters = counters});
    const struct tally *totals = LOAD(0);
    assert_true(profile->complete && !profile->limitations.count);
    assert_true(figure(totals, METRIC_ALLOCS) == 3 && figure(totals, METRIC_ACQUISITIONS) == 4);
    assert_string_equal(lock_kind_name(profile->locks.items[1].kind), "other");
}

static void count_record(void *context, const struct record *record)
{
    (void)record;
    ++*(int *)context;
}

static void test_reading_for_the_command_line_stops_there(void **state)
{
    (void)state;
    image(0, "app", (struct process_record){.pid = 1});
    ADD(MARK, .mark.name = 99); /* invalid, for a reader that gets this far */
    struct error error;
    struct capture *capture = capture_open(finish(), &error);
    int records = 0;
    assert_true(image_read(capture, capture->images.items, RECORD_BIT(HL_RECORD_PROCESS),
                           count_record, &records, &error));
    assert_true(records == 1 && !capture->losses.count);
    assert_true(image_read(capture, capture->images.items, 0, count_record, &records, &error));
    assert_int_equal(capture->losses.count, 1);
    capture_close(capture);
}

#define TEST(name) cmocka_unit_test_teardown(test_##name, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_phase_peaks_in_its_highest_process),
        TEST(raced_peak_is_charged_to_no_function),
        TEST(ranges_around_a_stall),
        TEST(own_clock_ends_a_stall),
        TEST(short_and_unrecorded_ranges),
        TEST(one_pid_in_several_namespaces),
        TEST(launches),
        TEST(notes),
        TEST(recorder_delay),
        TEST(evaluation_in_containers),
        TEST(later_kinds_of_counter_and_lock),
        TEST(reading_for_the_command_line_stops_there),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
