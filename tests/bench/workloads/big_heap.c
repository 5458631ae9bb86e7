/* Fills a heap of 4 GiB, and then for five seconds maps, touches and unmaps a page, all of which
 * wait for anyone who holds the address space. Prints the longest turn, in ns. */
#include "../../programs/answers/team.h"

enum { BLOCK_BYTES = 4080, BLOCKS = 1 << 20 };

int main(void)
{
    REPEAT (BLOCKS)
        keep(memset(keep(malloc(BLOCK_BYTES)), 1, BLOCK_BYTES));
    long worst_ns = 0;
    for (long end_ns = now_ns(CLOCK_MONOTONIC) + 5000000000; now_ns(CLOCK_MONOTONIC) < end_ns;) {
        long start_ns = now_ns(CLOCK_MONOTONIC);
        char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        munmap(keep(memset(page, 1, 1)), 1);
        long took_ns = now_ns(CLOCK_MONOTONIC) - start_ns;
        worst_ns = took_ns > worst_ns ? took_ns : worst_ns;
        usleep(200);
    }
    printf("%ld\n", worst_ns);
    return 0;
}
