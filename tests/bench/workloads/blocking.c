/* blocking KIND: calls that never wait, or with "handoff" two threads that wake each other in turn.
 */
#define _GNU_SOURCE
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { CALLS = 20000000, SYSTEM_CALLS = 2000000, TURNS = 50000 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static long turn;

static void *take_turns(void *side)
{
    for (int i = 0; i < TURNS; i++) {
        pthread_mutex_lock(&mutex);
        while (turn % 2 != (long)side)
            pthread_cond_wait(&changed, &mutex);
        turn++;
        pthread_mutex_unlock(&mutex);
        pthread_cond_signal(&changed);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    const char *kind = argv[argc - 1];
    sem_t semaphore;
    pthread_spinlock_t spinner;
    pthread_t other;
    sem_init(&semaphore, 0, 1);
    pthread_spin_init(&spinner, 0);
    if (strcmp(kind, "semaphore") == 0) {
        for (int i = 0; i < CALLS; i++)
            sem_wait(&semaphore), sem_post(&semaphore);
    } else if (strcmp(kind, "spin") == 0) {
        for (int i = 0; i < CALLS; i++)
            pthread_spin_lock(&spinner), pthread_spin_unlock(&spinner);
    } else if (strcmp(kind, "wake") == 0) {
        for (int i = 0; i < SYSTEM_CALLS; i++)
            syscall(SYS_futex, &turn, FUTEX_WAKE_PRIVATE, 1);
    } else if (pthread_create(&other, NULL, take_turns, (void *)1) == 0) {
        take_turns(NULL);
        pthread_join(other, NULL);
    }
    return 0;
}
