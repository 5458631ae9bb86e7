/* A one-function plugin, built with different values of ENTRY, FRAME and SIZE.
 * Each call makes 21 allocations of SIZE bytes and leaks one of them. */
#include "common.h"

SITE void ENTRY(void)
{
    char frame[FRAME];
    memset(keep(frame), 0, FRAME);
    CHURN(20, SIZE);
    LEAK(1, SIZE);
    keep(frame);
}
