#include "base/clock.h"

#include "base/proc.h"

#include "heaplock/format/presence.h"

#include <string.h>

uint64_t clock_namespace_offset_ns(clockid_t clock)
{
    static char offsets[128];
    static bool is_read;
    if (!is_read)
        proc_read(offsets, sizeof offsets, HL_TIME_OFFSETS_PATH);
    is_read = true;
    return hl_time_offset_ns(strstr(offsets, clock == CLOCK_BOOTTIME ? "boottime" : "monotonic"));
}
