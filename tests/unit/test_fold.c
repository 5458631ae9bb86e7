/* Writes the same random capture twice, folds one, and compares what they say. */
#include "analysis/timeline.h"
#include "builder.h"
#include "heaplock/format/wait_bucket.h"
#include "render/locks.h"
#include "render/report.h"
#include "run/fold/fold.h"
#include "run/fold/grid.h"
#include "trace/codec.h"
#include "trace/events.h"
#include "trace/usage.h"

#include <fcntl.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/param.h>
#include <unistd.h>

#include <cmocka.h>

#define TICK_NS (SECOND_NS / 10)
#define AT(tick) (SECOND_NS + (uint64_t)(tick)*TICK_NS)
#define RECORD(name, ...) ((struct record){.tag = HL_RECORD_##name, __VA_ARGS__})
#define FILTER(...) (&(struct filter){__VA_ARGS__})

enum { TICKS = 6000, STACKS = 12, THREADS = 2, BLOCKS = 400, EVENTS = 20, PID = 7 };
enum {
    LOAD_TICK = 1234,
    PAUSE_TICK = 2501,
    RESUME_TICK = 2777,
    CALM_TICK = 4321,
    SNAPSHOT_TICK = 3333
};

struct twin {
    struct builder *builder;
    const char *path;
};

struct late_counts {
    int due_tick;
    struct record record;
    struct hl_counter counter;
};

/* A process, as the recorder would see it. */
struct simulation {
    struct builder *builder;
    const char *phase;
    uint32_t nodes[STACKS], lock, tick;
    struct {
        uint64_t key, bytes;
    } blocks[BLOCKS];
    uint64_t live_bytes, peak_bytes, epoch, highest_bytes;
    VEC(struct late_counts) late;
};

static struct twin plain, folded;
static uint64_t true_peak_bytes;

static uint32_t below(uint32_t limit)
{
    return (uint32_t)random() % limit;
}

static uint64_t random_key(struct simulation *run, enum hl_counter_kind kind)
{
    uint32_t context = builder_context(run->builder, below(THREADS) ? "a" : "b", run->phase, NULL);
    return hl_key(context, run->nodes[below(STACKS)], kind);
}

/* An idle thread's counters are written long after their tick, some only at the end. */
static void count(struct simulation *run, int now, struct hl_counter counter)
{
    struct record record =
        RECORD(COUNTS, .counts = {.tick = run->tick, .epoch = (uint32_t)run->epoch, .count = 1});
    int delay = (int)(below(100) ? below(4) : below(2 * TICKS));
    vec_push(&run->late, (struct late_counts){now + delay, record, counter});
}

static void write_counts_due(struct simulation *run, int now)
{
    size_t kept = 0;
    vec_each (late, &run->late) {
        late->record.counts.counters = &late->counter;
        if (late->due_tick <= now)
            builder_add(run->builder, late->record);
        else
            run->late.items[kept++] = *late;
    }
    run->late.count = kept;
}

/* The allocation that makes a peak is before that peak. */
static void replace_block(struct simulation *run, int now)
{
    typeof(&run->blocks[0]) block = &run->blocks[below(BLOCKS)];
    if (block->bytes) {
        run->live_bytes -= block->bytes;
        count(run, now,
              (struct hl_counter){block->key, .values = {0, 0, 1, block->bytes, 0, -block->bytes}});
        block->bytes = 0;
        return;
    }
    uint64_t bytes = block->bytes = 1 + below(5000);
    block->key = random_key(run, HL_COUNTER_HEAP) | hl_size_class(bytes);
    count(run, now, (struct hl_counter){block->key, .values = {1, bytes, 0, 0, 0, bytes}});
    if ((run->live_bytes += bytes) > run->peak_bytes) {
        run->peak_bytes = run->live_bytes;
        run->epoch++;
    }
    run->highest_bytes = MAX(run->highest_bytes, run->live_bytes);
}

