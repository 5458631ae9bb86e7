// Every form of operator new. site_forms allocates 9 blocks of 700 bytes in all, and frees them.
// site_refused fails twice, and each time its new_handler allocates once.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <new>
#include <shared_mutex>

#define SITE extern "C" __attribute__((noinline))

static void *kept(void *block)
{
    asm volatile("" : "+r"(block) : : "memory");
    return block;
}

SITE void site_forms()
{
    const auto aligned = std::align_val_t(128);
    operator delete(kept(operator new(0)));
    operator delete(kept(operator new(10)), std::size_t(10));
    operator delete[](kept(operator new[](20)));
    operator delete(kept(operator new(30, std::nothrow)), std::nothrow);
    operator delete[](kept(operator new[](40, std::nothrow)), std::nothrow);
    operator delete(kept(operator new(50, aligned)), aligned);
    operator delete[](kept(operator new[](150, aligned)), std::size_t(150), aligned);
    operator delete(kept(operator new(200, aligned, std::nothrow)), aligned, std::nothrow);
    operator delete[](kept(operator new[](200, aligned, std::nothrow)), aligned);
}

SITE void site_handler()
{
    std::free(kept(std::malloc(77)));
    std::set_new_handler(nullptr);
}

SITE void site_refused(std::size_t bytes)
{
    std::set_new_handler(site_handler);
    try {
        operator delete(kept(operator new(bytes)));
    } catch (const std::bad_alloc &) {
        std::puts("bad_alloc");
    }
    std::set_new_handler(site_handler);
    void *block = kept(operator new(bytes, std::nothrow));
    std::puts(block ? "a block" : "null");
    operator delete(block);
}

// Five acquisitions, one of them a re-entry and one shared.
SITE void site_standard_locks()
{
    static std::mutex plain;
    static std::recursive_timed_mutex recursive;
    static std::shared_mutex shared;
    std::scoped_lock first(plain);
    std::unique_lock second(recursive, std::chrono::seconds(1)),
        third(recursive, std::chrono::seconds(1));
    shared.lock_shared();
    shared.unlock_shared();
    std::unique_lock writer(shared);
}

int main(int argc, char **)
{
    if (argc > 1)
        site_refused(SIZE_MAX / 4);
    site_forms();
    site_standard_locks();
}
