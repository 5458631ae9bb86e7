/* growing WAY: grows by 140 MiB over seven seconds, while `log_line` keeps 14,000 bytes and
 * `reserve` maps 20 times as much as grows, and touches none.
 * - mapping: `make_pool` maps all of it at the start, and it is touched bit by bit.
 * - heap: `hoard` keeps blocks.
 * - churn: the same on top of a far larger heap, while `scratch` frees its own. */
#include "../hazards/common.h"

#define MIB ((size_t)1 << 20)
#define MAP(bytes)                                                                                 \
    keep(mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,    \
              -1, 0))

SITE char *make_pool(void)
{
    return MAP(140 * MIB);
}

SITE void reserve(void)
{
    MAP(40 * MIB);
}

SITE void log_line(void)
{
    LEAK(1, 200);
}

SITE char *hoard(void)
{
    return keep(malloc(2 * MIB));
}

SITE void scratch(void)
{
    CHURN(2000, 10000);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    char *pool = strcmp(argv[1], "mapping") == 0 ? make_pool() : NULL;
    int churns = strcmp(argv[1], "churn") == 0;
    LEAK(churns, 1024 * MIB);
    REPEAT (70) {
        keep(memset(pool ? pool + repeat_ * 2 * MIB : hoard(), 1, 2 * MIB));
        reserve();
        log_line();
        if (churns)
            scratch();
        usleep(100000);
    }
    return 0;
}