static void wait_for_lock(struct simulation *run, int now)
{
    uint64_t key = random_key(run, HL_COUNTER_LOCK), holder = random_key(run, HL_COUNTER_CAUSED);
    uint64_t ns = 1000 + below(1000), blamed_ns = below(1 << 30); /* ties have no fixed order */
    count(run, now, (struct hl_counter){key, run->lock, 0, {2, below(9999)}});
    count(run, now,
          (struct hl_counter){hl_key_with_kind(key, HL_COUNTER_WAIT),
                              run->lock | hl_wait_bucket(ns) << HL_LOCK_BITS,
                              0,
                              {1, ns, ns}});
    count(run, now,
          (struct hl_counter){hl_key_with_kind(key, HL_COUNTER_BLOCKED_BY),
                              run->lock,
                              hl_key_node(holder),
                              {blamed_ns}});
    count(run, now, (struct hl_counter){holder, run->lock, 0, {blamed_ns}});
}

static void start_tick(struct simulation *run, int now)
{
    if (now == LOAD_TICK || now == CALM_TICK) {
        run->phase = now == LOAD_TICK ? "load" : "calm";
        builder_add(run->builder,
                    RECORD(MARK, .mark = {AT(now), builder_name(run->builder, run->phase)}));
    }
    if (now == PAUSE_TICK || now == RESUME_TICK)
        builder_add(run->builder, RECORD(SWITCH, .switched = {AT(now), now == RESUME_TICK}));
    run->tick = (uint32_t)now;
    builder_add(run->builder,
                RECORD(TICK, .tick = {run->tick, AT(now), (uint64_t)now * TICK_NS, THREADS,
                                      run->peak_bytes, run->epoch, .self_timed = 0}));
    run->peak_bytes = run->live_bytes;
    run->epoch = 1;
}

static void write_image(struct builder *builder)
{
    struct simulation run = {.builder = builder};
    builder_image(builder, &(struct process_record){.pid = PID,
                                                    .start_ns = AT(0),
                                                    .origin = HL_ORIGIN_ATTACH,
                                                    .interval_ns = TICK_NS,
                                                    .sight = HL_SEES_BLOCKING | HL_SEES_MAPPINGS,
                                                    .executable = text_of("server")});
    run.lock = builder_lock(builder, "table_lock");
    for (int i = 0; i < STACKS; i++)
        run.nodes[i] = builder_stack(builder, (char[]){'m', ';', 'f', (char)('a' + i), 0});
    for (int now = 0; now < TICKS; now++) {
        start_tick(&run, now);
        for (int i = 0; i < EVENTS && (now < PAUSE_TICK || now >= RESUME_TICK); i++)
            (i ? replace_block : wait_for_lock)(&run, now);
        write_counts_due(&run, now);
        if (now % 50 == 0)
            builder_flush(builder);
    }
    write_counts_due(&run, INT_MAX);
    builder_add(builder, RECORD(SUMMARY, .summary = {run.peak_bytes, run.epoch, HL_ENDING_DETACH,
                                                     .end_ns = AT(TICKS), AT(TICKS) - AT(0)}));
    true_peak_bytes = run.highest_bytes;
    vec_free(&run.late);
}

static void append_event(const char *path, struct record record)
{
    struct events_file *events = events_open(path, &(struct error){""});
    assert_true(events && events_append(events, &record, 1, &(struct error){""}));
    events_close(events);
}

static void write_events(const char *path)
{
    static const uint32_t frames[] = {1, 1, 1};
    append_event(path, RECORD(THREAD, .thread = {.tid = PID, .pid = PID}));
    append_event(path, RECORD(FRAME, .frame.address = HL_FRAME_GENERATED));
    append_event(path, RECORD(NODES, .id = 1, .nodes = {0, COUNT_OF(frames), frames}));
    append_event(path, RECORD(COMMAND, .command = {AT(SNAPSHOT_TICK) - 5, HL_COMMAND_SNAPSHOT,
                                                   text_of("middle")}));
    struct events_file *events = events_open(path, &(struct error){""});
    for (int now = 0; now < TICKS; now++) {
        uint64_t time_ns = AT(now) + below(TICK_NS / 2), count = 1 + below(8);
        const struct record records[] = {
            RECORD(SAMPLING, .sampling = {time_ns, .period_ns = TICK_NS / 20, HL_SAMPLING_BLOCKED}),
            RECORD(SAMPLE, .sample = {0, time_ns, time_ns - AT(0), below(1 << 30),
                                      .threads = 2 + below(9)}),
            RECORD(MEMORY, .memory = {0, time_ns, .parts = {below(1 << 29), below(1 << 29)}}),
            RECORD(RESIDENT, .resident = {0, time_ns, 1, 2 + below(STACKS), below(1 << 20)}),
            RECORD(STACK_SAMPLE, .stack_sample = {1, 1 + below(3), below(2) ? HL_STACK_BLOCKED : 0,
                                                  .time_ns = time_ns, (count - 1) * TICK_NS / 10,
                                                  (uint32_t)count, count * TICK_NS / 10})};
        assert_true(events_append(events, records, COUNT_OF(records), &(struct error){""}));
    }
    events_close(events);
}

