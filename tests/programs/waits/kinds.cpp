// kinds KIND: one wait of that kind. See pair.h.
#include "pair.h"

#include <condition_variable>
#include <future>
#include <latch>
#include <linux/futex.h>
#include <map>
#include <mutex>
#include <semaphore.h>

sem_t turnstile;
pthread_spinlock_t spinner;
pthread_barrier_t meeting;
int raw_word;

static void use_semaphore(unsigned value)
{
    sem_init(&turnstile, 0, value);
    auto take = [] { sem_wait(&turnstile); };
    auto post = [] { sem_post(&turnstile); };
    value ? contend(take, post) : signal_late(post, take);
}

static void initialise(bool slowly)
{
    static int once = (slowly ? keep_waiting() : void(), 1);
    keep(&once);
}

static void meet()
{
    pthread_barrier_wait(&meeting);
}

// The waiter idles, and is then kept from the mutex. Only that second part is the printed least.
static void retake(bool by_timeout)
{
    static std::mutex mutex;
    std::condition_variable changed;
    bool ready = false;
    pair_up(
        [&] {
            keep_waiting();
            std::lock_guard guard(mutex);
            ready = true;
            if (!by_timeout)
                changed.notify_one();
            await_mutex_waiter(mutex.native_handle());
            least_ns = timed_sleep_ns(40000);
        },
        [&] {
            std::unique_lock guard(mutex);
            while (!ready)
                by_timeout ? void(changed.wait_for(guard, std::chrono::milliseconds(300)))
                           : changed.wait(guard);
        });
}

static void notify_unlocked()
{
    std::mutex mutex;
    std::condition_variable changed;
    bool ready = false;
    signal_late([&] { mutex.lock(), ready = true, mutex.unlock(), changed.notify_one(); },
                [&] {
                    std::unique_lock guard(mutex);
                    changed.wait(guard, [&] { return ready; });
                });
}

int main(int, char **argv)
{
    std::latch latch(1);
    std::promise<void> promise;
    pthread_spin_init(&spinner, 0);
    pthread_barrier_init(&meeting, nullptr, 2);
    std::map<std::string, Step> kinds{
        {"semaphore", [] { use_semaphore(1); }},
        {"signal", [] { use_semaphore(0); }},
        {"spin",
         [] {
             contend([] { pthread_spin_lock(&spinner); }, [] { pthread_spin_unlock(&spinner); });
         }},
        {"static", [] { pair_up([] { initialise(true); }, [] { initialise(false); }); }},
        {"stdio", [] { contend([] { flockfile(stderr); }, [] { funlockfile(stderr); }); }},
        {"latch", [&] { signal_late([&] { latch.count_down(); }, [&] { latch.wait(); }); }},
        {"future",
         [&] { signal_late([&] { promise.set_value(); }, [&] { promise.get_future().wait(); }); }},
        {"barrier", [] { signal_late(meet, meet); }},
        {"futex",
         [] {
             signal_late([] { syscall(SYS_futex, &raw_word, FUTEX_WAKE, 1); },
                         [] { syscall(SYS_futex, &raw_word, FUTEX_WAIT, 0, nullptr); });
         }},
        {"condition", notify_unlocked},
        {"retake", [] { retake(false); }},
        {"retake_late", [] { retake(true); }},
    };
    kinds.at(argv[1])();
}
