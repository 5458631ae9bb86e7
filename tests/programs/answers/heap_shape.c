/* heap_shape KEPT KEPT_SIZE SLOTS SLOT_SIZE ROUNDS
 * Phase "fill" leaks KEPT blocks, and puts a block in each slot. Phase "churn" replaces each slot's
 * block ROUNDS times, and "drain" frees them. So the peak is KEPT * KEPT_SIZE + SLOTS * SLOT_SIZE.
 */
#include "../hazards/common.h"
#include <heaplock/heaplock.h>

enum { MAX_SLOTS = 8192 };

static void *slots[MAX_SLOTS];

static void replace_all(int count, size_t size)
{
    for (int i = 0; i < count; i++) {
        free(slots[i]);
        slots[i] = size ? keep(malloc(size)) : NULL;
    }
}

int main(int argc, char **argv)
{
    CHECK(argc == 6);
    int count = atoi(argv[3]), rounds = atoi(argv[5]);
    size_t size = (size_t)atol(argv[4]);
    CHECK(count <= MAX_SLOTS);
    heaplock_mark("fill");
    LEAK(atoi(argv[1]), (size_t)atol(argv[2]));
    replace_all(count, size);
    heaplock_mark("churn");
    REPEAT (rounds)
        replace_all(count, size);
    heaplock_mark("drain");
    replace_all(count, 0);
    return 0;
}
