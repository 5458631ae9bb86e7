/* The small structures that stand for a stack, a node and a name say what plain ones would. */
#include "base/text_index.h"
#include "model/names.h"
#include "model/node_index.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void test_each_sum_survives_widening(void **state)
{
    (void)state;
    struct compact_tally tally = {0};
    for (int sum = 0; sum < TALLY_SUMS; sum++)
        compact_tally_add_sum(&tally, sum, sum + 1);
    struct tally whole = compact_tally_expand(&tally);
    for (int sum = 0; sum < TALLY_SUMS; sum++) {
        assert_int_equal(compact_tally_sum(&tally, sum), sum + 1);
        assert_int_equal(whole.sums[sum], sum + 1);
    }
    compact_tally_clear(&tally);
}

static void test_sums_outgrow_32_bits(void **state)
{
    (void)state;
    static const int64_t steps[][2] = {
        {INT32_MAX, 1}, {INT32_MIN, -1}, {1, 1LL << 32}, {-1, INT64_MAX}};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        struct compact_tally tally = {0};
        compact_tally_add_sum(&tally, SUM_ALLOCS, 7);
        compact_tally_add_sum(&tally, SUM_GROWTH_BYTES, steps[i][0]);
        compact_tally_add_sum(&tally, SUM_WAIT_NS, 0);
        assert_null(tally.wide);
        compact_tally_add_sum(&tally, SUM_GROWTH_BYTES, steps[i][1]);
        assert_int_equal(compact_tally_sum(&tally, SUM_GROWTH_BYTES), steps[i][0] + steps[i][1]);
        assert_int_equal(compact_tally_sum(&tally, SUM_ALLOCS), 7);
        compact_tally_clear(&tally);
    }
}

/* The second round adds nothing, however often the table grew in the first. */
static void test_nodes_are_added_once(void **state)
{
    (void)state;
    enum { DEPTH = 12 };
    struct profile *profile = profile_create();
    struct node_index index = {0};
    for (int round = 0; round < 2; round++) {
        for (uint32_t path = 0; path < 1 << DEPTH; path++) {
            for (uint32_t level = 0, parent = 0; level < DEPTH; level++) {
                uint32_t location = path >> level & 1;
                uint32_t node = node_index_child(&index, profile, parent, location);
                assert_int_equal(node_parent(profile, node), parent);
                assert_int_equal(profile->nodes.items[node].location, location);
                parent = node;
            }
        }
        assert_int_equal(profile->nodes.count, (2 << DEPTH) - 1);
    }
    node_index_free(&index);
    profile_free(profile);
}

static void test_texts_are_told_from_their_prefixes(void **state)
{
    (void)state;
    static const char *const texts[] = {"", "a", "allocate", "allocate_", "allocate_aligned"};
    struct text_index index = {0};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct text_search search = text_index_find(&index, texts[i], strlen(texts[i]));
        assert_int_equal(search.number, 0);
        assert_int_equal(text_index_add(&index, search, texts[i]), i + 1);
    }
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_int_equal(text_index_find(&index, "allocate_aligned", strlen(texts[i])).number,
                         i + 1);
    text_index_free(&index);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_sum_survives_widening),
        cmocka_unit_test(test_sums_outgrow_32_bits),
        cmocka_unit_test(test_nodes_are_added_once),
        cmocka_unit_test(test_texts_are_told_from_their_prefixes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
