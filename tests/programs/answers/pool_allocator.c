/* An allocator, built as a shared library, whose 32..63 byte class takes a mutex in malloc. */
#include <pthread.h>
#include <stddef.h>

void *__libc_malloc(size_t size);

static pthread_mutex_t backend_lock = PTHREAD_MUTEX_INITIALIZER;

void *malloc(size_t size)
{
    if (size < 32 || size > 63)
        return __libc_malloc(size);
    pthread_mutex_lock(&backend_lock);
    void *block = __libc_malloc(size);
    pthread_mutex_unlock(&backend_lock);
    return block;
}
