#include "record/hold_sites.h"

#include "stream/live_file.h"
#include "sys/clock.h"
#include "sys/memory.h"

enum {
    LEAST_PERIOD = 3, /* a shorter one saves less than its wrong branches cost */
    MOST_PERIOD = 64,
    RETRY_HOLDS = 100,
    ERROR_DIVISOR = 50,         /* a site's total has a deviation of at most this fraction */
    PRIOR_SPREAD = 1000 * 1000, /* as if one hold had been a microsecond off */
    RECENT_NS = 64 << 20,       /* of holding, after which older holds count half */
    BRISK_NS = 2000,            /* between locks; any slower, and timing them costs under 1% */
    LONGEST_TICK_NS = 5000000,  /* so that a hold of 10 ms is sure to see one */
};

static OUT_OF_LINE bool start(struct hold_sites *all, uint64_t seed)
{
    all->tick_ns = clock_kernel_tick_ns();
    all->is_unfit = !all->tick_ns || all->tick_ns > LONGEST_TICK_NS || !coarse_clock_find();
    if (all->is_unfit)
        return false;
    all->sites = memory_take_pages(HOLD_SITES * sizeof *all->sites);
    all->random = seed | 1;
    memory_note_resident(all->sites ? HOLD_SITES * sizeof *all->sites : 0);
    return all->sites;
}

/* Whether the coarse clock can be relied on to reveal a long hold. */
static bool follow_ticks(struct hold_sites *all, uint64_t now_cycles)
{
    uint32_t stamp = coarse_clock_stamp();
    if (stamp != all->seen_stamp) {
        all->seen_stamp = stamp;
        all->seen_cycles = now_cycles;
    }
    bool is_ticking = stamp && clock_cycles_to_ns(now_cycles - all->seen_cycles) <= LONGEST_TICK_NS;
    all->stamp = is_ticking ? stamp : stamp - 1;
    return is_ticking;
}

/* Of two sites with one place, the one that holds for longer in all comes to have it. */
HOT_INLINE struct hold_site *claim(struct hold_sites *all, const struct hl_hold *hold,
                                   uint64_t held_ns)
{
    struct hold_site *site = hold_sites_place(all, hold->key);
    if (site->key == hold->key && site->group == hold->group)
        return site;
    if (site->total_ns > held_ns) {
        site->total_ns -= held_ns;
        return NULL;
    }
    *site = (struct hold_site){.key = hold->key, .group = hold->group};
    return site;
}

/* A hold of nearly a tick, as when the thread loses its CPU, is nearly sure to be seen. */
static void add_sample(struct hold_site *site, uint64_t held_ns, uint64_t weight, uint64_t tick_ns)
{
    int64_t step_ns = (int64_t)held_ns - site->each_ns;
    if (UNLIKELY(2 * held_ns > tick_ns))
        step_ns = (int64_t)(tick_ns - min_u64(held_ns, tick_ns));
    site->spread += (uint64_t)(step_ns * step_ns) / 2 * weight;
    site->total_ns += held_ns;
    site->each_ns = held_ns <= UINT16_MAX ? (uint16_t)held_ns : site->each_ns;
    if (site->total_ns > RECENT_NS) {
        site->total_ns /= 2;
        site->spread /= 2;
    }
}

/* Timing one hold in P gives the total a variance of P times the spread. */
static uint64_t safe_period(const struct hold_site *site)
{
    uint64_t deviation_ns = site->total_ns / ERROR_DIVISOR, allowed = deviation_ns * deviation_ns;
    uint64_t spread = site->spread + PRIOR_SPREAD;
    return allowed >= MOST_PERIOD * spread ? MOST_PERIOD : allowed / spread;
}

/* At random, so as not to fall into step with a pattern in the program. */
static uint8_t draw_skips(struct hold_sites *all, uint64_t period)
{
    all->random *= UINT64_C(0xf1357aea2e62a9c5);
    return (uint8_t)((all->random >> 32) * (2 * period - 1) >> 32);
}

static void note_estimates(void)
{
    if (!(LOAD(live_header->summary.notes) & HL_NOTE_ESTIMATED_HOLDS))
        __atomic_or_fetch(&live_header->summary.notes, HL_NOTE_ESTIMATED_HOLDS, __ATOMIC_RELAXED);
}

static OUT_OF_LINE void plan_skips(struct hold_sites *all, struct hold_site *site)
{
    uint64_t period = safe_period(site);
    if (period < LEAST_PERIOD) {
        site->exact_left = RETRY_HOLDS;
    } else if (follow_ticks(all, all->last_cycles)) {
        site->skips_left = site->skips_drawn = draw_skips(all, period);
        site->total_ns += site->skips_drawn * site->each_ns;
        note_estimates();
    }
}

void hold_sites_learn(struct hold_sites *all, const struct hl_hold *hold, uint64_t held_ns,
                      uint64_t end_cycles, uint64_t acquisitions)
{
    if (UNLIKELY(!all->sites) && (all->is_unfit || !start(all, hash_word(end_cycles))))
        return;
    /* The pace leaves this hold out, or long ones would stand for fewer others than short ones. */
    uint64_t since_cycles = clock_cycles_between(all->last_cycles, hold->start_cycles);
    uint64_t since_count = acquisitions - all->last_count;
    all->last_cycles = end_cycles;
    all->last_count = acquisitions;

    held_ns = min_u64(held_ns, LONGEST_TICK_NS);
    struct hold_site *site = claim(all, hold, held_ns);
    if (!site)
        return;
    uint64_t weight = hold->untimed_stamp ? 1 : 1 + site->skips_drawn - site->skips_left;
    add_sample(site, held_ns, weight, all->tick_ns);
    site->skips_left = site->skips_drawn = 0;
    if (site->exact_left)
        site->exact_left--;
    else if (held_ns == site->each_ns && clock_cycles_to_ns(since_cycles) <= since_count * BRISK_NS)
        plan_skips(all, site);
}

void hold_sites_note_waiter(struct hold_sites *all, const struct hl_hold *hold)
{
    struct hold_site *site = all->sites ? claim(all, hold, 0) : NULL;
    if (site) {
        site->exact_left = UINT16_MAX;
        site->skips_left = site->skips_drawn = 0;
    }
}
