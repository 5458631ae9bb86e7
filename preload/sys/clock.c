#include "sys/clock.h"

#include "sys/coarse_clock.h"
#include "sys/kernel.h"
#include "sys/lookup.h"
#include "sys/text.h"

#include "heaplock/format/presence.h"

#include <string.h>
#include <sys/auxv.h>

/* Each end is known to about 20 ns, so this gives the ratio to about 0.01%. */
enum { CALIBRATION_NS = 200000, READING_ATTEMPTS = 8 };

uint64_t clock_cycles_ratio, clock_offset_ns;
static uint64_t boot_offset_ns;
static int (*vdso_clock_gettime)(clockid_t, struct timespec *);
static int (*vdso_clock_getres)(clockid_t, struct timespec *);

void clock_init(void)
{
    const struct link_map *vdso = module_containing((void *)getauxval(AT_SYSINFO_EHDR));
    vdso_clock_gettime = lookup_in(vdso, ARCH_VDSO_CLOCK_GETTIME);
    vdso_clock_getres = lookup_in(vdso, ARCH_VDSO_CLOCK_GETRES);
}

void clock_read_offsets(void)
{
    char offsets[128];
    coarse_clock_forget();
    if (!text_read_file(HL_TIME_OFFSETS_PATH, offsets, sizeof offsets))
        return;
    clock_offset_ns = hl_time_offset_ns(strstr(offsets, "monotonic"));
    boot_offset_ns = hl_time_offset_ns(strstr(offsets, "boottime"));
}

uint64_t clock_since_boot_ns(void)
{
    return clock_read_ns(CLOCK_BOOTTIME) - boot_offset_ns;
}

uint64_t clock_read_ns(clockid_t clock)
{
    struct timespec now = {0};
    if (vdso_clock_gettime)
        vdso_clock_gettime(clock, &now);
    else
        SYSCALL(clock_gettime, clock, &now);
    return (uint64_t)now.tv_sec * SECOND_NS + (uint64_t)now.tv_nsec;
}

uint32_t clock_kernel_tick_ns(void)
{
    struct timespec step = {0};
    if (vdso_clock_getres)
        vdso_clock_getres(CLOCK_MONOTONIC_COARSE, &step);
    return (uint32_t)step.tv_nsec;
}

/* The kernel offers the counter as a clock only if it is steady and agrees across CPUs. */
static bool kernel_trusts_counter(void)
{
    char names[128];
    text_read_file("/sys/devices/system/clocksource/clocksource0/available_clocksource", names,
                   sizeof names);
    return strstr(names, ARCH_CYCLE_CLOCKSOURCE " ");
}

/* Takes the tightest of several readings, since any one may be interrupted. */
static void read_both(uint64_t *cycles, uint64_t *ns)
{
    uint64_t best_spread = UINT64_MAX;
    for (int i = 0; i < READING_ATTEMPTS; i++) {
        uint64_t before = arch_cycles();
        uint64_t now_ns = clock_now_ns();
        uint64_t spread = arch_cycles() - before;
        if (spread < best_spread) {
            best_spread = spread;
            *cycles = before + spread / 2;
            *ns = now_ns;
        }
    }
}

uint64_t clock_measure_ratio(void)
{
    if (!kernel_trusts_counter())
        return 0;
    uint64_t start_cycles = 0, start_ns = 0, end_cycles = 0, end_ns = 0;
    read_both(&start_cycles, &start_ns);
    while (clock_now_ns() - start_ns < CALIBRATION_NS)
        arch_relax();
    read_both(&end_cycles, &end_ns);
    if (end_cycles <= start_cycles || (end_ns - start_ns) >> 32)
        return 0;
    return ((end_ns - start_ns) << 32) / (end_cycles - start_cycles);
}
