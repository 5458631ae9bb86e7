/* The recorder's blame ledger, told events by hand. One cycle is one nanosecond. */
#include "record/blame.h"

#include "heaplock/format/counter.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { MAX_NODES = 1024, MAX_WAITERS = 8 };

static struct ledger ledger;
static uint64_t caused_ns[MAX_NODES], pair_ns[MAX_WAITERS][MAX_NODES];
static struct {
    struct waiter *cell;
    uint64_t came;
} waiters[MAX_WAITERS];
static const char lock, other_lock;
static size_t cells_out;

/* In place of the recorder's pool, so that a lost cell shows. */
void *pool_take(struct pool *pool)
{
    (void)pool;
    cells_out++;
    return malloc(POOL_CELL_BYTES);
}

void pool_give(struct pool *pool, void *cell)
{
    (void)pool;
    cells_out--;
    free(cell);
}

static void note_blocked_by(void *context, const struct blame_event *wait, uint32_t node,
                            uint64_t ns)
{
    (void)context;
    pair_ns[wait->key][node] += ns;
}

static void note_caused(void *context, uint64_t holder, struct wait_label wait, uint64_t ns)
{
    (void)context, (void)wait;
    caused_ns[hl_key_node(holder)] += ns;
}

/* Returns the main holder's node. */
static uint32_t tell(struct blame_event event)
{
    event.lock = event.lock ?: &lock;
    return hl_key_node(
        blame_take(&ledger, &event, &(struct blame_sink){NULL, note_blocked_by, note_caused}));
}

static void come(unsigned waiter, uint64_t at, uint16_t readers)
{
    waiters[waiter].cell = pool_take(NULL);
    waiters[waiter].came = at;
    tell((struct blame_event){.kind = BLAME_WAITER_CAME,
                              .cycles = at,
                              .state.readers = readers,
                              .waiter = waiters[waiter].cell});
}

static uint32_t end_wait(enum blame_event_kind kind, unsigned waiter, uint64_t at, bool foreign)
{
    return tell((struct blame_event){.kind = kind,
                                     .cycles = at,
                                     .state.may_be_foreign = foreign,
                                     .key = waiter,
                                     .waiter = waiters[waiter].cell,
                                     .wait_ns = at - waiters[waiter].came});
}

static uint32_t acquire(unsigned waiter, uint64_t at)
{
    return end_wait(BLAME_WAITER_ACQUIRED, waiter, at, false);
}

/* `readers` counts this one. */
static void release(uint32_t node, uint64_t from, uint64_t to, uint16_t readers)
{
    tell((struct blame_event){.kind = BLAME_RELEASED,
                              .cycles = to,
                              .state.readers = readers,
                              .key = hl_key(0, node, 0),
                              .start_cycles = from,
                              .tid = node});
}

static int tear_down(void **state)
{
    (void)state;
    memset(caused_ns, 0, sizeof caused_ns);
    memset(pair_ns, 0, sizeof pair_ns);
    return ledger.locks || cells_out;
}

static void test_holds_share_a_wait_and_its_gaps(void **state)
{
    (void)state;
    come(0, 100, 0);
    release(1, 10, 400, 0); /* only 300 of it is in the wait */
    release(2, 600, 700, 0);
    assert_int_equal(acquire(0, 900), 1);
    assert_true(caused_ns[1] == 600 && caused_ns[2] == 200);
    assert_true(pair_ns[0][1] == 600 && pair_ns[0][2] == 200);
}

static void test_each_waiter_meets_only_the_holds_of_its_own_wait(void **state)
{
    (void)state;
    come(0, 100, 0);
    release(1, 50, 200, 0);
    come(1, 250, 0);
    release(2, 200, 300, 0);
    acquire(1, 300);
    release(3, 300, 1000, 0);
    assert_int_equal(acquire(0, 1000), 3);
    assert_true(pair_ns[1][1] == 0 && pair_ns[1][2] == 50 && pair_ns[1][3] == 0);
    assert_true(pair_ns[0][1] == 100 && pair_ns[0][2] == 100 && pair_ns[0][3] == 700);
}

static void test_readers_share_each_moment(void **state)
{
    (void)state;
    come(0, 1000, 2);
    release(1, 10, 1200, 2);
    tell((struct blame_event){
        .kind = BLAME_READER_CAME, .cycles = 1500, .state.readers = 1, .tid = 3});
    release(3, 1500, 1600, 2);
    release(2, 20, 2000, 1);
    acquire(0, 2000);
    assert_true(caused_ns[1] == 100 && caused_ns[3] == 50 && caused_ns[2] == 850);
}

static void test_no_number_of_holders_moves_the_blame(void **state)
{
    (void)state;
    come(0, 1, 0);
    for (uint32_t node = 2; node < 1002; node++)
        release(node, 10 * node - 19, 10 * node - 9, 0);
    release(1, 10001, 100001, 0);
    assert_int_equal(acquire(0, 100001), 1);
    assert_int_equal(caused_ns[1], 90000);
    for (uint32_t node = 2; node < 1002; node++)
        assert_int_equal(caused_ns[node], 10);
}

static void test_what_is_not_known_is_charged_to_nobody(void **state)
{
    (void)state;
    come(0, 100, 0);
    tell((struct blame_event){
        .kind = BLAME_RELEASED, .lock = &other_lock, .cycles = 150, .key = hl_key(0, 2, 0)});
    release(1, 200, 300, 0);
    end_wait(BLAME_WAITER_ACQUIRED, 0, 1100, true); /* another process may have had the rest */
    come(1, 2000, 0);
    release(3, 2000, 2100, 0);
    end_wait(BLAME_WAITER_GAVE_UP, 1, 2100, false);
    assert_true(caused_ns[1] == 100 && caused_ns[2] == 0 && caused_ns[3] == 0);
}

#define TEST(name) cmocka_unit_test_teardown(test_##name, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(holds_share_a_wait_and_its_gaps),
        TEST(each_waiter_meets_only_the_holds_of_its_own_wait),
        TEST(readers_share_each_moment),
        TEST(no_number_of_holders_moves_the_blame),
        TEST(what_is_not_known_is_charged_to_nobody),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
