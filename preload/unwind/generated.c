#include "unwind/generated.h"

#include "sys/clock.h"
#include "sys/kernel.h"
#include "sys/map.h"
#include "sys/options.h"
#include "sys/recorder_lock.h"
#include "sys/side_stack.h"
#include "sys/text.h"
#include "unwind/frame_record.h"
#include "unwind/module_list.h"

#include <sys/stat.h>

enum { MOST_ADDRESSES = 1 << 17, MOST_LOOKS_FOR_MAP = 64 };

static PER_IMAGE struct map frames_by_address;
static PER_IMAGE uint64_t start_unix_ns;
static PER_IMAGE uint32_t map_module, failed_looks;
static PER_IMAGE bool expects_late_map;

void generated_start(void)
{
    /* Files are stamped by a clock that lags. */
    start_unix_ns = clock_read_ns(CLOCK_REALTIME) - SECOND_NS;
}

void generated_expect_late_map(void)
{
    STORE(expects_late_map, true);
}

static uint32_t define_frame(uintptr_t address)
{
    char buffer[32];
    struct text path = TEXT_IN(buffer);
    text_add(&path, HL_PERF_MAP_PREFIX);
    text_add_number(&path, (uint64_t)SYSCALL(getpid), 10);
    text_add(&path, HL_PERF_MAP_SUFFIX);
    struct stat status = {0};
    if (!expects_late_map && SYSCALL(newfstatat, AT_FDCWD, buffer, &status) != 0 && !map_module) {
        ADD(failed_looks, 1);
        return HL_FRAME_GENERATED;
    }
    if (!map_module)
        map_module = module_list_add(&(struct module_identity){
            .path = buffer, .build_id = (const uint8_t *)"", .mtime_ns = start_unix_ns});
    return frame_record_put(&(struct frame_fields){
        .module = map_module, .address = address, .function = (uint64_t)status.st_size});
}

static void learn(void *argument)
{
    struct map_entry *entry = argument;
    if (!recorder_lock())
        return;
    entry->value = map_find(&frames_by_address, entry->key) ?: define_frame(entry->key);
    if (entry->value && !map_set(&frames_by_address, entry->key, entry->value))
        recording_fail_with(ENOMEM);
    recorder_unlock();
}

static bool wants_more_addresses(void)
{
    return !options.native && LOAD(frames_by_address.count) < MOST_ADDRESSES &&
           (LOAD(map_module) || LOAD(expects_late_map) || LOAD(failed_looks) < MOST_LOOKS_FOR_MAP);
}

uint32_t generated_frame(uintptr_t address)
{
    struct map_entry entry = {address, map_find(&frames_by_address, address)};
    if (entry.value)
        return (uint32_t)entry.value;
    /* A walk by frame pointers may take any word for a return address. */
    if (!wants_more_addresses() || !address_is_readable(page_start(address)))
        return HL_FRAME_GENERATED;
    if (!side_stack_run(learn, &entry))
        recording_fail_with(ENOMEM);
    return (uint32_t)entry.value;
}
