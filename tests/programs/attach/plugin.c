/* `grab` keeps 10 blocks, and frees 10 more. */
#include <stdlib.h>

void grab(void)
{
    for (int i = 0; i < 20; i++) {
        void *volatile block = malloc(50);
        if (i % 2)
            free(block);
    }
}
