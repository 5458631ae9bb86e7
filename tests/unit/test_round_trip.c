/* Seeded properties of the trace format: what is written is what is read. */
#include "builder.h"

#include "heaplock/format/wait_bucket.h"
#include "model/load.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

enum { CASES = 2000 };

/* Of every width from 0 to 64 bits. */
static uint64_t any_number(void)
{
    uint64_t word = (uint64_t)random() << 42 ^ (uint64_t)random() << 21 ^ (uint64_t)random();
    return random() % 8 ? word >> random() % 64 : 0;
}

static void test_varints(void **state)
{
    (void)state;
    for (int i = 0; i < CASES; i++) {
        uint8_t bytes[HL_VARINT_MAX_BYTES];
        uint64_t value = any_number(), read = 0;
        const uint8_t *end = hl_varint_put(bytes, hl_zigzag(value)), *in = bytes;
        assert_true(hl_varint_get(&in, end, &read) && in == end);
        assert_int_equal(hl_unzigzag(read), value);
        in = bytes;
        assert_false(hl_varint_get(&in, end - 1, &read));
    }
}

static void test_counters(void **state)
{
    (void)state;
    struct hl_counter read = {0};
    for (int i = 0; i < CASES; i++) {
        unsigned kind = (unsigned)random() % HL_COUNTER_KINDS;
        struct hl_counter written = {
            .key = hl_key(any_number() % (1 << HL_CONTEXT_BITS), any_number() % (1 << HL_NODE_BITS),
                          kind) |
                   any_number() % (1 << HL_KEY_KIND_SHIFT),
            .detail = (uint32_t)any_number(),
            .extra = kind == HL_COUNTER_HEAP ? 0 : any_number() % (1 << HL_NODE_BITS)};
        for (int value = 0; value < HL_COUNTER_VALUES; value++)
            written.values[value] = any_number();
        uint8_t bytes[HL_COUNTER_MAX_BYTES];
        const uint8_t *end = hl_counter_put(bytes, &written, read.key, 0), *in = bytes;
        assert_true(hl_counter_get(&in, end, &read) && in == end);
        assert_memory_equal(&read, &written, sizeof read);
    }
}

static int compare_waits(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static void add_wait(struct builder *builder, uint64_t key, uint32_t lock, uint64_t wait_ns)
{
    builder_count(builder, (struct hl_counter){key | hl_key(0, 0, HL_COUNTER_LOCK), lock, 0, {1}});
    if (wait_ns)
        builder_count(builder, (struct hl_counter){key | hl_key(0, 0, HL_COUNTER_WAIT),
                                                   lock | hl_wait_bucket(wait_ns) << HL_LOCK_BITS,
                                                   0,
                                                   {1, wait_ns, wait_ns}});
}

/* Random stacks of four functions, with recursion, against sums kept by hand. */
static void test_whole_captures(void **state)
{
    (void)state;
    struct builder *builder = builder_open();
    builder_image(builder, &(struct process_record){.pid = 1, .start_ns = 1});
    int64_t expected_bytes[4] = {0};
    static uint64_t waits[CASES];
    for (int i = 0; i < CASES; i++) {
        if (i % 100 == 0) {
            builder_flush(builder);
            builder_tick(builder, (uint64_t)i + 1);
        }
        char stack[16] = "main";
        uint64_t bytes = any_number() % 100000;
        for (long depth = random() % 5; depth > 0; depth--)
            snprintf(stack + strlen(stack), 3, ";%c", (int)('W' + random() % 4));
        for (int function = 0; function < 4; function++)
            expected_bytes[function] += strchr(stack, 'W' + function) ? (int64_t)bytes : 0;
        uint64_t key =
            hl_key(builder_context(builder, "main", NULL, NULL), builder_stack(builder, stack), 0);
        builder_count(builder,
                      (struct hl_counter){.key = key | hl_size_class(bytes), .values = {1, bytes}});
        waits[i] = any_number() % 1000000000000;
        add_wait(builder, key, builder_lock(builder, "lock"), waits[i]);
    }
    const char *path = builder_finish(builder);
    struct error error;
    struct profile *profile = profile_load(path, (struct feed){0}, &error);
    assert_true(profile && profile->complete);
    for (int i = 0; i < 4; i++) {
        const struct function *function =
            profile_find_function(profile, (char[]){(char)('W' + i), 0});
        assert_int_equal(function_total(profile, function)->sums[SUM_BYTES], expected_bytes[i]);
    }
    qsort(waits, CASES, sizeof *waits, compare_waits);
    for (unsigned percent = 1; percent <= 100; percent++) {
        size_t rank = CASES / 100 * percent;
        double exact = (double)waits[rank - 1];
        assert_true(fabs(tally_wait_percentile_ns(&profile->totals, percent, false) - exact) <=
                    exact * 0.02);
    }
    profile_free(profile);
    builder_close(builder);
}

static void test_stack_past_the_depth_limit(void **state)
{
    (void)state;
    static uint32_t frames[HL_MAX_STACK_DEPTH];
    struct builder *builder = builder_open();
    builder_image(builder, &(struct process_record){.pid = 1, .start_ns = 1});
    struct record chain = {.tag = HL_RECORD_NODES, .nodes = {0, HL_MAX_STACK_DEPTH, frames}};
    chain.nodes.parent = builder_add(builder, chain) + HL_MAX_STACK_DEPTH - 1;
    builder_add(builder, chain);
    const char *path = builder_finish(builder);
    struct error error;
    struct profile *profile = profile_load(path, (struct feed){0}, &error);
    assert_true(profile && !profile->complete &&
                strstr(profile->limitations.items->text, "deeper"));
    profile_free(profile);
    builder_close(builder);
}

int main(void)
{
    srandom(20);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_varints), cmocka_unit_test(test_counters),
        cmocka_unit_test(test_whole_captures), cmocka_unit_test(test_stack_past_the_depth_limit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
