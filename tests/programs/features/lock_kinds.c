/* Locks of every origin, and one wait that passes through two holders: site_waiter waits for
 * site_first and site_second together, and then for site_first alone. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define SITE __attribute__((noinline))

struct account {
    long balance;
    pthread_mutex_t mutex;
};

static struct account global_account = {0, PTHREAD_MUTEX_INITIALIZER};
static pthread_mutex_t stripes[64];
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t start;
static _Atomic int stage;
static pthread_mutex_t outer_lock = PTHREAD_MUTEX_INITIALIZER;

SITE static void use(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    pthread_mutex_unlock(mutex);
}

SITE static struct account *site_initialises(void)
{
    struct account *account = malloc(sizeof *account);
    pthread_mutex_init(&account->mutex, NULL);
    return account;
}

SITE static struct account *site_allocates(void)
{
    struct account *account = malloc(sizeof *account);
    *account = (struct account){0, PTHREAD_MUTEX_INITIALIZER};
    return account;
}

/* Readers, since a mutex would not promise to let the second holder in before the waiter. */
static void hold(int turn)
{
    enum { WRITER_WAITS = 2 }; /* in glibc's word */
    pthread_barrier_wait(&start);
    while (stage < turn ||
           !(__atomic_load_n(&table_lock.__data.__readers, __ATOMIC_SEQ_CST) & WRITER_WAITS))
        usleep(100);
    usleep(50000);
    pthread_rwlock_unlock(&table_lock);
    stage++;
}

SITE static void *site_first(void *unused)
{
    pthread_rwlock_rdlock(&table_lock);
    hold(2);
    return unused;
}

SITE static void *site_second(void *unused)
{
    pthread_rwlock_rdlock(&table_lock);
    hold(1);
    return unused;
}

SITE static void site_waiter(void)
{
    struct timespec past = {0};
    pthread_barrier_wait(&start);
    if (pthread_rwlock_trywrlock(&table_lock) == 0 ||
        pthread_rwlock_timedwrlock(&table_lock, &past) == 0)
        exit(1);
    stage = 1;
    pthread_rwlock_wrlock(&table_lock);
    pthread_rwlock_unlock(&table_lock);
}

int main(void)
{
    use(&global_account.mutex);
    for (int i = 0; i < 64; i++)
        use(&stripes[i]);
    /* The two kinds take turns at one address. */
    for (volatile int i = 0; i < 20; i++) {
        struct account *account = i % 4 ? site_initialises() : site_allocates();
        use(&account->mutex);
        free(account);
    }
    pthread_mutex_lock(&outer_lock);
    pthread_mutex_lock(&global_account.mutex);
    free(site_allocates());
    pthread_mutex_unlock(&global_account.mutex);
    pthread_mutex_unlock(&outer_lock);

    pthread_t threads[2];
    pthread_barrier_init(&start, NULL, 3);
    pthread_create(&threads[0], NULL, site_first, NULL);
    pthread_create(&threads[1], NULL, site_second, NULL);
    pthread_setname_np(threads[0], "first-reader");
    site_waiter();
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
