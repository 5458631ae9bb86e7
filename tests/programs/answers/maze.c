/* More stacks than a page can hold: leaf allocates once at the end of each of 2^17 paths, half of
 * which end in left. With an argument, 100 threads walk 2^12 paths instead, the nth one n times. */
#include "../hazards/common.h"

void left(int depth);
void right(int depth);

SITE void leaf(void)
{
    CHURN(1, 16);
}

#define TURN(name)                                                                                 \
    SITE void name(int depth)                                                                      \
    {                                                                                              \
        if (depth) {                                                                               \
            left(depth - 1);                                                                       \
            right(depth - 1);                                                                      \
        } else {                                                                                   \
            leaf();                                                                                \
        }                                                                                          \
        BARRIER();                                                                                 \
    }

TURN(left)  // NOLINT(misc-no-recursion)
TURN(right) // NOLINT(misc-no-recursion)

static void *walk(void *times)
{
    REPEAT ((int)(intptr_t)times)
        left(12);
    return NULL;
}

int main(int count, char **words)
{
    (void)words;
    for (intptr_t times = 1; count > 1 && times <= 100; times++)
        pthread_join(start_thread(walk, (void *)times), NULL);
    if (count == 1)
        left(17);
    BARRIER();
}
