/* tree BLOCKS: leaves a binary tree of that many 32-byte blocks, linked in a random order. */
#include "../../programs/hazards/common.h"

struct node {
    struct node *children[2];
    long payload[2];
};

static struct node *volatile root;

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    long count = strtol(argv[1], NULL, 10);
    struct node **nodes = calloc((size_t)count, sizeof *nodes);
    for (long i = 0; i < count; i++) {
        long other = random() % (i + 1);
        nodes[i] = nodes[other];
        nodes[other] = calloc(1, sizeof **nodes);
    }
    for (long i = 1; i < count; i++)
        nodes[(i - 1) / 2]->children[i % 2] = nodes[i];
    root = nodes[0];
    free(nodes);
    return 0;
}
