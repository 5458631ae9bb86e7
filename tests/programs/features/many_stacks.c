/* For each line on standard input, `leaf` allocates 1,024 blocks from as many stacks, frees all but
 * one, of 100 bytes, and answers "ok". At the first, `spike` also has 8 MiB for a moment, and
 * a thread that then never acts again has `sleeper` allocate 777 bytes. Before that it has `chore`
 * allocate 131,072 blocks, so it falls asleep with only a part of its counters written. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *volatile block;
static sem_t has_allocated;

__attribute__((noinline)) static void leaf(int stays)
{
    block = malloc(stays ? 100 : 1 + (size_t)random() % 4000);
    if (!stays)
        free(block);
    block = NULL;
}

__attribute__((noinline)) static void chore(int stays)
{
    block = malloc(1 + (size_t)stays);
    free(block);
    block = NULL;
}

__attribute__((noinline)) static void branch(void (*end)(int), int depth, int stays)
{
    if (depth) {
        branch(end, depth - 1, stays);
        branch(end, depth - 1, 0);
    } else {
        end(stays);
    }
    block = NULL;
}

__attribute__((noinline)) static void spike(void)
{
    block = malloc(8 << 20);
    free(block);
    block = NULL;
}

static void *sleeper(void *unused)
{
    for (int round = 0; round < 32; round++)
        branch(chore, 12, 0);
    usleep(20000);
    block = malloc(777);
    sem_post(&has_allocated);
    pause();
    return unused;
}

int main(void)
{
    char line[64];
    sem_init(&has_allocated, 0, 0);
    for (int round = 0; fgets(line, sizeof line, stdin); round++) {
        pthread_t thread;
        if (!round && pthread_create(&thread, NULL, sleeper, NULL) == 0) {
            sem_wait(&has_allocated);
            spike();
        }
        branch(leaf, 10, 1);
        puts("ok");
        fflush(stdout);
    }
    return 0;
}
