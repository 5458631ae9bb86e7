/* A shared allocator that builds its functions on malloc and free, directly or through a helper
 * in another library (-DHELPER), and whose sized frees do not call free. Build with -fno-builtin.
 */
#include <stdlib.h>
#include <string.h>

void __libc_free(void *block);
void *helper_allocate(size_t bytes);
size_t malloc_usable_size(void *block);

#ifdef HELPER
void *helper_allocate(size_t bytes)
{
    void *volatile block = malloc(bytes);
    return block;
}
#else
void *calloc(size_t count, size_t size)
{
    void *block = malloc(count * size);
    return block ? memset(block, 0, count * size) : NULL;
}

void *realloc(void *old, size_t bytes)
{
    void *block = malloc(bytes);
    if (block && old)
        memcpy(block, old, bytes < malloc_usable_size(old) ? bytes : malloc_usable_size(old));
    if (block)
        free(old);
    return block;
}

/* Good for the alignment that malloc gives anyway. */
void *aligned_alloc(size_t alignment, size_t bytes)
{
    return alignment <= 16 ? helper_allocate(bytes) : NULL;
}

void free_sized(void *block, size_t bytes)
{
    (void)bytes;
    __libc_free(block);
}

void free_aligned_sized(void *block, size_t alignment, size_t bytes)
{
    (void)alignment;
    free_sized(block, bytes);
}
#endif
