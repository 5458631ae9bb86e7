#include "record/contention.h"

#include "record/delays.h"
#include "record/waits.h"
#include "sys/clock.h"

enum { WAITER_MASK = CONTENTION_MIXED - 1, MOST_ROUNDS = 16, SHORT_QUEUE = 8, FULL_BATCH = 16 };
enum { PIECE_NS = 200000, STEPS_PER_CLOCK_READING = 32 };

struct lock_slot {
    struct blame_event *posts; /* newest first */
    /* Posts that were taken to be settled. They move from the first list to the second, which is
     * oldest first once they all have. */
    struct blame_event *taken, *ordered;
    struct ledger ledger;
    uint64_t last_arrival_cycles;
    /* A wait's end makes a whole batch. Until then posts are left, so that one thread reads them
     * all and the ledger does not go from cache to cache. */
    uint32_t batch;
    bool settling;
    bool abandoned; /* half way through settling, so its ledger is of no more use */
};

_Static_assert(sizeof(struct lock_slot) <= POOL_CELL_BYTES, "it must fit a cell");

/* One call's share of the settling. Its time starts at the first reading of the clock, which a
 * small batch never reaches. A zeroed one is fresh. */
struct piece {
    uint64_t start_ns;
    uint32_t steps;
    bool is_endless, is_over;
};

PER_IMAGE uint64_t contention_words[CONTENTION_SLOTS];
static PER_IMAGE struct lock_slot *slots[CONTENTION_SLOTS];
static PER_IMAGE OWN_CACHE_LINE struct pool cells;
static PER_IMAGE bool has_leftovers; /* a piece ended with posts still to settle */

static struct lock_slot *open_slot(size_t index)
{
    struct lock_slot *fresh = LOAD(slots[index]) ? NULL : pool_take(&cells);
    if (fresh) {
        *fresh = (struct lock_slot){.ledger.cells = &cells};
        if (!COMPARE_AND_SET(slots[index], NULL, fresh))
            pool_give(&cells, fresh);
    }
    return LOAD(slots[index]);
}

static bool count_waiter(const void *lock)
{
    uint64_t *word = &contention_words[contention_slot(lock)];
    for (uint64_t own = contention_tag(lock);;) {
        uint64_t old = LOAD(*word), new = old ? old + 1 : own + 1;
        if ((old & WAITER_MASK) == WAITER_MASK)
            return false;
        if (COMPARE_AND_SET(*word, old,
                            (new ^ own) >> CONTENTION_LOCK_SHIFT ? new | CONTENTION_MIXED : new))
            return true;
    }
}

static void uncount_waiter(const void *lock)
{
    uint64_t *word = &contention_words[contention_slot(lock)], old = 0;
    do
        old = LOAD(*word);
    while (!COMPARE_AND_SET(*word, old, (old & WAITER_MASK) == 1 ? 0 : old - 1));
}

bool contention_is_brief(const void *lock)
{
    return (LOAD(contention_words[contention_slot(lock)]) & WAITER_MASK) <= SHORT_QUEUE;
}

uint64_t contention_last_arrival(const void *lock)
{
    const struct lock_slot *slot = LOAD(slots[contention_slot(lock)]);
    return slot ? LOAD(slot->last_arrival_cycles) : 0;
}

static bool ends_wait(const struct blame_event *event)
{
    return event->kind == BLAME_WAITER_ACQUIRED || event->kind == BLAME_WAITER_GAVE_UP;
}

static bool post(struct pocket *pocket, struct lock_slot *slot, const struct blame_event *event)
{
    struct blame_event *copy = LOAD(slot->abandoned) ? NULL : pocket_take(pocket, &cells);
    if (!copy)
        return false;
    *copy = *event;
    do
        copy->next = LOAD(slot->posts);
    while (!COMPARE_AND_SET(slot->posts, copy->next, copy));
    if (ends_wait(event))
        STORE(slot->batch, FULL_BATCH);
    else if (LOAD(slot->batch) < FULL_BATCH)
        ADD(slot->batch, 1);
    return true;
}

struct waiter *contention_join(struct thread *thread, struct blame_event event)
{
    struct pocket *pocket = &thread->pocket;
    struct lock_slot *slot = open_slot(contention_slot(event.lock));
    if (!slot || !count_waiter(event.lock))
        return NULL;
    STORE(slot->last_arrival_cycles, event.cycles);
    event.waiter = pocket_take(pocket, &cells);
    if (event.waiter && post(pocket, slot, &event))
        return event.waiter;
    if (event.waiter)
        pocket_give(pocket, &cells, event.waiter);
    uncount_waiter(event.lock);
    return NULL;
}

void contention_post(struct thread *thread, const struct blame_event *event)
{
    struct lock_slot *slot = LOAD(slots[contention_slot(event->lock)]);
    if (slot)
        post(thread ? &thread->pocket : NULL, slot, event);
}

static void count_blocked_by(void *thread, const struct blame_event *wait, uint32_t node,
                             uint64_t ns)
{
    waits_count_blocked_by(thread, wait->key, wait->group, node, ns);
}

