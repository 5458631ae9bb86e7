/* Three threads commit to a journal, and wait for the disk while they hold its lock.
 * Usage: slow_commit [MILLISECONDS], the disk's latency, 2 by default. Doubling it changes no
 * count, so only a comparison of timings can notice. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { WRITERS = 3, COMMITS_EACH = 20, PREPARE_US = 500 };

static pthread_mutex_t journal_lock = PTHREAD_MUTEX_INITIALIZER;
static useconds_t disk_latency_us = 2000;

static void journal_commit(void)
{
    pthread_mutex_lock(&journal_lock);
    usleep(disk_latency_us);
    pthread_mutex_unlock(&journal_lock);
}

static void *write_entries(void *unused)
{
    for (int i = 0; i < COMMITS_EACH; i++) {
        usleep(PREPARE_US);
        journal_commit();
    }
    return unused;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        disk_latency_us = strtoul(argv[1], NULL, 10) * 1000;
    pthread_t writers[WRITERS];
    for (int i = 0; i < WRITERS; i++)
        if (pthread_create(&writers[i], NULL, write_entries, NULL) != 0)
            return 1;
    for (int i = 0; i < WRITERS; i++)
        pthread_join(writers[i], NULL);
    return 0;
}
