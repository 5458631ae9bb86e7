/* load makes 9,000 allocations, and emit 1,000. With -DRENAMED or -DSPLIT, other functions do
 * load's work, and emit, which makes 6,000, is the only one that got worse. */
#include "../hazards/common.h"

#define WORK(name, count)                                                                          \
    SITE void name(void)                                                                           \
    {                                                                                              \
        CHURN(count, 100);                                                                         \
    }

WORK(load, 9000)
WORK(read_all, 9000)
WORK(read_head, 1000)
WORK(read_body, 8000)
#if defined RENAMED || defined SPLIT
WORK(emit, 6000)
#else
WORK(emit, 1000)
#endif

int main(void)
{
#if defined RENAMED
    read_all();
#elif defined SPLIT
    read_head();
    read_body();
#else
    load();
#endif
    emit();
    BARRIER();
}
