/* site_grab makes 100 allocations of 1,000 bytes. A library, or with -DMAIN a program. */
#include "../hazards/common.h"

SITE void site_grab(void)
{
    LEAK(100, 1000);
}

#ifdef MAIN
int main(void)
{
    site_grab();
    puts(getenv("LD_PRELOAD") ?: "");
    return 0;
}
#endif
