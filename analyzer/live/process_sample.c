#include "live/process_sample.h"

#include <heaplock/format/trace.h>

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static bool read_clock(clockid_t clock, uint64_t *ns)
{
    struct timespec now;
    if (clock_gettime(clock, &now) != 0)
        return false;
    *ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    return true;
}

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

bool process_sample(uint32_t pid, uint32_t serial, uint64_t own_bytes,
                    uint64_t fields[PROCESS_SAMPLE_FIELDS])
{
    char status[8192];
    clockid_t cpu_clock = 0;
    uint64_t now_ns = 0, cpu_ns = 0, rss_kib = 0, threads = 0, tracer = 0;
    /* A process that is exiting has given up its memory, and with it the VmRSS line. */
    if (pid == 0 || !read_status(pid, status, sizeof status) ||
        !status_field(status, "\nVmRSS:", &rss_kib) ||
        clock_getcpuclockid((pid_t)pid, &cpu_clock) != 0 || !read_clock(cpu_clock, &cpu_ns) ||
        !read_clock(CLOCK_MONOTONIC, &now_ns))
        return false;
    status_field(status, "\nThreads:", &threads);
    status_field(status, "\nTracerPid:", &tracer);

    uint64_t rss_bytes = rss_kib * 1024;
    fields[0] = serial;
    fields[1] = now_ns;
    fields[2] = cpu_ns;
    fields[3] = rss_bytes > own_bytes ? rss_bytes - own_bytes : 0;
    fields[4] = threads;
    fields[5] = tracer ? HL_SAMPLE_DEBUGGED : 0;
    return true;
}
