/* Loses 32 blocks or, given an argument, a cycle of two shared pointers. It returns from main with
 * all their addresses still on the dead part of its stack. */
#include <cstdlib>
#include <memory>

struct Node {
    std::shared_ptr<Node> other;
};

__attribute__((noinline)) static void lose_cycle()
{
    auto first = std::make_shared<Node>(), second = std::make_shared<Node>();
    first->other = second;
    second->other = first;
}

__attribute__((noinline)) static void lose_many()
{
    void *volatile blocks[32];
    for (auto &block : blocks)
        block = std::calloc(1, 100);
}

int main(int argc, char **)
{
    argc > 1 ? lose_cycle() : lose_many();
    return 0;
}
