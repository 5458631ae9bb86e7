/* Cycles of waits, against a slow search on random graphs. */
#include "model/wait_graph.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { THREADS = 8, GRAPHS = 3000, LONG_CYCLE = 100000 };

struct findings {
    const struct wait_graph *graph;
    size_t cycles, threads;
    bool is_in_cycle[THREADS + 1];
};

static void hold(struct wait_graph *graph, uint32_t thread, uint64_t lock, bool is_shared)
{
    vec_push(&graph->holds, (struct held_record){.thread = thread,
                                                 .address = lock,
                                                 .traits = is_shared ? HL_KEY_READ_SIDE : 0});
}

static void await(struct wait_graph *graph, uint32_t thread, uint64_t lock, bool is_shared,
                  uint32_t flags)
{
    wait_graph_add_wait(graph,
                        (struct open_wait_record){.address = lock,
                                                  .traits = is_shared ? HL_KEY_READ_SIDE : 0,
                                                  .flags = flags},
                        thread);
}

static void note_cycle(void *context, const uint32_t *waits, size_t count)
{
    struct findings *findings = context;
    findings->cycles++;
    findings->threads += count;
    for (size_t i = 0; i < count && count <= THREADS; i++) {
        bool *is_in_cycle = &findings->is_in_cycle[findings->graph->waits.items[waits[i]].thread];
        assert_false(*is_in_cycle);
        *is_in_cycle = true;
    }
}

static struct findings search(struct wait_graph *graph)
{
    struct findings findings = {.graph = graph};
    wait_graph_finish(graph);
    wait_graph_find_cycles(graph, note_cycle, &findings);
    wait_graph_free(graph);
    return findings;
}

/* Thread N holds lock N, so each has one successor, and is in a cycle if they lead back to it. */
static void test_random_chains(void **state)
{
    (void)state;
    unsigned seed = 1;
    for (int round = 0; round < GRAPHS; round++) {
        struct wait_graph graph = {0};
        uint32_t next[THREADS + 1] = {0};
        for (uint32_t thread = 1; thread <= THREADS; thread++) {
            uint32_t awaited = (uint32_t)rand_r(&seed) % (THREADS + 1);
            bool is_timed = rand_r(&seed) % 8 == 0;
            next[thread] = is_timed ? 0 : awaited;
            hold(&graph, thread, thread, false);
            if (awaited)
                await(&graph, thread, awaited, false,
                      HL_WAIT_NEEDS_HOLDER | (is_timed ? HL_WAIT_HAS_DEADLINE : 0));
        }
        struct findings findings = search(&graph);
        for (uint32_t thread = 1; thread <= THREADS; thread++) {
            uint32_t at = next[thread];
            for (int step = 0; step < THREADS && at != thread; step++)
                at = next[at];
            assert_int_equal(findings.is_in_cycle[thread], at == thread);
        }
    }
}

static void test_readers_do_not_wait_for_readers(void **state)
{
    (void)state;
    for (int wants_to_write = 0; wants_to_write < 2; wants_to_write++) {
        struct wait_graph graph = {0};
        hold(&graph, 1, 10, true);
        hold(&graph, 3, 10, true);
        hold(&graph, 2, 20, false);
        await(&graph, 3, 20, false, HL_WAIT_NEEDS_HOLDER);
        await(&graph, 2, 10, !wants_to_write, HL_WAIT_NEEDS_HOLDER);
        assert_int_equal(search(&graph).threads, 2 * wants_to_write);
    }
}

static void test_an_owner_that_has_only_just_stopped_waiting(void **state)
{
    (void)state;
    for (uint32_t first_sight = 1; first_sight <= 2; first_sight++) {
        struct wait_graph graph = {0};
        struct open_wait_record wait = {
            .address = 10, .flags = HL_WAIT_NEEDS_HOLDER, .owner = first_sight};
        wait_graph_add_wait(&graph, wait, 1);
        wait.start_ns++;
        wait.owner = 1;
        wait_graph_add_wait(&graph, wait, 3);
        assert_int_equal(search(&graph).cycles, first_sight == 1);
    }
}

static void test_a_very_long_cycle(void **state)
{
    (void)state;
    struct wait_graph graph = {0};
    for (uint32_t thread = 1; thread <= LONG_CYCLE; thread++) {
        hold(&graph, thread, thread, false);
        await(&graph, thread, thread % LONG_CYCLE + 1, false, HL_WAIT_NEEDS_HOLDER);
    }
    struct findings findings = search(&graph);
    assert_true(findings.cycles == 1 && findings.threads == LONG_CYCLE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_random_chains),
        cmocka_unit_test(test_readers_do_not_wait_for_readers),
        cmocka_unit_test(test_an_owner_that_has_only_just_stopped_waiting),
        cmocka_unit_test(test_a_very_long_cycle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
