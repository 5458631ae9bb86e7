#include "run/process_sample.h"

#include "base/clock.h"

#include <sys/param.h>

/* A leak check is none. */
static bool is_debugger(uint64_t tracer)
{
    char name[32];
    return tracer && !(proc_read(name, sizeof name, "/proc/%u/comm", (uint32_t)tracer) &&
                       strcmp(name, "heaplock\n") == 0);
}

bool process_sample(struct image_name *image, const struct hl_live_header *header,
                    struct sample_record *sample)
{
    struct process_id id = live_header_process(header, image->pid);
    struct process_place place = {.entry = image->proc_entry};
    clockid_t cpu_clock = 0;
    uint64_t rss_kib = 0, peak_kib = 0, threads = 0, tracer = 0;
    if (!live_header_is_local(header) || proc_find(&id, &place) != PROCESS_FOUND ||
        !proc_living_folder(&place) || clock_getcpuclockid((pid_t)place.pid, &cpu_clock) != 0)
        return false;
    image->proc_entry = place.entry;
    image->cpu_clock = cpu_clock;
    proc_status_number(place.status, "\nVmRSS:", &rss_kib);
    proc_status_number(place.status, "\nVmHWM:", &peak_kib);
    proc_status_number(place.status, "\nThreads:", &threads);
    proc_status_number(place.status, "\nTracerPid:", &tracer);

    uint64_t rss_bytes = rss_kib * 1024;
    uint64_t own_bytes = MIN(MAX(header->own_bytes, header->layout.measured_own_bytes), rss_bytes);
    *sample = (struct sample_record){
        .serial = image->serial,
        .time_ns = clock_monotonic_ns(),
        .cpu_ns = clock_read_ns(cpu_clock),
        .rss_bytes = rss_bytes - own_bytes,
        .threads = (uint32_t)threads,
        .flags = is_debugger(tracer) ? HL_SAMPLE_DEBUGGED : 0,
        .peak = {peak_kib * 1024, own_bytes},
    };
    return sample->cpu_ns != 0;
}
