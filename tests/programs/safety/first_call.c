/* Makes one call before any constructor and any malloc. Its argument's length says which. */
#include <heaplock/heaplock.h>

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static void *volatile block;

static void call_first(int argc, char **argv)
{
    int choice = 0;
    while (argc > 1 && argv[1][choice])
        choice++;
    if (choice == 0)
        pthread_mutex_lock(&mutex);
    else if (choice == 1)
        pthread_mutex_unlock(&mutex);
    else if (choice == 2)
        pthread_rwlock_rdlock(&rwlock);
    else if (choice == 3)
        pthread_cond_timedwait(&condition, &mutex, &(struct timespec){0});
    else if (choice == 4)
        heaplock_mark("early");
    else
        block = realloc(block, 10);
}

__attribute__((used, section(".preinit_array"))) static void (*const early)(int,
                                                                            char **) = call_first;

int main(void)
{
    return 0;
}
