#include "sys/generation.h"

#include "sys/kernel.h"

#include <string.h>
#include <sys/mman.h>

extern INTERNAL char __start_heaplock_image[], __stop_heaplock_image[];

union generation_page generation_page __attribute__((aligned(MOST_PAGE_BYTES)));
enum fork_sign generation_fork_sign;
static uint32_t images;
/* Holds its own hash, since a child may map something else there. */
static uintptr_t *uninherited;

static enum fork_sign arrange_fork_sign(void)
{
    if (SYSCALL(madvise, &generation_page, sizeof generation_page, MADV_WIPEONFORK) == 0)
        return FORK_WIPES_PAGE;
    long page =
        SYSCALL(mmap, 0, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (page < 0 || SYSCALL(madvise, page, PAGE_BYTES, MADV_DONTFORK) != 0)
        return FORK_UNSEEN;
    *(uintptr_t *)page = hash_word((uintptr_t)page);
    uninherited = (uintptr_t *)page;
    return FORK_DROPS_PAGE;
}

void generation_look_for_fork(void)
{
    uintptr_t address = (uintptr_t)uninherited;
    if (!address || (address_is_readable(address) && *uninherited == hash_word(address)))
        return;
    uninherited = NULL;
    STORE(generation_page.word, 0);
    STORE(generation_page.starting, 0);
}

static void zero_image(void)
{
    memset(__start_heaplock_image, 0, (size_t)(__stop_heaplock_image - __start_heaplock_image));
}

bool generation_claim_start(void)
{
    if (!COMPARE_AND_SET(generation_page.starting, 0, 1))
        return false;
    if (images)
        zero_image();
    if (!images || generation_fork_sign != FORK_WIPES_PAGE)
        generation_fork_sign = arrange_fork_sign();
    images = images % (UINT64_MAX >> GENERATION_IMAGE_SHIFT >> 1) + 1;
    return true;
}

void generation_open(void)
{
    ADD(generation_page.word, (uint64_t)images << GENERATION_IMAGE_SHIFT);
}

bool generation_close(void)
{
    return EXCHANGE(generation_page.word, 0) >> GENERATION_IMAGE_SHIFT;
}

void generation_release(void)
{
    zero_image();
    STORE(generation_page.word, 0);
    STORE(generation_page.starting, 0);
}
