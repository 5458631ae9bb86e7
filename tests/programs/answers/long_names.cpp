/* Two instances of one template, with long names that differ in one word, wait for each other's
 * lock and allocate 100 times each. Two classes have a `parse`, and one a `tokenize`. */
#include <chrono>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>
#include <thread>

namespace company::storage::engine
{

void *volatile kept;
std::mutex table_lock;

struct Customer {
};
struct Supplier {
};

template <typename Table> struct ReplicatedTableWriter {
    __attribute__((noinline)) static void append_batch()
    {
        for (int i = 0; i < 100; i++) {
            const std::lock_guard<std::mutex> guard(table_lock);
            kept = malloc(1000);
            std::this_thread::sleep_for(std::chrono::microseconds(500));
        }
    }
};

struct Json {
    __attribute__((noinline)) static void parse()
    {
        kept = malloc(10);
    }
    __attribute__((noinline)) static void tokenize()
    {
        kept = malloc(20);
    }
};

struct Yaml {
    __attribute__((noinline)) static void parse()
    {
        kept = malloc(30);
    }
};

} // namespace company::storage::engine

int main()
{
    using namespace company::storage::engine;
    Json::parse();
    Json::tokenize();
    Yaml::parse();
    std::thread other(ReplicatedTableWriter<std::map<std::string, Customer>>::append_batch);
    ReplicatedTableWriter<std::map<std::string, Supplier>>::append_batch();
    other.join();
}