static struct twin write_twin(void)
{
    struct twin twin = {.builder = builder_open()};
    srandom(1);
    write_image(twin.builder);
    twin.path = builder_finish(twin.builder);
    write_events(twin.path);
    return twin;
}

static void fold(uint64_t keep_s)
{
    struct error error = {""};
    fold_capture(folded.path, (struct fold_options){.keep_ns = keep_s * SECOND_NS}, &error);
    assert_string_equal(error.text, "");
}

/* In steps, so that digests are folded again. */
static int set_up(void **state)
{
    (void)state;
    plain = write_twin();
    folded = write_twin();
    for (int keep_s = 460; keep_s > 0; keep_s -= 200)
        fold((uint64_t)keep_s);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    builder_close(plain.builder);
    builder_close(folded.builder);
    return 0;
}

static struct profile *load(struct twin twin, const struct filter *filter)
{
    struct profile *profile =
        profile_load(twin.path, (struct feed){.filter = filter}, &(struct error){""});
    assert_non_null(profile);
    return profile;
}

/* Frees the profile. */
static char *all_figures(struct profile *profile)
{
    json_t *report =
        report_json(profile, &(struct report_options){METRIC_BYTES, .top = SIZE_MAX, .stacks = true,
                                                      .threads = true, .processes = true,
                                                      .size_classes = true});
    json_object_set_new(report, "locks", locks_json(profile, METRIC_WAIT_NS, SIZE_MAX));
    json_object_del(report, "captures");
    char *text = json_dumps(report, JSON_INDENT(1) | JSON_REAL_PRECISION(12));
    json_decref(report);
    profile_free(profile);
    return text;
}

static void assert_twins_agree(const struct filter *filter)
{
    char *expected = all_figures(load(plain, filter)), *found = all_figures(load(folded, filter));
    size_t same = 0;
    while (expected[same] && expected[same] == found[same])
        same++;
    if (expected[same] != found[same]) {
        same -= MIN(same, 200);
        fail_msg("expected %.300s\nfound %.300s", expected + same, found + same);
    }
    free(expected);
    free(found);
}

