#include "record/sleepers.h"

#include "sys/clock.h"
#include "sys/memory.h"

enum {
    BUCKET_BITS = 9,
    BUCKET_PLACES = ARCH_CACHE_LINE_BYTES / sizeof(void *),
    SIGNAL_TIMES = 13,
    MUTEX_BITS = 7,
};

union head_count {
    uint64_t word;
    struct {
        uint64_t asleep : 28, signalled : 28;
        uint64_t oldest : 8; /* the place of the oldest signal that nobody has taken */
    };
};

struct sleepers {
    union head_count heads;
    const void **owner; /* its place among the conditions */
    uint64_t signaller;
    uint64_t signal_cycles[SIGNAL_TIMES];
};

struct watched_mutex {
    uint32_t sleepers, holds_noted;
    struct noted_hold {
        const void *mutex;
        uint64_t key, start_cycles, end_cycles;
    } holds[SLEEPERS_RECENT_HOLDS];
};

static PER_IMAGE struct tables {
    const void *conditions[1 << BUCKET_BITS][BUCKET_PLACES];
    struct sleepers sleepers[BUCKET_PLACES][1 << BUCKET_BITS]; /* so that few pages are touched */
    struct watched_mutex mutexes[1 << MUTEX_BITS];
} * tables;

static size_t bucket_of(const void *condition)
{
    return hash_word((uintptr_t)condition) >> (64 - BUCKET_BITS);
}

static struct watched_mutex *watch_of(const void *mutex)
{
    return &tables->mutexes[hash_word((uintptr_t)mutex) >> (64 - MUTEX_BITS)];
}

static struct sleepers *look_up(const void *condition)
{
    size_t bucket = bucket_of(condition);
    for (size_t place = 0; LOAD(tables) && place < BUCKET_PLACES; place++)
        if (LOAD(tables->conditions[bucket][place]) == condition)
            return &tables->sleepers[place][bucket];
    return NULL;
}

static struct sleepers *add(const void *condition)
{
    memory_map_once((void **)&tables, sizeof *tables);
    size_t bucket = bucket_of(condition);
    for (size_t place = 0; LOAD(tables) && place < BUCKET_PLACES; place++) {
        const void **owner = &tables->conditions[bucket][place];
        if (!LOAD(*owner) && COMPARE_AND_SET(*owner, NULL, condition)) {
            tables->sleepers[place][bucket].owner = owner;
            return &tables->sleepers[place][bucket];
        }
    }
    return NULL;
}

struct sleepers *sleepers_join(const void *condition, const void *mutex)
{
    struct sleepers *sleepers = condition ? look_up(condition) ?: add(condition) : NULL;
    if (sleepers) {
        ADD(sleepers->heads.word, ((union head_count){.asleep = 1}).word);
        ADD(watch_of(mutex)->sleepers, 1);
    }
    return sleepers;
}

struct wakening sleepers_leave(struct sleepers *sleepers, const void *mutex, bool woken)
{
    union head_count before, after;
    struct wakening wakening;
    do {
        after.word = before.word = LOAD(sleepers->heads.word);
        wakening = (struct wakening){0};
        if (before.signalled && (woken || !before.asleep)) {
            wakening =
                (struct wakening){sleepers->signal_cycles[before.oldest], sleepers->signaller};
            after.signalled--;
            after.oldest = (before.oldest + 1) % SIGNAL_TIMES;
        } else {
            after.asleep--;
        }
    } while (!COMPARE_AND_SET(sleepers->heads.word, before.word, after.word));
    if (!after.asleep && !after.signalled)
        STORE(*sleepers->owner, NULL);
    ADD(watch_of(mutex)->sleepers, -1);
    return wakening;
}

struct sleepers *sleepers_find(const void *condition)
{
    struct sleepers *sleepers = look_up(condition);
    return sleepers && (union head_count){LOAD(sleepers->heads.word)}.asleep ? sleepers : NULL;
}

uint64_t sleepers_signal(struct sleepers *sleepers, bool wakes_all, struct wakening signal)
{
    union head_count before, after;
    sleepers->signaller = signal.key;
    do {
        after.word = before.word = LOAD(sleepers->heads.word);
        uint64_t woken = wakes_all ? before.asleep : before.asleep > 0;
        for (uint64_t i = 0; i < min_u64(woken, SIGNAL_TIMES); i++)
            sleepers->signal_cycles[(before.oldest + before.signalled + i) % SIGNAL_TIMES] =
                signal.cycles;
        after.asleep -= woken;
        after.signalled += woken;
    } while (!COMPARE_AND_SET(sleepers->heads.word, before.word, after.word));
    return after.signalled;
}

bool sleepers_need_mutex(const void *mutex)
{
    return LOAD(tables) && LOAD(watch_of(mutex)->sleepers);
}

void sleepers_note_hold(const struct hl_hold *hold, uint64_t end_cycles)
{
    struct watched_mutex *watch = watch_of(hold->lock);
    watch->holds[watch->holds_noted++ % SLEEPERS_RECENT_HOLDS] = (struct noted_hold){
        hold->lock, hold->key & ~(uint64_t)HL_KEY_SHAPE_MASK, hold->start_cycles, end_cycles};
}

static void add_holder(struct recent_holds *sum, uint64_t key, uint64_t ns)
{
    uint32_t i = 0;
    while (i < sum->count && sum->holders[i].key != key)
        i++;
    if (i == sum->count)
        sum->holders[sum->count++] = (struct recent_holder){key, 0};
    sum->holders[i].ns += ns;
    sum->total_ns += ns;
}

/* The holds that are no longer on record are taken to have been like those that are. */
static void extend(struct recent_holds *sum, uint64_t known_cycles, uint64_t all_cycles)
{
    sum->total_ns = 0;
    for (struct recent_holder *holder = sum->holders; holder < sum->holders + sum->count;
         holder++) {
        holder->ns = (uint64_t)((unsigned __int128)holder->ns * all_cycles / known_cycles);
        sum->total_ns += holder->ns;
    }
}

void sleepers_sum_holds(const void *mutex, uint64_t since_cycles, struct recent_holds *sum)
{
    const struct watched_mutex *watch = watch_of(mutex);
    uint64_t from = since_cycles, first_start = 0, last_end = 0;
    bool is_whole = false;
    sum->count = sum->total_ns = 0;
    for (uint32_t i = 0, oldest = watch->holds_noted; i < SLEEPERS_RECENT_HOLDS; i++) {
        struct noted_hold hold = watch->holds[(oldest + i) % SLEEPERS_RECENT_HOLDS];
        is_whole |= hold.end_cycles <= since_cycles;
        if (hold.mutex != mutex || hold.end_cycles <= from)
            continue;
        from = max_u64(from, hold.start_cycles);
        first_start = first_start ?: from;
        add_holder(sum, hold.key, clock_cycles_to_ns(clock_cycles_between(from, hold.end_cycles)));
        from = last_end = hold.end_cycles;
    }
    if (!is_whole && last_end > first_start)
        extend(sum, last_end - first_start, last_end - since_cycles);
}
