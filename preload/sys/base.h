/* Attributes and small helpers that every file of the preload uses. */
#ifndef SYS_BASE_H
#define SYS_BASE_H

#include "arch/arch.h"

#include "heaplock/quantity.h"

#include <sys/auxv.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define HOT_INLINE static inline __attribute__((always_inline))
#define OUT_OF_LINE __attribute__((noinline))
#define EXPORTED __attribute__((visibility("default")))
#define INTERNAL __attribute__((visibility("hidden")))
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* State of one process image: zeroed when a forked child starts. Other globals are inherited. */
#define PER_IMAGE __attribute__((section("heaplock_image")))
#define OWN_CACHE_LINE __attribute__((aligned(ARCH_CACHE_LINE_BYTES)))

/* A LOAD never passes an earlier ADD or EXCHANGE. So of two threads that each announce themselves
 * and then look for the other, one is sure to see. */
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_SEQ_CST)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define ADD(place, value) __atomic_add_fetch(&(place), value, __ATOMIC_SEQ_CST)
#define EXCHANGE(place, value) __atomic_exchange_n(&(place), value, __ATOMIC_SEQ_CST)
#define COMPARE_AND_SET(place, expected, value)                                                    \
    __sync_bool_compare_and_swap(&(place), expected, value)
/* Keeps later stores behind earlier ones. STORE only keeps itself behind. */
#define STORE_FENCE() __atomic_thread_fence(__ATOMIC_RELEASE)
/* Orders memory accesses as a signal handler on the same thread sees them. */
#define SIGNAL_FENCE() __atomic_signal_fence(__ATOMIC_SEQ_CST)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum { KIB = 1 << 10, MIB = 1 << 20 };

enum { LEAST_PAGE_BYTES = 4 * KIB, MOST_PAGE_BYTES = ARCH_MOST_PAGE_BYTES };
#define PAGE_BYTES                                                                                 \
    ((size_t)(MOST_PAGE_BYTES == LEAST_PAGE_BYTES ? LEAST_PAGE_BYTES : getauxval(AT_PAGESZ)))

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t round_up(uint64_t value, uint64_t power_of_two)
{
    return (value + power_of_two - 1) & ~(power_of_two - 1);
}

static inline uint64_t page_start(uint64_t value)
{
    return value & ~(uint64_t)(PAGE_BYTES - 1);
}

/* Use the top bits of the result. */
static inline uint64_t hash_word(uint64_t word)
{
    return word * UINT64_C(0x9e3779b97f4a7c15);
}

/* FNV-1a, continuing from `hash`. Never 0. */
static inline uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t count)
{
    hash ^= UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < count; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash ? hash : 1;
}

#endif
