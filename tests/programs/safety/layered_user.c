/* layered_user COUNT: each site makes COUNT allocations of 304 bytes, and leaks none. */
#include "../hazards/common.h"

void free_sized(void *block, size_t bytes);
void free_aligned_sized(void *block, size_t alignment, size_t bytes);

SITE void site_calloc(int count)
{
    REPEAT (count)
        free(keep(calloc(2, 152)));
}

SITE void site_realloc(int count)
{
    REPEAT (count)
        free_sized(keep(realloc(keep(NULL), 304)), 304);
}

SITE void site_aligned(int count)
{
    REPEAT (count)
        free_aligned_sized(keep(aligned_alloc(16, 304)), 16, 304);
}

int main(int argc, char **argv)
{
    int count = (int)strtol(argv[argc - 1], NULL, 10);
    site_calloc(count);
    site_realloc(count);
    site_aligned(count);
    return 0;
}
