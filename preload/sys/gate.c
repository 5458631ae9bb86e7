#include "sys/gate.h"

#include "sys/kernel.h"

#include <string.h>
#include <sys/mman.h>

extern INTERNAL char __start_heaplock_image[], __stop_heaplock_image[];

union gate gate __attribute__((aligned(PAGE_BYTES)));
static uint16_t images;

bool gate_claim_start(void)
{
    if (!COMPARE_AND_SET(gate.starting, 0, 1))
        return false;
    if (images)
        memset(__start_heaplock_image, 0, (size_t)(__stop_heaplock_image - __start_heaplock_image));
    else
        SYSCALL(madvise, &gate, sizeof gate, MADV_WIPEONFORK);
    images = images % 0x7fff + 1;
    return true;
}

void gate_open(void)
{
    ADD(gate.generation, (uint64_t)images << GATE_IMAGE_SHIFT);
}
