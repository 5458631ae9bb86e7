#include "sys/coarse_clock.h"

#include "sys/clock.h"
#include "sys/kernel.h"

#include <sys/auxv.h>

enum { DATA_PAGES = 6, ATTEMPTS = 2 };

static const struct timespec stopped;
const volatile struct timespec *coarse_clock = &stopped;

static bool tells(const volatile struct timespec *time, uint64_t ns)
{
    return (uint64_t)time->tv_sec == ns / SECOND_NS && (uint64_t)time->tv_nsec == ns % SECOND_NS;
}

/* The page's layout varies, but the two coarse clocks have lain side by side since Linux 5.3. */
static const volatile struct timespec *find_in_page(uintptr_t page)
{
    uint64_t real_ns = clock_read_ns(CLOCK_REALTIME_COARSE);
    uint64_t monotonic_ns = clock_read_ns(CLOCK_MONOTONIC_COARSE);
    for (uintptr_t place = page; place + 2 * sizeof stopped <= page + PAGE_BYTES;
         place += sizeof stopped.tv_sec) {
        const volatile struct timespec *pair = (const volatile struct timespec *)place;
        if (tells(pair, real_ns) && tells(pair + 1, monotonic_ns))
            return pair + 1;
    }
    return NULL;
}

/* The vDSO's data lies just below it. A tick may come during a search, but not during two. */
bool coarse_clock_find(void)
{
    uintptr_t vdso = getauxval(AT_SYSINFO_EHDR);
    if (LOAD(coarse_clock) != &stopped)
        return true;
    const volatile struct timespec *found = NULL;
    for (uintptr_t page = vdso - PAGE_BYTES;
         vdso && !clock_offset_ns && !found && vdso - page <= DATA_PAGES * PAGE_BYTES;
         page -= PAGE_BYTES)
        for (int i = 0; !found && i < ATTEMPTS && address_is_readable(page); i++)
            found = find_in_page(page);
    if (found)
        STORE(coarse_clock, found);
    return found;
}

void coarse_clock_forget(void)
{
    STORE(coarse_clock, &stopped);
}
