#include "record/contention.h"

#include "sys/clock.h"
#include "sys/memory.h"
#include "sys/recorder_lock.h"

enum { TICKETS = 128, WAITER_MASK = (1 << CONTENTION_WAITER_BITS) - 1, RESETTING = 1 };

struct ledger {
    uint64_t since_cycles; /* when the first waiter came; holds count from here */
    uint64_t last_release_cycles;
    uint32_t holders, tickets_taken, tickets_served;
    struct {
        uint64_t key, cycles;
    } totals[MAX_HOLDERS];
    /* For each waiter, the hold that it arrived in the middle of. */
    struct first_hold {
        uint32_t ticket, holder;
        uint64_t start_cycles;
    } first_holds[TICKETS];
};

PER_IMAGE uint64_t contention_slots[1 << CONTENTION_SLOT_BITS];
static PER_IMAGE struct ledger **ledgers;

static bool has_ledger(size_t slot)
{
    if (LOAD(ledgers) && LOAD(ledgers[slot]))
        return true;
    if (!recorder_lock())
        return false;
    if (!ledgers)
        STORE(ledgers, memory_keep(COUNT_OF(contention_slots) * sizeof *ledgers));
    if (ledgers && !ledgers[slot])
        STORE(ledgers[slot], memory_keep(sizeof(struct ledger)));
    recorder_unlock();
    return ledgers && ledgers[slot];
}

static bool enter_slot(size_t slot, uint64_t empty, bool may_open)
{
    for (;;) {
        uint64_t word = LOAD(contention_slots[slot]);
        bool opens = !word && may_open && has_ledger(slot);
        if (!opens && ((word & ~(uint64_t)WAITER_MASK) != empty || word == (empty | WAITER_MASK)))
            return false;
        if (COMPARE_AND_SET(contention_slots[slot], word, (word | empty) + 1))
            return true;
    }
}

bool contention_join(struct contender *contender, const void *lock)
{
    size_t pair = contention_pair(lock), attempt = 0;
    uint64_t empty = (uintptr_t)lock << CONTENTION_WAITER_BITS;
    while (attempt < 4 && !enter_slot(pair + attempt % 2, empty, attempt >= 2))
        attempt++;
    if (attempt == 4)
        return false;
    contender->slot = (uint32_t)(pair + attempt % 2);
    struct ledger *ledger = ledgers[contender->slot];
    if (!LOAD(ledger->since_cycles))
        STORE(ledger->since_cycles, contender->start_cycles);
    contender->ticket = ADD(ledger->tickets_taken, 1);
    contender->holders = LOAD(ledger->holders);
    for (uint32_t i = 0; i < contender->holders; i++)
        contender->held_before[i] = LOAD(ledger->totals[i].cycles);
    return true;
}

uint64_t contention_measure(struct contender *contender)
{
    const struct ledger *ledger = ledgers[contender->slot];
    struct first_hold first = ledger->first_holds[contender->ticket % TICKETS];
    uint32_t known = contender->holders;
    uint64_t sum = 0;
    contender->holders = LOAD(ledger->holders);
    for (uint32_t i = 0; i < contender->holders; i++) {
        uint64_t before = i < known ? contender->held_before[i] : 0;
        if (first.ticket == contender->ticket && first.holder == i)
            before += clock_cycles_between(first.start_cycles, contender->start_cycles);
        contender->held_before[i] = clock_cycles_between(before, LOAD(ledger->totals[i].cycles));
        sum += contender->held_before[i];
    }
    return sum;
}

uint64_t contention_holder(const struct contender *contender, uint32_t index)
{
    return LOAD(ledgers[contender->slot]->totals[index].key);
}

void contention_leave(const struct contender *contender)
{
    uint64_t *slot = &contention_slots[contender->slot], word = 0;
    do
        word = LOAD(*slot);
    while (!COMPARE_AND_SET(*slot, word, (word & WAITER_MASK) == 1 ? RESETTING : word - 1));
    if ((word & WAITER_MASK) > 1)
        return;
    struct ledger *ledger = ledgers[contender->slot];
    for (uint32_t i = 0; i < ledger->holders; i++)
        ledger->totals[i].key = ledger->totals[i].cycles = 0;
    ledger->holders = 0;
    ledger->since_cycles = 0;
    ledger->tickets_served = ledger->tickets_taken;
    STORE(*slot, 0);
}

/* Readers of an rwlock may be here together. Returns MAX_HOLDERS if the ledger is full. */
static uint32_t find_holder(struct ledger *ledger, uint64_t holder)
{
    uint32_t i = 0;
    while (i < MAX_HOLDERS && LOAD(ledger->totals[i].key) != holder &&
           (LOAD(ledger->totals[i].key) || !COMPARE_AND_SET(ledger->totals[i].key, 0, holder)))
        i++;
    for (uint32_t count = LOAD(ledger->holders); i < MAX_HOLDERS && count <= i;
         count = LOAD(ledger->holders))
        COMPARE_AND_SET(ledger->holders, count, i + 1);
    return i;
}

static void add_to_ledger(struct ledger *ledger, uint64_t holder, uint64_t start_cycles,
                          uint64_t end_cycles)
{
    uint64_t since_cycles = LOAD(ledger->since_cycles);
    uint32_t index = find_holder(ledger, holder);
    if (index == MAX_HOLDERS || !since_cycles)
        return;
    start_cycles = max_u64(start_cycles, since_cycles);
    ADD(ledger->totals[index].cycles, clock_cycles_between(start_cycles, end_cycles));
    uint32_t taken = LOAD(ledger->tickets_taken);
    uint32_t unserved = (uint32_t)min_u64(taken - ledger->tickets_served, TICKETS);
    for (uint32_t ticket = taken; ticket != taken - unserved; ticket--)
        ledger->first_holds[ticket % TICKETS] = (struct first_hold){ticket, index, start_cycles};
    ledger->tickets_served = taken;
    ledger->last_release_cycles = end_cycles;
}

void contention_add_hold(const void *lock, uint64_t holder, uint64_t start_cycles,
                         uint64_t end_cycles)
{
    holder &= ~(uint64_t)HL_KEY_SHAPE_MASK;
    for (size_t slot = contention_pair(lock), end = slot + 2; holder && slot < end; slot++) {
        if (LOAD(contention_slots[slot]) >> CONTENTION_WAITER_BITS != (uintptr_t)lock)
            continue;
        struct ledger *ledger = ledgers[slot];
        add_to_ledger(ledger, holder, start_cycles ? start_cycles : ledger->last_release_cycles,
                      end_cycles);
    }
}
