/* parts [CHILDREN]: makes these many MiB resident, says "ok", and exits when its input ends.
 * - The allocator has 60, of which 50 are live: 20 in small blocks, half of them freed; 24 in a
 *   large block of 48; and 16 in a thread's arena.
 * - Mappings have 44: 12 by site_shared, and 32 of site_private's 1,024.
 * - Files have 6, by site_file. The stack has 3, and globals 5.
 * Each child shares all of that but the file, and writes 10 of the private mapping again. With no
 * children, 64 more of that mapping are read, which takes no memory. */
#include "../hazards/common.h"
#include <fcntl.h>

#define MIB ((size_t)1 << 20)

enum { BLOCK_BYTES = 1016, BLOCKS_PER_MIB = 1024, PAGE = 4096 };

static char globals[5 * MIB];
static void *blocks[20 * BLOCKS_PER_MIB];

static char *fill(void *memory, size_t bytes)
{
    CHECK(memory && memory != MAP_FAILED);
    return keep(memset(keep(memory), 1, bytes));
}

static void read_pages(const volatile char *memory, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += PAGE)
        (void)memory[at];
}

SITE char *site_private(size_t read_bytes)
{
    char *memory = fill(mmap(NULL, 1024 * MIB, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0),
                        0);
    madvise(memory, 1024 * MIB, MADV_NOHUGEPAGE);
    read_pages(memory + 500 * MIB, read_bytes);
    return fill(memory, 32 * MIB);
}

SITE char *site_shared(void)
{
    return fill(mmap(NULL, 12 * MIB, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0),
                12 * MIB);
}

SITE void site_file(void)
{
    int file = open("parts.data", O_RDWR | O_CREAT, 0600);
    CHECK(write(file, globals, 3 * MIB) > 0 && write(file, globals, 3 * MIB) > 0);
    read_pages(mmap(NULL, 6 * MIB, PROT_READ, MAP_PRIVATE, file, 0), 6 * MIB);
}

static void *use_arena(void *unused)
{
    REPEAT (16 * BLOCKS_PER_MIB)
        fill(malloc(BLOCK_BYTES), BLOCK_BYTES);
    return unused;
}

int main(int argc, char **argv)
{
    char frame[3 * MIB];
    fill(frame, sizeof frame);
    REPEAT (20 * BLOCKS_PER_MIB)
        blocks[repeat_] = fill(malloc(BLOCK_BYTES), BLOCK_BYTES);
    fill(malloc(48 * MIB), 24 * MIB);
    join_thread(start_thread(use_arena, NULL));
    REPEAT (10 * BLOCKS_PER_MIB)
        free(blocks[2 * repeat_]);
    char *private = site_private(argc > 1 ? 0 : 64 * MIB), *shared = site_shared(), byte = 0;
    fill(globals, sizeof globals);
    site_file();
    int ready[2];
    CHECK(pipe(ready) == 0);
    REPEAT (argc > 1 ? atoi(argv[1]) : 0) {
        if (fork() == 0) {
            fill(private, 10 * MIB);
            read_pages(shared, 12 * MIB);
            CHECK(write(ready[1], "", 1) == 1);
            pause();
        }
        CHECK(read(ready[0], &byte, 1) == 1);
    }
    CHECK(write(STDOUT_FILENO, "ok\n", 3) == 3);
    return read(STDIN_FILENO, &byte, 1) < 0;
}
