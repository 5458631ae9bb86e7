/* Keeps one block in 32 of 64,000 blocks of 2,000 bytes, so that 31/32 of its heap is free and
 * resident; a trim leaves at most two pages around each. With "mmap" it keeps all the blocks, and
 * has as much again in a mapping of its own and in an untouched block, neither of which is free.
 * Then it allocates a little until standard input has a line or ends. */
#include "../hazards/common.h"
#include <poll.h>

enum { BLOCKS = 64000, BYTES = 2000, KEPT_ONE_IN = 32 };

static void *blocks[BLOCKS];

int main(int argc, char **argv)
{
    (void)argv;
    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = memset(keep(malloc(BYTES)), 1, BYTES);
    for (int i = 0; argc == 1 && i < BLOCKS; i++)
        if (i % KEPT_ONE_IN != KEPT_ONE_IN - 1)
            free(blocks[i]);
    if (argc > 1) {
        size_t bytes = (size_t)BLOCKS * BYTES;
        free(keep(malloc(bytes)));
        keep(memset(mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                    1, bytes));
        keep(malloc(bytes));
    }
    dprintf(STDOUT_FILENO, "ready\n");
    while (!poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 5))
        CHURN(1, 100);
    return 0;
}
