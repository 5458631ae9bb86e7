#include "record/contention.h"

#include "record/delays.h"
#include "record/waits.h"
#include "sys/clock.h"

enum { WAITER_MASK = CONTENTION_MIXED - 1, MOST_ROUNDS = 16, SHORT_QUEUE = 8, FULL_BATCH = 16 };

struct lock_slot {
    struct blame_event *posts; /* newest first */
    struct ledger ledger;
    /* A wait's end makes a whole batch. Until then posts are left, so that one thread reads them
     * all and the ledger does not go from cache to cache. */
    uint32_t batch;
    bool settling;
    bool abandoned; /* half way through settling, so its ledger is of no more use */
};

PER_IMAGE uint64_t contention_words[CONTENTION_SLOTS];
static PER_IMAGE struct lock_slot *slots[CONTENTION_SLOTS];
static PER_IMAGE OWN_CACHE_LINE struct pool cells;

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
    for (uint64_t own = (uintptr_t)lock << CONTENTION_LOCK_SHIFT;;) {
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

static void settle_posts(struct thread *thread, struct lock_slot *slot)
{
    struct blame_event *oldest = NULL, *event = NULL;
    STORE(slot->batch, 0);
    for (struct blame_event *rest = EXCHANGE(slot->posts, NULL); (event = rest); oldest = event) {
        rest = event->next;
        event->next = oldest;
    }
    const struct blame_sink sink = sink_of(thread);
    while ((event = oldest)) {
        oldest = event->next;
        uint64_t holder = blame_take(&slot->ledger, event, &sink);
        if (event->kind == BLAME_WAITER_ACQUIRED)
            waits_list_if_long(thread, event, holder);
        if (ends_wait(event))
            uncount_waiter(event->lock);
        pocket_give(&thread->pocket, &cells, event);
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
void contention_settle(struct thread *thread, const void *lock)
{
    struct lock_slot *slot = LOAD(slots[contention_slot(lock)]);
    for (int round = 0;
         slot && round < MOST_ROUNDS && LOAD(slot->batch) >= FULL_BATCH && claim(thread, slot);
         round++) {
        uint64_t start_ns = contention_is_brief(lock) ? 0 : clock_now_ns();
        settle_posts(thread, slot);
        end_claim(thread, slot);
        if (start_ns)
            delays_note_work(start_ns);
    }
}

void contention_settle_all(struct thread *thread)
{
    const struct blame_sink sink = sink_of(thread);
    for (size_t i = 0; i < COUNT_OF(slots); i++) {
        struct lock_slot *slot = LOAD(slots[i]);
        if (!slot || !claim(thread, slot))
            continue;
        settle_posts(thread, slot);
        blame_flush(&slot->ledger, &sink);
        end_claim(thread, slot);
    }
}

void contention_abandon(struct thread *thread)
{
    if (thread->settling)
        STORE(thread->settling->abandoned, true);
    thread->settling = NULL;
}
