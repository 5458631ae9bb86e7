// Threads that come and go, throw, and hand each other strings through a queue. For each line of
// input it waits for 100 more to be checked, and prints "ok".
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <dlfcn.h>
#include <iostream>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <stdexcept>
#include <string>
#include <sys/prctl.h>
#include <thread>

static std::mutex queue_lock;
static std::condition_variable changed;
static std::deque<std::string> queue;
static std::shared_mutex table_lock;
static std::map<size_t, std::string> table;
static long checked;

static void produce(size_t length)
{
    std::unique_lock lock(queue_lock);
    changed.wait(lock, [] { return queue.size() < 8; });
    queue.emplace_back(length, 'x');
    changed.notify_all();
}

static void check(const std::string &text)
{
    if (text.find_first_not_of('x') != std::string::npos)
        abort();
    try {
        std::shared_lock lock(table_lock);
        table.at(text.size() + 1);
    } catch (const std::out_of_range &) {
        std::unique_lock lock(table_lock);
        table[text.size() & ~size_t{1}] = text;
    }
}

static void consume()
{
    for (;;) {
        std::unique_lock lock(queue_lock);
        changed.wait(lock, [] { return !queue.empty(); });
        std::string text = std::move(queue.front());
        queue.pop_front();
        checked++;
        changed.notify_all();
        lock.unlock();
        check(text);
    }
}

int main()
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    for (int i = 0; i < 3; i++)
        std::thread(consume).detach();
    std::thread([] {
        for (size_t i = 0;; i++) {
            std::thread(produce, i % 500).join();
            if (i % 64 == 0)
                dlclose(dlopen("libz.so.1", RTLD_NOW));
        }
    }).detach();
    for (std::string line; std::getline(std::cin, line); std::cout << "ok" << std::endl) {
        std::unique_lock lock(queue_lock);
        changed.wait(lock, [wanted = checked + 100] { return checked >= wanted; });
    }
    _Exit(0);
}
