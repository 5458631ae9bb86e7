// A vector filled without reserve() allocates 11 times for 1,000 items, where once would do.
// `heaplock report` charges that to squares_up_to, not to the standard library.
#include <cstdio>
#include <vector>

static std::vector<long> squares_up_to(long limit)
{
    std::vector<long> squares;
    for (long i = 1; i <= limit; i++)
        squares.push_back(i * i); // NOLINT(performance-inefficient-vector-operation): the point
    return squares;
}

int main()
{
    long sum = 0;
    for (int round = 0; round < 2000; round++)
        sum += squares_up_to(1000).back();
    std::printf("%ld\n", sum);
}
