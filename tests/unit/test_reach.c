/* Lost blocks and the search for a pointer's block, against the plainest way to find each. */
#include "run/inspect/blocks.h"
#include "run/inspect/reach.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { BLOCKS = 24, TRIALS = 3000 };

static void close_transitively(bool leads[BLOCKS][BLOCKS])
{
    for (int via = 0; via < BLOCKS; via++)
        for (int from = 0; from < BLOCKS; from++)
            for (int to = 0; to < BLOCKS; to++)
                leads[from][to] |= leads[from][via] && leads[via][to];
}

static void check_leaders(const struct block_graph *graph, bool leads[BLOCKS][BLOCKS])
{
    uint32_t *leaders = block_graph_leaders(graph);
    for (uint32_t block = 0; block < BLOCKS; block++) {
        bool reached = graph->is_rooted[block];
        for (uint32_t other = 0; other < BLOCKS; other++)
            reached |= graph->is_rooted[other] && leads[other][block];
        uint32_t leader = leaders[block];
        assert_int_equal(leader == BLOCK_REACHED, reached);
        if (reached)
            continue;
        assert_true(leaders[leader] == leader && (leader == block || leads[leader][block]));
        for (uint32_t other = 0; leader == block && other < BLOCKS; other++)
            assert_false(other != block && leaders[other] == other && leads[other][block]);
    }
    free(leaders);
}

static void test_leaders(void **state)
{
    (void)state;
    unsigned seed = 1;
    for (int trial = 0; trial < TRIALS; trial++) {
        bool leads[BLOCKS][BLOCKS] = {0};
        struct block_graph graph = block_graph_create(BLOCKS);
        for (uint32_t from = 0; from < BLOCKS; from++) {
            graph.is_rooted[from] = rand_r(&seed) % 30 == 0;
            for (int edges = rand_r(&seed) % 3; edges > 0; edges--) {
                uint32_t to = (uint32_t)rand_r(&seed) % BLOCKS;
                block_graph_add(&graph, from, to);
                leads[from][to] = true;
            }
        }
        close_transitively(leads);
        check_leaders(&graph, leads);
        block_graph_free(&graph);
    }
}

static void test_a_pointer_finds_its_block(void **state)
{
    (void)state;
    unsigned seed = 2;
    struct blocks blocks = {0};
    uint64_t end = 4096;
    for (int i = 0; i < TRIALS; i++) {
        uint64_t start = end + 2 + ((uint64_t)rand_r(&seed) >> (i % 100 ? 24 : 0));
        uint64_t bytes = (uint64_t)rand_r(&seed) >> (i % 70 ? 26 : 0);
        vec_push(&blocks.all, (struct live_block){start, bytes, 0});
        end = start + bytes;
    }
    blocks_index(&blocks);
    for (uint32_t i = 0; i < TRIALS; i++) {
        struct live_block block = blocks.all.items[i];
        uint64_t last = block.start + block.bytes - (block.bytes > 0);
        uint64_t addresses[] = {block.start - 1, block.start, block.start + block.bytes / 2, last,
                                last + 1};
        uint32_t expected[] = {NO_BLOCK, i, i, i, NO_BLOCK}, found[COUNT_OF(addresses)];
        blocks_find(&blocks, addresses, COUNT_OF(addresses), found);
        assert_memory_equal(found, expected, sizeof found);
        assert_true(blocks_may_hold(&blocks, block.start) && blocks_may_hold(&blocks, last));
    }
    blocks_free(&blocks);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_leaders),
                                       cmocka_unit_test(test_a_pointer_finds_its_block)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
