/* To be stripped. Through one wrapper, read_names allocates 100 times 300 bytes from each of two
 * lines, and read_table 10 times 5,000. new_node allocates 64 bytes for each of them. */
#include "../hazards/common.h"

static void *volatile kept;

SITE void *obtain(size_t size)
{
    void *block = malloc(size);
    CHECK(block);
    return block;
}

SITE void new_node(void)
{
    kept = malloc(64);
}

SITE void read_names(void)
{
    for (int i = 0; i < 100; i++) {
        kept = obtain(300);
        kept = obtain(300);
        new_node();
    }
}

SITE void read_table(void)
{
    for (int i = 0; i < 10; i++) {
        kept = obtain(5000);
        new_node();
    }
}

int main(void)
{
    read_names();
    read_table();
    return 0;
}
