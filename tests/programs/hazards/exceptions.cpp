/* Throws, rethrows and calls pthread_exit through frames that own memory and allocate in their
 * destructors. This breaks when the _Unwind_* symbols come from two different unwinders.
 * Every handler and destructor runs, all allocations are counted and nothing leaks. */
#include "common.h"
#include <stdexcept>

enum { DEPTH = 5 };
static int destroyed;

SITE void *site_frame_block()
{
    return keep(operator new(72));
}
SITE void site_during_unwind()
{
    CHURN(1, 36);
}
SITE void site_in_catch()
{
    CHURN(1, 18);
}

struct Owner {
    void *block = site_frame_block();
    ~Owner()
    {
        operator delete(block);
        site_during_unwind();
        destroyed++;
    }
};

static NOINLINE void descend(int depth, bool exit_thread)
{
    Owner owner;
    if (depth > 1)
        descend(depth - 1, exit_thread);
    else if (exit_thread)
        pthread_exit(nullptr);
    else if (keep(owner.block))
        throw std::runtime_error("from the innermost frame");
}

static NOINLINE void catch_and_rethrow()
{
    try {
        descend(DEPTH, false);
    } catch (...) {
        site_in_catch();
        throw;
    }
}

static void *exiting_thread(void *arg)
{
    descend(DEPTH, true);
    return arg;
}

extern "C" int run_exceptions()
{
    int caught = 0;
    REPEAT (100) {
        try {
            catch_and_rethrow();
        } catch (const std::runtime_error &) {
            caught++;
        }
    }
    REPEAT (4)
        join_thread(start_thread(exiting_thread, nullptr));
    printf("%d caught, %d destroyed\n", caught, destroyed);
    return 0;
}

#ifndef AS_PLUGIN
int main()
{
    return run_exceptions();
}
#endif