static void count_caused(void *thread, uint64_t holder, struct wait_label wait, uint64_t ns)
{
    waits_count_caused(thread, holder, wait, ns);
}

static struct blame_sink sink_of(struct thread *thread)
{
    return (struct blame_sink){thread, count_blocked_by, count_caused};
}

static void count_step(struct piece *piece, bool may_be_slow)
{
    if (piece->is_endless || (++piece->steps % STEPS_PER_CLOCK_READING && !may_be_slow))
        return;
    uint64_t now_ns = clock_now_ns();
    piece->start_ns = piece->start_ns ?: now_ns;
    piece->is_over = now_ns - piece->start_ns > PIECE_NS;
}

static void settle_event(struct thread *thread, struct lock_slot *slot, struct blame_event *event)
{
    const struct blame_sink sink = sink_of(thread);
    uint64_t holder = blame_take(&slot->ledger, event, &sink);
    if (event->kind == BLAME_WAITER_ACQUIRED)
        waits_list_if_long(thread, event, holder);
    if (ends_wait(event))
        uncount_waiter(event->lock);
    pocket_give(&thread->pocket, &cells, event);
}

/* Finishes what an earlier piece left, or else takes the new posts. */
static void settle_posts(struct thread *thread, struct lock_slot *slot, struct piece *piece)
{
    if (!slot->taken && !slot->ordered) {
        STORE(slot->batch, 0);
        slot->taken = EXCHANGE(slot->posts, NULL);
    }
    for (struct blame_event *event = NULL; !piece->is_over && (event = slot->taken);) {
        slot->taken = event->next;
        event->next = slot->ordered;
        slot->ordered = event;
        count_step(piece, false);
    }
    /* An event takes time in proportion to its lock's queue. */
    bool may_be_slow = slot->ordered && !contention_is_brief(slot->ordered->lock);
    if (may_be_slow)
        count_step(piece, true);
    for (struct blame_event *event = NULL; !piece->is_over && (event = slot->ordered);) {
        slot->ordered = event->next;
        settle_event(thread, slot, event);
        count_step(piece, may_be_slow);
    }
    if (piece->is_over) {
        STORE(slot->batch, FULL_BATCH);
        STORE(has_leftovers, true);
    }
}

static bool claim(struct thread *thread, struct lock_slot *slot)
{
    if (EXCHANGE(slot->settling, true))
        return false;
    thread->settling = slot;
    slot->ledger.pocket = &thread->pocket;
    return true;
}

static void end_claim(struct thread *thread, struct lock_slot *slot)
{
    thread->settling = NULL;
    (void)EXCHANGE(slot->settling, false); /* a full barrier: see the next function */
}

/* Those who post meanwhile leave their posts to us, but not for ever. A waiter stays counted until
 * it is settled, so what is left falls to the next unlock. */
static void settle_batches(struct thread *thread, struct lock_slot *slot, struct piece *piece)
{
    for (int round = 0; slot && round < MOST_ROUNDS && !piece->is_over &&
                        LOAD(slot->batch) >= FULL_BATCH && claim(thread, slot);
         round++) {
        settle_posts(thread, slot, piece);
        end_claim(thread, slot);
    }
}

void contention_settle(struct thread *thread, const void *lock)
{
    struct piece piece = {0};
    settle_batches(thread, LOAD(slots[contention_slot(lock)]), &piece);
    if (piece.start_ns)
        delays_note_work(piece.start_ns);
}

bool contention_settle_leftovers(struct thread *thread)
{
    if (!LOAD(has_leftovers) || !EXCHANGE(has_leftovers, false))
        return false;
    struct piece piece = {.start_ns = clock_now_ns()};
    for (size_t i = 0; i < COUNT_OF(slots); i++)
        settle_batches(thread, LOAD(slots[i]), &piece);
    delays_note_work(piece.start_ns);
    return true;
}

static void settle_slot(struct thread *thread, struct lock_slot *slot, struct piece *piece)
{
    if (!slot || !claim(thread, slot))
        return;
    if (slot->taken || slot->ordered)
        settle_posts(thread, slot, piece);
    settle_posts(thread, slot, piece);
    const struct blame_sink sink = sink_of(thread);
    blame_flush(&slot->ledger, &sink);
    count_step(piece, slot->ledger.locks);
    end_claim(thread, slot);
}

void contention_settle_next(struct thread *thread)
{
    static PER_IMAGE uint32_t last_slot;
    struct piece piece = {0};
    for (size_t left = COUNT_OF(slots); left && !piece.is_over; left--)
        settle_slot(thread, LOAD(slots[++last_slot % COUNT_OF(slots)]), &piece);
}

void contention_settle_all(struct thread *thread)
{
    for (size_t i = 0; i < COUNT_OF(slots); i++)
        settle_slot(thread, LOAD(slots[i]), &(struct piece){.is_endless = true});
}

void contention_abandon(struct thread *thread)
{
    if (thread->settling)
        STORE(thread->settling->abandoned, true);
    thread->settling = NULL;
}
