/* many_stacks BITS [MIB]: allocates once from each of 2^BITS stacks, so that the trace is large,
 * and then keeps MIB mebibytes in small blocks. Prints "done". */
#include <stdio.h>
#include <stdlib.h>

static void left(unsigned path, long depth);
static void right(unsigned path, long depth);

static inline __attribute__((always_inline)) void descend(unsigned path, long depth)
{
    void *block = NULL;
    if (depth)
        (path & 1 ? left : right)(path >> 1, depth - 1);
    else
        block = malloc(path % 997 + (size_t)random() % 1000);
    __asm__ volatile("" : : "r"(block) : "memory");
    free(block);
}

__attribute__((noinline)) static void left(unsigned path, long depth)
{
    descend(path, depth);
}

__attribute__((noinline)) static void right(unsigned path, long depth)
{
    descend(path, depth);
    __asm__ volatile("nop");
}

int main(int argc, char **argv)
{
    long bits = argc > 1 ? strtol(argv[1], NULL, 10) : 0,
         mib = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    for (unsigned path = 0; path < 1U << bits; path++)
        left(path, bits);
    static void *kept;
    for (long i = 0; i < mib * 1024; i++) {
        void **block = malloc(1016);
        if (!block)
            return 1;
        *block = kept;
        kept = block;
    }
    puts("done");
    return 0;
}
