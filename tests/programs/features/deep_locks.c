/* Takes a mutex at the middle and at the very end of blocks of many sizes, and prints each one's
 * offset. Then takes one in a mapping that has replaced the last block, and one on its stack. */
#include "../hazards/common.h"

#include <sys/mman.h>

static void use_at(char *block, size_t offset)
{
    pthread_mutex_t *mutex = (pthread_mutex_t *)(block + offset);
    *mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(mutex);
    pthread_mutex_unlock(mutex);
}

SITE char *site_allocates(size_t bytes)
{
    char *block = malloc(bytes);
    CHECK(block);
    return block;
}

SITE void site_uses(char *memory)
{
    pthread_mutex_t *mutex = (pthread_mutex_t *)memory;
    pthread_mutex_lock(mutex);
    pthread_mutex_unlock(mutex);
}

int main(void)
{
    uintptr_t page = (uintptr_t)getpagesize(), inside = 0;
    for (size_t bytes = 40000; bytes < 1000000000; bytes *= 5) {
        char *block = site_allocates(bytes);
        size_t end = bytes - sizeof(pthread_mutex_t);
        use_at(block, bytes / 2);
        use_at(block, end);
        printf("%zu %zu\n", bytes / 2, end);
        inside = (uintptr_t)(block + bytes / 3) / page * page;
        free(block);
    }
    char *mapping = mmap((void *)inside, page, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    CHECK(mapping != MAP_FAILED);
    site_uses(mapping);
    pthread_mutex_t local = PTHREAD_MUTEX_INITIALIZER;
    site_uses((char *)&local);
    return 0;
}
