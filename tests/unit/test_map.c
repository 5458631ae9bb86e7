/* The recorder's map as it grows, with memory functions that note what each insertion asks for. */
#include "sys/map.h"
#include "sys/memory.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>

#include <cmocka.h>

enum { KEYS = 200000, MOST_BYTES_A_STEP = 64 * KIB };

static size_t stepped_bytes;
static int64_t resident_bytes;

void *memory_map(size_t bytes)
{
    return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void *memory_keep(size_t bytes)
{
    return memory_map(bytes);
}

void memory_note_resident(int64_t change_bytes)
{
    resident_bytes += change_bytes;
}

void memory_populate(void *memory, size_t bytes)
{
    (void)memory;
    stepped_bytes += bytes;
    memory_note_resident((int64_t)bytes);
}

void memory_discard(void *memory, size_t bytes)
{
    stepped_bytes += bytes;
    assert_int_equal(madvise(memory, bytes, MADV_DONTNEED), 0);
}

/* Irregular, so that keys collide. */
static uint64_t key_of(uint64_t number)
{
    return hash_bytes(0, &number, sizeof number);
}

static void the_writer_finds_every_last_value(void **state)
{
    (void)state;
    struct map map = {0};
    resident_bytes = 0;
    for (uint64_t i = 1; i <= KEYS; i++) {
        stepped_bytes = 0;
        assert_true(map_set(&map, key_of(i), i));
        assert_in_range(stepped_bytes, 0, MOST_BYTES_A_STEP);
        assert_true(map_set(&map, key_of((i + 1) / 2), i));
        assert_int_equal(map_find(&map, key_of((i + 2) / 3)), min_u64((i + 2) / 3 * 2, i));
    }
    for (uint64_t i = 1; i <= KEYS; i++)
        assert_int_equal(map_find(&map, key_of(i)), i <= KEYS / 2 ? 2 * i : i);
    assert_int_equal(map.count, KEYS);
    assert_int_equal(map_find(&map, key_of(0)), 0);
    assert_int_equal(resident_bytes, sizeof(struct map_entry) << (map.table & MAP_BITS_MASK));
}

static void count_entry(const void *count, struct map_entry entry)
{
    (void)entry;
    ++*(size_t *)count;
}

static void what_is_forgotten_midway_stays_so(void **state)
{
    (void)state;
    struct map map = {0};
    uint64_t key = 0;
    while (!map.successor || map.copied_slots < 4096)
        map_set(&map, ++key, 1);
    size_t forgotten = 0;
    map_forget_range(&map, 100, 2100, count_entry, &forgotten);
    assert_int_equal(forgotten, 2000);
    while (map.successor)
        map_set(&map, ++key, 1);
    for (; key; key--)
        assert_int_equal(map_find(&map, key), key < 100 || key >= 2100);
}

struct race {
    struct map map;
    uint64_t written, wrong;
};

/* A miss is allowed only if the table was replaced meanwhile. */
static void *read_along(void *context)
{
    struct race *race = context;
    for (uint64_t turn = 0, written = 0; (written = LOAD(race->written)) < KEYS; turn++) {
        uint64_t number = hash_word(turn) % written + 1;
        uintptr_t table = LOAD(race->map.table);
        uint64_t value = map_find(&race->map, key_of(number));
        race->wrong += value != number && (value || table == LOAD(race->map.table));
    }
    return NULL;
}

static void a_reader_sees_no_wrong_value(void **state)
{
    (void)state;
    struct race race = {.written = 1};
    map_set(&race.map, key_of(1), 1);
    pthread_t reader;
    assert_int_equal(pthread_create(&reader, NULL, read_along, &race), 0);
    for (uint64_t i = 2; i <= KEYS; i++) {
        map_set(&race.map, key_of(i), i);
        STORE(race.written, i);
    }
    pthread_join(reader, NULL);
    assert_int_equal(race.wrong, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_writer_finds_every_last_value),
        cmocka_unit_test(what_is_forgotten_midway_stays_so),
        cmocka_unit_test(a_reader_sees_no_wrong_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
