/* The last reader posts the semaphore that the first one took. At the end the first reader, which
 * has long left, waits for `gate`, and a third holds `gate` and waits for `room`, which a writer
 * has. That is no deadlock. */
#include "../answers/team.h"

#include <semaphore.h>

static sem_t room, gate;
static pthread_barrier_t steps;

static void *first_reader(void *unused)
{
    sem_wait(&room);
    pthread_barrier_wait(&steps);
    pthread_barrier_wait(&steps);
    sem_wait(&gate);
    return unused;
}

static void *third_reader(void *unused)
{
    sem_wait(&gate);
    pthread_barrier_wait(&steps);
    sem_wait(&room);
    return unused;
}

int main(void)
{
    sem_init(&room, 0, 1);
    sem_init(&gate, 0, 1);
    pthread_barrier_init(&steps, NULL, 2);
    start_thread(first_reader, NULL);
    pthread_barrier_wait(&steps);
    sem_post(&room); /* as the last reader */
    sem_wait(&room); /* as a writer, twice */
    sem_post(&room);
    sem_wait(&room);
    start_thread(third_reader, NULL);
    usleep(100000);
    return 0;
}
