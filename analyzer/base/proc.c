#include "base/proc.h"

#include "base/clock.h"
#include "base/file_io.h"
#include "base/memory.h"

#include "heaplock/format/presence.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_NAMESPACE_DEPTH = 33, STAT_NAME = 2, STAT_START_TIME = 22 };

/* A process's pids, from the namespace of /proc inwards. */
struct pids {
    uint32_t at[MAX_NAMESPACE_DEPTH];
    size_t count;
};

bool proc_read(char *text, size_t size, const char *format, ...)
{
    char *path = NULL;
    FORMAT_ARGUMENTS(path, format);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, text, size - 1);
    close_if_open(file);
    free(path);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

bool proc_status_number(const char *status, const char *label, uint64_t *value)
{
    const char *found = strstr(status, label);
    if (found)
        *value = strtoull(found + strlen(label), NULL, 10);
    return found != NULL;
}

static uint64_t inode_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

uint64_t proc_own_pid_namespace(void)
{
    static uint64_t known;
    return known ? known : (known = inode_of(HL_PID_NAMESPACE_PATH));
}

uint64_t proc_pid_namespace(uint32_t entry)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%u/ns/pid", entry);
    return inode_of(path);
}

static struct pids pids_in(const char *status)
{
    struct pids pids = {0};
    char *at = strstr(status, "\nNSpid:") ?: strstr(status, "\nPid:");
    for (at = at ? strchr(at, '\t') : NULL; at && *at == '\t' && pids.count < COUNT_OF(pids.at);)
        pids.at[pids.count++] = (uint32_t)strtoul(at, &at, 10);
    return pids;
}

/* How many pids we have ourselves; 0 if /proc does not show us. */
static size_t own_depth(void)
{
    static size_t known;
    struct process_place self;
    if (!known && proc_read(self.status, sizeof self.status, "/proc/self/status"))
        known = pids_in(self.status).count;
    return known;
}

bool proc_is_ours(void)
{
    return own_depth() == 1;
}

uint32_t proc_innermost_pid(const char *status)
{
    struct pids pids = pids_in(status);
    return pids.count ? pids.at[pids.count - 1] : 0;
}

uint64_t proc_stat_number(const char *folder, int field)
{
    char line[2048];
    proc_read(line, sizeof line, "%s/stat", folder);
    const char *at = strrchr(line, ')');
    for (int i = STAT_NAME; at && i < field; i++)
        at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 10) : 0;
}

static bool started_after(uint32_t entry, uint64_t boot_ns)
{
    char folder[32];
    snprintf(folder, sizeof folder, "/proc/%u", entry);
    uint64_t ticks = proc_stat_number(folder, STAT_START_TIME);
    return ticks * (SECOND_NS / (uint64_t)sysconf(_SC_CLK_TCK)) >
           boot_ns + clock_namespace_offset_ns(CLOCK_BOOTTIME);
}

/* Another user's namespace cannot be read. It is then taken on trust only where its depth is right,
 * and the pid and the start agree too. */
static bool has_pid(const struct process_id *id, uint32_t entry, struct process_place *place)
{
    uint64_t pid_namespace = proc_pid_namespace(entry);
    if ((pid_namespace && id->pid_namespace && pid_namespace != id->pid_namespace) ||
        !proc_read(place->status, sizeof place->status, "/proc/%u/status", entry))
        return false;
    struct pids pids = pids_in(place->status);
    size_t depth = own_depth();
    bool is_ours = !id->pid_namespace || id->pid_namespace == proc_own_pid_namespace();
    if (!depth || pids.count < depth || pids.at[pids.count - 1] != id->pid ||
        is_ours != (pids.count == depth))
        return false;
    place->entry = entry;
    place->pid = pids.at[depth - 1];
    return true;
}

static bool is_at(const struct process_id *id, uint32_t entry, struct process_place *place)
{
    return entry && has_pid(id, entry, place) && !started_after(entry, id->started_by_ns);
}

static bool search_all(const struct process_id *id, struct process_place *place)
{
    DIR *listing = opendir("/proc");
    bool found = false;
    for (const struct dirent *entry = NULL; listing && !found && (entry = readdir(listing));)
        found = is_at(id, (uint32_t)strtoul(entry->d_name, NULL, 10), place);
    if (listing)
        closedir(listing);
    return found;
}

/* A first thread that has ended before the others is a zombie too. */
static bool awaits_its_parent(const char *status)
{
    uint64_t threads = 0;
    return strstr(status, "\nState:\tZ") && proc_status_number(status, "\nThreads:", &threads) &&
           threads <= 1;
}

enum process_search proc_find(const struct process_id *id, struct process_place *place)
{
    bool is_ours = id->pid_namespace && id->pid_namespace == proc_own_pid_namespace();
    bool is_direct = proc_is_ours() && (is_ours || !id->pid_namespace);
    if (is_ours && kill((pid_t)id->pid, 0) != 0 && errno == ESRCH)
        return PROCESS_GONE;
    if (is_direct ? is_at(id, id->pid, place)
                  : is_at(id, place->entry, place) || search_all(id, place))
        return awaits_its_parent(place->status) ? PROCESS_GONE : PROCESS_FOUND;
    place->entry = 0;
    return is_ours && is_direct && started_after(id->pid, id->started_by_ns) ? PROCESS_GONE
                                                                             : PROCESS_OUT_OF_SIGHT;
}

thread_places proc_threads(uint32_t entry, bool only_one)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%u/task", entry);
    DIR *listing = opendir(path);
    thread_places threads = {0};
    struct process_place place;
    size_t depth = own_depth();
    for (const struct dirent *name = NULL; listing && (name = readdir(listing));) {
        uint32_t thread = (uint32_t)strtoul(name->d_name, NULL, 10);
        if (!thread || !proc_read(place.status, sizeof place.status, "%s/%u/status", path, thread))
            continue;
        struct pids pids = pids_in(place.status);
        bool has_ended = strstr(place.status, "\nState:\tZ") || strstr(place.status, "\nState:\tX");
        if (!depth || pids.count < depth || (only_one && has_ended))
            continue;
        vec_push(&threads, (struct thread_place){thread, pids.at[depth - 1],
                                                 pids.at[pids.count - 1], has_ended});
        if (only_one)
            break;
    }
    if (listing)
        closedir(listing);
    return threads;
}

const char *proc_living_folder(struct process_place *place)
{
    snprintf(place->folder, sizeof place->folder, "/proc/%u", place->entry);
    if (strstr(place->status, "\nVmRSS:"))
        return place->folder;
    thread_places threads = proc_threads(place->entry, true);
    vec_each (thread, &threads)
        snprintf(place->folder, sizeof place->folder, "/proc/%u/task/%u", place->entry,
                 thread->entry);
    vec_free(&threads);
    proc_read(place->status, sizeof place->status, "%s/status", place->folder);
    return strstr(place->status, "\nVmRSS:") ? place->folder : NULL;
}
