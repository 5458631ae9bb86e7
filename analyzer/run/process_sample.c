#include "run/process_sample.h"

#include "base/clock.h"

#include <dirent.h>
#include <stdio.h>

/* A thread that has ended has no VmRSS line, and the process's status is its first thread's. */
static bool read_rss_kib(struct process_place *place, uint64_t *rss_kib)
{
    if (proc_status_number(place->status, "\nVmRSS:", rss_kib))
        return true;
    char path[32];
    snprintf(path, sizeof path, "/proc/%u/task", place->entry);
    DIR *threads = opendir(path);
    bool found = false;
    for (const struct dirent *thread = NULL; threads && !found && (thread = readdir(threads));)
        found =
            thread->d_name[0] != '.' &&
            proc_read(place->status, sizeof place->status, "%s/%s/status", path, thread->d_name) &&
            proc_status_number(place->status, "\nVmRSS:", rss_kib);
    if (threads)
        closedir(threads);
    return found;
}

bool process_sample(struct image_name *image, const struct hl_live_header *header,
                    struct sample_record *sample)
{
    struct process_id id = live_header_process(header, image->pid);
    struct process_place place = {.entry = image->proc_entry};
    clockid_t cpu_clock = 0;
    uint64_t rss_kib = 0, threads = 0, tracer = 0;
    if (!live_header_is_local(header) || proc_find(&id, &place) != PROCESS_FOUND ||
        !read_rss_kib(&place, &rss_kib) || clock_getcpuclockid((pid_t)place.pid, &cpu_clock) != 0)
        return false;
    image->proc_entry = place.entry;
    proc_status_number(place.status, "\nThreads:", &threads);
    proc_status_number(place.status, "\nTracerPid:", &tracer);

    uint64_t rss_bytes = rss_kib * 1024;
    *sample = (struct sample_record){
        .serial = image->serial,
        .time_ns = clock_monotonic_ns(),
        .cpu_ns = clock_read_ns(cpu_clock),
        .rss_bytes = rss_bytes > header->own_bytes ? rss_bytes - header->own_bytes : 0,
        .threads = (uint32_t)threads,
        .flags = tracer ? HL_SAMPLE_DEBUGGED : 0,
    };
    return sample->cpu_ns != 0;
}
