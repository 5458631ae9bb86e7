/* Two builds of one program. -DSHIFT moves every line and address and changes nothing else;
 * -DEXTRA=N makes parse allocate N more times. checksum runs but never allocates.
 * Right diff: SHIFT alone is unchanged; EXTRA regresses parse by N and leaves load alone.
 * Right peak: 8 MiB, live for an instant in spike. */
#include "../hazards/common.h"

#ifndef EXTRA
#define EXTRA 0
#endif
#ifdef SHIFT
#line 500
SITE int padding(int x)
{
    return x * 31 + 7;
}
#endif

SITE void *xmalloc(size_t size)
{
    return keep(malloc(size));
}
SITE void parse(void)
{
    REPEAT (1000 + EXTRA)
        free(xmalloc(64));
    BARRIER();
}
SITE void load(void)
{
    REPEAT (5000)
        free(xmalloc(256));
    BARRIER();
}
SITE void spike(void)
{
    CHURN(1, 8 << 20);
}
SITE int checksum(int x)
{
    return x ^ 0x5a;
}

int main(void)
{
    load();
    spike();
    parse();
    return checksum(0x5a);
}
