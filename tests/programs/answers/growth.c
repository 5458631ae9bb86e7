/* Runs for 11 s. With the argument "leak", cache_insert keeps 10 MiB more every second and the
 * signal heap_growth is right; with "flat" it frees everything and no signal is right. */
#include "../hazards/common.h"

enum { BLOCK = 100 * 1024 };

SITE void *cache_insert(void)
{
    return keep(memset(keep(malloc(BLOCK)), 1, BLOCK));
}

int main(int argc, char **argv)
{
    int leak = argc > 1 && strcmp(argv[1], "leak") == 0;
    REPEAT (1100) {
        void *block = keep(cache_insert());
        if (!leak)
            free(block);
        usleep(10000);
    }
    return 0;
}
