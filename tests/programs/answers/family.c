/* Three processes of three threads each, which do a seeded mix of allocating, keeping,
 * freeing and waiting for a lock, partly in segments. The second child exits with status 3. With an
 * argument, the first process then prints "ok", and waits for its input to end. */
#include "../hazards/common.h"

#include <heaplock/heaplock.h>

enum { THREADS = 3, KEPT = 16 };

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static int rounds = 40;

SITE void churn(unsigned size)
{
    CHURN(20, size);
}

SITE void replace(void **slot, unsigned size)
{
    free(*slot);
    *slot = keep(malloc(size));
    BARRIER();
}

SITE void update(unsigned size)
{
    pthread_mutex_lock(&table_lock);
    churn(size);
    usleep(3000);
    pthread_mutex_unlock(&table_lock);
    BARRIER();
}

// NOLINTNEXTLINE(misc-no-recursion): recursion must count once
SITE void descend(unsigned depth)
{
    if (depth)
        descend(depth - 1);
    churn(100 + depth);
    BARRIER();
}

SITE void *work(void *number)
{
    void *kept[KEPT] = {0};
    unsigned seed = (unsigned)(uintptr_t)number;
    REPEAT (rounds) {
        unsigned size = (unsigned)rand_r(&seed) % 9000 + 1;
        heaplock_segment_begin("request");
        replace(&kept[size % KEPT], size);
        heaplock_segment_begin("store");
        update(size);
        heaplock_segment_end();
        heaplock_segment_end();
        descend(size % 3);
        usleep(size);
    }
    return NULL;
}

static void work_in_threads(uintptr_t first_seed)
{
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        threads[i] = start_thread(work, (void *)(first_seed + i));
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

int main(int count, char **words)
{
    if (count > 2) {
        rounds /= 2;
        work_in_threads((uintptr_t)words[2][0]);
        return words[2][0] == 'b' ? 3 : 0;
    }
    if (fork() == 0)
        execl(words[0], words[0], "child", "alpha", NULL);
    usleep(150000);
    if (fork() == 0)
        execl(words[0], words[0], "child", "beta", NULL);
    work_in_threads(1);
    while (wait(NULL) > 0)
        ;
    if (count > 1)
        CHECK(write(STDOUT_FILENO, "ok\n", 3) == 3 && getchar() == EOF);
}
