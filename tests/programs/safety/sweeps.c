/* For each line of input, a number: allocates that many times from each of 2^15 stacks, which are
 * more than a table has counters, and prints "ok". A sweep adds over 150 KiB of records. */
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) static void site_sweep(int depth)
{
    void *block = depth ? NULL : malloc(200);
    if (depth) {
        site_sweep(depth - 1);
        site_sweep(depth - 1);
    }
    __asm__ volatile("" : : "r"(block) : "memory");
    free(block);
}

int main(void)
{
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        void *volatile block = malloc(1); /* an event, even if there is no sweep */
        free(block);
        for (long left = strtol(line, NULL, 10); left > 0; left--)
            site_sweep(15);
        puts("ok");
        fflush(stdout);
    }
    return 0;
}
