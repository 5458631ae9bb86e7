/* Allocates from .preinit_array, before any constructor has run and before getenv works.
 * A profiler that reads its settings on the first hook call finds none. The trace
 * still goes to the requested place and has both sites. */
#include "common.h"

SITE void site_preinit(void)
{
    CHURN(2, 11);
}
SITE void site_in_main(void)
{
    CHURN(10, 22);
}

__attribute__((used, section(".preinit_array"))) static void (*preinit)(void) = site_preinit;

int main(void)
{
    site_in_main();
    puts("main reached");
    return 0;
}
