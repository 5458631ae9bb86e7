#include "record/blame.h"

/* utlist asserts, and the recorder never ends its host. */
#undef NDEBUG
#define NDEBUG
#include <utlist.h>

enum {
    CLOCK_SCALE = 256, /* steps of a lock's clock in a cycle, so that dividing loses little */
    FEW_SHARES = 64,   /* in one wait; more would flood the counters with one for each */
    LEAST_MERGED = 16,
};

struct share {
    struct share *next;
    uint64_t holder, held;
    uint64_t untold_ns;
};

struct waiter {
    struct waiter *prev, *next; /* utlist's names */
    uint64_t came_at;
    struct share *shares; /* a holder may have several */
    uint32_t share_count, merged_count;
    bool is_listed;
};

struct reader {
    struct reader *next;
    uint64_t came_at;
    uint32_t tid;
};

struct awaited_lock {
    struct awaited_lock *next;
    const void *lock;
    uint64_t clock, cycles; /* as at the last event */
    uint64_t released_at;   /* from the last exclusive hold */
    struct waiter *waiters;
    struct reader *readers; /* only those who came since the first waiter */
    struct wait_label last_ended;
};

_Static_assert(sizeof(struct blame_event) <= POOL_CELL_BYTES &&
                   sizeof(struct waiter) <= POOL_CELL_BYTES &&
                   sizeof(struct awaited_lock) <= POOL_CELL_BYTES,
               "each must fit a cell");

static uint64_t less(uint64_t value, uint64_t amount)
{
    return value - min_u64(value, amount);
}

static int compare_holders(const struct share *a, const struct share *b)
{
    return (a->holder > b->holder) - (a->holder < b->holder);
}

static void merge_shares(struct ledger *ledger, struct waiter *waiter)
{
    LL_SORT(waiter->shares, compare_holders);
    for (struct share *share = waiter->shares; share; share = share->next) {
        for (struct share *twin = NULL; (twin = share->next) && twin->holder == share->holder;) {
            share->held += twin->held;
            share->untold_ns += twin->untold_ns;
            share->next = twin->next;
            pocket_give(ledger->pocket, ledger->cells, twin);
            waiter->share_count--;
        }
    }
    waiter->merged_count = waiter->share_count;
}

static void add_share(struct ledger *ledger, struct waiter *waiter, uint64_t holder, uint64_t held)
{
    if (waiter->shares && waiter->shares->holder == holder) {
        waiter->shares->held += held;
        return;
    }
    struct share *share = pocket_take(ledger->pocket, ledger->cells);
    if (!share)
        return;
    *share = (struct share){.next = waiter->shares, .holder = holder, .held = held};
    waiter->shares = share;
    if (++waiter->share_count > 2 * waiter->merged_count + LEAST_MERGED)
        merge_shares(ledger, waiter);
}

/* When it came, on the lock's clock; 0 if before the first waiter. */
static uint64_t take_reader(struct ledger *ledger, struct awaited_lock *lock, uint32_t tid)
{
    struct reader *reader = NULL;
    LL_SEARCH_SCALAR(lock->readers, reader, tid, tid);
    if (!reader)
        return 0;
    uint64_t came_at = reader->came_at;
    LL_DELETE(lock->readers, reader);
    pocket_give(ledger->pocket, ledger->cells, reader);
    return came_at;
}

static void add_reader(struct ledger *ledger, struct awaited_lock *lock, uint32_t tid)
{
    struct reader *reader = pocket_take(ledger->pocket, ledger->cells);
    if (!reader)
        return;
    *reader = (struct reader){lock->readers, lock->clock, tid};
    lock->readers = reader;
}

static void add_hold(struct ledger *ledger, struct awaited_lock *lock,
                     const struct blame_event *event)
{
    uint64_t end = lock->clock, start = lock->released_at;
    if (event->start_cycles)
        start = max_u64(start, less(end, less(lock->cycles, event->start_cycles) * CLOCK_SCALE));
    if (event->state.readers)
        start = max_u64(start, take_reader(ledger, lock, event->tid));
    else
        lock->released_at = end;
    if (!hl_key_node(event->key))
        return;
    for (struct waiter *waiter = lock->waiters->prev; start < end; waiter = waiter->prev) {
        if (waiter->came_at < end)
            add_share(ledger, waiter, event->key, end - max_u64(start, waiter->came_at));
        end = waiter == lock->waiters ? start : min_u64(end, waiter->came_at);
    }
}

#define FOR_EACH_SHARE_OF_WAIT(each, first)                                                        \
    for (const struct waiter *later = (first); later; later = later->next)                         \
        for (struct share *each = later->shares; each; (each) = (each)->next)

struct wait_survey {
    uint64_t held, shares;
    uint64_t majority; /* the holder of over half, if there is one */
    const struct share *largest;
};

static struct wait_survey survey_wait(const struct waiter *waiter)
{
    struct wait_survey survey = {0};
    uint64_t lead = 0;
    FOR_EACH_SHARE_OF_WAIT (share, waiter) {
        survey.held += share->held;
        survey.shares++;
        if (!survey.largest || share->held > survey.largest->held)
            survey.largest = share;
        bool leads = share->holder == survey.majority;
        if (!leads && share->held > lead)
            survey.majority = share->holder;
        lead = leads ? lead + share->held : max_u64(lead, share->held) - min_u64(lead, share->held);
    }
    return survey;
}

