/* A one-function plugin, built with different values of ENTRY, FRAME and SIZE.
 * Each call makes 21 allocations of SIZE bytes and leaks one of them. */
#include "common.h"

#ifndef ENTRY
#define ENTRY site_plugin
#define FRAME 256
#define SIZE 100
#endif

SITE void ENTRY(void)
{
    char frame[FRAME];
    memset(keep(frame), 0, FRAME);
    CHURN(20, SIZE);
    LEAK(1, SIZE);
    keep(frame);
}
