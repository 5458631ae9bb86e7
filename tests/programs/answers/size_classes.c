/* Link against pool_allocator.c. Right profile: class 32..63 has 2500 allocations and 2500
 * acquisitions inside the allocator, none contended; class 128..255 has 5000 and none. */
#include "../hazards/common.h"

SITE void small_blocks(void)
{
    CHURN(2500, 48);
}
SITE void medium_blocks(void)
{
    CHURN(5000, 200);
}

int main(void)
{
    small_blocks();
    medium_blocks();
    return 0;
}