/* The gaps between holds are shared like the holds, so the parts add up to the whole wait. */
static uint64_t charge(const struct awaited_lock *lock, const struct blame_event *event,
                       const struct blame_sink *sink)
{
    struct wait_survey survey = survey_wait(event->waiter);
    if (!survey.largest)
        return 0;
    uint64_t left = survey.held, left_ns = event->wait_ns, majority_held = 0;
    if (event->state.may_be_foreign)
        left = max_u64(left, lock->clock - event->waiter->came_at);
    FOR_EACH_SHARE_OF_WAIT (share, event->waiter) {
        uint64_t ns = (uint64_t)((unsigned __int128)left_ns * share->held / left);
        left_ns -= ns;
        left -= share->held;
        majority_held += share->holder == survey.majority ? share->held : 0;
        if (!ns)
            continue;
        sink->blocked_by(sink->context, event, hl_key_node(share->holder), ns);
        if (survey.shares <= FEW_SHARES)
            sink->caused(sink->context, share->holder, lock->last_ended, ns);
        else
            share->untold_ns += ns;
    }
    return majority_held >= survey.largest->held ? survey.majority : survey.largest->holder;
}

static void tell_caused(const struct awaited_lock *lock, const struct waiter *waiter,
                        const struct blame_sink *sink)
{
    for (struct share *share = waiter->shares; share; share = share->next) {
        if (share->untold_ns)
            sink->caused(sink->context, share->holder, lock->last_ended, share->untold_ns);
        share->untold_ns = 0;
    }
}

/* Those who came earlier have waited through its holds too. */
static void remove_waiter(struct ledger *ledger, struct awaited_lock *lock, struct waiter *waiter)
{
    for (struct share *share = NULL; (share = waiter->shares);) {
        uint64_t holder = share->holder, held = share->held;
        waiter->shares = share->next;
        pocket_give(ledger->pocket, ledger->cells, share);
        if (waiter != lock->waiters)
            add_share(ledger, waiter->prev, holder, held);
    }
    DL_DELETE(lock->waiters, waiter);
    if (lock->waiters)
        return;
    while (lock->readers)
        take_reader(ledger, lock, lock->readers->tid);
    LL_DELETE(ledger->locks, lock);
    pocket_give(ledger->pocket, ledger->cells, lock);
}

static uint64_t end_wait(struct ledger *ledger, struct awaited_lock *lock,
                         const struct blame_event *event, const struct blame_sink *sink)
{
    uint64_t main_holder = 0;
    if (lock && event->waiter->is_listed) {
        lock->last_ended = wait_label(event->key, event->group);
        main_holder = event->kind == BLAME_WAITER_ACQUIRED ? charge(lock, event, sink) : 0;
        tell_caused(lock, event->waiter, sink);
        remove_waiter(ledger, lock, event->waiter);
    }
    pocket_give(ledger->pocket, ledger->cells, event->waiter);
    return main_holder;
}

/* Null if nobody waits for it. Events may come a little out of order; its clock never goes back. */
static struct awaited_lock *find_lock(struct ledger *ledger, const struct blame_event *event)
{
    struct awaited_lock *lock = NULL;
    LL_SEARCH_SCALAR(ledger->locks, lock, lock, event->lock);
    if (!lock && event->kind == BLAME_WAITER_CAME &&
        (lock = pocket_take(ledger->pocket, ledger->cells))) {
        *lock = (struct awaited_lock){ledger->locks, event->lock, .cycles = event->cycles};
        ledger->locks = lock;
    }
    if (lock && event->cycles > lock->cycles) {
        lock->clock +=
            (event->cycles - lock->cycles) * CLOCK_SCALE / max_u64(event->state.readers, 1);
        lock->cycles = event->cycles;
    }
    return lock;
}

uint64_t blame_take(struct ledger *ledger, const struct blame_event *event,
                    const struct blame_sink *sink)
{
    struct awaited_lock *lock = find_lock(ledger, event);
    if (event->kind == BLAME_WAITER_ACQUIRED || event->kind == BLAME_WAITER_GAVE_UP)
        return end_wait(ledger, lock, event, sink);
    if (event->kind == BLAME_WAITER_CAME)
        *event->waiter = (struct waiter){.came_at = lock ? lock->clock : 0, .is_listed = lock};
    if (lock && event->kind == BLAME_WAITER_CAME)
        DL_APPEND(lock->waiters, event->waiter);
    else if (lock && event->kind == BLAME_READER_CAME)
        add_reader(ledger, lock, event->tid);
    else if (lock)
        add_hold(ledger, lock, event);
    return 0;
}

void blame_flush(struct ledger *ledger, const struct blame_sink *sink)
{
    for (const struct awaited_lock *lock = ledger->locks; lock; lock = lock->next)
        for (const struct waiter *waiter = lock->waiters; waiter; waiter = waiter->next)
            tell_caused(lock, waiter, sink);
}