static void assert_phases_agree(void)
{
    const char *names[] = {"load", "calm"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_twins_agree(FILTER(.patterns[SELECT_PHASE] = {&names[i], .count = 1}));
    assert_twins_agree(FILTER(.from = "load", .to = "middle"));
    assert_twins_agree(FILTER(.from = "middle"));
}

static void totals_and_phases_stay_exact(void **state)
{
    (void)state;
    assert_true(capture_usage(folded.path).bytes < capture_usage(plain.path).bytes);
    struct profile *profile = load(folded, NULL);
    assert_true(profile->complete);
    assert_int_equal(profile->totals.sums[SUM_PEAK_BYTES], true_peak_bytes);
    profile_free(profile);
    assert_twins_agree(NULL);
    assert_phases_agree();
}

/* 225 s is a sixteenth of an hour, and so the edge of a cell. */
static void recent_time_and_whole_cells_stay_exact(void **state)
{
    (void)state;
    assert_twins_agree(FILTER(.from = "-60s", .to = "-59.5s"));
    assert_twins_agree(FILTER(.from = "225s", .to = "450s"));
}

static void a_range_in_merged_time_is_widened_and_says_so(void **state)
{
    (void)state;
    struct profile *coarse = load(folded, FILTER(.from = "30s", .to = "100s"));
    const struct profile_capture *range = coarse->captures.items;
    assert_non_null(coarse->widened);
    assert_in_range(range->from_ns, AT(300) - AT(TICKS) / 32, AT(300) - 1);
    assert_in_range(range->to_ns, AT(1000) + 1, AT(1000) + AT(TICKS) / 32);
    char *from = xasprintf("%luns", range->from_ns - AT(0)),
         *to = xasprintf("%luns", range->to_ns - AT(0));
    struct profile *exact = load(plain, FILTER(.from = from, .to = to));
    assert_memory_equal(coarse->totals.sums, exact->totals.sums, sizeof exact->totals.sums);
    profile_free(coarse);
    profile_free(exact);
    free(from);
    free(to);
}

/* Every tick has one wait, of 1 to 2 µs, in two acquisitions. */
static void the_timeline_has_no_spikes_or_gaps(void **state)
{
    (void)state;
    struct timeline timeline;
    struct feed feed = timeline_feed(&timeline, NULL, (struct timeline_options){0});
    assert_true(load_feeds((struct load){&folded.path, 1, NULL}, &feed, 1, &(struct error){""}));
    assert_in_range(timeline.merged_until_ns, 500 * SECOND_NS, 540 * SECOND_NS);
    uint64_t contended = 0;
    vec_each (interval, &timeline.total.intervals) {
        uint64_t ticks = interval->recorded_ns / TICK_NS;
        contended += interval->contended;
        assert_in_range(interval->contended, ticks - (ticks > 0), ticks + 1);
        assert_false(isnan(interval->values[SERIES_RSS]));
        if (ticks)
            assert_in_range(interval->values[SERIES_WAIT_P95], 1000, 2000);
    }
    assert_int_equal(contended, TICKS - (RESUME_TICK - PAUSE_TICK));
    timeline_free(&timeline);
}

static void cells_are_few_and_only_ever_join(void **state)
{
    (void)state;
    for (uint64_t run_ns = 60 * SECOND_NS; run_ns < 1000 * 86400 * SECOND_NS;
         run_ns += run_ns / 3) {
        struct grid now = {.end_ns = run_ns}, later = {.end_ns = run_ns + run_ns / 7};
        int cells = 0;
        for (uint64_t time_ns = run_ns, cell_ns = 1; cell_ns; time_ns = cell_ns - 1, cells++) {
            cell_ns = grid_cell(&now, time_ns);
            assert_int_equal(grid_cell(&later, cell_ns), grid_cell(&later, time_ns));
        }
        assert_in_range(cells, 32, 100);
    }
}

static void an_ended_process_goes_on_shrinking(void **state)
{
    (void)state;
    uint64_t earlier_bytes = capture_usage(folded.path).bytes;
    struct record much_later =
        RECORD(COMMAND, .command = {AT(100 * TICKS), .command = HL_COMMAND_TRIM});
    append_event(plain.path, much_later);
    append_event(folded.path, much_later);
    fold(60);
    assert_true(capture_usage(folded.path).bytes < earlier_bytes / 2);
    assert_twins_agree(NULL);
    assert_phases_agree();
}

static int warnings;

static void count_warning(const char *format, ...)
{
    (void)format;
    warnings++;
}

static void many_processes_get_a_warning(void **state)
{
    (void)state;
    struct builder *builder = builder_open();
    for (uint32_t pid = 1; pid <= 1001; pid++)
        builder_image(builder, &(struct process_record){.pid = pid, .start_ns = AT(0)});
    assert_true(fold_follow(builder_finish(builder),
                            (struct fold_options){SECOND_NS, count_warning}, &(struct error){""}));
    assert_int_equal(warnings, 1);
    builder_close(builder);
}

static void a_damaged_digest_is_reported_and_left_alone(void **state)
{
    (void)state;
    char *name = xasprintf("%s/%d.0.digest", folded.path, PID);
    int digest = open(name, O_WRONLY);
    for (off_t offset = 300; offset >= 0; offset -= 300) {
        assert_int_equal(pwrite(digest, "damage", 6, offset), 6);
        struct profile *profile = load(folded, NULL);
        assert_false(profile->complete);
        profile_free(profile);
    }
    assert_false(fold_capture(folded.path, (struct fold_options){0}, &(struct error){""}));
    close(digest);
    free(name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(totals_and_phases_stay_exact),
        cmocka_unit_test(recent_time_and_whole_cells_stay_exact),
        cmocka_unit_test(a_range_in_merged_time_is_widened_and_says_so),
        cmocka_unit_test(the_timeline_has_no_spikes_or_gaps),
        cmocka_unit_test(cells_are_few_and_only_ever_join),
        cmocka_unit_test(many_processes_get_a_warning),
        /* These two change the capture. */
        cmocka_unit_test(an_ended_process_goes_on_shrinking),
        cmocka_unit_test(a_damaged_digest_is_reported_and_left_alone),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
