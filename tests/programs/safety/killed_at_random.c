/* killed_at_random FILE MICROSECONDS: two threads allocate from many stacks until a SIGKILL comes.
 * Each keeps its count of finished allocations in FILE, as a 64-bit word. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

__attribute__((noinline)) static void site_branch(volatile long *count, unsigned long path)
{
    if (path <= 1) {
        void *block = malloc(50);
        __asm__ volatile("" : : "r"(block) : "memory");
        ++*count;
        free(block);
    } else if (path % 2) {
        site_branch(count, path / 2);
        __asm__ volatile("nop");
    } else {
        site_branch(count, path / 2);
        __asm__ volatile("");
    }
}

static void *allocate(void *count)
{
    for (unsigned long path = 0;; path++)
        site_branch(count, path % 100000);
    return NULL;
}

int main(int argc, char **argv)
{
    int file = argc == 3 ? open(argv[1], O_RDWR | O_CREAT, 0600) : -1;
    if (ftruncate(file, 2 * sizeof(long)) != 0)
        return 1;
    long *counts = mmap(NULL, 2 * sizeof(long), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, allocate, &counts[i]);
    usleep((useconds_t)strtol(argv[2], NULL, 10));
    return raise(SIGKILL);
}
