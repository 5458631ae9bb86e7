/* Replaces one of 10,000 mappings 200,000 times. */
#include "../../programs/hazards/common.h"

enum { MAPPINGS = 10000, TURNS = 200000 };

static void *pages[MAPPINGS];

int main(void)
{
    REPEAT (TURNS) {
        void **chosen = &pages[random() % MAPPINGS];
        CHECK(!*chosen || munmap(*chosen, 1) == 0);
        *chosen = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
    return 0;
}
