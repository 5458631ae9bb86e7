#include "stream/presence.h"

#include "sys/clock.h"
#include "sys/kernel.h"
#include "sys/lookup.h"
#include "sys/text.h"

#include "heaplock/format/live.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>

typedef int mutex_function(struct __pthread_mutex_s *);

static struct hl_vantage here;
static PER_IMAGE struct hl_presence *own;
static PER_IMAGE bool has_own_list;
/* The keeper's entry, last in its thread's list of robust mutexes. A forked child needs these. */
static struct robust_list *keeper_entry;
static struct robust_list_head *keeper_list;

/* The kernel forgets a thread's list on fork, and only glibc's own fork gives it again. False if
 * the kernel does not say. */
static bool find_list(struct robust_list_head **list)
{
    size_t bytes = 0;
    return SYSCALL(get_robust_list, 0, list, &bytes) == 0;
}

static bool is_empty(const struct robust_list_head *list)
{
    return list->list.next == &list->list;
}

/* After a raw fork the list still leads into the parent's live file, which is gone. */
static void forget_parents_keeper(void)
{
    uintptr_t page = page_start((uintptr_t)keeper_entry);
    if (keeper_list->list.next == keeper_entry)
        keeper_list->list.next = &keeper_list->list;
    /* The program's mutexes before it may be in shared memory, so it gets a stand-in instead. */
    else if (SYSCALL(mmap, page, PAGE_BYTES, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1) == (long)page)
        keeper_entry->next = &keeper_list->list;
}

void presence_look_around(void)
{
    if (keeper_list && !is_empty(keeper_list))
        forget_parents_keeper();
    keeper_list = NULL;

    char boot_id[40];
    if (!here.boot && text_read_file(HL_BOOT_ID_PATH, boot_id, sizeof boot_id))
        here.boot = hl_boot_number(boot_id);
    struct stat status = {0};
    SYSCALL(newfstatat, AT_FDCWD, HL_PID_NAMESPACE_PATH, &status);
    here.pid_namespace = status.st_ino;
}

void presence_assume(struct hl_vantage vantage)
{
    here = vantage;
}

uint64_t presence_pid_namespace(void)
{
    return here.pid_namespace;
}

static struct hl_vantage vantage_of(const struct stat *status, const struct statfs *file_system)
{
    return (struct hl_vantage){here.boot, here.pid_namespace, status->st_ino,
                               (uint64_t)file_system->f_type};
}

static void keep_on_own_list(void)
{
    static struct robust_list entry;
    static struct robust_list_head list;
    entry.next = &list.list;
    list = (struct robust_list_head){{&entry}, (char *)&own->keeper - (char *)&entry, NULL};
    has_own_list = SYSCALL(set_robust_list, &list, sizeof list) == 0;
    if (has_own_list)
        STORE(own->keeper.__lock, (int)SYSCALL(gettid));
}

void presence_start(struct hl_presence *presence, const char *path)
{
    if (!path) {
        *presence = (struct hl_presence){
            .vantage = here, .started_boot_ns = clock_since_boot_ns(), .is_attached = true};
        STORE(presence->pid, (uint32_t)SYSCALL(getpid));
        return;
    }
    struct stat status = {0};
    struct statfs file_system = {0};
    SYSCALL(newfstatat, AT_FDCWD, path, &status);
    SYSCALL(statfs, path, &file_system);
    presence->vantage = vantage_of(&status, &file_system);
    presence->started_boot_ns = clock_since_boot_ns();

    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    __typeof__(pthread_mutex_init) *init = lookup_in_libc("pthread_mutex_init");
    pthread_mutex_t fresh = PTHREAD_MUTEX_INITIALIZER;
    own = init(&fresh, &attributes) == 0 ? presence : NULL;
    presence->keeper = fresh.__data;
    struct robust_list_head *list = NULL;
    if (own && find_list(&list) && !list)
        keep_on_own_list();
    else
        presence_keep();
    STORE(presence->pid, (uint32_t)SYSCALL(getpid));
    /* Other machines would otherwise see zeros until the page is written back. */
    if (hl_file_system_is_shared(presence->vantage.file_system))
        SYSCALL(msync, page_start((uintptr_t)presence), PAGE_BYTES, MS_SYNC);
}

void presence_keep(void)
{
    if (!own || has_own_list || hl_keeper_word(own) & FUTEX_TID_MASK)
        return;
    /* Locking and unlocking write to the neighbours in the list, so it must have none. */
    struct robust_list_head *list = NULL;
    if (!find_list(&list) || !list || !is_empty(list))
        return;
    int result = ((mutex_function *)lookup_in_libc("pthread_mutex_trylock"))(&own->keeper);
    if (result == EOWNERDEAD)
        result = ((mutex_function *)lookup_in_libc("pthread_mutex_consistent"))(&own->keeper);
    if (result == 0) {
        keeper_entry = list->list.next;
        keeper_list = list;
    }
}

bool presence_resign(void)
{
    if (!own || (hl_keeper_word(own) & FUTEX_TID_MASK) != SYSCALL(gettid))
        return false;
    bool is_alone = keeper_list && keeper_list->list.next == keeper_entry;
    keeper_list = NULL;
    if (is_alone)
        ((mutex_function *)lookup_in_libc("pthread_mutex_unlock"))(&own->keeper);
    else /* the kernel passes over an entry that the ending thread does not own */
        STORE(own->keeper.__lock, 0);
    has_own_list = false;
    return true;
}

bool presence_may_be_alive(long folder, const char *name)
{
    struct hl_live_header header = {0};
    struct stat status = {0};
    struct statfs file_system = {0};
    long file = SYSCALL(openat, folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return file != -ENOENT;
    SYSCALL(pread64, file, &header, sizeof header, 0);
    SYSCALL(fstat, file, &status);
    SYSCALL(fstatfs, file, &file_system);
    SYSCALL(close, file);
    if (header.version < 2 || !header.presence.pid || header.presence.is_attached)
        return false;

    struct hl_vantage vantage = vantage_of(&status, &file_system);
    enum hl_sign sign = hl_presence_sign(&header.presence, &vantage);
    bool in_sight =
        here.pid_namespace && header.presence.vantage.pid_namespace == here.pid_namespace;
    if (sign == HL_SIGN_ENDED ||
        (sign == HL_SIGN_KEEPER_DIED && (header.summary.ending != HL_ENDING_NONE || !in_sight)))
        return false;
    return sign == HL_SIGN_ELSEWHERE || !in_sight ||
           SYSCALL(kill, header.presence.pid, 0) != -ESRCH;
}
