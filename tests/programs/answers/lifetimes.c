/* A block is temporary if it is freed before its thread allocates again. So are all 100 of
 * site_temporary's, the inner 100 of site_overlapping's 200, and all 10 sizes of site_growing's one
 * block, 9 of which resize an existing one. */
#include "../hazards/common.h"

SITE void site_temporary(void)
{
    CHURN(100, 24);
}

SITE void site_overlapping(void)
{
    REPEAT (100) {
        void *outer = keep(malloc(24));
        CHURN(1, 24);
        free(outer);
    }
}

SITE void site_growing(void)
{
    void *block = keep(NULL);
    for (size_t bytes = 100; bytes <= 1000; bytes += 100)
        CHECK((block = keep(realloc(block, bytes))));
    free(block);
    BARRIER();
}

int main(void)
{
    site_temporary();
    site_overlapping();
    site_growing();
    return 0;
}
