/* stuck KIND: `site_transfer` holds `accounts` and wants `ledger`, and `site_audit` the reverse. A
 * third thread queues behind them. Prints "ok" once all wait, and ends when its input does.
 * KIND is a kind of lock, or: "timed", where one wait has a deadline; "hang", where `site_audit`
 * only sleeps; "self", where `site_transfer` wants `accounts` again; "retake", where it waits on a
 * condition with `ledger`, and `site_audit` signals that and keeps the mutex. */
#include "../answers/team.h"

#include <fcntl.h>
#include <semaphore.h>
#include <sys/syscall.h>

union lock {
    pthread_mutex_t mutex;
    pthread_rwlock_t rwlock;
    sem_t semaphore;
} accounts, ledger;

static const char *kind;
static int holders, tids[3];
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

#define IS(name) (strcmp(kind, name) == 0)

static inline __attribute__((always_inline)) void take(union lock *lock, int shared)
{
    if (IS("rwlock"))
        (shared ? pthread_rwlock_rdlock : pthread_rwlock_wrlock)(&lock->rwlock);
    else if (IS("semaphore"))
        sem_wait(&lock->semaphore);
    else
        pthread_mutex_lock(&lock->mutex);
    BARRIER();
}

static void await_holders(int index, int count)
{
    while (__atomic_load_n(&holders, __ATOMIC_SEQ_CST) < count)
        usleep(100);
    __atomic_store_n(&tids[index], gettid(), __ATOMIC_SEQ_CST);
}

SITE void site_transfer(void)
{
    take(&accounts, 1);
    if (IS("retake")) {
        take(&ledger, 0);
        __atomic_add_fetch(&holders, 1, __ATOMIC_SEQ_CST);
        await_holders(0, 1);
        for (;;)
            pthread_cond_wait(&changed, &ledger.mutex);
    }
    __atomic_add_fetch(&holders, 1, __ATOMIC_SEQ_CST);
    await_holders(0, 2);
    take(IS("self") ? &accounts : &ledger, 0);
}

SITE void site_audit(void)
{
    struct timespec deadline = ms_from_now(CLOCK_REALTIME, 3600000);
    while (IS("retake") && !__atomic_load_n(&holders, __ATOMIC_SEQ_CST))
        usleep(100);
    take(&ledger, 0);
    pthread_cond_signal(&changed);
    __atomic_add_fetch(&holders, 1, __ATOMIC_SEQ_CST);
    await_holders(1, 2);
    if (IS("hang") || IS("self"))
        syscall(SYS_futex, &(int){0}, 0, 0, NULL);
    else if (IS("timed"))
        pthread_mutex_timedlock(&accounts.mutex, &deadline);
    else
        take(&accounts, 0);
}

SITE void site_bystander(void)
{
    await_holders(2, 2);
    take(&ledger, 0);
}

static void *run_site(void *site)
{
    ((void (*)(void))site)();
    return NULL;
}

static int is_in_futex(int tid)
{
    char path[64], call[16] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", tid);
    int file = open(path, O_RDONLY);
    ssize_t length = read(file, call, sizeof call - 1);
    close(file);
    return length > 0 && strtol(call, NULL, 10) == SYS_futex;
}

int main(int argc, char **argv)
{
    kind = argv[argc - 1];
    if (IS("semaphore"))
        CHECK(sem_init(&accounts.semaphore, 0, 1) == 0 && sem_init(&ledger.semaphore, 0, 1) == 0);
    start_thread(run_site, site_transfer);
    start_thread(run_site, site_audit);
    start_thread(run_site, site_bystander);
    for (int sightings = 0; sightings < 9; usleep(5000))
        sightings = is_in_futex(__atomic_load_n(&tids[sightings % 3], __ATOMIC_SEQ_CST))
                        ? sightings + 1
                        : 0;
    usleep(50000);
    dprintf(STDOUT_FILENO, "ok\n");
    return getchar() == EOF ? 0 : raise(SIGKILL);
}
