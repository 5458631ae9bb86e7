#include "live/process_sample.h"

#include "base/clock.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool status_field(const char *status, const char *label, uint64_t *value)
{
    const char *found = strstr(status, label);
    if (found)
        *value = strtoull(found + strlen(label), NULL, 10);
    return found != NULL;
}

static bool read_status(uint32_t pid, char *status, size_t size)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%u/status", pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t length = read(fd, status, size - 1);
    close(fd);
    if (length <= 0)
        return false;
    status[length] = '\0';
    return true;
}

bool process_sample(uint32_t pid, uint32_t serial, uint64_t own_bytes, struct sample_record *sample)
{
    char status[8192];
    clockid_t cpu_clock = 0;
    uint64_t rss_kib = 0, threads = 0, tracer = 0;
    /* A process that is exiting has given up its memory, and with it the VmRSS line. */
    if (pid == 0 || !read_status(pid, status, sizeof status) ||
        !status_field(status, "\nVmRSS:", &rss_kib) ||
        clock_getcpuclockid((pid_t)pid, &cpu_clock) != 0)
        return false;
    status_field(status, "\nThreads:", &threads);
    status_field(status, "\nTracerPid:", &tracer);

    uint64_t rss_bytes = rss_kib * 1024;
    *sample = (struct sample_record){
        .serial = serial,
        .time_ns = clock_monotonic_ns(),
        .cpu_ns = clock_read_ns(cpu_clock),
        .rss_bytes = rss_bytes > own_bytes ? rss_bytes - own_bytes : 0,
        .threads = (uint32_t)threads,
        .flags = tracer ? HL_SAMPLE_DEBUGGED : 0,
    };
    return sample->cpu_ns != 0;
}
