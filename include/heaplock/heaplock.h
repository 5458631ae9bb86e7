/* heaplock's C API, for C and C++. It needs no library at link time, and every call does nothing
 * when the program is not being profiled. Names are copied, and cut at 255 bytes. */
#ifndef HEAPLOCK_HEAPLOCK_H
#define HEAPLOCK_HEAPLOCK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct heaplock_counts {
    uint64_t allocs, bytes, acquisitions, contended, wait_ns;
};

/* What an armed thread does at an allocation or a contended lock. Each mode includes those above.
 */
enum heaplock_tripwire {
    HEAPLOCK_TRIPWIRE_OFF,
    HEAPLOCK_TRIPWIRE_RECORD, /* the stack appears in the report */
    HEAPLOCK_TRIPWIRE_LOG,    /* each new stack is printed on standard error */
    HEAPLOCK_TRIPWIRE_ABORT
};

/* Provided by the preloaded library. Later releases only add to the end. */
struct heaplock_api {
    size_t size;
    void (*mark)(const char *phase);
    void (*segment_begin)(const char *name);
    void (*segment_end)(void);
    bool (*thread_counts)(struct heaplock_counts *out);
    bool (*tripwire)(enum heaplock_tripwire mode);
    void (*set_recording)(bool on);
    void (*metric)(const char *name, double value);
};

/* The library's table, or null. The weak reference goes through the GOT, because in a
 * position-dependent executable the linker would otherwise fix it at null. */
static inline const struct heaplock_api *heaplock_api_(void)
{
    const struct heaplock_api *api = NULL;
#if defined(__x86_64__) && defined(__linux__) && defined(__GNUC__)
    __asm__(".weak heaplock_api_v1\n\t"
            "{movq heaplock_api_v1@GOTPCREL(%%rip), %0|mov %0, [rip + heaplock_api_v1@GOTPCREL]}"
            : "=r"(api));
#elif defined(__aarch64__) && defined(__linux__) && defined(__GNUC__)
    __asm__(".weak heaplock_api_v1\n\t"
            "adrp %0, :got:heaplock_api_v1\n\t"
            "ldr %0, [%0, :got_lo12:heaplock_api_v1]"
            : "=r"(api));
#endif
    return api;
}

/* Ends the process's current phase and starts this one. */
static inline void heaplock_mark(const char *phase)
{
    if (heaplock_api_())
        heaplock_api_()->mark(phase);
}

/* Starts a segment on the calling thread. Segments nest. */
static inline void heaplock_segment_begin(const char *name)
{
    if (heaplock_api_())
        heaplock_api_()->segment_begin(name);
}

static inline void heaplock_segment_end(void)
{
    if (heaplock_api_())
        heaplock_api_()->segment_end();
}

/* The calling thread's running totals. False and zeros unless it is being counted exactly:
 * not profiled, paused or sampled. */
static inline bool heaplock_thread_counts(struct heaplock_counts *out)
{
    if (heaplock_api_())
        return heaplock_api_()->thread_counts(out);
    out->allocs = out->bytes = out->acquisitions = out->contended = out->wait_ns = 0;
    return false;
}

/* Sets the calling thread's tripwire. False if the thread is not being counted exactly. */
static inline bool heaplock_tripwire_arm(enum heaplock_tripwire mode)
{
    return heaplock_api_() && heaplock_api_()->tripwire(mode);
}

static inline void heaplock_tripwire_disarm(void)
{
    (void)heaplock_tripwire_arm(HEAPLOCK_TRIPWIRE_OFF);
}

/* Resume and pause recording in the whole process. */
static inline void heaplock_start(void)
{
    if (heaplock_api_())
        heaplock_api_()->set_recording(true);
}

static inline void heaplock_stop(void)
{
    if (heaplock_api_())
        heaplock_api_()->set_recording(false);
}

/* Adds a point to a series on the timeline. A process may name 64 series. */
static inline void heaplock_metric(const char *name, double value)
{
    if (heaplock_api_())
        heaplock_api_()->metric(name, value);
}

/* For unit tests. Runs `callback` `warmup_calls` times, then `calls` times more, and is true if
 * none of those allocated over `max_bytes` on the calling thread; with a limit of 0, even an empty
 * allocation fails. It is false when nothing was measured, so a test cannot pass unprofiled.
 * `worst_bytes`, if not null, gets the costliest call's bytes, or UINT64_MAX if unmeasured. */
static inline bool heaplock_allocates_at_most(uint64_t max_bytes, void (*callback)(void *),
                                              void *argument, unsigned warmup_calls, unsigned calls,
                                              uint64_t *worst_bytes)
{
    struct heaplock_counts before, after;
    uint64_t worst = 0;
    bool measured = calls > 0, allocated = false;
    unsigned i;
    for (i = 0; i < warmup_calls; i++)
        callback(argument);
    for (i = 0; i < calls; i++) {
        measured = heaplock_thread_counts(&before) && measured;
        callback(argument);
        measured = heaplock_thread_counts(&after) && measured;
        allocated = allocated || after.allocs != before.allocs;
        if (after.bytes - before.bytes > worst)
            worst = after.bytes - before.bytes;
    }
    if (worst_bytes)
        *worst_bytes = measured ? worst : UINT64_MAX;
    return measured && worst <= max_bytes && (max_bytes > 0 || !allocated);
}

#ifdef __cplusplus
}
#endif

#endif
