/* Touches 64 MiB and burns 300 ms of CPU. It prints its resident bytes and its CPU time, and waits
 * for the end of its input. */
#include "team.h"

enum { BYTES = 64 << 20 };

int main(void)
{
    keep(memset(keep(malloc(BYTES)), 1, BYTES));
    while (now_ns(CLOCK_PROCESS_CPUTIME_ID) < 300000000)
        continue;
    char sizes[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fgets(sizes, sizeof sizes, file));
    long pages = strtol(strchr(sizes, ' '), NULL, 10);
    printf("%ld %ld\n", pages * getpagesize(), now_ns(CLOCK_PROCESS_CPUTIME_ID));
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    return 0;
}
