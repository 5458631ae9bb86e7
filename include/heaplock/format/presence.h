/* How anyone can tell whether an image still runs. It keeps no descriptor open, and no one sign
 * can be seen from everywhere, so it leaves three:
 *
 * - A shared flock on its live file, which lasts as long as the mapping. Other hosts see that on
 *   NFS, but on overlayfs it ends at once, since a mapping there holds another file.
 * - A robust mutex in that file, which the kernel marks when its owner dies or execs. That shows
 *   on any file system and in any namespace, but the owner is only one thread.
 * - Its pid, for those who can see into its PID namespace.
 *
 * An attached image lasts only as long as `heaplock attach`, so that holds the flock instead. */
#ifndef HEAPLOCK_FORMAT_PRESENCE_H
#define HEAPLOCK_FORMAT_PRESENCE_H

#include <linux/futex.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#define HL_BOOT_ID_PATH "/proc/sys/kernel/random/boot_id"
#define HL_PID_NAMESPACE_PATH "/proc/self/ns/pid"
#define HL_TIME_OFFSETS_PATH "/proc/self/timens_offsets"

/* A live file, as one process sees it. What cannot be read from /proc is 0. */
struct hl_vantage {
    uint64_t boot;          /* see hl_boot_number */
    uint64_t pid_namespace; /* its inode */
    uint64_t inode;
    uint64_t file_system; /* statfs's f_type */
};

struct hl_presence {
    /* A mutex, less the padding that it has on some CPUs. A thread that ends first unlocks it, and
     * another takes over. */
    struct __pthread_mutex_s keeper;
    struct hl_vantage vantage;
    uint64_t started_boot_ns; /* CLOCK_BOOTTIME; a process that began later has reused the pid */
    uint32_t pid;             /* written last */
    uint32_t is_attached;     /* cleared if the process ends first */
};

enum hl_sign {
    HL_SIGN_ENDED,       /* this is a copy, or the machine has restarted */
    HL_SIGN_KEEPER_DIED, /* with its process, unless that thread alone made a raw exit */
    HL_SIGN_KEPT,
    HL_SIGN_UNKEPT,
    HL_SIGN_ELSEWHERE, /* it ran on another kernel, which may still be writing */
};

/* The first half of the boot id's digits. */
static inline uint64_t hl_boot_number(const char *text)
{
    uint64_t number = 0;
    for (int digits = 0; *text >= '-' && digits < 16; text++) {
        if (*text != '-') {
            number = number << 4 | (uint64_t)(*text <= '9' ? *text - '0' : *text - 'a' + 10);
            digits++;
        }
    }
    return number;
}

/* The offset on a line of HL_TIME_OFFSETS_PATH, in two's complement. `line` may be null. */
static inline uint64_t hl_time_offset_ns(const char *line)
{
    uint64_t numbers[2] = {0, 0};
    bool negative = false;
    for (int i = 0; line && i < 2; i++) {
        for (; *line && (*line < '0' || *line > '9'); line++)
            negative |= *line == '-';
        for (; *line >= '0' && *line <= '9'; line++)
            numbers[i] = numbers[i] * 10 + (uint64_t)(*line - '0');
    }
    return (negative ? 0 - numbers[0] : numbers[0]) * 1000000000 + numbers[1];
}

/* Whether other machines may have the same files, under other inode numbers. */
static inline bool hl_file_system_is_shared(uint64_t type)
{
    /* NFS, FUSE and virtiofs, 9p, CIFS, SMB2, Ceph, Lustre, GPFS, BeeGFS, AFS, GFS2, OCFS2 */
    static const uint32_t types[] = {0x6969,     0x65735546, 0x01021997, 0xff534d42,
                                     0xfe534d42, 0x00c36400, 0x0bd00bd0, 0x47504653,
                                     0x19830326, 0x5346414f, 0x01161970, 0x7461636f};
    for (unsigned i = 0; i < sizeof types / sizeof *types; i++)
        if ((uint32_t)type == types[i])
            return true;
    return false;
}

static inline uint32_t hl_keeper_word(const struct hl_presence *presence)
{
    return (uint32_t)__atomic_load_n(&presence->keeper.__lock, __ATOMIC_ACQUIRE);
}

/* What the file's contents say, to someone who finds its flock free. */
static inline enum hl_sign hl_presence_sign(const struct hl_presence *presence,
                                            const struct hl_vantage *here)
{
    const struct hl_vantage *there = &presence->vantage;
    bool other_kernel = there->boot && here->boot && there->boot != here->boot;
    bool shared =
        hl_file_system_is_shared(there->file_system) || hl_file_system_is_shared(here->file_system);
    if (!shared && (other_kernel || there->inode != here->inode))
        return HL_SIGN_ENDED;
    if (hl_keeper_word(presence) & FUTEX_OWNER_DIED)
        return other_kernel ? HL_SIGN_ENDED : HL_SIGN_KEEPER_DIED;
    if (other_kernel)
        return HL_SIGN_ELSEWHERE;
    return hl_keeper_word(presence) & FUTEX_TID_MASK ? HL_SIGN_KEPT : HL_SIGN_UNKEPT;
}

#endif
