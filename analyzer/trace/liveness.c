#include "trace/liveness.h"

#include "base/file_io.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <time.h>

enum { PROBE_ATTEMPTS = 3, LONGEST_START_S = 10 };

/* NFS keeps a flock as a lock on all bytes, and gives an exclusive one only to a writer. */
static bool has_byte_lock(int descriptor)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    return fcntl(descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool file_is_held(int descriptor)
{
    /* An exclusive lock can also be refused because another reader is making this very probe. */
    for (int attempt = 0; attempt < PROBE_ATTEMPTS; attempt++) {
        bool held = flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
                    flock(descriptor, LOCK_SH | LOCK_NB) == 0;
        flock(descriptor, LOCK_UN);
        if (!held)
            return has_byte_lock(descriptor);
    }
    return true;
}

static uint64_t own_boot(void)
{
    static uint64_t boot;
    char boot_id[40];
    if (!boot && proc_read(boot_id, sizeof boot_id, HL_BOOT_ID_PATH))
        boot = hl_boot_number(boot_id);
    return boot;
}

bool live_header_is_local(const struct hl_live_header *header)
{
    return !header->presence.vantage.boot || header->presence.vantage.boot == own_boot();
}

static struct hl_vantage vantage_of(int live)
{
    struct stat status = {0};
    struct statfs file_system = {0};
    fstat(live, &status);
    fstatfs(live, &file_system);
    return (struct hl_vantage){own_boot(), proc_own_pid_namespace(), status.st_ino,
                               (uint64_t)file_system.f_type};
}

struct process_id live_header_process(const struct hl_live_header *header, uint32_t pid)
{
    const struct hl_presence *presence = &header->presence;
    return (struct process_id){presence->vantage.pid_namespace, pid,
                               presence->pid ? presence->started_boot_ns : INT64_MAX};
}

/* For a process that may live on without the image, after a raw exec. */
static enum image_state judge_by_mappings(uint32_t entry, uint32_t pid,
                                          const struct hl_live_header *header)
{
    char path[32], name[48], *line = NULL;
    snprintf(path, sizeof path, "/proc/%u/maps", entry);
    snprintf(name, sizeof name, "/%u.%u" HL_LIVE_SUFFIX, pid, header->serial);
    FILE *mappings = fopen(path, "re");
    enum image_state state = !mappings && errno == ENOENT ? IMAGE_ENDED : IMAGE_IN_DOUBT;
    for (size_t size = 0; mappings && state != IMAGE_ALIVE && getline(&line, &size, mappings) > 0;)
        state = strstr(line, name) ? IMAGE_ALIVE : IMAGE_ENDED;
    if (mappings)
        fclose(mappings);
    free(line);
    return state;
}

static enum image_state judge_by_process(const struct hl_live_header *header, enum hl_sign sign)
{
    struct process_id id = live_header_process(header, header->presence.pid);
    struct process_place place = {0};
    enum process_search search = proc_find(&id, &place);
    if (search == PROCESS_GONE)
        return IMAGE_ENDED;
    if (sign == HL_SIGN_KEPT)
        return IMAGE_ALIVE;
    if (search == PROCESS_OUT_OF_SIGHT)
        return sign == HL_SIGN_KEEPER_DIED ? IMAGE_ENDED : IMAGE_IN_DOUBT;
    return sign == HL_SIGN_UNKEPT && header->summary.ending != HL_ENDING_EXEC
               ? IMAGE_ALIVE
               : judge_by_mappings(place.entry, id.pid, header);
}

static enum image_state judge(int live, uint32_t pid, const struct hl_live_header *header)
{
    if (file_is_held(live))
        return IMAGE_ALIVE;
    if (header->presence.is_attached)
        return IMAGE_ENDED;
    struct hl_vantage here = vantage_of(live);
    bool said_so = header->summary.ending != HL_ENDING_NONE;
    if (!header->presence.pid) /* version 1 has only the flock */
        return !said_so && here.file_system == OVERLAYFS_SUPER_MAGIC
                   ? judge_by_mappings(pid, pid, header)
                   : IMAGE_ENDED;

    enum hl_sign sign = hl_presence_sign(&header->presence, &here);
    if (sign == HL_SIGN_ENDED || (sign == HL_SIGN_KEEPER_DIED && said_so))
        return IMAGE_ENDED;
    if (sign == HL_SIGN_KEPT && header->presence.vantage.pid_namespace != here.pid_namespace)
        return IMAGE_ALIVE; /* a search could not prove it wrong */
    return sign == HL_SIGN_ELSEWHERE ? IMAGE_IN_DOUBT : judge_by_process(header, sign);
}

enum image_state live_file_state(int live, uint32_t pid, struct hl_live_header *header)
{
    static const char unwritten[sizeof header->magic];
    if (!read_at(live, header, sizeof *header, 0))
        *header = (struct hl_live_header){0};
    if (header->version < 2)
        memset(&header->presence, 0, sizeof header->presence);
    if (memcmp(header->magic, unwritten, sizeof unwritten) == 0)
        return IMAGE_STARTING;
    return judge(live, pid, header);
}

bool live_file_is_in_use(int live, uint32_t pid)
{
    struct hl_live_header header;
    enum image_state state = live_file_state(live, pid, &header);
    if (state != IMAGE_STARTING)
        return state != IMAGE_ENDED;
    if (header.presence.pid)
        return judge(live, pid, &header) != IMAGE_ENDED;
    struct stat status = {0};
    fstat(live, &status);
    return file_is_held(live) || labs(time(NULL) - status.st_mtime) < LONGEST_START_S;
}
